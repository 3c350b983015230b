//! Linear algebra, named as in `numpy.linalg`. Leading axes are a stack of matrices.
//!
//! As in NumPy, decompositions work in double precision and return the input's precision.

mod decomposition;
mod functions;

pub use functions::{cond, eig, eigvals, expm, matrix_norm, solve_triangular, vector_norm};

use crate::array::tape::{self, Rule};
use crate::array::{Array, SliceItem::Ellipsis, diagonals, where_};
use crate::core::device::Device;
use crate::core::dtype::DType;
use crate::core::primitive::Decomposition;
use crate::core::scalar::Scalar;
use crate::core::shape::{self, Int, Ints, MAX_AXES};
use crate::core::trace;
use crate::s;
use decomposition::decompose;

/// The `x` with `a.matmul(x) == b`, for a vector or matrix `b`.
///
/// ```
/// # use cuprite::prelude::*;
/// let square = array([[4, 2], [2, 5]]);
/// assert!(linalg::solve(&square, array([6, 7])).allclose(array([1.0, 1.0])));
/// ```
///
/// # Panics
/// If `a` is singular.
#[track_caller]
pub fn solve(a: impl AsRef<Array>, b: impl AsRef<Array>) -> Array {
    solve_for(a.as_ref(), b.as_ref())
}

#[track_caller]
fn solve_for(a: &Array, b: &Array) -> Array {
    a.check_device("solve", b.device());
    a.check_ndim("solve", 2..=MAX_AXES);
    b.check_ndim("solve", 1..=MAX_AXES);
    let is_vector = b.ndim() == 1;
    let sides = if is_vector {
        b.expand_dims(1)
    } else {
        b.clone()
    };
    let (a_batch, a_matrix) = a.dims().split_at(a.ndim() - 2);
    let (b_batch, b_matrix) = sides.dims().split_at(sides.ndim() - 2);
    assert!(
        a_matrix[0] == b_matrix[0],
        "solve: the rows differ: {:?} and {:?}",
        a.dims(),
        b.dims()
    );
    let batch = shape::broadcast("solve", a_batch, b_batch);
    let a = a.broadcast_to([&batch, a_matrix].concat());
    let sides = sides.broadcast_to([&batch, b_matrix].concat());
    let [x] = decompose(Decomposition::Solve, &[&a, &sides]);
    if is_vector { x.squeeze_axis(-1) } else { x }
}

/// The inverse.
///
/// ```
/// # use cuprite::prelude::*;
/// let square = array([[4, 2], [2, 5]]);
/// assert!(linalg::inv(&square).allclose(array([[0.3125, -0.125], [-0.125, 0.25]])));
/// ```
///
/// # Panics
/// If the matrix is singular.
#[track_caller]
pub fn inv(a: impl AsRef<Array>) -> Array {
    solve(&a, identity_like("inv", a.as_ref()))
}

/// The determinant.
///
/// ```
/// # use cuprite::prelude::*;
/// let square = array([[4, 2], [2, 5]]);
/// assert!(linalg::det(&square).allclose(16.0));
/// ```
#[track_caller]
pub fn det(a: impl AsRef<Array>) -> Array {
    determinant(a.as_ref())
}

#[track_caller]
fn determinant(a: &Array) -> Array {
    if !a.is_taped() {
        let (sign, log) = log_determinant(a);
        return (sign * log.exp()).astype(a.dtype().quotient());
    }
    // The way through logarithms has no slope at a singular matrix.
    let inputs = std::slice::from_ref(a);
    let (mut results, _) = tape::hidden(inputs, &|a| vec![determinant(&a[0])]);
    let backward = |a: &[Array], det: &[Array], g: &[Array]| {
        vec![g[0].expand_dims([-2, -1]) * cofactors(&a[0], &det[0])]
    };
    tape::add_rule(Rule::Own(Box::new(backward)), inputs, &results);
    results.remove(0)
}

fn cofactors(a: &Array, det: &Array) -> Array {
    if trace::is_open() || det.all().item() {
        return det.expand_dims([-2, -1]) * inv(a).matrix_transpose();
    }
    let (u, s, vh) = svd(a);
    let phase = (determinant(&u) * determinant(&vh)).expand_dims([-2, -1]);
    let others = s.products_of_others(&[s.ndim() - 1]).expand_dims(-2);
    phase * (u * others).matmul(vh).conjugated()
}

/// The determinant's sign and the logarithm of its size, which cannot overflow.
///
/// ```
/// # use cuprite::prelude::*;
/// let square = array([[4, 2], [2, 5]]);
/// let (sign, log) = linalg::slogdet(&square);
/// assert!((sign * log.exp()).allclose(16.0));
/// ```
#[track_caller]
pub fn slogdet(a: impl AsRef<Array>) -> (Array, Array) {
    let (sign, log) = log_determinant(a.as_ref());
    let dtype = a.as_ref().dtype().quotient();
    (sign.astype(dtype), log.astype(dtype.real()))
}

