//! Reading and writing by arrays of indices and by masks.

use super::Operand;
use crate::backend::{Mask, Scatter};
use crate::dtype::Kind;
use crate::graph::Expr;
use crate::shape::{self, MAX_AXES};
use crate::{Array, DType, Device, Int, Ints, where_};
use std::sync::Arc;

/// Integer indices: an array, owned or borrowed, or a Rust list such as `[2, 0]` or a `Vec<usize>`.
pub trait Indices {
    /// As an `I64` array on `device`.
    #[doc(hidden)]
    fn on(self, device: Device, operation: &str) -> Array;
}

impl Indices for &Array {
    #[track_caller]
    fn on(self, device: Device, operation: &str) -> Array {
        self.check_device(operation, device);
        let hint = if self.dtype() == DType::Bool {
            "for a mask use filter or assign_where"
        } else {
            "convert with astype(I64)"
        };
        assert!(
            self.dtype().kind() == Kind::Int,
            "{operation}: indices must be integers, not {}; {hint}",
            self.dtype()
        );
        if self.dtype() == DType::U64 {
            self.minimum(i64::MAX)
        } else {
            self.clone()
        }
        .astype(DType::I64)
    }
}

impl Indices for Array {
    #[track_caller]
    fn on(self, device: Device, operation: &str) -> Array {
        (&self).on(device, operation)
    }
}

impl<T: Ints> Indices for T {
    fn on(self, device: Device, _: &str) -> Array {
        let values: Vec<i64> = self
            .values()
            .iter()
            .map(|&value| value.min(i64::MAX.into()) as i64)
            .collect();
        Array::from_values(&[values.len()], &values, device)
    }
}

impl Array {
    /// The slices at these indices along an axis, as NumPy's `a[indices]` for axis 0.
    ///
    /// # Panics
    /// If an index is out of range. Checking that waits for the GPU.
    #[track_caller]
    pub fn take(&self, indices: impl Indices, axis: impl Int) -> Array {
        let axis = self.axis("take", axis);
        self.take_unchecked(
            &self.checked_indices("take", indices.on(self.device(), "take"), axis),
            axis,
        )
    }

    #[track_caller]
    pub(super) fn take_unchecked(&self, indices: &Array, axis: usize) -> Array {
        let shape = [
            &self.dims()[..axis],
            indices.dims(),
            &self.dims()[axis + 1..],
        ]
        .concat();
        self.gather(&indices.flat_positions(self.dims(), axis))
            .eval()
            .reshape(shape)
    }

    /// One element for each index, from the line along `axis` at the index's own place. It applies an `argsort`.
    #[track_caller]
    pub fn take_along_axis(&self, indices: impl Indices, axis: impl Int) -> Array {
        let (axis, indices) = (
            self.axis("take_along_axis", axis),
            indices.on(self.device(), "take_along_axis"),
        );
        assert!(
            indices.ndim() == self.ndim(),
            "take_along_axis: indices of shape {:?} do not match shape {:?}",
            indices.dims(),
            self.dims()
        );
        let strides = shape::contiguous(self.dims());
        let along = self.checked_indices("take_along_axis", indices, axis) * strides[axis];
        let positions = (0..self.ndim())
            .filter(|&other| other != axis)
            .fold(along, |sum, other| {
                sum + self.index_along(other) * strides[other]
            });
        self.gather(&positions).eval().clone()
    }

    /// One element for each tuple of indices into the leading axes, as NumPy's `a[rows, columns]`.
    #[track_caller]
    pub fn take_points<I: Indices>(&self, indices: impl IntoIterator<Item = I>) -> Array {
        let (flat, merged) = self.merged_indices("take_points", indices);
        self.reshape(merged).take_unchecked(&flat, 0)
    }

    /// Indices into the leading axes as indices into those axes merged, and the merged shape.
    #[track_caller]
    fn merged_indices<I: Indices>(
        &self,
        operation: &str,
        indices: impl IntoIterator<Item = I>,
    ) -> (Array, Vec<usize>) {
        let indices: Vec<Array> = indices
            .into_iter()
            .map(|indices| indices.on(self.device(), operation))
            .collect();
        let count = indices.len();
        assert!(
            (1..=self.ndim()).contains(&count),
            "{operation}: {count} lists of indices do not suit shape {:?}",
            self.dims()
        );
        let mut flat = self.checked_indices(operation, indices[0].clone(), 0);
        for (axis, indices) in indices.into_iter().enumerate().skip(1) {
            flat = flat * self.dims()[axis] + self.checked_indices(operation, indices, axis);
        }
        (
            flat,
            [
                &[self.dims()[..count].iter().product()],
                &self.dims()[count..],
            ]
            .concat(),
        )
    }

