//! Histograms and interpolation.

use super::{Array, Indices, linspace, where_};
use crate::core::dtype::{DType, Kind};
use crate::core::primitive::ScatterMode;
use crate::core::scalar::Scalar;
use crate::core::shape::{self, Int};
use crate::devices::with_device;

impl Array {
    /// How often each non-negative integer occurs in this vector.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let digits = array([3, 1, 4, 1, 5]);
    /// assert_eq!(digits.bincount().to_vec::<i64>(), [0, 2, 0, 1, 1, 1]);
    /// ```
    #[track_caller]
    pub fn bincount(&self) -> Array {
        self.bincount_minlength(0)
    }

    /// As [`bincount`](Self::bincount), with at least this many bins.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([0, 1, 1]).bincount_minlength(4).to_vec::<i64>(), [1, 2, 0, 0]);
    /// ```
    #[track_caller]
    pub fn bincount_minlength(&self, bins: impl Int) -> Array {
        self.count_values(shape::length("bincount", bins), None)
    }

    /// The `F64` sum of the weights at each non-negative integer of this vector.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// assert_eq!(array([0, 1, 1]).bincount_weights(&v).to_vec::<f64>(), [1.0, 13.0]);
    /// ```
    #[track_caller]
    pub fn bincount_weights(&self, weights: impl AsRef<Array>) -> Array {
        self.count_values(0, Some(&weights.as_ref().astype(DType::F64)))
    }

    #[track_caller]
    fn count_values(&self, bins: usize, weights: Option<&Array>) -> Array {
        self.check_ndim("bincount", 1..=1);
        let values = self
            .astype(self.dtype().promote(DType::U8))
            .on(self.device(), "bincount");
        let [lowest, highest]: [i64; 2] = if self.is_empty() {
            [0, -1]
        } else {
            [values.min().item(), values.max().item()]
        };
        assert!(
            lowest >= 0,
            "bincount: values cannot be negative, and one is {lowest}"
        );
        let needed = shape::dims("bincount", &[i128::from(highest) + 1])[0];
        values.tally("bincount", needed.max(bins), weights)
    }

    /// Adds up ones, or weights, at these positions.
    #[track_caller]
    pub(crate) fn tally(&self, operation: &str, bins: usize, weights: Option<&Array>) -> Array {
        let amounts = weights
            .cloned()
            .unwrap_or_else(|| Array::filled(&[], 1, DType::I64, self.device()));
        self.check_device(operation, amounts.device());
        assert!(
            weights.is_none() || amounts.dims() == self.dims(),
            "{operation}: weights of shape {:?} do not match shape {:?}",
            amounts.dims(),
            self.dims()
        );
        // A running `F32` sum stops growing at 2^24.
        let wide = if amounts.dtype().kind() < Kind::Float {
            amounts.dtype().total()
        } else {
            amounts.dtype().promote(DType::F64)
        };
        let mut totals = Array::filled(&[bins], 0, wide, self.device());
        totals.scatter(self, &amounts, ScatterMode::Add);
        totals.astype(amounts.dtype().total())
    }

    /// The counts in equal bins from the smallest element to the largest, and the bins' edges.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let digits = array([3, 1, 4, 1, 5]);
    /// let (counts, _edges) = digits.histogram(2);
    /// assert_eq!(counts.to_vec::<i64>(), [2, 3]);
    /// ```
    ///
    /// # Panics
    /// If an element is not finite.
    #[track_caller]
    pub fn histogram(&self, bins: impl Int) -> (Array, Array) {
        let edges = self.bin_edges(bins, None);
        (self.histogram_edges(&edges), edges)
    }

    /// The counts in equal bins from `low` to `high`, and the bins' edges. Other elements are left
    /// out.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let digits = array([3, 1, 4, 1, 5]);
    /// let (counts, _edges) = digits.histogram_range(3, 0, 6);
    /// assert_eq!(counts.to_vec::<i64>(), [2, 1, 2]);
    /// ```
    #[track_caller]
    pub fn histogram_range(
        &self,
        bins: impl Int,
        low: impl Into<Scalar>,
        high: impl Into<Scalar>,
    ) -> (Array, Array) {
        let edges = self.bin_edges(bins, Some([low.into().to(), high.into().to()]));
        (self.histogram_edges(&edges), edges)
    }