#[track_caller]
fn log_determinant(a: &Array) -> (Array, Array) {
    let [pivots] = decompose(
        Decomposition::Pivots,
        &[&a.astype(a.dtype().promote(DType::F64))],
    );
    (pivots.sign().prod_axis(-1), pivots.abs().log().sum_axis(-1))
}

/// The lower triangular `l` with `l.matmul(l.t()) == a`. Only the lower triangle of `a` is read.
///
/// ```
/// # use cuprite::prelude::*;
/// let square = array([[4, 2], [2, 5]]);
/// assert!(linalg::cholesky(&square).allclose(array([[2.0, 0.0], [1.0, 2.0]])));
/// ```
///
/// # Panics
/// If the matrix is not positive definite.
#[track_caller]
pub fn cholesky(a: impl AsRef<Array>) -> Array {
    let [lower] = decompose(Decomposition::Cholesky, &[a.as_ref()]);
    lower
}

/// The reduced factors `(q, r)`: orthonormal columns, and an upper triangle.
///
/// ```
/// # use cuprite::prelude::*;
/// let m = array([[1, 2, 3], [4, 5, 6]]);
/// let (q, r) = linalg::qr(&m);
/// assert!(q.matmul(r).allclose(&m));
/// ```
#[track_caller]
pub fn qr(a: impl AsRef<Array>) -> (Array, Array) {
    decompose::<2>(Decomposition::Qr, &[a.as_ref()]).into()
}

/// The singular value decomposition `(u, s, vh)`, with square `u` and `vh`.
///
/// ```
/// # use cuprite::prelude::*;
/// let m = array([[1, 2, 3], [4, 5, 6]]);
/// let (u, s, vh) = linalg::svd(&m);
/// assert!((u * s).matmul(vh.slice(s![..2])).allclose(&m));
/// ```
#[track_caller]
pub fn svd(a: impl AsRef<Array>) -> (Array, Array, Array) {
    let [u, s, vh] = decompose(Decomposition::Svd { full: true }, &[a.as_ref()]);
    (u, s.real(), vh)
}

/// As [`svd`], with only as many singular vectors as values: NumPy's `full_matrices=False`.
///
/// ```
/// # use cuprite::prelude::*;
/// let m = array([[1, 2, 3], [4, 5, 6]]);
/// let (u, s, vh) = linalg::svd_reduced(&m);
/// assert!((u * s).matmul(vh).allclose(&m));
/// ```
#[track_caller]
pub fn svd_reduced(a: impl AsRef<Array>) -> (Array, Array, Array) {
    let [u, s, vh] = decompose(Decomposition::Svd { full: false }, &[a.as_ref()]);
    (u, s.real(), vh)
}

/// The singular values, largest first.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(linalg::svdvals(diag(array([2, -3]))).allclose(array([3.0, 2.0])));
/// ```
#[track_caller]
pub fn svdvals(a: impl AsRef<Array>) -> Array {
    svd_reduced(a).1
}

/// The eigenvalues, smallest first, and the eigenvectors as columns, of a symmetric or Hermitian
/// matrix. Only its lower triangle is read.
///
/// ```
/// # use cuprite::prelude::*;
/// let square = array([[4, 2], [2, 5]]);
/// let (values, vectors) = linalg::eigh(&square);
/// assert!(square.matmul(&vectors).allclose(&vectors * values));
/// ```
#[track_caller]
pub fn eigh(a: impl AsRef<Array>) -> (Array, Array) {
    let [values, vectors] = decompose(Decomposition::Eigh, &[a.as_ref()]);
    (values.real(), vectors)
}

/// The eigenvalues of a symmetric or Hermitian matrix, smallest first.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(linalg::eigvalsh(array([[2, 1], [1, 2]])).allclose(array([1.0, 3.0])));
/// ```
#[track_caller]
pub fn eigvalsh(a: impl AsRef<Array>) -> Array {
    eigh(a).0
}

/// The pseudo-inverse.
///
/// ```
/// # use cuprite::prelude::*;
/// let m = array([[1, 2, 3], [4, 5, 6]]);
/// assert!(m.matmul(linalg::pinv(&m)).allclose(eye(2)));
/// ```
#[track_caller]
pub fn pinv(a: impl AsRef<Array>) -> Array {
    let (u, s, vh) = svd_reduced(&a);
    let inverted = where_(significant(&s, a.as_ref()), s.reciprocal(), 0);
    let adjoint = (u * inverted.expand_dims(-2)).matmul(vh);
    adjoint.conj().matrix_transpose()
}

