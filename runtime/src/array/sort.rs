//! Sorting, searching and sets.

use super::Operand;
use crate::backend::{Search, Sort};
use crate::dtype::Kind;
use crate::{Array, DType, Int, concat, s};

impl Array {
    /// The elements sorted along an axis, with NaN last.
    #[track_caller]
    pub fn sort(&self, axis: impl Int) -> Array {
        self.sorted("sort", self.axis("sort", axis), false)
    }

    /// The indices that sort along an axis. Equal elements keep their order.
    #[track_caller]
    pub fn argsort(&self, axis: impl Int) -> Array {
        self.sorted("argsort", self.axis("argsort", axis), true)
    }

    #[track_caller]
    fn sorted(&self, operation: &str, axis: usize, positions: bool) -> Array {
        self.check_real(operation);
        let (input, length) = (self.moveaxis(axis, -1).contiguous(), self.dims()[axis]);
        let output = Array::uninitialised(
            input.dims(),
            if positions { DType::I64 } else { self.dtype() },
            self.device(),
        );
        // A GPU sorts a byte at a time, and most integers differ in only a few of theirs.
        let is_worth_bounding = self.device().gpu().is_some()
            && self.dtype().kind() == Kind::Int
            && self.dtype() != DType::U8
            && length > Sort::SHORT
            && self.size() >= 1 << 20;
        let whole = |end: Array| {
            if end.dtype() == DType::U64 {
                end.item::<u64>().into()
            } else {
                end.item::<i64>().into()
            }
        };
        Sort {
            bounds: is_worth_bounding.then(|| [input.min(), input.max()].map(whole)),
            dtype: self.dtype(),
            positions,
            input: input.address(),
            output: output.address(),
            rows: self.size() / length.max(1),
            length,
        }
        .run(self.device());
        output.moveaxis(-1, axis)
    }

    /// Where each value would go in this sorted vector, before any equal elements.
    #[track_caller]
    pub fn searchsorted(&self, values: impl Into<Operand>) -> Array {
        self.search(values.into(), false)
    }

    /// Where each value would go in this sorted vector, after any equal elements.
    #[track_caller]
    pub fn searchsorted_right(&self, values: impl Into<Operand>) -> Array {
        self.search(values.into(), true)
    }

    #[track_caller]
    fn search(&self, values: Operand, after_equals: bool) -> Array {
        self.check_ndim("searchsorted", 1..=1);
        let values = values.beside(self, "searchsorted");
        let dtype = self.dtype().promote(values.dtype());
        let (table, values) = (
            self.astype(dtype).contiguous(),
            values.astype(dtype).contiguous(),
        );
        table.check_real("searchsorted");
        let output = Array::uninitialised(values.dims(), DType::I64, self.device());
        let (table_size, count) = (table.size(), values.size());
        Search {
            dtype,
            after_equals,
            table: table.address(),
            table_size,
            values: values.address(),
            output: output.address(),
            count,
        }
        .run(self.device());
        output
    }

    /// The distinct elements, sorted. All NaNs count as one.
    #[track_caller]
    pub fn unique(&self) -> Array {
        let sorted = self.flatten().sort(0);
        sorted.take_unchecked(&sorted.run_starts(), 0)
    }

    /// The distinct elements, and how often each occurs.
    #[track_caller]
    pub fn unique_counts(&self) -> (Array, Array) {
        let sorted = self.flatten().sort(0);
        let starts = sorted.run_starts();
        (
            sorted.take_unchecked(&starts, 0),
            starts.pad_widths(&[(0, 1)], self.size()).diff(0),
        )
    }

    /// The distinct elements, and for each element of this array its index among them.
    #[track_caller]
    pub fn unique_inverse(&self) -> (Array, Array) {
        let values = self.unique();
        let inverse = values.searchsorted(self);
        (values, inverse)
    }

    /// The distinct elements, their first positions, the inverse indices and the counts.
    #[track_caller]
    pub fn unique_all(&self) -> (Array, Array, Array, Array) {
        let (values, counts) = self.unique_counts();
        let (first, inverse) = (
            self.flatten()
                .argsort(0)
                .take_unchecked(&(counts.cumsum(0) - &counts), 0),
            values.searchsorted(self),
        );
        (values, first, inverse, counts)
    }

    /// Where each element occurs in `others`.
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
        let (later, earlier) = (self.slice(s![1..]), self.slice(s![..-1]));
        let first = Array::filled(&[self.size().min(1)], true, DType::Bool, self.device());
        concat([first, later.ne(&earlier) & !earlier.isnan()], 0).flatnonzero()
    }
}
