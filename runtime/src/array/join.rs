//! Joins, splits, repeats and shifts arrays.

use super::slice::{SliceItem, on_axis};
use crate::shape::{self, Dims};
use crate::{Array, DType, Device, Int, Ints, Scalar, where_};

/// Arrays joined along an existing axis, in their promoted dtype.
#[track_caller]
pub fn concat<A: AsRef<Array>>(arrays: impl IntoIterator<Item = A>, axis: impl Int) -> Array {
    join("concat", collect(arrays, Array::clone), axis.value())
}

/// Arrays of one shape joined along a new axis.
#[track_caller]
pub fn stack<A: AsRef<Array>>(arrays: impl IntoIterator<Item = A>, axis: impl Int) -> Array {
    join(
        "stack",
        collect(arrays, |array| array.expand_dims([axis])),
        axis.value(),
    )
}

/// Arrays joined as rows: vectors become rows of a matrix.
#[track_caller]
pub fn vstack<A: AsRef<Array>>(arrays: impl IntoIterator<Item = A>) -> Array {
    join(
        "vstack",
        collect(arrays, |array| {
            if array.ndim() < 2 {
                array.reshape((1, array.size()))
            } else {
                array.clone()
            }
        }),
        0,
    )
}

/// Arrays joined side by side: vectors end to end, and matrices by columns.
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
    let dtype = arrays
        .iter()
        .map(Array::dtype)
        .fold(DType::Bool, DType::promote);
    let (mut joined, mut start) = (Array::uninitialised(&shape, dtype, first.device()), 0);
    for array in &arrays {
        joined.assign(
            on_axis(axis, (start..start + array.dims()[axis]).into()),
            array,
        );
        start += array.dims()[axis];
    }
    joined
}

impl Array {
    /// The slices along an axis, each without that axis.
    #[track_caller]
    pub fn unstack(&self, axis: impl Int) -> Vec<Array> {
        let axis = self.axis("unstack", axis);
        (0..self.dims()[axis])
            .map(|index| self.along(axis, index))
            .collect()
    }

    /// Equal parts along an axis.
    #[track_caller]
    pub fn split(&self, parts: impl Int, axis: impl Int) -> Vec<Array> {
        let (parts, axis) = (shape::length("split", parts), self.axis("split", axis));
        let size = self.dims()[axis];
        assert!(
            parts > 0 && size.is_multiple_of(parts),
            "split: axis {axis} of shape {:?} does not make {parts} equal parts",
            self.dims()
        );
        (0..parts)
            .map(|part| self.along(axis, part * (size / parts)..(part + 1) * (size / parts)))
            .collect()
    }

    /// The elements shifted along an axis, with those that leave one end entering at the other.
    #[track_caller]
    pub fn roll(&self, shift: impl Int, axis: impl Int) -> Array {
        let axis = self.axis("roll", axis);
        let [_, size, stride] = shape::around(self.dims(), axis).map(|size| size as i64);
        if self.is_empty() {
            return self.clone();
        }
        let shift = shift.value().rem_euclid(size.into()) as i64;
        if self.device() == Device::Cpu {
            // Two block copies are faster here than computing each position.
            return concat(
                [
                    self.along(axis, size - shift..),
                    self.along(axis, ..size - shift),
                ],
                axis,
            );
        }
        let wraps = self.index_along(axis).broadcast_to(self.dims()).lt(shift);
        self.gather(
            &(Array::positions(self.dims(), self.device())
                + where_(wraps, (size - shift) * stride, -shift * stride)),
        )
    }

    /// The indices along one axis, shaped to broadcast against this array.
    pub(crate) fn index_along(&self, axis: usize) -> Array {
        let line: Dims = (0..self.ndim())
            .map(|i| if i == axis { self.dims()[i] } else { 1 })
            .collect();
        Array::positions(&line, self.device())
    }

    /// The whole array repeated this many times along each axis.
    #[track_caller]
    pub fn tile(&self, repeats: impl Ints) -> Array {
        let repeats = shape::dims("tile", &repeats.values());
        let axes = self.ndim().max(repeats.len());
        let padded = |sizes: &[usize]| {
            std::iter::repeat_n(1, axes - sizes.len())
                .chain(sizes.iter().copied())
                .collect::<Dims>()
        };
        let source = self.reshape(&padded(self.dims())[..]);
        padded(&repeats)
            .iter()
            .enumerate()
            .fold(source, |array, (axis, &count)| {
                array.stretched(axis, axis, count)
            })
    }

    /// Each element repeated `count` times along an axis.
    #[track_caller]
    pub fn repeat(&self, count: impl Int, axis: impl Int) -> Array {
        let axis = self.axis("repeat", axis);
        self.stretched(axis, axis + 1, shape::length("repeat", count))
    }

    /// Each element repeated along an axis as often as `counts` says.
    #[track_caller]
    pub fn repeat_counts(&self, counts: impl crate::Indices, axis: impl Int) -> Array {
        let (axis, counts) = (
            self.axis("repeat", axis),
            counts.on(self.device(), "repeat"),
        );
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
        self.take(
            counts
                .cumsum(0)
                .searchsorted_right(Array::positions(&[counts.sum().item()], self.device())),
            axis,
        )
    }

    /// Broadcasts along a new axis at `at`, then merges that into `axis`.
    #[track_caller]
    fn stretched(&self, axis: usize, at: usize, count: usize) -> Array {
        let (mut wide, mut merged) = (self.node.shape.clone(), self.node.shape.clone());
        wide.insert(at, count);
        merged[axis] = merged[axis].saturating_mul(count);
        self.expand_dims(at)
            .broadcast_to(&wide[..])
            .reshape(&merged[..])
    }

    /// The array with a border of `value`, `width` wide on every side.
    #[track_caller]
    pub fn pad(&self, width: impl Int, value: impl Into<Scalar>) -> Array {
        let width = shape::length("pad", width);
        self.pad_widths(&vec![(width, width); self.ndim()], value)
    }

    /// The array with a border of `value`, with the widths before and after each axis.
    #[track_caller]
    pub fn pad_widths(&self, widths: &[(usize, usize)], value: impl Into<Scalar>) -> Array {
        assert!(
            widths.len() == self.ndim(),
            "pad: {} pairs of widths do not match shape {:?}",
            widths.len(),
            self.dims()
        );
        let sizes = || self.dims().iter().zip(widths);
        let shape: Dims = sizes()
            .map(|(size, &(before, after))| size.saturating_add(before).saturating_add(after))
            .collect();
        shape::checked_size("pad", &shape);
        let mut padded = Array::filled(&shape, value, self.dtype(), self.device());
        padded.assign(
            sizes()
                .map(|(size, &(before, _))| SliceItem::from(before..before + size))
                .collect::<Vec<_>>(),
            self,
        );
        padded
    }
}
