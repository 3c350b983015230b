//! Eigenvectors of any matrix, its exponential, triangular systems and more norms.

use super::{check_square, decompose, identity_like, solve, svdvals};
use crate::array::{Array, SliceItem::Ellipsis, concat, where_};
use crate::core::dtype::DType;
use crate::core::primitive::Decomposition;
use crate::core::scalar::Scalar;
use crate::core::shape::{Ints, MAX_AXES};
use crate::s;

/// Padé's approximation of this order is exact in `F64` for matrices up to this norm, as Higham showed.
const PADE_ORDER: usize = 13;
const PADE_REACH: f64 = 5.37;
/// A triangle with no more rows is solved as any matrix is.
const SMALL_TRIANGLE: usize = 64;

/// The eigenvalues of a square matrix in no particular order, and its eigenvectors as columns. Both are complex. Each vector
/// has length 1, and its largest element is positive. The CPU computes them, wherever the matrix is.
///
/// ```
/// # use cuprite::prelude::*;
/// let (values, _) = linalg::eig(array([[0, -2], [2, 0]]));
/// assert!(values.imag().sort(0).allclose(array([-2, 2])));
/// ```
#[track_caller]
pub fn eig(a: impl AsRef<Array>) -> (Array, Array) {
    let [values, vectors] = decompose(Decomposition::Eig, &[a.as_ref()]);
    if vectors.is_empty() {
        return (values, vectors);
    }
    let largest = vectors.take_along_axis(vectors.abs().argmax_axis(-2).expand_dims(-2), -2);
    let scales = super::norm_axis(&vectors, -2).expand_dims(-2) * largest.sign();
    (values, vectors / scales)
}

/// The eigenvalues of [`eig`].
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(linalg::eigvals(array([[3, 1], [0, 5]])).real().sort(0).allclose(array([3, 5])));
/// ```
#[track_caller]
pub fn eigvals(a: impl AsRef<Array>) -> Array {
    let [values, _] = decompose(Decomposition::Eig, &[a.as_ref()]);
    values
}

/// The matrix exponential.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(linalg::expm(array([[0, 3], [0, 0]])).allclose(array([[1, 3], [0, 1]])));
/// ```
#[track_caller]
pub fn expm(a: impl AsRef<Array>) -> Array {
    exponential(a.as_ref())
}

#[track_caller]
fn exponential(given: &Array) -> Array {
    let a = given.astype(given.dtype().promote(DType::F64));
    let identity = identity_like("expm", &a);
    if a.is_empty() {
        return given.astype(given.dtype().quotient());
    }
    let halvings = (a.detached().abs().sum_axis(-2).max_axis(-1) / PADE_REACH)
        .log2()
        .ceil()
        .maximum(0)
        .expand_dims([-2, -1]);
    let most: f64 = halvings.max().item();
    assert!(most.is_finite(), "expm: the matrix holds NaN or infinity");
    let small = a * (-&halvings).exp2();
    let next = |coefficient: &mut f64, power: usize| {
        let own = *coefficient;
        *coefficient *=
            (PADE_ORDER - power) as f64 / ((2 * PADE_ORDER - power) * (power + 1)) as f64;
        Some(own)
    };
    let coefficients: Vec<f64> = (0..=PADE_ORDER).scan(1.0, next).collect();
    let square = small.matmul(&small);
    let fourth = square.matmul(&square);
    let sixth = fourth.matmul(&square);
    // Every second term from `first` on, with six products for all of them.
    let series = |first: usize| {
        let three = |from: usize| {
            &square * coefficients[from]
                + &fourth * coefficients[from + 2]
                + &sixth * coefficients[from + 4]
        };
        &identity * coefficients[first] + three(first + 2) + sixth.matmul(three(first + 8))
    };
    let (even, odd) = (series(0), small.matmul(series(1)));
    let mut result = solve(&even - &odd, even + odd);
    for done in 0..most as usize {
        let is_due = halvings.gt(done);
        let factor = where_(&is_due, &result, 0);
        result = where_(is_due, factor.matmul(&factor), result);
    }
    result.astype(given.dtype().quotient())
}