/// The `x` that brings `a.matmul(x)` closest to `b`. NumPy also returns residuals, rank and
/// singular values.
///
/// ```
/// # use cuprite::prelude::*;
/// let design = array([[1, 0], [1, 1], [1, 2]]);
/// assert!(linalg::lstsq(design, array([1, 3, 5])).allclose(array([1.0, 2.0])));
/// ```
#[track_caller]
pub fn lstsq(a: impl AsRef<Array>, b: impl AsRef<Array>) -> Array {
    pinv(a).matmul(b)
}

/// The number of singular values that rounding cannot explain.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(linalg::matrix_rank(ones((3, 3))).item::<i64>(), 1);
/// ```
#[track_caller]
pub fn matrix_rank(a: impl AsRef<Array>) -> Array {
    significant(&svdvals(&a), a.as_ref()).sum_axis(-1)
}

fn significant(singular_values: &Array, a: &Array) -> Array {
    let epsilon = singular_values.dtype().finfo().epsilon;
    let longer_side = a.dims()[a.ndim() - 1].max(a.dims()[a.ndim() - 2]);
    let largest = singular_values.slice(s![Ellipsis, ..1]);
    singular_values.gt(largest * (epsilon * longer_side as f64))
}

/// A square matrix to an integer power.
///
/// ```
/// # use cuprite::prelude::*;
/// let result = linalg::matrix_power(array([[1, 1], [1, 0]]), 10);
/// assert!(result.array_equal(array([[89, 55], [55, 34]])));
/// ```
#[track_caller]
pub fn matrix_power(a: impl AsRef<Array>, power: impl Int) -> Array {
    let base = if power.value() < 0 {
        inv(a)
    } else {
        a.as_ref().clone()
    };
    let exponent = power.value().unsigned_abs();
    let mut result = identity_like("matrix_power", &base);
    for bit in (0..u128::BITS - exponent.leading_zeros()).rev() {
        result = result.matmul(&result);
        if exponent >> bit & 1 == 1 {
            result = result.matmul(&base);
        }
    }
    result
}

/// The cross product of vectors of three elements along the last axis.
///
/// ```
/// # use cuprite::prelude::*;
/// let result = linalg::cross(array([1, 0, 0]), array([0, 1, 0]));
/// assert_eq!(result.to_vec::<i32>(), [0, 0, 1]);
/// ```
#[track_caller]
pub fn cross(a: impl AsRef<Array>, b: impl AsRef<Array>) -> Array {
    let a = a.as_ref();
    let b = b.as_ref();
    assert!(
        a.dims().ends_with(&[3]) && b.dims().ends_with(&[3]),
        "cross: the last axes must have 3 elements: {:?} and {:?}",
        a.dims(),
        b.dims()
    );
    a.roll(-1, -1) * b.roll(1, -1) - a.roll(1, -1) * b.roll(-1, -1)
}

/// The Euclidean norm of all elements, which for a matrix is the Frobenius norm.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(linalg::norm(array([3, 4])).item::<f64>(), 5.0);
/// ```
pub fn norm(a: impl AsRef<Array>) -> Array {
    norm_axis(&a, a.as_ref().all_axes())
}

/// The Euclidean norm over one axis or several.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(linalg::norm_axis(array([[3, 4], [5, 12]]), 1).to_vec::<f64>(), [5.0, 13.0]);
/// ```
#[track_caller]
pub fn norm_axis(a: impl AsRef<Array>, axes: impl Ints) -> Array {
    let a = a.as_ref();
    let squares = a.astype(a.dtype().quotient().widened()).squared_modulus();
    a.narrowed(squares.sum_axis(axes).sqrt())
}

/// A vector's norm of any order, or a matrix's norm of order ±1, ±2 or ±infinity.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(linalg::norm_ord(array([3, -4]), 1).allclose(7.0));
/// ```
#[track_caller]
pub fn norm_ord(a: impl AsRef<Array>, order: impl Into<Scalar>) -> Array {
    let a = a.as_ref();
    a.check_ndim("norm_ord", 1..=2);
    match a.ndim() {
        1 => vector_norm(a, order, 0),
        _ => matrix_norm(a, order),
    }
}

fn identity(shape: &[usize], dtype: DType, device: Device) -> Array {
    diagonals(shape, device).eq(0).astype(dtype)
}

#[track_caller]
fn identity_like(operation: &str, a: &Array) -> Array {
    a.check_ndim(operation, 2..=MAX_AXES);
    check_square(operation, a);
    identity(&a.dims()[a.ndim() - 2..], a.dtype(), a.device()).broadcast_to(a.dims())
}

#[track_caller]
fn check_square(operation: &str, a: &Array) {
    assert!(
        matches!(a.dims(), [.., rows, columns] if rows == columns),
        "{operation}: needs a square matrix, not shape {:?}",
        a.dims()
    );
}
