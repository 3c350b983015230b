//! Medians and quantiles, from one sort however many are asked for.

use super::reduce::reductions;
use super::{Array, stack, where_};
use crate::core::dtype::DType;
use crate::core::scalar::Scalar;
use crate::core::shape::{self, Ints};

/// One number, or several in a list or an array.
pub trait Levels {
    /// Their shape, and the numbers.
    #[doc(hidden)]
    fn levels(self) -> (Vec<usize>, Vec<f64>);
}

impl<T: Into<Scalar>> Levels for T {
    fn levels(self) -> (Vec<usize>, Vec<f64>) {
        (Vec::new(), vec![self.into().to()])
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<T: Copy + Into<Scalar>, $($generics)*> Levels for $type {
            fn levels(self) -> (Vec<usize>, Vec<f64>) {
                (vec![self.len()], self.iter().map(|&level| level.into().to()).collect())
            }
        }
    )*};
}
lists!([] Vec<T>; [] &Vec<T>; [] &[T]; [const N: usize] [T; N]; [const N: usize] &[T; N];);

impl Levels for &Array {
    fn levels(self) -> (Vec<usize>, Vec<f64>) {
        (self.shape(), self.to_vec())
    }
}

impl Levels for Array {
    fn levels(self) -> (Vec<usize>, Vec<f64>) {
        (&self).levels()
    }
}

/// What becomes of NaN.
#[derive(Clone, Copy, PartialEq)]
enum Gaps {
    Spread,
    AreSkipped,
}

/// Mixes the elements on either side of a rank, by the share of the way between them.
type Mix = fn(Array, Array, Array) -> Array;
const MIDDLE: Mix = |low, high, _| (low + high) / 2;
const LINEAR: Mix = |low, high, share| (high - &low) * share + low;

reductions! {
    /// The median, or NaN if there is a NaN or no element.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([9, 1, 4]).median().item::<f64>(), 4.0);
    /// ```
    median,
    /// [`median`](Self::median) over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([[1, 2], [4, 8]]).median_axis(1).to_vec::<f64>(), [1.5, 6.0]);
    /// ```
    median_axis: |a, axes| a.at_ranks("median", axes, 0.5.levels(), Gaps::Spread, MIDDLE);
    /// The median of the elements that are not NaN.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    /// assert_eq!(gappy.nanmedian().item::<f64>(), 3.0);
    /// ```
    nanmedian,
    /// [`nanmedian`](Self::nanmedian) over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    /// assert_eq!(gappy.nanmedian_axis(1).to_vec::<f64>(), [1.0, 4.0]);
    /// ```
    nanmedian_axis: |a, axes| a.at_ranks("nanmedian", axes, 0.5.levels(), Gaps::AreSkipped, MIDDLE);
}

impl Array {
    /// The value below which a share `q` of the elements lie, interpolated linearly. Several shares give a
    /// first axis for them.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(arange(5).quantile([0.25, 0.625]).to_vec::<f64>(), [1.0, 2.5]);
    /// ```
    #[track_caller]
    pub fn quantile(&self, q: impl Levels) -> Array {
        self.quantile_axis(q, self.all_axes())
    }

    /// [`quantile`](Self::quantile) over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([[0, 4], [8, 16]]).quantile_axis(0.25, 1).to_vec::<f64>(), [1.0, 10.0]);
    /// ```
    #[track_caller]
    pub fn quantile_axis(&self, q: impl Levels, axes: impl Ints) -> Array {
        self.quantiles(q.levels(), 1.0, &axes.values(), Gaps::Spread)
    }

    /// The quantile for a percentage, or for several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(arange(201).percentile([2.5, 97.5]).to_vec::<f64>(), [5.0, 195.0]);
    /// ```
    #[track_caller]
    pub fn percentile(&self, percent: impl Levels) -> Array {
        self.percentile_axis(percent, self.all_axes())
    }

    /// [`percentile`](Self::percentile) over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(ones((100, 7)).percentile_axis([5, 95], 0).shape(), [2, 7]);
    /// ```
    #[track_caller]
    pub fn percentile_axis(&self, percent: impl Levels, axes: impl Ints) -> Array {
        self.quantiles(percent.levels(), 100.0, &axes.values(), Gaps::Spread)
    }

