//! Spreads, weighted means, covariances and bins.

use crate::array::{Array, Operand, reductions, where_};
use crate::core::dtype::Kind;
use crate::core::shape::{self, Int, Ints};

reductions! {
    /// The variance of the elements that are not NaN.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    /// assert!(gappy.nanvar().allclose(8.0 / 3.0));
    /// ```
    nanvar,
    /// [`nanvar`](Self::nanvar) over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    /// assert_eq!(gappy.nanvar_axis(1).to_vec::<f64>(), [0.0, 1.0]);
    /// ```
    nanvar_axis: |a, axes| a.narrowed(a.variance_without_nan(axes, 0));
    /// The standard deviation of the elements that are not NaN.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([1.0, f64::NAN, 5.0]).nanstd().item::<f64>(), 2.0);
    /// ```
    nanstd,
    /// [`nanstd`](Self::nanstd) over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    /// assert_eq!(gappy.nanstd_axis(1).to_vec::<f64>(), [0.0, 1.0]);
    /// ```
    nanstd_axis: |a, axes| a.nanstd_axis_ddof(axes, 0);
    /// The product, with NaN counted as one.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    /// assert_eq!(gappy.nanprod().item::<f64>(), 15.0);
    /// ```
    nanprod,
    /// [`nanprod`](Self::nanprod) over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    /// assert_eq!(gappy.nanprod_axis(0).to_vec::<f64>(), [3.0, 5.0]);
    /// ```
    nanprod_axis: |a, axes| where_(a.isnan(), true, a).prod_axis(axes);
    /// The position of the first smallest element that is not NaN. Panics if all are NaN.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([f64::NAN, 4.0, 2.0]).nanargmin().item::<i64>(), 2);
    /// ```
    nanargmin,
    /// [`nanargmin`](Self::nanargmin) over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    /// assert_eq!(gappy.nanargmin_axis(0).to_vec::<i64>(), [0, 1]);
    /// ```
    nanargmin_axis: |a, axes| a.place_of("nanargmin", a.nanmin_axis(axes), axes);
    /// The position of the first largest element that is not NaN. Panics if all are NaN.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([f64::NAN, 4.0, 2.0]).nanargmax().item::<i64>(), 1);
    /// ```
    nanargmax,
    /// [`nanargmax`](Self::nanargmax) over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    /// assert_eq!(gappy.nanargmax_axis(1).to_vec::<i64>(), [0, 1]);
    /// ```
    nanargmax_axis: |a, axes| a.place_of("nanargmax", a.nanmax_axis(axes), axes);
    /// The largest element less the smallest.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([4, 1, 9]).ptp().item::<i32>(), 8);
    /// ```
    ptp,
    /// [`ptp`](Self::ptp) over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([[1, 2], [4, 8]]).ptp_axis(1).to_vec::<i32>(), [1, 4]);
    /// ```
    ptp_axis: |a, axes| a.max_axis(axes) - a.min_axis(axes);
}

impl Array {
    /// [`nanstd`](Self::nanstd), divided by the number of elements less `ddof`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    /// assert_eq!(gappy.nanstd_ddof(1).item::<f64>(), 2.0);
    /// ```
    #[track_caller]
    pub fn nanstd_ddof(&self, ddof: impl Int) -> Array {
        self.nanstd_axis_ddof(self.all_axes(), ddof)
    }

    /// [`nanstd_ddof`](Self::nanstd_ddof) over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    /// assert!(gappy.nanstd_axis_ddof(1, 1).slice(s![1]).allclose(2f64.sqrt()));
    /// ```
    #[track_caller]
    pub fn nanstd_axis_ddof(&self, axes: impl Ints, ddof: impl Int) -> Array {
        let axes = shape::axes("nanstd", &axes.values(), self.dims());
        self.narrowed(self.variance_without_nan(&axes, ddof.value()).sqrt())
    }