/// As [`solve`], for a matrix of which only the lower or the upper triangle is read. The time grows with the square of its size.
///
/// ```
/// # use cuprite::prelude::*;
/// let x = linalg::solve_triangular(array([[2, 0], [1, 1]]), array([4, 5]), true);
/// assert!(x.allclose(array([2, 3])));
/// ```
#[track_caller]
pub fn solve_triangular(a: impl AsRef<Array>, b: impl AsRef<Array>, lower: bool) -> Array {
    let (a, b) = (a.as_ref(), b.as_ref());
    a.check_ndim("solve_triangular", 2..=MAX_AXES);
    check_square("solve_triangular", a);
    let sides = if b.ndim() == 1 {
        b.expand_dims(1)
    } else {
        b.clone()
    };
    assert!(
        sides.ndim() > 1 && sides.dims()[sides.ndim() - 2] == a.dims()[a.ndim() - 2],
        "solve_triangular: the rows differ: {:?} and {:?}",
        a.dims(),
        b.dims()
    );
    let x = substitute(&a.astype(a.dtype().quotient()), &sides, lower);
    if b.ndim() == 1 { x.squeeze_axis(-1) } else { x }
}

/// Solves one half, and then the other.
#[track_caller]
fn substitute(a: &Array, b: &Array, lower: bool) -> Array {
    let rows = a.dims()[a.ndim() - 1];
    if rows <= SMALL_TRIANGLE {
        // An upper triangle needs no exchange of rows.
        return match lower {
            true => solve(a.tril(0).flip([-2, -1]), b.flip(-2)).flip(-2),
            false => solve(a.triu(0), b),
        };
    }
    let halves = [0..rows / 2, rows / 2..rows];
    let [early, late] = if lower {
        halves
    } else {
        [halves[1].clone(), halves[0].clone()]
    };
    let block = |down: &std::ops::Range<usize>, across: &std::ops::Range<usize>| {
        a.slice(s![Ellipsis, down.clone(), across.clone()])
    };
    let first = substitute(
        &block(&early, &early),
        &b.slice(s![Ellipsis, early.clone(), ..]),
        lower,
    );
    let rest = b.slice(s![Ellipsis, late.clone(), ..]) - block(&late, &early).matmul(&first);
    let second = substitute(&block(&late, &late), &rest, lower);
    concat(
        if lower {
            [first, second]
        } else {
            [second, first]
        },
        -2,
    )
}

/// The largest singular value over the smallest: how much a solve can magnify an error.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(linalg::cond(diag(array([1.0, 50.0]))).allclose(50));
/// ```
#[track_caller]
pub fn cond(a: impl AsRef<Array>) -> Array {
    let values = svdvals(a);
    values.slice(s![Ellipsis, 0]) / values.slice(s![Ellipsis, -1])
}

/// The norm of any order of the vectors along one axis or several.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(linalg::vector_norm(array([[3, -4]]), 1, -1).to_vec::<f64>(), [7.0]);
/// ```
#[track_caller]
pub fn vector_norm(a: impl AsRef<Array>, order: impl Into<Scalar>, axes: impl Ints) -> Array {
    let a = a.as_ref();
    let sizes = a.astype(a.dtype().quotient()).abs();
    match order.into().to::<f64>() {
        f64::INFINITY => sizes.max_axis(axes),
        f64::NEG_INFINITY => sizes.min_axis(axes),
        0.0 => sizes.count_nonzero_axis(axes).astype(sizes.dtype()),
        order => sizes.pow(order).sum_axis(axes).pow(1.0 / order),
    }
}

/// The norm of order ±1, ±2 or ±infinity of each matrix. For Frobenius' norm, use `norm_axis(a, [-2, -1])`.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(linalg::matrix_norm(array([[1, -2], [3, 4]]), 1).item::<f64>(), 6.0);
/// ```
#[track_caller]
pub fn matrix_norm(a: impl AsRef<Array>, order: impl Into<Scalar>) -> Array {
    let (a, order) = (a.as_ref(), order.into().to::<f64>());
    a.check_ndim("matrix_norm", 2..=MAX_AXES);
    let candidates = match order.abs() {
        1.0 => vector_norm(a, 1, -2),
        2.0 => svdvals(a),
        f64::INFINITY => vector_norm(a, 1, -1),
        _ => panic!("matrix_norm: a matrix has no norm of order {order}"),
    };
    if order > 0.0 {
        candidates.max_axis(-1)
    } else {
        candidates.min_axis(-1)
    }
}
