//! Changes of shape and of the order of axes. Most share the buffer, or stay lazy.

use super::slice::SliceItem;
use crate::graph::{self, AT_ZERO, Expr, View};
use crate::shape::{self, Dims, MAX_AXES};
use crate::{Array, Int, Ints};
use std::sync::Arc;

impl Array {
    /// An array of this shape, whose axes come from `sources` or are new. Axes of size 1 are
    /// stretched, and axes that are not named are taken at `index`.
    #[track_caller]
    pub(crate) fn rearranged(&self, shape: Dims, sources: &[Option<usize>], index: u8) -> Array {
        if shape == self.node.shape
            && sources
                .iter()
                .enumerate()
                .all(|(axis, source)| *source == Some(axis) || shape[axis] == 1)
        {
            return self.clone();
        }
        let size = shape::checked_size("reshape", &shape);
        let moving = |source: &Option<usize>| source.filter(|&axis| self.dims()[axis] != 1);
        graph::prepare_operand(&self.node, size);
        if self.node.is_pending() || index > 0 {
            let mut map = [AT_ZERO; MAX_AXES];
            for (axis, _) in self
                .dims()
                .iter()
                .enumerate()
                .filter(|(_, size)| **size != 1)
            {
                map[axis] = sources
                    .iter()
                    .position(|source| *source == Some(axis))
                    .map_or(!(index as i8), |outer| outer as i8);
            }
            return Array::lazy(
                shape,
                self.dtype(),
                self.device(),
                Expr::Rearrange(Arc::clone(&self.node), map),
            );
        }
        let view = self.node.view();
        let strides = sources
            .iter()
            .map(|source| moving(source).map_or(0, |axis| view.strides[axis]))
            .collect();
        Array::hold(self.node.share(shape, View { strides, ..view }))
    }

    /// The same elements in row-major order with another shape. One size may be -1.
    #[track_caller]
    pub fn reshape(&self, shape: impl Ints) -> Array {
        self.reshape_to(shape.values())
    }

    #[track_caller]
    fn reshape_to(&self, asked: Vec<i128>) -> Array {
        let free = asked.iter().position(|&size| size == -1);
        let mut shape = shape::dims(
            "reshape",
            &asked
                .iter()
                .enumerate()
                .map(|(i, &size)| if Some(i) == free { 1 } else { size })
                .collect::<Vec<_>>(),
        );
        if let Some(free) = free {
            shape[free] = self.size().checked_div(shape.iter().product()).unwrap_or(0);
        }
        assert!(
            shape.iter().product::<usize>() == self.size(),
            "reshape: the {} elements of shape {:?} do not make shape {asked:?}",
            self.size(),
            self.dims()
        );

        let long_axes = |shape: &[usize]| {
            (0..shape.len())
                .filter(|&axis| shape[axis] != 1)
                .collect::<Dims>()
        };
        let mut own = long_axes(self.dims()).into_iter();
        if own
            .clone()
            .map(|axis| self.dims()[axis])
            .eq(shape.iter().copied().filter(|&size| size != 1))
        {
            let sources: Vec<_> = shape
                .iter()
                .map(|&size| if size == 1 { None } else { own.next() })
                .collect();
            return self.rearranged(shape, &sources, 0);
        }
        let source = self.contiguous();
        let view = View {
            strides: shape::contiguous(&shape),
            ..source.node.view()
        };
        Array::hold(source.node.share(shape, view))
    }

    /// The elements in row-major order, in one axis.
    pub fn flatten(&self) -> Array {
        self.reshape(self.size())
    }

    /// The same as [`flatten`](Self::flatten).
    pub fn ravel(&self) -> Array {
        self.flatten()
    }

    /// The transpose: all axes in reverse order.
    pub fn t(&self) -> Array {
        self.permuted((0..self.ndim()).rev())
    }

    /// The transpose of each matrix in the last two axes.
    #[track_caller]
    pub fn matrix_transpose(&self) -> Array {
        self.check_ndim("matrix_transpose", 2..=MAX_AXES);
        self.swapaxes(-1, -2)
    }

    /// The axes in the given order.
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
    #[track_caller]
    pub fn swapaxes(&self, first: impl Int, second: impl Int) -> Array {
        let mut order: Dims = (0..self.ndim()).collect();
        order.swap(self.axis("swapaxes", first), self.axis("swapaxes", second));
        self.permuted(order)
    }

