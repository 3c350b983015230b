//! Reductions and scans. Each reduction has a form for the whole array and an `_axis` form.

use crate::backend::Scan;
use crate::dtype::Kind;
use crate::plan::Reducer;
use crate::shape::{self, Dims};
use crate::{Array, DType, Int, Ints, concat, graph, where_};

/// Defines both forms of each reduction from a body that has the array and its axes.
macro_rules! reductions {
    ($($(#[$doc:meta])* $name:ident, $axis_name:ident: |$array:ident, $axes:ident| $body:expr;)*) => {
        impl Array {$(
            $(#[$doc])*
            #[track_caller]
            pub fn $name(&self) -> Array {
                self.$axis_name((0..self.ndim()).collect::<Vec<_>>())
            }

            #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") over one axis or several.")]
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
pub(super) use reductions;

reductions! {
    /// The sum, as a 0-d array. `Bool` and small integers are summed in 64 bits.
    sum, sum_axis: |a, axes| a.reduce(axes, Reducer::Sum, a.dtype().total());
    /// The product.
    prod, prod_axis: |a, axes| a.reduce(axes, Reducer::Prod, a.dtype().total());
    /// The smallest element, or NaN if there is one. Panics if there are none.
    min, min_axis: |a, axes| a.reduce(axes, Reducer::Min, a.dtype());
    /// The largest element, or NaN if there is one. Panics if there are none.
    max, max_axis: |a, axes| a.reduce(axes, Reducer::Max, a.dtype());
    /// The row-major position of the first smallest element, or of the first NaN.
    argmin, argmin_axis: |a, axes| a.reduce(axes, Reducer::ArgMin, a.dtype());
    /// The row-major position of the first largest element, or of the first NaN.
    argmax, argmax_axis: |a, axes| a.reduce(axes, Reducer::ArgMax, a.dtype());
    /// Whether every element is non-zero.
    all, all_axis: |a, axes| if a.is_empty() { a.neutral(axes, true, DType::Bool) } else { a.reduce(axes, Reducer::Min, DType::Bool) };
    /// Whether some element is non-zero.
    any, any_axis: |a, axes| if a.is_empty() { a.neutral(axes, false, DType::Bool) } else { a.reduce(axes, Reducer::Max, DType::Bool) };
    /// The number of non-zero elements.
    count_nonzero, count_nonzero_axis: |a, axes| a.astype(DType::Bool).sum_axis(axes);
    /// The mean. Integers give `F64`, and no elements give NaN.
    mean, mean_axis: |a, axes| a.reduce(axes, Reducer::Sum, a.dtype().quotient()) / a.count(axes);
    /// The variance, divided by the number of elements.
    var, var_axis: |a, axes| a.var_axis_ddof(axes, 0);
    /// The standard deviation, divided by the number of elements.
    std, std_axis: |a, axes| a.var_axis(axes).sqrt();
    /// The sum, with NaN counted as zero.
    nansum, nansum_axis: |a, axes| where_(a.isnan(), false, a).sum_axis(axes);
    /// The mean of the elements that are not NaN.
    nanmean, nanmean_axis: |a, axes| (a.astype(a.dtype().quotient()).nansum_axis(axes) / (!a.isnan()).sum_axis(axes)).astype(a.dtype().quotient());
    /// The smallest element that is not NaN.
    nanmin, nanmin_axis: |a, axes| a.ignoring_nan(axes, Reducer::Min, f64::INFINITY);
    /// The largest element that is not NaN.
    nanmax, nanmax_axis: |a, axes| a.ignoring_nan(axes, Reducer::Max, f64::NEG_INFINITY);
}

impl Array {
    /// The variance, divided by the number of elements less `ddof`.
    pub fn var_ddof(&self, ddof: impl Int) -> Array {
        self.var_axis_ddof((0..self.ndim()).collect::<Vec<_>>(), ddof)
    }

    /// The standard deviation, divided by the number of elements less `ddof`.
    pub fn std_ddof(&self, ddof: impl Int) -> Array {
        self.var_ddof(ddof).sqrt()
    }

    /// [`var_ddof`](Self::var_ddof) over one axis or several.
    #[track_caller]
    pub fn var_axis_ddof(&self, axes: impl Ints, ddof: impl Int) -> Array {
        let axes = &shape::axes("var", &axes.values(), self.dims())[..];
        (self - self.mean_axis(axes).expand_dims(axes))
            .squared_modulus()
            .sum_axis(axes)
            / (self.count(axes) as i128 - ddof.value()).max(0)
    }

    /// [`std_ddof`](Self::std_ddof) over one axis or several.
    #[track_caller]
    pub fn std_axis_ddof(&self, axes: impl Ints, ddof: impl Int) -> Array {
        self.var_axis_ddof(axes, ddof).sqrt()
    }

    pub(crate) fn squared_modulus(&self) -> Array {
        if self.dtype().kind() == Kind::Complex {
            self.real().square() + self.imag().square()
        } else {
            self.square()
        }
    }

    /// The running sum along an axis. On a GPU, the last bits of floats can vary between runs.
    #[track_caller]
    pub fn cumsum(&self, axis: impl Int) -> Array {
        self.scan(self.axis("cumsum", axis), false)
    }

    /// The running product along an axis.
    #[track_caller]
    pub fn cumprod(&self, axis: impl Int) -> Array {
        self.scan(self.axis("cumprod", axis), true)
    }

    /// The differences of neighbours along an axis.
    #[track_caller]
    pub fn diff(&self, axis: impl Int) -> Array {
        let axis = self.axis("diff", axis);
        let (later, earlier) = (self.along(axis, 1..), self.along(axis, ..-1));
        if self.dtype() == DType::Bool {
            later ^ earlier
        } else {
            later - earlier
        }
    }

    /// [`diff`](Self::diff) taken `n` times.
    #[track_caller]
    pub fn diff_n(&self, n: impl Int, axis: impl Int) -> Array {
        (0..shape::length("diff", n).min(self.dims()[self.axis("diff", axis)]))
            .fold(self.clone(), |array, _| array.diff(axis))
    }

    /// The slope along an axis for unit spacing: central differences, and one-sided ones at the ends.
    #[track_caller]
    pub fn gradient(&self, axis: impl Int) -> Array {
        let (axis, a) = (
            self.axis("gradient", axis),
            self.astype(self.dtype().quotient()),
        );
        assert!(
            self.dims()[axis] >= 2,
            "gradient: axis {axis} of shape {:?} needs at least 2 elements",
            self.dims()
        );
        concat(
            [
                a.along(axis, ..2).diff(axis),
                (a.along(axis, 2..) - a.along(axis, ..-2)) / 2,
                a.along(axis, -2..).diff(axis),
            ],
            axis,
        )
    }

    #[track_caller]
    fn scan(&self, axis: usize, multiply: bool) -> Array {
        let shape @ [outer, length, inner] = shape::around(self.dims(), axis);
        // A GPU gives each line across rows one thread, so a few long lines are made into rows.
        if self.device().gpu().is_some() && inner > 1 && outer * inner < 4096 && length > 256 {
            return self
                .moveaxis(axis, -1)
                .scan(self.ndim() - 1, multiply)
                .moveaxis(-1, axis);
        }
        let input = self.astype(self.dtype().total()).contiguous();
        let output = Array::uninitialised(self.dims(), input.dtype(), self.device());
        Scan {
            dtype: input.dtype(),
            multiply,
            input: input.address(),
            output: output.address(),
            shape,
        }
        .run(self.device());
        output
    }

    #[track_caller]
    pub(crate) fn reduce(&self, axes: &[usize], reducer: Reducer, dtype: DType) -> Array {
        let (name, is_arithmetic) = (
            reducer.name(),
            matches!(reducer, Reducer::Sum | Reducer::Prod),
        );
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
        // Summing the coordinates of a table of pairs is elementwise work, and need not store the table.
        if let ([axis], Reducer::Sum, 2..=4, true) =
            (axes, reducer, self.count(axes), self.node.is_expansion())
        {
            let sources: Vec<_> = (0..self.ndim())
                .filter(|other| other != axis)
                .map(Some)
                .collect();
            let part = |index: usize| {
                self.rearranged(self.kept(axes), &sources, index as u8)
                    .astype(dtype)
            };
            return (1..self.count(axes)).fold(part(0), |sum, index| sum + part(index));
        }
        graph::make_room(self.nbytes() / self.count(axes));
        Array::hold(graph::reduce(&self.node, axes, reducer, dtype))
    }

    #[track_caller]
    fn ignoring_nan(&self, axes: &[usize], reducer: Reducer, filler: f64) -> Array {
        if self.dtype().kind() != Kind::Float {
            return self.reduce(axes, reducer, self.dtype());
        }
        where_(
            self.isnan().all_axis(axes),
            f64::NAN,
            where_(self.isnan(), filler, self).reduce(axes, reducer, self.dtype()),
        )
    }

    fn neutral(&self, axes: &[usize], value: bool, dtype: DType) -> Array {
        Array::filled(&self.kept(axes), value, dtype, self.device())
    }

    pub(super) fn count(&self, axes: &[usize]) -> usize {
        axes.iter().map(|&axis| self.dims()[axis]).product()
    }

    pub(super) fn kept(&self, axes: &[usize]) -> Dims {
        (0..self.ndim())
            .filter(|axis| !axes.contains(axis))
            .map(|axis| self.dims()[axis])
            .collect()
    }
}
