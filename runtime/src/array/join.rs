//! Joins, splits, repeats and shifts arrays.

use super::{Array, Indices, SliceItem, dispatch};
use crate::core::dtype::DType;
use crate::core::primitive::Primitive;
use crate::core::scalar::Scalar;
use crate::core::shape::{self, Dims, Int, Ints};
use crate::graph::Input;

/// Arrays joined along an existing axis, in their promoted dtype.
///
/// ```
/// # use cuprite::prelude::*;
/// let m = array([[1, 2, 3], [4, 5, 6]]);
/// let result = concat([&m, &m], 1);
/// assert!(result.array_equal(array([[1, 2, 3, 1, 2, 3], [4, 5, 6, 4, 5, 6]])));
/// ```
#[track_caller]
pub fn concat<A: AsRef<Array>>(arrays: impl IntoIterator<Item = A>, axis: impl Int) -> Array {
    join("concat", collect(arrays, Array::clone), axis.value())
}

/// Arrays of one shape joined along a new axis.
///
/// ```
/// # use cuprite::prelude::*;
/// let v = array([1.0, 4.0, 9.0]);
/// assert!(stack([&v, &v], 1).array_equal(array([[1.0, 1.0], [4.0, 4.0], [9.0, 9.0]])));
/// ```
#[track_caller]
pub fn stack<A: AsRef<Array>>(arrays: impl IntoIterator<Item = A>, axis: impl Int) -> Array {
    let slices = collect(arrays, |array| array.expand_dims([axis]));
    join("stack", slices, axis.value())
}

/// Arrays joined as rows: vectors become rows of a matrix.
///
/// ```
/// # use cuprite::prelude::*;
/// let v = array([1.0, 4.0, 9.0]);
/// assert!(vstack([&v, &v]).array_equal(array([[1.0, 4.0, 9.0], [1.0, 4.0, 9.0]])));
/// ```
#[track_caller]
pub fn vstack<A: AsRef<Array>>(arrays: impl IntoIterator<Item = A>) -> Array {
    let rows = collect(arrays, |array| match array.ndim() {
        0 | 1 => array.reshape((1, array.size())),
        _ => array.clone(),
    });
    join("vstack", rows, 0)
}

/// Arrays joined side by side: vectors end to end, and matrices by columns.
///
/// ```
/// # use cuprite::prelude::*;
/// let v = array([1.0, 4.0, 9.0]);
/// assert_eq!(hstack([&v, &v]).to_vec::<f64>(), [1.0, 4.0, 9.0, 1.0, 4.0, 9.0]);
/// ```
#[track_caller]
pub fn hstack<A: AsRef<Array>>(arrays: impl IntoIterator<Item = A>) -> Array {
    let arrays = collect(arrays, |array| {
        if array.ndim() == 0 {
            array.flatten()
        } else {
            array.clone()
        }
    });
    let axis = arrays.first().is_some_and(|first| first.ndim() > 1);
    join("hstack", arrays, axis.into())
}

/// The arrays broadcast to their common shape.
///
/// ```
/// # use cuprite::prelude::*;
/// let v = array([1.0, 4.0, 9.0]);
/// let m = array([[1, 2, 3], [4, 5, 6]]);
/// let both = broadcast_arrays([&v, &m]);
/// assert!(both[0].array_equal(array([[1.0, 4.0, 9.0], [1.0, 4.0, 9.0]])));
/// ```
#[track_caller]
pub fn broadcast_arrays<A: AsRef<Array>>(arrays: impl IntoIterator<Item = A>) -> Vec<Array> {
    let arrays = collect(arrays, Array::clone);
    let shape = arrays.iter().fold(Dims::new(), |shape, array| {
        shape::broadcast("broadcast_arrays", &shape, array.dims())
    });
    collect(arrays, |array| array.broadcast_to(&shape[..]))
}

fn collect<A: AsRef<Array>>(
    arrays: impl IntoIterator<Item = A>,
    change: impl Fn(&Array) -> Array,
) -> Vec<Array> {
    arrays
        .into_iter()
        .map(|array| change(array.as_ref()))
        .collect()
}

#[track_caller]
fn join(operation: &str, arrays: Vec<Array>, axis: i128) -> Array {
    let Some(first) = arrays.first() else {
        panic!("{operation}: needs at least one array")
    };
    let axis = shape::axis(operation, axis, first.dims());
    let mut shape = first.node.shape.clone();
    shape[axis] = 0;
    for array in &arrays {
        first.check_device(operation, array.device());
        let fits = array.ndim() == shape.len()
            && (0..shape.len()).all(|i| i == axis || array.dims()[i] == shape[i]);
        assert!(
            fits,
            "{operation}: shapes {:?} and {:?} differ outside axis {axis}",
            first.dims(),
            array.dims()
        );
        shape[axis] = shape[axis].saturating_add(array.dims()[axis]);
    }
    shape::checked_size(operation, &shape);
    let dtypes = arrays.iter().map(Array::dtype);
    let dtype = dtypes.fold(DType::Bool, DType::promote);
    let mut inputs: Vec<Input> = arrays.iter().map(Array::input).collect();
    dispatch(Primitive::Concat { axis, dtype }, &mut inputs)
}

impl Array {
    /// The slices along an axis, each without that axis.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// let columns = m.unstack(1);
    /// assert_eq!(columns[2].to_vec::<i32>(), [3, 6]);
    /// ```
    #[track_caller]
    pub fn unstack(&self, axis: impl Int) -> Vec<Array> {
        let axis = self.axis("unstack", axis);
        (0..self.dims()[axis])
            .map(|index| self.along(axis, index))
            .collect()
    }

