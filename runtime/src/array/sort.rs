//! Sorting, searching and sets.

use super::{Array, Operand, concat, run};
use crate::core::dtype::DType;
use crate::core::primitive::{Routine, Side, SortResult};
use crate::core::scalar::Scalar;
use crate::core::shape::Int;

impl Array {
    /// The elements sorted along an axis, with NaN last.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let digits = array([3, 1, 4, 1, 5]);
    /// assert_eq!(digits.sort(0).to_vec::<i32>(), [1, 1, 3, 4, 5]);
    /// ```
    #[track_caller]
    pub fn sort(&self, axis: impl Int) -> Array {
        self.sorted("sort", self.axis("sort", axis), SortResult::Values)
    }

    /// The indices that sort along an axis. Equal elements keep their order.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let digits = array([3, 1, 4, 1, 5]);
    /// assert_eq!(digits.argsort(0).to_vec::<i64>(), [1, 3, 0, 2, 4]);
    /// ```
    #[track_caller]
    pub fn argsort(&self, axis: impl Int) -> Array {
        self.sorted("argsort", self.axis("argsort", axis), SortResult::Indices)
    }

    #[track_caller]
    fn sorted(&self, operation: &str, axis: usize, result: SortResult) -> Array {
        self.check_real(operation);
        run(Routine::Sort(result), &[&self.moveaxis(axis, -1)]).moveaxis(-1, axis)
    }

    /// Where each value would go in this sorted vector, before any equal elements.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// assert_eq!(v.searchsorted(array([4, 5])).to_vec::<i64>(), [1, 2]);
    /// ```
    #[track_caller]
    pub fn searchsorted(&self, values: impl Into<Operand>) -> Array {
        self.search(values.into(), Side::Left)
    }

    /// Where each value would go in this sorted vector, after any equal elements.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// assert_eq!(v.searchsorted_right(array([4, 5])).to_vec::<i64>(), [2, 2]);
    /// ```
    #[track_caller]
    pub fn searchsorted_right(&self, values: impl Into<Operand>) -> Array {
        self.search(values.into(), Side::Right)
    }

    #[track_caller]
    fn search(&self, values: Operand, side: Side) -> Array {
        self.check_ndim("searchsorted", 1..=1);
        let (values, side) = match values.scalar() {
            Some(number) => {
                let (number, side) = equivalent_search(number, side, self.dtype());
                (number.into(), side)
            }
            None => (values, side),
        };
        let values = values.beside(self, "searchsorted");
        let dtype = self.dtype().promote(values.dtype());
        let table = self.astype(dtype);
        table.check_real("searchsorted");
        run(Routine::Search(side), &[&table, &values.astype(dtype)])
    }

    /// The distinct elements, sorted. All NaNs count as one.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let digits = array([3, 1, 4, 1, 5]);
    /// assert_eq!(digits.unique().to_vec::<i32>(), [1, 3, 4, 5]);
    /// ```
    #[track_caller]
    pub fn unique(&self) -> Array {
        let sorted = self.flatten().sort(0);
        sorted.take_unchecked(&sorted.run_starts(), 0)
    }

    /// The distinct elements, and how often each occurs.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let digits = array([3, 1, 4, 1, 5]);
    /// let (values, counts) = digits.unique_counts();
    /// assert!(stack([values, counts], 0).array_equal(array([[1, 3, 4, 5], [2, 1, 1, 1]])));
    /// ```
    #[track_caller]
    pub fn unique_counts(&self) -> (Array, Array) {
        let sorted = self.flatten().sort(0);
        let starts = sorted.run_starts();
        let counts = starts.pad_widths(&[(0, 1)], self.size()).diff(0);
        (sorted.take_unchecked(&starts, 0), counts)
    }

    /// The distinct elements, and for each element of this array its index among them.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let digits = array([3, 1, 4, 1, 5]);
    /// let (values, inverse) = digits.unique_inverse();
    /// assert_eq!(values.take(inverse, 0).to_vec::<i32>(), [3, 1, 4, 1, 5]);
    /// ```
    #[track_caller]
    pub fn unique_inverse(&self) -> (Array, Array) {
        let values = self.unique();
        let inverse = values.searchsorted(self);
        (values, inverse)
    }

    /// The distinct elements, their first positions, the inverse indices and the counts.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let digits = array([3, 1, 4, 1, 5]);
    /// let (_values, first, _inverse, _counts) = digits.unique_all();
    /// assert_eq!(first.to_vec::<i64>(), [1, 0, 2, 4]);
    /// ```
    #[track_caller]
    pub fn unique_all(&self) -> (Array, Array, Array, Array) {
        let (values, counts) = self.unique_counts();
        let starts = counts.cumsum(0) - &counts;
        let first = self.flatten().argsort(0).take_unchecked(&starts, 0);
        let inverse = values.searchsorted(self);
        (values, first, inverse, counts)
    }

    /// Where each element occurs in `others`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let digits = array([3, 1, 4, 1, 5]);
    /// let result = digits.isin(array([1, 5]));
    /// assert_eq!(result.to_vec::<bool>(), [false, true, false, true, true]);
    /// ```
    #[track_caller]
    pub fn isin(&self, others: impl AsRef<Array>) -> Array {
        let sorted = others.as_ref().flatten().sort(0);
        let places = sorted.searchsorted(self);
        if sorted.is_empty() {
            return Array::filled(self.dims(), false, DType::Bool, self.device());
        }
        sorted.gather(&places.minimum(sorted.size() - 1)).eq(self)
    }

    /// The positions at which a sorted vector takes a new value.
    fn run_starts(&self) -> Array {
        let later = self.along(0, 1..);
        let earlier = self.along(0, ..-1);
        let first = Array::filled(&[self.size().min(1)], true, DType::Bool, self.device());
        concat([first, later.ne(&earlier) & !earlier.isnan()], 0).flatnonzero()
    }
}

/// A search that finds the same place as this one, for a number that the table's dtype can hold.
///
/// A number between two of the dtype's values goes after the lower one, or before the higher.
fn equivalent_search(number: Scalar, side: Side, table: DType) -> (Scalar, Side) {
    let dtype = number.dtype_beside(table);
    let (nearest, order) = match (number, dtype.range()) {
        (Scalar::Int(value), Some(range)) => {
            let nearest = value.clamp(*range.start(), *range.end());
            (nearest.into(), value.partial_cmp(&nearest))
        }
        (Scalar::Int(_) | Scalar::Float(_), _) if dtype.widened() == DType::F32 => {
            let value = number.to::<f64>();
            let nearest = number.rounded_to(dtype);
            (nearest.into(), value.partial_cmp(&nearest))
        }
        _ => (number, None),
    };
    match order {
        Some(std::cmp::Ordering::Less) => (nearest, Side::Left),
        Some(std::cmp::Ordering::Greater) => (nearest, Side::Right),
        _ => (nearest, side),
    }
}
