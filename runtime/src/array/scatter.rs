//! Writes by arrays of indices and by masks.

use super::{Array, Indices, Operand, dispatch_write, where_};
use crate::core::primitive::{Primitive, ScatterMode};
use crate::core::shape;
use crate::graph::Input;

impl Array {
    /// Writes where a mask holds, as NumPy's `a[mask] = value`. The value is a list with one entry
    /// for each such place. Any other value is broadcast to the array's shape.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let mut m = array([[1, 2, 3], [4, 5, 6]]);
    /// m.assign_where(m.gt(4), 0);
    /// assert!(m.array_equal(array([[1, 2, 3], [4, 0, 0]])));
    /// ```
    #[track_caller]
    pub fn assign_where(&mut self, mask: impl AsRef<Array>, value: impl Into<Operand>) {
        self.write_masked(mask.as_ref(), value.into());
    }

    #[track_caller]
    fn write_masked(&mut self, mask: &Array, value: Operand) {
        const NAME: &str = "assign_where";
        self.check_mask(NAME, mask);
        let value = value.for_storing_in(self, NAME);
        let slice_axes = self.ndim() - mask.ndim();
        // With one axis in the mask, a value that fits both ways means the same in both.
        let may_be_list = mask.ndim() > 1 && value.ndim() == slice_axes + 1 && value.len() > 1;
        let is_list = !shape::broadcasts_to(value.dims(), self.dims())
            || may_be_list && mask.count_nonzero().item::<usize>() == value.len();
        if is_list {
            let rows = mask.flatnonzero();
            return self.write_rows(NAME, &rows, mask.ndim(), value, ScatterMode::Put);
        }
        let new_axes: Vec<usize> = (mask.ndim()..self.ndim()).collect();
        *self = where_(mask.expand_dims(new_axes), value, &*self);
    }

    /// Writes at these indices along the first axis, as NumPy's `a[indices] = values`. On a GPU,
    /// a repeated index gets any one of its values.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let mut v = array([1.0, 4.0, 9.0]);
    /// v.assign_at([2, 0], array([7, 8]));
    /// assert_eq!(v.to_vec::<f64>(), [8.0, 4.0, 7.0]);
    /// ```
    #[track_caller]
    pub fn assign_at(&mut self, indices: impl Indices, values: impl Into<Operand>) {
        self.assign_points([indices], values);
    }

    /// Adds at these indices along the first axis, once for each time that an index occurs, as
    /// NumPy's `add.at`. On a GPU the order of the additions varies, so the last bits of a float
    /// may too.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let mut v = array([1.0, 4.0, 9.0]);
    /// v.scatter_add([0, 0, 1], 10);
    /// assert_eq!(v.to_vec::<f64>(), [21.0, 14.0, 9.0]);
    /// ```
    #[track_caller]
    pub fn scatter_add(&mut self, indices: impl Indices, values: impl Into<Operand>) {
        self.scatter_add_points([indices], values);
    }

    /// As [`assign_at`](Self::assign_at), for NumPy's `a[rows, columns] = values`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let mut m = array([[1, 2, 3], [4, 5, 6]]);
    /// m.assign_points([[0, 1], [2, 0]], 0);
    /// assert!(m.array_equal(array([[1, 2, 0], [0, 5, 6]])));
    /// ```
    #[track_caller]
    pub fn assign_points<I: Indices>(
        &mut self,
        indices: impl IntoIterator<Item = I>,
        values: impl Into<Operand>,
    ) {
        let indices = self.index_lists("assign_at", indices);
        self.write_points("assign_at", indices, values.into(), ScatterMode::Put);
    }

    /// As [`scatter_add`](Self::scatter_add), with indices for several leading axes.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let mut m = array([[1, 2, 3], [4, 5, 6]]);
    /// m.scatter_add_points([[0, 0], [2, 2]], 10);
    /// assert!(m.array_equal(array([[1, 2, 23], [4, 5, 6]])));
    /// ```
    #[track_caller]
    pub fn scatter_add_points<I: Indices>(
        &mut self,
        indices: impl IntoIterator<Item = I>,
        values: impl Into<Operand>,
    ) {
        let indices = self.index_lists("scatter_add", indices);
        self.write_points("scatter_add", indices, values.into(), ScatterMode::Add);
    }

    #[track_caller]
    fn write_points(
        &mut self,
        operation: &str,
        indices: Vec<Array>,
        values: Operand,
        mode: ScatterMode,
    ) {
        let axes = indices.len();
        let rows = self.merged_indices(operation, indices);
        let values = match mode {
            ScatterMode::Put => values.for_storing_in(self, operation),
            ScatterMode::Add => {
                let values = values.beside(self, operation);
                self.check_holds(operation, values.dtype());
                values
            }
        };
        self.write_rows(operation, &rows, axes, values, mode);
    }

    /// Writes rows of this array, as seen with its first `axes` axes merged.
    #[track_caller]
    fn write_rows(
        &mut self,
        operation: &str,
        rows: &Array,
        axes: usize,
        values: Array,
        mode: ScatterMode,
    ) {
        let merged = self.merged_shape(axes);
        let shape = [rows.dims(), &merged[1..]].concat();
        assert!(
            shape::broadcasts_to(values.dims(), &shape),
            "{operation}: values of shape {:?} do not broadcast to {shape:?}",
            values.dims()
        );
        let values = if values.size() == 1 {
            values
        } else {
            values.broadcast_to(shape)
        };
        self.scatter(&rows.flat_positions(&merged, 0), &values, mode);
    }

    /// Puts or adds values, or one value, at flat positions. Those outside the array are skipped.
    #[track_caller]
    pub(crate) fn scatter(&mut self, positions: &Array, values: &Array, mode: ScatterMode) {
        let values = values.astype(self.dtype());
        let inputs = &mut [
            Input::Target(&mut self.node),
            positions.input(),
            values.input(),
        ];
        dispatch_write(Primitive::Scatter(mode), inputs);
    }
}