    /// The running sum along an axis, with NaN counted as zero.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([1.0, f64::NAN, 2.0]).nancumsum(0).to_vec::<f64>(), [1.0, 1.0, 3.0]);
    /// ```
    #[track_caller]
    pub fn nancumsum(&self, axis: impl Int) -> Array {
        where_(self.isnan(), false, self).cumsum(axis)
    }

    /// The mean with a weight for each element.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([1, 5]).average(array([3, 1])).item::<f64>(), 2.0);
    /// ```
    #[track_caller]
    pub fn average(&self, weights: impl Into<Operand>) -> Array {
        self.weighted_mean(weights.into(), &self.all_axes())
    }

    /// [`average`](Self::average) along an axis. The weights have this array's shape, or are a vector along that axis.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([[1, 2], [5, 6]]).average_axis(array([3, 1]), 0).to_vec::<f64>(), [2.0, 3.0]);
    /// ```
    #[track_caller]
    pub fn average_axis(&self, weights: impl Into<Operand>, axis: impl Int) -> Array {
        self.weighted_mean(weights.into(), &[self.axis("average", axis)])
    }

    /// The covariances of the variables in a matrix's rows, divided by the number of columns less one. For variables
    /// in columns, take `t()` first.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [2, 4, 6]]);
    /// assert!(m.cov().array_equal(array([[1, 2], [2, 4]])));
    /// ```
    #[track_caller]
    pub fn cov(&self) -> Array {
        self.cov_ddof(1)
    }

    /// [`cov`](Self::cov), divided by the number of columns less `ddof`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([1, 3]).cov_ddof(0).item::<f64>(), 1.0);
    /// ```
    #[track_caller]
    pub fn cov_ddof(&self, ddof: impl Int) -> Array {
        self.check_ndim("cov", 1..=2);
        let count = self.dims()[self.ndim() - 1];
        let wide = self.astype(self.dtype().quotient().widened());
        let centred = &wide - wide.mean_axis(-1).expand_dims(-1);
        let products = centred.matmul(centred.conjugated().t()).squeeze();
        self.narrowed(products / (count as i128 - ddof.value()).max(0))
    }

    /// Pearson's correlations of the variables in a matrix's rows. For two vectors, write `array([&x, &y]).corrcoef()`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(array([[1, 2, 3], [6, 4, 2]]).corrcoef().allclose(array([[1, -1], [-1, 1]])));
    /// ```
    #[track_caller]
    pub fn corrcoef(&self) -> Array {
        let covariances = self.widened().cov();
        if covariances.ndim() == 0 {
            return self.narrowed(covariances.reciprocal() * covariances);
        }
        let spreads = covariances.diagonal().real().sqrt();
        let ratios = covariances / spreads.expand_dims(1) / spreads;
        // Rounding can take one past 1. A clip would halve the slope of one that is exactly there.
        self.narrowed(if self.is_real() {
            where_(ratios.abs().gt(1), ratios.sign(), ratios)
        } else {
            ratios
        })
    }

    /// For each element, how many of the increasing edges are at or below it. For decreasing edges, how many are above it.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([-5.0, 1.0, 7.0]).digitize(array([0, 1, 2])).to_vec::<i64>(), [0, 2, 3]);
    /// ```
    #[track_caller]
    pub fn digitize(&self, edges: impl AsRef<Array>) -> Array {
        let edges = edges.as_ref();
        edges.check_ndim("digitize", 1..=1);
        let increases = |edges: &Array| {
            edges
                .along(0, 1..)
                .ge(edges.along(0, ..-1))
                .all()
                .item::<bool>()
        };
        if increases(edges) {
            return edges.searchsorted_right(self);
        }
        assert!(
            increases(&edges.flip(0)),
            "digitize: the edges must increase or decrease"
        );
        -edges.flip(0).searchsorted_right(self) + edges.size()
    }

    #[track_caller]
    fn variance_without_nan(&self, axes: &[usize], ddof: i128) -> Array {
        let wide = self.astype(self.dtype().quotient().widened());
        let is_gap = wide.isnan();
        let means = wide.nanmean_axis(axes).expand_dims(axes);
        let squares = where_(&is_gap, 0, wide - means)
            .squared_modulus()
            .sum_axis(axes);
        let freedom = ((!is_gap).sum_axis(axes) - ddof).astype(squares.dtype());
        where_(freedom.gt(0), squares / &freedom, f64::NAN)
    }