    /// One axis moved to a new place, with the others in their order.
    #[track_caller]
    pub fn moveaxis(&self, from: impl Int, to: impl Int) -> Array {
        let mut order: Dims = (0..self.ndim()).collect();
        let axis = order.remove(self.axis("moveaxis", from));
        order.insert(self.axis("moveaxis", to), axis);
        self.permuted(order)
    }

    pub(crate) fn permuted(&self, order: impl IntoIterator<Item = usize>) -> Array {
        let (shape, sources): (Dims, Vec<_>) = order
            .into_iter()
            .map(|axis| (self.dims()[axis], Some(axis)))
            .unzip();
        self.rearranged(shape, &sources, 0)
    }

    /// New axes of size 1, at these places in the result.
    #[track_caller]
    pub fn expand_dims(&self, axes: impl Ints) -> Array {
        let axes = axes.values();
        let mut shape = Dims::from_elem(1, self.ndim() + axes.len());
        let in_range = |&axis: &i128| (-(shape.len() as i128)..shape.len() as i128).contains(&axis);
        assert!(
            axes.iter().all(in_range),
            "expand_dims: axis {axes:?} is out of range for shape {:?}",
            self.dims()
        );
        let new = shape::axes("expand_dims", &axes, &shape);
        shape
            .iter_mut()
            .enumerate()
            .filter(|(axis, _)| !new.contains(axis))
            .zip(self.dims())
            .for_each(|((_, size), &own)| *size = own);
        self.reshape(&shape[..])
    }

    /// Without its axes of size 1.
    pub fn squeeze(&self) -> Array {
        self.reshape(
            self.dims()
                .iter()
                .copied()
                .filter(|&size| size != 1)
                .collect::<Vec<_>>(),
        )
    }

    /// Without these axes, which must have size 1.
    #[track_caller]
    pub fn squeeze_axis(&self, axes: impl Ints) -> Array {
        let axes = shape::axes("squeeze", &axes.values(), self.dims());
        assert!(
            axes.iter().all(|&axis| self.dims()[axis] == 1),
            "squeeze: axes {axes:?} of shape {:?} are not all of size 1",
            self.dims()
        );
        self.reshape(
            (0..self.ndim())
                .filter(|axis| !axes.contains(axis))
                .map(|axis| self.dims()[axis])
                .collect::<Vec<_>>(),
        )
    }

    /// The array repeated to a shape by broadcasting, with no copy.
    #[track_caller]
    pub fn broadcast_to(&self, shape: impl Ints) -> Array {
        let shape = shape::dims("broadcast_to", &shape.values());
        assert!(
            shape::broadcast("broadcast_to", self.dims(), &shape) == shape,
            "broadcast_to: shape {:?} does not broadcast to {shape:?}",
            self.dims()
        );
        let sources: Vec<_> = (0..shape.len())
            .map(|axis| (axis + self.ndim()).checked_sub(shape.len()))
            .collect();
        self.rearranged(shape, &sources, 0)
    }

    /// The elements in reverse order along these axes.
    #[track_caller]
    pub fn flip(&self, axes: impl Ints) -> Array {
        let axes = shape::axes("flip", &axes.values(), self.dims());
        self.slice(
            (0..self.ndim())
                .map(|axis| SliceItem::Range(None, None, if axes.contains(&axis) { -1 } else { 1 }))
                .collect::<Vec<_>>(),
        )
    }

    /// The main diagonal of each matrix in the last two axes.
    #[track_caller]
    pub fn diagonal(&self) -> Array {
        self.diagonal_offset(0)
    }

    /// The diagonal `offset` places above the main one.
    #[track_caller]
    pub fn diagonal_offset(&self, offset: impl Int) -> Array {
        self.check_ndim("diagonal", 2..=MAX_AXES);
        let from = |start: i128| SliceItem::Range(Some(start.max(0)), None, 1);
        let part = self.slice([
            SliceItem::Ellipsis,
            from(-offset.value()),
            from(offset.value()),
        ]);
        let (mut shape, mut view, last) =
            (part.node.shape.clone(), part.node.view(), self.ndim() - 1);
        shape[last - 1] = shape[last - 1].min(shape[last]);
        view.strides[last - 1] += view.strides[last];
        shape.pop();
        view.strides.pop();
        Array::hold(part.node.share(shape, view))
    }
}
