//! Polynomials, as vectors of coefficients with the highest power first.

use crate::array::{Array, Operand, concat, diagonals, ones_like, stack, where_};
use crate::core::dtype::DType;
use crate::core::shape::{self, Int};
use crate::core::{notes, trace};
use crate::linalg;

/// The polynomial of a degree that is closest to some points, by least squares. A matrix `y` gives one in each column.
///
/// ```
/// # use cuprite::prelude::*;
/// let x = arange(5);
/// assert!(polyfit(&x, 3 * x.square() - 1, 2).allclose(array([3, 0, -1])));
/// ```
#[track_caller]
pub fn polyfit(x: impl AsRef<Array>, y: impl AsRef<Array>, degree: impl Int) -> Array {
    polyfit_weights(&x, y, degree, ones_like(&x))
}

/// As [`polyfit`], with each residual multiplied by a weight, such as one over its standard deviation.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(polyfit_weights(arange(2), array([0, 5]), 0, array([1, 2])).allclose(4));
/// ```
#[track_caller]
pub fn polyfit_weights(
    x: impl AsRef<Array>,
    y: impl AsRef<Array>,
    degree: impl Int,
    weights: impl AsRef<Array>,
) -> Array {
    fit(
        x.as_ref(),
        y.as_ref(),
        shape::length("polyfit", degree),
        weights.as_ref(),
    )
}

#[track_caller]
fn fit(x: &Array, y: &Array, degree: usize, weights: &Array) -> Array {
    assert!(
        x.ndim() == 1
            && !x.is_empty()
            && y.ndim() <= 2
            && y.dims().first() == x.dims().first()
            && weights.dims() == x.dims(),
        "polyfit: needs a vector x, and a row of y and a weight for each element, not shapes {:?}, {:?} and {:?}",
        x.dims(),
        y.dims(),
        weights.dims()
    );
    assert!(
        trace::is_open()
            || (x.isfinite().all() & y.isfinite().all() & weights.isfinite().all()).item(),
        "polyfit: the points have NaN or infinity; leave those out with filter"
    );
    let column = weights.expand_dims(1);
    let powers = vander(x.astype(x.dtype().promote(DType::F64)), degree + 1) * &column;
    // Powers differ hugely in size, and the solver would take the small ones for rounding.
    let lengths = linalg::norm_axis(&powers, 0).detached();
    let lengths = where_(lengths.eq(0), 1, lengths);
    let powers = powers / &lengths;
    if linalg::matrix_rank(powers.detached()).item::<usize>() <= degree {
        notes::warn_at_line(
            "polyfit: the points do not fix every coefficient.\nhint: lower the degree, or subtract the mean from x",
        );
    }
    let scaled = linalg::lstsq(powers, y.reshape((x.size(), -1)) * column);
    let shape = [&[degree + 1], &y.dims()[1..]].concat();
    (scaled / lengths.expand_dims(1))
        .reshape(shape)
        .astype(x.dtype().quotient().promote(y.dtype().quotient()))
}

/// A polynomial's value at each element of `x`.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(polyval(array([3, 0, -1]), array([1, 2])).to_vec::<i32>(), [2, 11]);
/// ```
#[track_caller]
pub fn polyval(coefficients: impl AsRef<Array>, x: impl Into<Operand>) -> Array {
    horner(coefficients.as_ref(), x.into())
}

#[track_caller]
fn horner(coefficients: &Array, x: Operand) -> Array {
    coefficients.check_ndim("polyval", 1..=shape::MAX_AXES);
    let x = x.beside(coefficients, "polyval");
    let mut terms = coefficients.unstack(0).into_iter();
    let zeros = Array::filled(x.dims(), 0, x.dtype(), x.device());
    let first = terms.next().map_or(zeros.clone(), |first| first + zeros);
    terms.fold(first, |sum, coefficient| sum * &x + coefficient)
}

/// A polynomial's derivative.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(polyder(array([3, 5, -1])).to_vec::<i64>(), [6, 5]);
/// ```
#[track_caller]
pub fn polyder(coefficients: impl AsRef<Array>) -> Array {
    let coefficients = coefficients.as_ref();
    (coefficients * (exponents("polyder", coefficients))).along(0, ..-1)
}

/// A polynomial's integral from 0.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(polyint(array([6, 5])).to_vec::<f64>(), [3.0, 5.0, 0.0]);
/// ```
#[track_caller]
pub fn polyint(coefficients: impl AsRef<Array>) -> Array {
    let coefficients = coefficients.as_ref();
    (coefficients / (exponents("polyint", coefficients) + 1)).pad_widths(&[(0, 1)], 0)
}

#[track_caller]
fn exponents(operation: &str, coefficients: &Array) -> Array {
    coefficients.check_ndim(operation, 1..=1);
    (-coefficients.index_along(0) + coefficients.size() - 1).astype(coefficients.dtype().total())
}

/// A polynomial's roots, as complex numbers in no particular order.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(roots(array([1, -5, 6])).real().sort(0).allclose(array([2, 3])));
/// ```
#[track_caller]
pub fn roots(coefficients: impl AsRef<Array>) -> Array {
    let coefficients = coefficients.as_ref();
    coefficients.check_ndim("roots", 1..=1);
    let first = coefficients.flatnonzero().along(0, ..1).to_vec::<usize>();
    let rest = coefficients.along(
        0,
        first.first().map_or(coefficients.size(), |first| first + 1)..,
    );
    let degree = rest.size();
    if degree == 0 {
        return rest.astype(rest.dtype().quotient().promote(DType::C64));
    }
    let top = -(&rest / coefficients.along(0, first[0])).expand_dims(0);
    let shift = diagonals(&[degree - 1, degree], rest.device()).eq(0);
    linalg::eigvals(concat([top, shift], 0))
}

/// A row for each element of a vector, with its powers from `columns - 1` down to 0.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(vander(array([2, 3]), 3).to_vec::<i64>(), [4, 2, 1, 9, 3, 1]);
/// ```
#[track_caller]
pub fn vander(x: impl AsRef<Array>, columns: impl Int) -> Array {
    let (x, columns) = (x.as_ref(), shape::length("vander", columns));
    x.check_ndim("vander", 1..=1);
    let x = x.astype(x.dtype().total());
    let powers = std::iter::successors(Some(ones_like(&x)), |power| Some(power * &x));
    stack(powers.take(columns.max(1)), 1)
        .along(1, ..columns)
        .flip(1)
}