    /// As [`histogram`](Self::histogram), with a weight for each element.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// let (sums, _edges) = v.histogram_weights(2, &v);
    /// assert_eq!(sums.to_vec::<f64>(), [5.0, 9.0]);
    /// ```
    #[track_caller]
    pub fn histogram_weights(&self, bins: impl Int, weights: impl AsRef<Array>) -> (Array, Array) {
        let edges = self.bin_edges(bins, None);
        (self.histogram_edges_weights(&edges, weights), edges)
    }

    /// The counts between increasing edges. The last bin includes its right edge.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let digits = array([3, 1, 4, 1, 5]);
    /// assert_eq!(digits.histogram_edges(array([0, 2, 10])).to_vec::<i64>(), [2, 3]);
    /// ```
    #[track_caller]
    pub fn histogram_edges(&self, edges: impl AsRef<Array>) -> Array {
        self.binned(edges.as_ref(), None)
    }

    /// As [`histogram_edges`](Self::histogram_edges), with a weight for each element.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// let result = v.histogram_edges_weights(array([0, 5, 10]), &v);
    /// assert_eq!(result.to_vec::<f64>(), [5.0, 9.0]);
    /// ```
    #[track_caller]
    pub fn histogram_edges_weights(
        &self,
        edges: impl AsRef<Array>,
        weights: impl AsRef<Array>,
    ) -> Array {
        self.binned(edges.as_ref(), Some(weights.as_ref()))
    }

    #[track_caller]
    pub(crate) fn bin_edges(&self, bins: impl Int, range: Option<[f64; 2]>) -> Array {
        let bins = shape::length("histogram", bins);
        let [low, high] = range.unwrap_or_else(|| {
            if self.is_empty() {
                [0.0, 1.0]
            } else {
                [self.min().item(), self.max().item()]
            }
        });
        assert!(bins > 0, "histogram: needs at least one bin");
        assert!(
            low.is_finite() && high.is_finite() && low <= high,
            "histogram: the range {low} to {high} is not finite and increasing; use histogram_range, or filter by isfinite()"
        );
        let margin = if low == high { 0.5 } else { 0.0 };
        with_device(self.device(), || {
            linspace(low - margin, high + margin, bins + 1)
        })
        .astype(self.dtype().quotient())
    }

    #[track_caller]
    fn binned(&self, edges: &Array, weights: Option<&Array>) -> Array {
        self.bin_places(edges)
            .tally("histogram", edges.size() - 1, weights)
    }

    /// Each element's bin, which is out of range for one that is in none.
    #[track_caller]
    pub(crate) fn bin_places(&self, edges: &Array) -> Array {
        let is_increasing = edges.ndim() == 1
            && edges.size() > 1
            && edges.along(0, 1..).ge(edges.along(0, ..-1)).all().item();
        assert!(
            is_increasing,
            "histogram: the edges must be a vector of at least two increasing values"
        );
        let bins = edges.size() - 1;
        let is_on_last_edge = self.eq(edges.along(0, -1));
        where_(
            is_on_last_edge,
            bins - 1,
            edges.searchsorted_right(self) - 1,
        )
    }

    /// The piecewise linear function through the points (`xs`, `ys`) at each element. `xs` must
    /// increase.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// assert_eq!(array([0.5, 1.5]).interp(arange(3), &v).to_vec::<f64>(), [2.5, 6.5]);
    /// ```
    #[track_caller]
    pub fn interp(&self, xs: impl AsRef<Array>, ys: impl AsRef<Array>) -> Array {
        let xs = xs.as_ref().astype(DType::F64);
        let ys = ys.as_ref().astype(DType::F64);
        assert!(
            xs.ndim() == 1 && xs.dims() == ys.dims() && !xs.is_empty(),
            "interp: the points must be two vectors of one length, not {:?} and {:?}",
            xs.dims(),
            ys.dims()
        );
        let after = xs.searchsorted_right(self);
        let left = (&after - 1).maximum(0);
        let slope = (ys.diff(0) / xs.diff(0)).pad(1, 0).gather(&after);
        let inside = self
            .astype(DType::F64)
            .clip(xs.along(0, 0), xs.along(0, -1));
        let past_knot = inside - xs.gather(&left);
        // A knot has its own value, whatever the next one is.
        let slope = where_(past_knot.eq(0) & !slope.isfinite(), 0, slope);
        slope * past_knot + ys.gather(&left)
    }
}