    /// Equal parts along an axis.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let halves = arange(6).split(2, 0);
    /// assert_eq!(halves[1].to_vec::<i64>(), [3, 4, 5]);
    /// ```
    #[track_caller]
    pub fn split(&self, parts: impl Int, axis: impl Int) -> Vec<Array> {
        let parts = shape::length("split", parts);
        let axis = self.axis("split", axis);
        let size = self.dims()[axis];
        assert!(
            parts > 0 && size.is_multiple_of(parts),
            "split: axis {axis} of shape {:?} does not make {parts} equal parts",
            self.dims()
        );
        let each = size / parts;
        let part = |index: usize| self.along(axis, index * each..(index + 1) * each);
        (0..parts).map(part).collect()
    }

    /// The elements shifted along an axis, with those that leave one end entering at the other.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert!(m.roll(1, 1).array_equal(array([[3, 1, 2], [6, 4, 5]])));
    /// ```
    #[track_caller]
    pub fn roll(&self, shift: impl Int, axis: impl Int) -> Array {
        let axis = self.axis("roll", axis);
        if self.is_empty() {
            return self.clone();
        }
        let shift = shift.value().rem_euclid(self.dims()[axis] as i128) as usize;
        self.dispatch(Primitive::Roll { axis, shift })
    }

    /// The whole array repeated this many times along each axis.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// assert_eq!(v.tile(2).to_vec::<f64>(), [1.0, 4.0, 9.0, 1.0, 4.0, 9.0]);
    /// ```
    #[track_caller]
    pub fn tile(&self, repeats: impl Ints) -> Array {
        let repeats = shape::dims("tile", &repeats.values());
        let axes = self.ndim().max(repeats.len());
        let padded = |sizes: &[usize]| [&vec![1; axes - sizes.len()], sizes].concat();
        let mut tiled = self.reshape(padded(self.dims()));
        for (axis, count) in padded(&repeats).into_iter().enumerate() {
            tiled = tiled.stretched(axis, axis, count);
        }
        tiled
    }

    /// Each element repeated `count` times along an axis.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// assert_eq!(v.repeat(2, 0).to_vec::<f64>(), [1.0, 1.0, 4.0, 4.0, 9.0, 9.0]);
    /// ```
    #[track_caller]
    pub fn repeat(&self, count: impl Int, axis: impl Int) -> Array {
        let axis = self.axis("repeat", axis);
        self.stretched(axis, axis + 1, shape::length("repeat", count))
    }

    /// Each element repeated along an axis as often as `counts` says.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// assert_eq!(v.repeat_counts([2, 0, 1], 0).to_vec::<f64>(), [1.0, 1.0, 9.0]);
    /// ```
    #[track_caller]
    pub fn repeat_counts(&self, counts: impl Indices, axis: impl Int) -> Array {
        let axis = self.axis("repeat", axis);
        let counts = counts.on(self.device(), "repeat");
        assert!(
            counts.dims() == [self.dims()[axis]],
            "repeat: {:?} counts do not match axis {axis} of shape {:?}",
            counts.dims(),
            self.dims()
        );
        assert!(
            counts.ge(0).all().item::<bool>(),
            "repeat: a count is negative"
        );
        let places = Array::positions(&[counts.sum().item()], self.device());
        self.take(counts.cumsum(0).searchsorted_right(places), axis)
    }

    /// Broadcasts along a new axis at `at`, then merges that into `axis`.
    #[track_caller]
    fn stretched(&self, axis: usize, at: usize, count: usize) -> Array {
        let mut wide = self.shape();
        wide.insert(at, count);
        let mut merged = self.shape();
        merged[axis] = merged[axis].saturating_mul(count);
        self.expand_dims(at).broadcast_to(wide).reshape(merged)
    }

    /// The array with a border of `value`, `width` wide on every side.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// assert_eq!(v.pad(1, 0).to_vec::<f64>(), [0.0, 1.0, 4.0, 9.0, 0.0]);
    /// ```
    #[track_caller]
    pub fn pad(&self, width: impl Int, value: impl Into<Scalar>) -> Array {
        let width = shape::length("pad", width);
        self.pad_widths(&vec![(width, width); self.ndim()], value)
    }

    /// The array with a border of `value`, with the widths before and after each axis.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// let result = m.pad_widths(&[(0, 1), (1, 0)], 0);
    /// assert!(result.array_equal(array([[0, 1, 2, 3], [0, 4, 5, 6], [0, 0, 0, 0]])));
    /// ```
    #[track_caller]
    pub fn pad_widths(&self, widths: &[(usize, usize)], value: impl Into<Scalar>) -> Array {
        assert!(
            widths.len() == self.ndim(),
            "pad: {} pairs of widths do not match shape {:?}",
            widths.len(),
            self.dims()
        );
        let mut shape = Dims::new();
        let mut inside = Vec::new();
        for (&size, &(before, after)) in self.dims().iter().zip(widths) {
            let end = size.saturating_add(before);
            shape.push(end.saturating_add(after));
            inside.push(SliceItem::from(before..end));
        }
        shape::checked_size("pad", &shape);
        let mut padded = Array::filled(&shape, value, self.dtype(), self.device());
        padded.assign(inside, self);
        padded
    }
}