    #[track_caller]
    fn place_of(&self, operation: &str, extremes: Array, axes: &[usize]) -> Array {
        let has_gap = self.dtype().kind() == Kind::Float && extremes.isnan().any().item();
        assert!(
            !has_gap,
            "{operation}: all elements along axes {axes:?} are NaN"
        );
        self.eq(extremes.expand_dims(axes)).argmax_axis(axes)
    }

    #[track_caller]
    fn weighted_mean(&self, weights: Operand, axes: &[usize]) -> Array {
        let wide = self.astype(self.dtype().quotient().widened());
        let mut weights = weights.beside(&wide, "average").widened();
        if let ([axis], &[length]) = (axes, weights.dims()) {
            let mut line = vec![1; self.ndim()];
            line[*axis] = length;
            weights = weights.reshape(line);
        }
        assert!(
            weights.ndim() == 0
                || weights.ndim() == self.ndim()
                    && shape::broadcasts_to(weights.dims(), self.dims()),
            "average: weights of shape {:?} do not match shape {:?}",
            weights.dims(),
            self.dims()
        );
        let weights = weights
            .astype(weights.dtype().promote(wide.dtype()))
            .broadcast_to(self.dims());
        self.narrowed((wide * &weights).sum_axis(axes) / weights.sum_axis(axes))
    }
}

/// The counts of points in equal bins, with `x` down the rows as in NumPy, and the edges in `x` and in `y`. `bins` is one
/// number or a pair.
///
/// ```
/// # use cuprite::prelude::*;
/// let (counts, ..) = histogram2d(array([0, 0, 1]), array([0, 1, 1]), 2);
/// assert!(counts.array_equal(array([[1, 1], [0, 1]])));
/// ```
#[track_caller]
pub fn histogram2d(
    x: impl AsRef<Array>,
    y: impl AsRef<Array>,
    bins: impl Ints,
) -> (Array, Array, Array) {
    let bins = shape::dims("histogram2d", &bins.values());
    assert!(
        (1..=2).contains(&bins.len()),
        "histogram2d: needs one number of bins or two, not {bins:?}"
    );
    let x_edges = x.as_ref().bin_edges(bins[0], None);
    let y_edges = y.as_ref().bin_edges(bins[bins.len() - 1], None);
    (
        histogram2d_edges(x, y, &x_edges, &y_edges),
        x_edges,
        y_edges,
    )
}

/// The counts of points between increasing edges. Points outside them are left out.
///
/// ```
/// # use cuprite::prelude::*;
/// let edges = array([0, 1, 2]);
/// assert_eq!(histogram2d_edges(array([0, 9]), array([2, 0]), &edges, &edges).to_vec::<i64>(), [0, 1, 0, 0]);
/// ```
#[track_caller]
pub fn histogram2d_edges(
    x: impl AsRef<Array>,
    y: impl AsRef<Array>,
    x_edges: impl AsRef<Array>,
    y_edges: impl AsRef<Array>,
) -> Array {
    count_points(
        [x.as_ref(), y.as_ref()],
        [x_edges.as_ref(), y_edges.as_ref()],
    )
}

#[track_caller]
fn count_points([x, y]: [&Array; 2], [x_edges, y_edges]: [&Array; 2]) -> Array {
    assert!(
        x.dims() == y.dims(),
        "histogram2d: x of shape {:?} does not match y of shape {:?}",
        x.dims(),
        y.dims()
    );
    let (row, column) = (x.bin_places(x_edges), y.bin_places(y_edges));
    let shape = [x_edges.size() - 1, y_edges.size() - 1];
    let places = where_(
        column.ge(0) & column.lt(shape[1]),
        row * shape[1] + column,
        -1,
    );
    places
        .tally(
            "histogram2d",
            shape::checked_size("histogram2d", &shape),
            None,
        )
        .reshape(shape)
}
