//! Reads by arrays of indices and by masks.

use super::{Array, array_type, dispatch, run, stack, where_};
use crate::core::device::Device;
use crate::core::dtype::{DType, Kind};
use crate::core::primitive::{Elementwise, Primitive, Routine};
use crate::core::shape::{self, Dims, Int, Ints, MAX_AXES};
use crate::core::trace;
use crate::graph;
use crate::graph::tracing::{self, Purpose};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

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
        let dtype = self.dtype();
        let hint = match dtype {
            DType::Bool => "for a mask use filter or assign_where",
            _ => "convert with astype(I64)",
        };
        assert!(
            dtype.kind() == Kind::Int,
            "{operation}: indices must be integers, not {dtype}; {hint}"
        );
        match dtype {
            // A huge index must not wrap round to a valid negative one.
            DType::U64 => self.minimum(i64::MAX).astype(DType::I64),
            _ => self.astype(DType::I64),
        }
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
        index_list(&self.values(), device)
    }
}

fn index_list(indices: &[i128], device: Device) -> Array {
    let narrowed = |&index: &i128| index.min(i64::MAX.into()) as i64;
    let indices: Vec<i64> = indices.iter().map(narrowed).collect();
    Array::from_values(&[indices.len()], &indices, device)
}

impl Array {
    /// The slices at these indices along an axis, as NumPy's `a[indices]` for axis 0.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert!(m.take([2, 0], 1).array_equal(array([[3, 1], [6, 4]])));
    /// ```
    ///
    /// # Panics
    /// If an index is out of range. Checking that waits for the GPU.
    #[track_caller]
    pub fn take(&self, indices: impl Indices, axis: impl Int) -> Array {
        let axis = self.axis("take", axis);
        let indices = self.checked_indices("take", indices.on(self.device(), "take"), axis);
        self.take_unchecked(&indices, axis)
    }

    #[track_caller]
    pub(super) fn take_unchecked(&self, indices: &Array, axis: usize) -> Array {
        self.take_as(self.dims(), indices, axis)
    }

    /// Takes from the array as if it had another shape.
    #[track_caller]
    fn take_as(&self, shape: &[usize], indices: &Array, axis: usize) -> Array {
        if shape.len() == 1 {
            return self.gather(indices);
        }
        let taken = [&shape[..axis], indices.dims(), &shape[axis + 1..]].concat();
        self.gather(&indices.flat_positions(shape, axis))
            .reshape(taken)
    }

    /// One element for each index, from the line along `axis` at the index's own place. It applies
    /// an `argsort`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let digits = array([3, 1, 4, 1, 5]);
    /// let result = digits.take_along_axis(digits.argsort(0), 0);
    /// assert_eq!(result.to_vec::<i32>(), [1, 1, 3, 4, 5]);
    /// ```
    #[track_caller]
    pub fn take_along_axis(&self, indices: impl Indices, axis: impl Int) -> Array {
        let axis = self.axis("take_along_axis", axis);
        self.take_from_lines(indices.on(self.device(), "take_along_axis"), axis)
    }

    #[track_caller]
    fn take_from_lines(&self, indices: Array, axis: usize) -> Array {
        assert!(
            indices.ndim() == self.ndim(),
            "take_along_axis: indices of shape {:?} do not match shape {:?}",
            indices.dims(),
            self.dims()
        );
        let strides = shape::contiguous(self.dims());
        let along = self.checked_indices("take_along_axis", indices, axis) * strides[axis];
        let others = (0..self.ndim()).filter(|&other| other != axis);
        let positions = others.fold(along, |sum, other| {
            sum + self.index_along(other) * strides[other]
        });
        self.gather(&positions)
    }

    /// One element for each tuple of indices into the leading axes, as NumPy's `a[rows, columns]`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.take_points([[0, 1], [2, 0]]).to_vec::<i32>(), [3, 4]);
    /// ```
    #[track_caller]
    pub fn take_points<I: Indices>(&self, indices: impl IntoIterator<Item = I>) -> Array {
        let indices = self.index_lists("take_points", indices);
        let merged = self.merged_shape(indices.len());
        let rows = self.merged_indices("take_points", indices);
        self.take_as(&merged, &rows, 0)
    }

    /// The elements, or the slices along the leading axes, where a mask holds, as NumPy's
    /// `a[mask]`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.filter(m.gt(3)).to_vec::<i32>(), [4, 5, 6]);
    /// ```
    #[track_caller]
    pub fn filter(&self, mask: impl AsRef<Array>) -> Array {
        let mask = mask.as_ref();
        self.check_mask("filter", mask);
        self.take_as(&self.merged_shape(mask.ndim()), &mask.flatnonzero(), 0)
    }

    /// The row-major positions of the non-zero elements.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.gt(4).flatnonzero().to_vec::<i64>(), [4, 5]);
    /// ```
    #[track_caller]
    pub fn flatnonzero(&self) -> Array {
        run(Routine::Nonzero, &[&self.astype(DType::Bool)])
    }

    /// The indices of the non-zero elements, one array for each axis.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// let indices = m.gt(4).nonzero();
    /// assert_eq!(indices[1].to_vec::<i64>(), [1, 2]);
    /// ```
    #[track_caller]
    pub fn nonzero(&self) -> Vec<Array> {
        self.check_ndim("nonzero", 1..=MAX_AXES);
        let positions = self.flatnonzero();
        let strides = shape::contiguous(self.dims());
        let along = |axis: usize| positions.floor_divide(strides[axis]) % self.dims()[axis];
        (0..self.ndim()).map(along).collect()
    }