    /// The elements, or the slices along the leading axes, where a mask holds, as NumPy's `a[mask]`.
    #[track_caller]
    pub fn filter(&self, mask: impl AsRef<Array>) -> Array {
        let mask = self.checked_mask("filter", mask.as_ref());
        self.reshape([&[mask.size()], &self.dims()[mask.ndim()..]].concat())
            .take_unchecked(&mask.flatnonzero(), 0)
    }

    /// The row-major positions of the non-zero elements.
    pub fn flatnonzero(&self) -> Array {
        let (mask, device) = (self.astype(DType::Bool).contiguous(), self.device());
        let pass = |counts: &Array, positions| {
            Mask {
                mask: mask.address(),
                size: mask.size(),
                counts: counts.address(),
                positions,
            }
            .run(device);
        };
        let counts = Array::uninitialised(&[mask.size().div_ceil(Mask::RUN)], DType::I64, device);
        pass(&counts, None);
        let ends = counts.cumsum(0);
        let found = Array::uninitialised(
            &[if mask.is_empty() {
                0
            } else {
                ends.along(0, -1).item()
            }],
            DType::I64,
            device,
        );
        pass(&ends, Some(found.address()));
        found
    }

    /// The indices of the non-zero elements, one array for each axis.
    #[track_caller]
    pub fn nonzero(&self) -> Vec<Array> {
        self.check_ndim("nonzero", 1..=MAX_AXES);
        let flat = self.flatnonzero();
        shape::contiguous(self.dims())
            .iter()
            .zip(self.dims())
            .map(|(&stride, &size)| flat.floor_divide(stride) % size)
            .collect()
    }

    /// The indices of the non-zero elements, one row for each.
    #[track_caller]
    pub fn argwhere(&self) -> Array {
        crate::stack(self.nonzero(), 1)
    }

    /// Writes where a mask holds, as NumPy's `a[mask] = value`. The value broadcasts to the array's
    /// shape, or else is a list with one entry for each place.
    #[track_caller]
    pub fn assign_where(&mut self, mask: impl AsRef<Array>, value: impl Into<Operand>) {
        let (mask, value) = (
            self.checked_mask("assign_where", mask.as_ref()),
            self.to_store(value.into(), "assign_where"),
        );
        let broadcasts = value.ndim() <= self.ndim()
            && value
                .dims()
                .iter()
                .rev()
                .zip(self.dims().iter().rev())
                .all(|(&given, &own)| given == 1 || given == own);
        if broadcasts {
            *self = where_(
                mask.expand_dims((mask.ndim()..self.ndim()).collect::<Vec<_>>()),
                value,
                &*self,
            );
        } else {
            self.write_rows(
                "assign_where",
                &mask.flatnonzero(),
                &[&[mask.size()], &self.dims()[mask.ndim()..]].concat(),
                value.into(),
                false,
            );
        }
    }

    /// Writes at these indices along the first axis, as NumPy's `a[indices] = values`. On a GPU,
    /// a repeated index gets any one of its values.
    #[track_caller]
    pub fn assign_at(&mut self, indices: impl Indices, values: impl Into<Operand>) {
        self.assign_points([indices], values);
    }

    /// Adds at these indices along the first axis, once for each time that an index occurs, as NumPy's `add.at`.
    /// On a GPU the order of the additions varies, so the last bits of a float may too.
    #[track_caller]
    pub fn scatter_add(&mut self, indices: impl Indices, values: impl Into<Operand>) {
        self.scatter_add_points([indices], values);
    }

    /// As [`assign_at`](Self::assign_at), for NumPy's `a[rows, columns] = values`.
    #[track_caller]
    pub fn assign_points<I: Indices>(
        &mut self,
        indices: impl IntoIterator<Item = I>,
        values: impl Into<Operand>,
    ) {
        let (flat, merged) = self.merged_indices("assign_at", indices);
        self.write_rows("assign_at", &flat, &merged, values.into(), false);
    }

