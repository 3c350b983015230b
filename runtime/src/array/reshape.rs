//! Changes of shape and of the order of axes. Most share the buffer, or stay lazy.

use super::{Array, SliceItem};
use crate::core::layout::{AxisSources, broadcast_sources};
use crate::core::primitive::{Primitive, Reindex};
use crate::core::shape::{self, Dims, Int, Ints, MAX_AXES};
use smallvec::SmallVec;

impl Array {
    /// The same elements in row-major order with another shape. One size may be -1.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(arange(6).reshape((-1, 2)).array_equal(array([[0, 1], [2, 3], [4, 5]])));
    /// ```
    #[track_caller]
    pub fn reshape(&self, shape: impl Ints) -> Array {
        self.reshape_to(shape.values())
    }

    #[track_caller]
    fn reshape_to(&self, mut asked: Vec<i128>) -> Array {
        let free = asked.iter().position(|&size| size == -1);
        if let Some(free) = free {
            asked[free] = 1;
        }
        let mut shape = shape::dims("reshape", &asked);
        if let Some(free) = free {
            asked[free] = -1;
            shape[free] = self.size().checked_div(shape.iter().product()).unwrap_or(0);
        }
        assert!(
            shape.iter().product::<usize>() == self.size(),
            "reshape: the {} elements of shape {:?} do not make shape {asked:?}",
            self.size(),
            self.dims()
        );
        match sources_if_only_units_change(self.dims(), &shape) {
            Some(sources) => self.rearranged(shape, sources),
            None => self.reindexed(Reindex::Reshape(shape)),
        }
    }

    /// The elements in row-major order, in one axis.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.flatten().to_vec::<i32>(), [1, 2, 3, 4, 5, 6]);
    /// ```
    pub fn flatten(&self) -> Array {
        self.reshape(self.size())
    }