    /// [`quantile`](Self::quantile) of the elements that are not NaN.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    /// assert_eq!(gappy.nanquantile(0.25).item::<f64>(), 2.0);
    /// ```
    #[track_caller]
    pub fn nanquantile(&self, q: impl Levels) -> Array {
        self.nanquantile_axis(q, self.all_axes())
    }

    /// [`nanquantile`](Self::nanquantile) over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    /// assert_eq!(gappy.nanquantile_axis(0.25, 1).to_vec::<f64>(), [1.0, 3.5]);
    /// ```
    #[track_caller]
    pub fn nanquantile_axis(&self, q: impl Levels, axes: impl Ints) -> Array {
        self.quantiles(q.levels(), 1.0, &axes.values(), Gaps::AreSkipped)
    }

    /// [`percentile`](Self::percentile) of the elements that are not NaN.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    /// assert_eq!(gappy.nanpercentile(25).item::<f64>(), 2.0);
    /// ```
    #[track_caller]
    pub fn nanpercentile(&self, percent: impl Levels) -> Array {
        self.nanpercentile_axis(percent, self.all_axes())
    }

    /// [`nanpercentile`](Self::nanpercentile) over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    /// assert_eq!(gappy.nanpercentile_axis(25, 1).to_vec::<f64>(), [1.0, 3.5]);
    /// ```
    #[track_caller]
    pub fn nanpercentile_axis(&self, percent: impl Levels, axes: impl Ints) -> Array {
        self.quantiles(percent.levels(), 100.0, &axes.values(), Gaps::AreSkipped)
    }

    #[track_caller]
    fn quantiles(
        &self,
        (shape, levels): (Vec<usize>, Vec<f64>),
        whole: f64,
        axes: &[i128],
        gaps: Gaps,
    ) -> Array {
        let operation = if whole == 1.0 {
            "quantile"
        } else {
            "percentile"
        };
        for level in &levels {
            assert!(
                (0.0..=whole).contains(level),
                "{operation}: {level} is not between 0 and {whole}"
            );
        }
        let axes = shape::axes(operation, axes, self.dims());
        let shares = levels.iter().map(|level| level / whole).collect();
        self.at_ranks(operation, &axes, (shape, shares), gaps, LINEAR)
    }

    /// Sorts over `axes`, and mixes the two elements on either side of each share's rank.
    #[track_caller]
    fn at_ranks(
        &self,
        operation: &str,
        axes: &[usize],
        (of_shares, shares): (Vec<usize>, Vec<f64>),
        gaps: Gaps,
        mix: Mix,
    ) -> Array {
        self.check_real(operation);
        let (kept, count) = (self.kept(axes), self.count(axes));
        let (dtype, device) = (self.dtype().quotient(), self.device());
        let shape = [&of_shares[..], &kept].concat();
        if count == 0 || shares.is_empty() {
            return Array::filled(&shape, f64::NAN, dtype, device);
        }
        let sorted = self
            .with_axes_last(axes)
            .reshape([&kept[..], &[count]].concat())
            .sort(-1);
        // NaN sorts last. A row of nothing else gives its first.
        let last = match gaps {
            Gaps::Spread => Array::filled(&[], count - 1, DType::I64, device),
            Gaps::AreSkipped => ((!sorted.isnan()).sum_axis(-1) - 1).maximum(0).evaluated(),
        };
        let row_starts = Array::positions(&kept, device) * count;
        let at = |index: &Array| {
            sorted
                .gather(&(&row_starts + index.astype(DType::I64)))
                .astype(dtype.widened())
        };
        let of_share = |&share: &f64| {
            let rank = &last * share;
            let (below, above) = (rank.floor(), rank.ceil());
            let mixed = mix(
                at(&below),
                at(&above),
                (rank - &below).astype(dtype.widened()),
            );
            let value = where_(below.eq(above), at(&below), mixed);
            where_(at(&last).isnan(), f64::NAN, value).astype(dtype)
        };
        stack(shares.iter().map(of_share), 0).reshape(shape)
    }
}