    /// The indices of the non-zero elements, one row for each.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert!(m.gt(4).argwhere().array_equal(array([[1, 1], [1, 2]])));
    /// ```
    #[track_caller]
    pub fn argwhere(&self) -> Array {
        stack(self.nonzero(), 1)
    }

    /// The elements at flat positions that are known to be in range, lazily.
    #[track_caller]
    pub(crate) fn gather(&self, positions: &Array) -> Array {
        let result = array_type(positions.dims(), self.dtype(), self.device());
        let gather = Primitive::Elementwise(Elementwise::Gather, result);
        dispatch(gather, &mut [self.input(), positions.input()])
    }

    /// One array of indices for each of some leading axes.
    #[track_caller]
    pub(crate) fn index_lists<I: Indices>(
        &self,
        operation: &str,
        lists: impl IntoIterator<Item = I>,
    ) -> Vec<Array> {
        let mut arrays = Vec::new();
        for list in lists {
            arrays.push(list.on(self.device(), operation));
        }
        assert!(
            (1..=self.ndim()).contains(&arrays.len()),
            "{operation}: {} lists of indices do not suit shape {:?}",
            arrays.len(),
            self.dims()
        );
        arrays
    }

    /// The shape with its first `count` axes merged into one.
    pub(super) fn merged_shape(&self, count: usize) -> Dims {
        let (leading, rest) = self.dims().split_at(count);
        let mut shape = Dims::from_slice(rest);
        shape.insert(0, leading.iter().product());
        shape
    }

    /// Indices into the leading axes, as indices into those axes merged.
    #[track_caller]
    pub(crate) fn merged_indices(&self, operation: &str, lists: Vec<Array>) -> Array {
        let mut merged: Option<Array> = None;
        for (axis, indices) in lists.into_iter().enumerate() {
            let indices = self.checked_indices(operation, indices, axis);
            merged = Some(match merged {
                Some(outer) => outer * self.dims()[axis] + indices,
                None => indices,
            });
        }
        merged.expect("there is a list")
    }

    /// The flat positions in `shape` of the slices at these indices, with the axes before and after
    /// merged.
    pub(super) fn flat_positions(&self, shape: &[usize], axis: usize) -> Array {
        let [outer, size, inner] = shape::around(shape, axis);
        let column = self.reshape((self.size(), 1));
        if outer * inner == 1 {
            return column;
        }
        let slab = Array::positions(&[outer, 1, 1], self.device());
        let within_slice = Array::positions(&[inner], self.device());
        (slab * size + column) * inner + within_slice
    }

    /// The indices, counted from the start.
    #[track_caller]
    fn checked_indices(&self, operation: &str, indices: Array, axis: usize) -> Array {
        let size = self.dims()[axis] as i64;
        let is_later = indices.is_traced();
        if !is_later && indices.lie_within(self.dims()[axis]) {
            return indices;
        }
        let (operation, shape) = (operation.to_owned(), self.shape());
        indices.check_range(-size..size, move |index| {
            format!("{operation}: index {index} is out of range for axis {axis} of shape {shape:?}")
        });
        let from_start = where_(indices.lt(0), &indices + size, &indices);
        // A replay goes on with an index in range.
        if is_later {
            from_start.clip(0, size - 1)
        } else {
            from_start
        }
    }

    /// Panics with a description of an `I64` element that is outside a range. In a trace, each replay
    /// notes one on its device.
    #[track_caller]
    pub(crate) fn check_range(
        &self,
        range: Range<i64>,
        describe: impl Fn(i64) -> String + Send + Sync + 'static,
    ) {
        let outside = |values: &Array| values.lt(range.start) | values.ge(range.end);
        if !self.is_traced() {
            let is_known = range.start == 0 && self.lie_within(range.end as usize);
            if !is_known && outside(self).any().item() {
                panic!(
                    "{}",
                    describe(self.filter(outside(self)).along(0, 0).item())
                );
            }
            return;
        }
        let mut first = None;
        trace::peeking(|| {
            let values = self.copy();
            first = values
                .filter(outside(&values))
                .to_vec::<i64>()
                .first()
                .copied();
        });
        if let Some(first) = first {
            panic!("{}", describe(first));
        }
        if !self.is_empty() {
            let none = Array::filled(&[], 0, DType::U64, self.device());
            let check = Purpose::Check {
                describe: Arc::new(describe),
                indices: (self.node.serial, range.end as usize),
            };
            let none = tracing::add_hidden(check, &none.node);
            let worst = where_(outside(self), self, 0).astype(DType::U64).max();
            tracing::update_last_hidden(worst.maximum(Array { node: none }).node);
        }
    }

    /// Whether a trace is open in which its values change from call to call.
    #[track_caller]
    pub(crate) fn is_traced(&self) -> bool {
        trace::is_open() && trace::is_variable(graph::view(&self.node).buffer())
    }

    /// Whether these `I64` indices are all from 0 to below `length`. A yes is remembered, so a loop
    /// waits for a GPU only once.
    #[track_caller]
    pub(crate) fn lie_within(&self, length: usize) -> bool {
        /// A launch would take longer than reading so few.
        const FEW: usize = 4096;
        if self.node.within.load(Relaxed) <= length {
            return true;
        }
        let is_near = self.device() == Device::Cpu && self.size() <= FEW;
        let view = is_near.then(|| graph::view(&self.node));
        let is_within = match view.filter(|view| view.layout().is_contiguous()) {
            Some(view) => view
                .as_slice::<i64>()
                .iter()
                .all(|&index| (index as usize) < length),
            None => self.astype(DType::U64).lt(length).all().item(),
        };
        if is_within {
            self.node.within.store(length, Relaxed);
        }
        is_within
    }

    #[track_caller]
    pub(super) fn check_mask(&self, operation: &str, mask: &Array) {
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
    }
}
