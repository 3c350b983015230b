//! Reductions and scans. Each reduction has a form for the whole array and an `_axis` form.

use super::{Array, concat, run, where_};
use crate::core::dtype::{DType, Kind};
use crate::core::primitive::{Primitive, Reducer, Routine, Total};
use crate::core::shape::{self, Dims, Int, Ints};

/// Defines both forms of each reduction from a body that has the array and its axes.
macro_rules! reductions {
    ($(
        $(#[$doc:meta])* $name:ident,
        $(#[$axis_doc:meta])* $axis_name:ident: |$array:ident, $axes:ident| $body:expr;
    )*) => {
        impl Array {$(
            $(#[$doc])*
            #[track_caller]
            pub fn $name(&self) -> Array {
                self.$axis_name(self.all_axes())
            }

            $(#[$axis_doc])*
            #[track_caller]
            pub fn $axis_name(&self, axes: impl Ints) -> Array {
                #[track_caller]
                fn over($array: &Array, given: Vec<i128>) -> Array {
                    let $axes = &shape::axes(stringify!($name), &given, $array.dims())[..];
                    $body
                }
                over(self, axes.values())
            }
        )*}
    };
}
pub(crate) use reductions;

reductions! {
    /// The sum, as a 0-d array. `Bool` and small integers are summed in 64 bits.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.sum().item::<i64>(), 21);
    /// ```
    sum,
    /// The sums over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.sum_axis(0).to_vec::<i64>(), [5, 7, 9]);
    /// ```
    sum_axis: |a, axes| a.reduce(axes, Reducer::Sum, a.dtype().total());

    /// The product.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.prod().item::<i64>(), 720);
    /// ```
    prod,
    /// The products over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.prod_axis(1).to_vec::<i64>(), [6, 120]);
    /// ```
    prod_axis: |a, axes| a.reduce(axes, Reducer::Prod, a.dtype().total());

    /// The smallest element, or NaN if there is one. Panics if there are none.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.min().item::<i32>(), 1);
    /// ```
    min,
    /// The smallest elements over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.min_axis(1).to_vec::<i32>(), [1, 4]);
    /// ```
    min_axis: |a, axes| a.reduce(axes, Reducer::Min, a.dtype());

    /// The largest element, or NaN if there is one. Panics if there are none.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.max().item::<i32>(), 6);
    /// ```
    max,
    /// The largest elements over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.max_axis(0).to_vec::<i32>(), [4, 5, 6]);
    /// ```
    max_axis: |a, axes| a.reduce(axes, Reducer::Max, a.dtype());

    /// The row-major position of the first smallest element, or of the first NaN.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let digits = array([3, 1, 4, 1, 5]);
    /// assert_eq!(digits.argmin().item::<i64>(), 1);
    /// ```
    argmin,
    /// The positions of the first smallest elements over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.argmin_axis(1).to_vec::<i64>(), [0, 0]);
    /// ```
    argmin_axis: |a, axes| a.reduce(axes, Reducer::ArgMin, a.dtype());

    /// The row-major position of the first largest element, or of the first NaN.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let digits = array([3, 1, 4, 1, 5]);
    /// assert_eq!(digits.argmax().item::<i64>(), 4);
    /// ```
    argmax,
    /// The positions of the first largest elements over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.argmax_axis(0).to_vec::<i64>(), [1, 1, 1]);
    /// ```
    argmax_axis: |a, axes| a.reduce(axes, Reducer::ArgMax, a.dtype());

    /// Whether every element is non-zero.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert!(m.gt(0).all().item::<bool>());
    /// ```
    all,
    /// Whether every element is non-zero, over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.gt(2).all_axis(1).to_vec::<bool>(), [false, true]);
    /// ```
    all_axis: |a, axes| a.truth(axes, Reducer::Min);

    /// Whether some element is non-zero.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert!(m.gt(5).any().item::<bool>());
    /// ```
    any,
    /// Whether some element is non-zero, over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.gt(5).any_axis(1).to_vec::<bool>(), [false, true]);
    /// ```
    any_axis: |a, axes| a.truth(axes, Reducer::Max);

    /// The number of non-zero elements.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.gt(2).count_nonzero().item::<i64>(), 4);
    /// ```
    count_nonzero,
    /// The numbers of non-zero elements over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.gt(2).count_nonzero_axis(1).to_vec::<i64>(), [1, 3]);
    /// ```
    count_nonzero_axis: |a, axes| a.astype(DType::Bool).sum_axis(axes);

    /// The mean. Integers give `F64`, and no elements give NaN.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.mean().item::<f64>(), 3.5);
    /// ```
    mean,
    /// The means over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.mean_axis(0).to_vec::<f64>(), [2.5, 3.5, 4.5]);
    /// ```
    mean_axis: |a, axes| a.average_over(axes);

    /// The variance, divided by the number of elements.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([1, 5]).var().item::<f64>(), 4.0);
    /// ```
    var,
    /// The variances over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.var_axis(0).to_vec::<f64>(), [2.25, 2.25, 2.25]);
    /// ```
    var_axis: |a, axes| a.var_axis_ddof(axes, 0);

    /// The standard deviation, divided by the number of elements.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([1, 5]).std().item::<f64>(), 2.0);
    /// ```
    std,
    /// The standard deviations over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.std_axis(0).to_vec::<f64>(), [1.5, 1.5, 1.5]);
    /// ```
    std_axis: |a, axes| a.std_axis_ddof(axes, 0);

    /// The sum, with NaN counted as zero.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    /// assert_eq!(gappy.nansum().item::<f64>(), 9.0);
    /// ```
    nansum,
    /// The sums over one axis or several, with NaN counted as zero.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    /// assert_eq!(gappy.nansum_axis(0).to_vec::<f64>(), [4.0, 5.0]);
    /// ```
    nansum_axis: |a, axes| where_(a.isnan(), false, a).sum_axis(axes);

    /// The mean of the elements that are not NaN.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    /// assert_eq!(gappy.nanmean().item::<f64>(), 3.0);
    /// ```
    nanmean,
    /// The means of the elements that are not NaN, over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    /// assert_eq!(gappy.nanmean_axis(0).to_vec::<f64>(), [2.0, 5.0]);
    /// ```
    nanmean_axis: |a, axes| a.mean_ignoring_nan(axes);

    /// The smallest element that is not NaN.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    /// assert_eq!(gappy.nanmin().item::<f64>(), 1.0);
    /// ```
    nanmin,
    /// The smallest elements that are not NaN, over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    /// assert_eq!(gappy.nanmin_axis(1).to_vec::<f64>(), [1.0, 3.0]);
    /// ```
    nanmin_axis: |a, axes| a.extreme_ignoring_nan(axes, Reducer::Min, f64::INFINITY);

    /// The largest element that is not NaN.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    /// assert_eq!(gappy.nanmax().item::<f64>(), 5.0);
    /// ```
    nanmax,
    /// The largest elements that are not NaN, over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    /// assert_eq!(gappy.nanmax_axis(1).to_vec::<f64>(), [1.0, 5.0]);
    /// ```
    nanmax_axis: |a, axes| a.extreme_ignoring_nan(axes, Reducer::Max, f64::NEG_INFINITY);
}

impl Array {
    /// The variance, divided by the number of elements less `ddof`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([1, 5]).var_ddof(1).item::<f64>(), 8.0);
    /// ```
    pub fn var_ddof(&self, ddof: impl Int) -> Array {
        self.var_axis_ddof(self.all_axes(), ddof)
    }

    /// The standard deviation, divided by the number of elements less `ddof`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([1, 3, 5]).std_ddof(1).item::<f64>(), 2.0);
    /// ```
    pub fn std_ddof(&self, ddof: impl Int) -> Array {
        self.std_axis_ddof(self.all_axes(), ddof)
    }

    /// [`var_ddof`](Self::var_ddof) over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.var_axis_ddof(0, 1).to_vec::<f64>(), [4.5, 4.5, 4.5]);
    /// ```
    #[track_caller]
    pub fn var_axis_ddof(&self, axes: impl Ints, ddof: impl Int) -> Array {
        let axes = &shape::axes("var", &axes.values(), self.dims())[..];
        let wide = self.widened();
        let means = wide.mean_axis(axes).expand_dims(axes);
        let squares = (wide - means).squared_modulus();
        self.narrowed(squares.sum_axis(axes) / (self.count(axes) as i128 - ddof.value()).max(0))
    }

    /// [`std_ddof`](Self::std_ddof) over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.std_axis_ddof(1, 1).to_vec::<f64>(), [1.0, 1.0]);
    /// ```
    #[track_caller]
    pub fn std_axis_ddof(&self, axes: impl Ints, ddof: impl Int) -> Array {
        self.narrowed(self.widened().var_axis_ddof(axes, ddof).sqrt())
    }

    pub(crate) fn squared_modulus(&self) -> Array {
        if self.dtype().kind() == Kind::Complex {
            self.real().square() + self.imag().square()
        } else {
            self.square()
        }
    }

    /// The running sum along an axis. On a GPU, the last bits of floats can vary between runs.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert!(m.cumsum(1).array_equal(array([[1, 3, 6], [4, 9, 15]])));
    /// ```
    #[track_caller]
    pub fn cumsum(&self, axis: impl Int) -> Array {
        self.scan(self.axis("cumsum", axis), Total::Sum)
    }

    /// The running product along an axis.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// assert_eq!(v.cumprod(0).to_vec::<f64>(), [1.0, 4.0, 36.0]);
    /// ```
    #[track_caller]
    pub fn cumprod(&self, axis: impl Int) -> Array {
        self.scan(self.axis("cumprod", axis), Total::Product)
    }

    /// The differences of neighbours along an axis.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// assert_eq!(v.diff(0).to_vec::<f64>(), [3.0, 5.0]);
    /// ```
    #[track_caller]
    pub fn diff(&self, axis: impl Int) -> Array {
        let axis = self.axis("diff", axis);
        let later = self.along(axis, 1..);
        let earlier = self.along(axis, ..-1);
        if self.dtype() == DType::Bool {
            later ^ earlier
        } else {
            later - earlier
        }
    }

    /// [`diff`](Self::diff) taken `n` times.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(arange(5).square().diff_n(2, 0).to_vec::<i64>(), [2, 2, 2]);
    /// ```
    #[track_caller]
    pub fn diff_n(&self, n: impl Int, axis: impl Int) -> Array {
        let times = shape::length("diff", n).min(self.dims()[self.axis("diff", axis)]);
        (0..times).fold(self.clone(), |array, _| array.diff(axis))
    }

    /// The slope along an axis for unit spacing: central differences, and one-sided ones at the
    /// ends.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// assert_eq!(v.gradient(0).to_vec::<f64>(), [3.0, 4.0, 5.0]);
    /// ```
    #[track_caller]
    pub fn gradient(&self, axis: impl Int) -> Array {
        let axis = self.axis("gradient", axis);
        assert!(
            self.dims()[axis] >= 2,
            "gradient: axis {axis} of shape {:?} needs at least 2 elements",
            self.dims()
        );
        let values = self.astype(self.dtype().quotient());
        let first = values.along(axis, ..2).diff(axis);
        let central = (values.along(axis, 2..) - values.along(axis, ..-2)) / 2;
        let last = values.along(axis, -2..).diff(axis);
        concat([first, central, last], axis)
    }

    #[track_caller]
    fn scan(&self, axis: usize, total: Total) -> Array {
        run(
            Routine::Scan { axis, total },
            &[&self.astype(self.dtype().total())],
        )
    }

    #[track_caller]
    pub(super) fn reduce(&self, axes: &[usize], reducer: Reducer, dtype: DType) -> Array {
        let name = reducer.name();
        let is_arithmetic = matches!(reducer, Reducer::Sum | Reducer::Prod);
        if !is_arithmetic && dtype != DType::Bool {
            self.check_real(name);
        }
        if self.count(axes) == 0 {
            assert!(
                is_arithmetic,
                "{name}: there are no elements along axes {axes:?} of shape {:?}",
                self.dims()
            );
            return self.neutral(axes, reducer == Reducer::Prod, dtype);
        }
        let reduced = self.dispatch(Primitive::Reduce {
            reducer,
            axes: Dims::from_slice(axes),
            dtype: dtype.widened(),
        });
        match dtype.is_half() && !reducer.takes_position() {
            true => reduced.astype(dtype),
            false => reduced,
        }
    }

    #[track_caller]
    fn average_over(&self, axes: &[usize]) -> Array {
        let dtype = self.dtype().quotient().widened();
        self.narrowed(self.reduce(axes, Reducer::Sum, dtype) / self.count(axes))
    }

    /// For each element, the product of the others along some axes. It divides by none, so zeros
    /// are safe.
    #[track_caller]
    pub(crate) fn products_of_others(&self, axes: &[usize]) -> Array {
        let moved = self.with_axes_last(axes);
        let rows = moved.reshape([&self.kept(axes)[..], &[self.count(axes)]].concat());
        let last = rows.ndim() - 1;
        let before = |rows: &Array| rows.cumprod(last).delayed(last, 1, 1);
        let products = before(&rows) * before(&rows.flip(last)).flip(last);
        let kept = (0..self.ndim()).filter(|axis| !axes.contains(axis));
        let order: Vec<usize> = kept.chain(axes.iter().copied()).collect();
        let place_of = |axis: usize| order.iter().position(|&own| own == axis);
        products
            .reshape(moved.dims())
            .rearranged(self.dims().into(), (0..self.ndim()).map(place_of).collect())
    }

    /// The elements moved on along an axis, with `filler` in the places that they leave.
    #[track_caller]
    pub(crate) fn delayed(&self, axis: usize, places: usize, filler: i32) -> Array {
        where_(
            self.index_along(axis).lt(places),
            filler,
            self.roll(places, axis),
        )
    }

    /// `all` as the least truth value, or `any` as the greatest.
    #[track_caller]
    fn truth(&self, axes: &[usize], reducer: Reducer) -> Array {
        if self.is_empty() {
            return self.neutral(axes, reducer == Reducer::Min, DType::Bool);
        }
        self.reduce(axes, reducer, DType::Bool)
    }

    #[track_caller]
    fn mean_ignoring_nan(&self, axes: &[usize]) -> Array {
        let dtype = self.dtype().quotient();
        let sums = self.astype(dtype.widened()).nansum_axis(axes);
        let counts = (!self.isnan()).sum_axis(axes);
        (sums / counts).astype(dtype)
    }

    /// `filler` stands in for NaN, and never wins.
    #[track_caller]
    fn extreme_ignoring_nan(&self, axes: &[usize], reducer: Reducer, filler: f64) -> Array {
        if self.dtype().kind() != Kind::Float {
            return self.reduce(axes, reducer, self.dtype());
        }
        let has_only_nan = self.isnan().all_axis(axes);
        let extremes = where_(self.isnan(), filler, self).reduce(axes, reducer, self.dtype());
        where_(has_only_nan, f64::NAN, extremes)
    }

    fn neutral(&self, axes: &[usize], value: bool, dtype: DType) -> Array {
        Array::filled(&self.kept(axes), value, dtype, self.device())
    }

    pub(crate) fn count(&self, axes: &[usize]) -> usize {
        shape::count(self.dims(), axes)
    }

    pub(crate) fn kept(&self, axes: &[usize]) -> Dims {
        shape::kept(self.dims(), axes)
    }
}