    /// As [`scatter_add`](Self::scatter_add), with indices for several leading axes.
    #[track_caller]
    pub fn scatter_add_points<I: Indices>(
        &mut self,
        indices: impl IntoIterator<Item = I>,
        values: impl Into<Operand>,
    ) {
        let (flat, merged) = self.merged_indices("scatter_add", indices);
        let values = values.into().beside(self, "scatter_add");
        self.check_holds("scatter_add", values.dtype());
        self.write_rows("scatter_add", &flat, &merged, values.into(), true);
    }

    /// Writes rows of this array as seen with the shape `merged`.
    #[track_caller]
    fn write_rows(
        &mut self,
        operation: &str,
        rows: &Array,
        merged: &[usize],
        values: Operand,
        add: bool,
    ) {
        let (values, shape) = (
            self.to_store(values, operation),
            [rows.dims(), &merged[1..]].concat(),
        );
        let fits = shape::broadcast(operation, values.dims(), &shape)[..] == shape[..];
        assert!(
            fits,
            "{operation}: values of shape {:?} do not broadcast to {shape:?}",
            values.dims()
        );
        let positions = rows.flat_positions(merged, 0);
        self.scatter(
            &positions,
            &if values.size() == 1 {
                values
            } else {
                values.broadcast_to(shape)
            },
            add,
        );
    }

    /// Puts or adds values, or one value, at flat positions. Those outside the array are skipped.
    #[track_caller]
    pub(super) fn scatter(&mut self, positions: &Array, values: &Array, add: bool) {
        let (positions, values) = (
            positions.contiguous(),
            values.astype(self.dtype()).contiguous(),
        );
        // This may move the other two if they share the buffer, so it comes before their addresses are taken.
        let target = self.writable();
        let (dtype, target_size, one_value, count) = (
            self.dtype(),
            self.size(),
            values.size() == 1,
            positions.size(),
        );
        Scatter {
            dtype,
            add,
            target,
            target_size,
            positions: positions.address(),
            values: values.address(),
            one_value,
            count,
        }
        .run(self.device());
    }

    /// The elements at flat positions that are known to be in range, lazily.
    #[track_caller]
    pub(crate) fn gather(&self, positions: &Array) -> Array {
        let expr = Expr::Gather {
            table: Arc::clone(&self.contiguous().node),
            index: Arc::clone(&positions.node),
        };
        Array::lazy(
            positions.node.shape.clone(),
            self.dtype(),
            self.device(),
            expr,
        )
    }

    /// The flat positions in `shape` of the slices at these indices, with the axes before and after merged.
    fn flat_positions(&self, shape: &[usize], axis: usize) -> Array {
        let [outer, size, inner] = shape::around(shape, axis);
        let (line, device) = (self.reshape((self.size(), 1)), self.device());
        if outer * inner == 1 {
            return line;
        }
        (Array::positions(&[outer, 1, 1], device) * size + line) * inner
            + Array::positions(&[inner], device)
    }

    /// The indices, counted from the start.
    #[track_caller]
    fn checked_indices(&self, operation: &str, indices: Array, axis: usize) -> Array {
        let size = self.dims()[axis] as i64;
        if !(indices.lt(0) | indices.ge(size)).any().item::<bool>() {
            return indices;
        }
        let outside = indices.lt(-size) | indices.ge(size);
        if outside.any().item() {
            let first: i64 = indices.filter(&outside).along(0, 0).item();
            panic!(
                "{operation}: index {first} is out of range for axis {axis} of shape {:?}",
                self.dims()
            );
        }
        where_(indices.lt(0), &indices + size, &indices)
    }

    #[track_caller]
    fn checked_mask(&self, operation: &str, mask: &Array) -> Array {
        self.check_device(operation, mask.device());
        assert!(
            mask.dtype() == DType::Bool,
            "{operation}: a mask must be Bool, not {}; for indices use take or assign_at",
            mask.dtype()
        );
        assert!(
            self.dims().starts_with(mask.dims()),
            "{operation}: a mask of shape {:?} does not match shape {:?}",
            mask.dims(),
            self.dims()
        );
        mask.clone()
    }
}