    /// The same as [`flatten`](Self::flatten).
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.ravel().to_vec::<i32>(), [1, 2, 3, 4, 5, 6]);
    /// ```
    pub fn ravel(&self) -> Array {
        self.flatten()
    }

    /// The transpose: all axes in reverse order.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert!(m.t().array_equal(array([[1, 4], [2, 5], [3, 6]])));
    /// ```
    pub fn t(&self) -> Array {
        self.permuted((0..self.ndim()).rev().collect())
    }

    /// The transpose of each matrix in the last two axes.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(ones((5, 2, 3)).matrix_transpose().shape(), [5, 3, 2]);
    /// ```
    #[track_caller]
    pub fn matrix_transpose(&self) -> Array {
        self.check_ndim("matrix_transpose", 2..=MAX_AXES);
        self.swapaxes(-1, -2)
    }

    /// The axes in the given order.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(ones((2, 3, 4)).permute_dims([2, 0, 1]).shape(), [4, 2, 3]);
    /// ```
    #[track_caller]
    pub fn permute_dims(&self, axes: impl Ints) -> Array {
        let order = shape::axes("permute_dims", &axes.values(), self.dims());
        assert!(
            order.len() == self.ndim(),
            "permute_dims: {order:?} does not name every axis of shape {:?}",
            self.dims()
        );
        self.permuted(order)
    }

    /// Two axes exchanged.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(ones((2, 3, 4)).swapaxes(0, 2).shape(), [4, 3, 2]);
    /// ```
    #[track_caller]
    pub fn swapaxes(&self, first: impl Int, second: impl Int) -> Array {
        let mut order: Dims = (0..self.ndim()).collect();
        order.swap(self.axis("swapaxes", first), self.axis("swapaxes", second));
        self.permuted(order)
    }

    /// One axis moved to a new place, with the others in their order.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(ones((2, 3, 4)).moveaxis(0, -1).shape(), [3, 4, 2]);
    /// ```
    #[track_caller]
    pub fn moveaxis(&self, from: impl Int, to: impl Int) -> Array {
        let mut order: Dims = (0..self.ndim()).collect();
        let axis = order.remove(self.axis("moveaxis", from));
        order.insert(self.axis("moveaxis", to), axis);
        self.permuted(order)
    }

    /// New axes of size 1, at these places in the result.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(ones(3).expand_dims(1).shape(), [3, 1]);
    /// ```
    #[track_caller]
    pub fn expand_dims(&self, axes: impl Ints) -> Array {
        self.with_new_axes(&axes.values())
    }

    #[track_caller]
    pub(crate) fn with_unit_axis(&self, new: usize) -> Array {
        shape::check_axes("expand_dims", self.ndim() + 1);
        let source = |axis: usize| (axis != new).then(|| axis - usize::from(axis > new));
        let sources = shape::per_axis(self.ndim() + 1, source);
        let size = |axis: usize| sources[axis].map_or(1, |old| self.dims()[old]);
        self.rearranged(shape::per_axis(sources.len(), size), sources)
    }

    #[track_caller]
    fn with_new_axes(&self, axes: &[i128]) -> Array {
        if let &[axis] = axes
            && let Ok(axis) = usize::try_from(if axis < 0 {
                axis + self.ndim() as i128 + 1
            } else {
                axis
            })
            && axis <= self.ndim()
        {
            return self.with_unit_axis(axis);
        }
        let mut shape = Dims::from_elem(1, self.ndim() + axes.len());
        let count = shape.len() as i128;
        assert!(
            axes.iter().all(|axis| (-count..count).contains(axis)),
            "expand_dims: axis {axes:?} is out of range for shape {:?}",
            self.dims()
        );
        let new = shape::axes("expand_dims", axes, &shape);
        let old = (0..shape.len()).filter(|axis| !new.contains(axis));
        for (axis, &size) in old.zip(self.dims()) {
            shape[axis] = size;
        }
        self.reshape(&shape[..])
    }

    /// Without its axes of size 1.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(ones((1, 3, 1)).squeeze().shape(), [3]);
    /// ```
    pub fn squeeze(&self) -> Array {
        let mut shape = self.shape();
        shape.retain(|&size| size != 1);
        self.reshape(shape)
    }

    /// Without these axes, which must have size 1.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(ones((1, 3, 1)).squeeze_axis(0).shape(), [3, 1]);
    /// ```
    #[track_caller]
    pub fn squeeze_axis(&self, axes: impl Ints) -> Array {
        let axes = shape::axes("squeeze", &axes.values(), self.dims());
        assert!(
            self.count(&axes) == 1,
            "squeeze: axes {axes:?} of shape {:?} are not all of size 1",
            self.dims()
        );
        self.reshape(&self.kept(&axes)[..])
    }

    /// The array repeated to a shape by broadcasting, with no copy.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// assert!(v.broadcast_to((2, 3)).array_equal(array([[1.0, 4.0, 9.0], [1.0, 4.0, 9.0]])));
    /// ```
    #[track_caller]
    pub fn broadcast_to(&self, shape: impl Ints) -> Array {
        let shape = shape::dims("broadcast_to", &shape.values());
        assert!(
            shape::broadcast("broadcast_to", self.dims(), &shape) == shape,
            "broadcast_to: shape {:?} does not broadcast to {shape:?}",
            self.dims()
        );
        let sources = broadcast_sources(self.ndim(), shape.len());
        self.rearranged(shape, sources)
    }

    /// The elements in reverse order along these axes.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert!(m.flip(1).array_equal(array([[3, 2, 1], [6, 5, 4]])));
    /// ```
    #[track_caller]
    pub fn flip(&self, axes: impl Ints) -> Array {
        let mut items = SmallVec::<[_; 4]>::from_elem(SliceItem::from(..), self.ndim());
        for axis in shape::axes("flip", &axes.values(), self.dims()) {
            items[axis] = items[axis].step(-1);
        }
        self.slice(items)
    }

    /// The main diagonal of each matrix in the last two axes.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.diagonal().to_vec::<i32>(), [1, 5]);
    /// ```
    #[track_caller]
    pub fn diagonal(&self) -> Array {
        self.diagonal_offset(0)
    }

    /// The diagonal `offset` places above the main one.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.diagonal_offset(1).to_vec::<i32>(), [2, 6]);
    /// ```
    #[track_caller]
    pub fn diagonal_offset(&self, offset: impl Int) -> Array {
        self.check_ndim("diagonal", 2..=MAX_AXES);
        let from = |start: i128| SliceItem::Range(Some(start.max(0)), None, 1);
        let offset = offset.value();
        let corner = self.slice([SliceItem::Ellipsis, from(-offset), from(offset)]);
        corner.reindexed(Reindex::Diagonal)
    }

    /// An axis split in two: the windows that start `step` apart, and the `length` places in each.
    #[track_caller]
    pub(crate) fn windows(&self, axis: usize, length: usize, step: usize) -> Array {
        shape::check_axes("windows", self.ndim() + 1);
        self.reindexed(Reindex::Windows { axis, length, step })
    }

    /// These axes moved to the end, in their given order.
    pub(crate) fn with_axes_last(&self, axes: &[usize]) -> Array {
        let others = (0..self.ndim()).filter(|axis| !axes.contains(axis));
        self.permuted(others.chain(axes.iter().copied()).collect())
    }

    fn permuted(&self, order: Dims) -> Array {
        let shape = order.iter().map(|&axis| self.dims()[axis]).collect();
        self.rearranged(shape, order.into_iter().map(Some).collect())
    }

    /// An array of this shape, whose axes come from `sources` or are new. Axes of size 1 are
    /// stretched, and those that are not named must have size 1.
    #[track_caller]
    pub(crate) fn rearranged(&self, shape: Dims, sources: AxisSources) -> Array {
        self.reindexed(Reindex::Rearrange { shape, sources })
    }

    #[track_caller]
    pub(crate) fn reindexed(&self, how: Reindex) -> Array {
        self.dispatch(Primitive::Reindex(how))
    }
}

/// Where each new axis comes from, if the shapes differ only in their axes of size 1.
fn sources_if_only_units_change(old: &[usize], new: &[usize]) -> Option<AxisSources> {
    let mut long_axes = (0..old.len()).filter(|&axis| old[axis] != 1);
    let mut sources = AxisSources::new();
    for &size in new {
        sources.push(match size {
            1 => None,
            _ => Some(long_axes.next().filter(|&axis| old[axis] == size)?),
        });
    }
    long_axes.next().is_none().then_some(sources)
}
