//! Linear algebra, named as in `numpy.linalg`. Leading axes are a stack of matrices.
//!
//! As in NumPy, decompositions work in double precision and return the input's precision.

mod decomposition;
mod gpu;
mod gpu_stack;
mod host;

use crate::array::create::diagonals;
use crate::shape::{self, MAX_AXES};
use crate::{Array, DType, Device, Int, Ints, Scalar, s, where_};
use decomposition::{Decomposition, Failure};

fn identity(shape: &[usize], dtype: DType, device: Device) -> Array {
    diagonals(shape, device).eq(0).astype(dtype)
}

#[track_caller]
fn identity_like(operation: &str, a: &Array) -> Array {
    a.check_ndim(operation, 2..=MAX_AXES);
    let matrix = &a.dims()[a.ndim() - 2..];
    assert!(
        matrix[0] == matrix[1],
        "{operation}: needs a square matrix, not shape {:?}",
        a.dims()
    );
    identity(matrix, a.dtype(), a.device()).broadcast_to(a.dims())
}

/// The `x` with `a.matmul(x) == b`, for a vector or matrix `b`.
///
/// # Panics
/// If `a` is singular.
#[track_caller]
pub fn solve(a: impl AsRef<Array>, b: impl AsRef<Array>) -> Array {
    let (a, given) = (a.as_ref(), b.as_ref());
    a.check_device("solve", given.device());
    a.check_ndim("solve", 2..=MAX_AXES);
    given.check_ndim("solve", 1..=MAX_AXES);
    let b = if given.ndim() == 1 {
        given.expand_dims(1)
    } else {
        given.clone()
    };
    let ((a_batch, a_matrix), (b_batch, b_matrix)) = (
        a.dims().split_at(a.ndim() - 2),
        b.dims().split_at(b.ndim() - 2),
    );
    assert!(
        a_matrix[0] == b_matrix[0],
        "solve: the rows differ: {:?} and {:?}",
        a.dims(),
        given.dims()
    );
    let batch = shape::broadcast("solve", a_batch, b_batch);
    let [x] = Decomposition::Solve.run(&[
        &a.broadcast_to([&batch, a_matrix].concat()),
        &b.broadcast_to([&batch, b_matrix].concat()),
    ]);
    if given.ndim() == 1 {
        x.squeeze_axis(-1)
    } else {
        x
    }
}

/// The inverse.
///
/// # Panics
/// If the matrix is singular.
#[track_caller]
pub fn inv(a: impl AsRef<Array>) -> Array {
    solve(&a, identity_like("inv", a.as_ref()))
}

/// The determinant.
#[track_caller]
pub fn det(a: impl AsRef<Array>) -> Array {
    let (sign, log) = log_determinant(a.as_ref());
    (sign * log.exp()).astype(a.as_ref().dtype().quotient())
}

/// The determinant's sign and the logarithm of its size, which cannot overflow.
#[track_caller]
pub fn slogdet(a: impl AsRef<Array>) -> (Array, Array) {
    let ((sign, log), dtype) = (log_determinant(a.as_ref()), a.as_ref().dtype().quotient());
    (sign.astype(dtype), log.astype(dtype.real()))
}

#[track_caller]
fn log_determinant(a: &Array) -> (Array, Array) {
    let [pivots] = Decomposition::Pivots.run(&[&a.astype(a.dtype().promote(DType::F64))]);
    (pivots.sign().prod_axis(-1), pivots.abs().log().sum_axis(-1))
}

/// The lower triangular `l` with `l.matmul(l.t()) == a`. Only the lower triangle of `a` is read.
///
/// # Panics
/// If the matrix is not positive definite.
#[track_caller]
pub fn cholesky(a: impl AsRef<Array>) -> Array {
    let [lower] = Decomposition::Cholesky.run(&[a.as_ref()]);
    lower
}

/// The reduced factors `(q, r)`: orthonormal columns, and an upper triangle.
#[track_caller]
pub fn qr(a: impl AsRef<Array>) -> (Array, Array) {
    Decomposition::Qr.run::<2>(&[a.as_ref()]).into()
}

/// The singular value decomposition `(u, s, vh)`, with square `u` and `vh`.
#[track_caller]
pub fn svd(a: impl AsRef<Array>) -> (Array, Array, Array) {
    let [u, s, vh] = Decomposition::Svd { full: true }.run(&[a.as_ref()]);
    (u, s.real(), vh)
}

/// As [`svd`], with only as many singular vectors as values: NumPy's `full_matrices=False`.
#[track_caller]
pub fn svd_reduced(a: impl AsRef<Array>) -> (Array, Array, Array) {
    let [u, s, vh] = Decomposition::Svd { full: false }.run(&[a.as_ref()]);
    (u, s.real(), vh)
}

/// The singular values, largest first.
#[track_caller]
pub fn svdvals(a: impl AsRef<Array>) -> Array {
    svd_reduced(a).1
}

/// The eigenvalues, smallest first, and the eigenvectors as columns, of a symmetric or Hermitian
/// matrix. Only its lower triangle is read.
#[track_caller]
pub fn eigh(a: impl AsRef<Array>) -> (Array, Array) {
    let [values, vectors] = Decomposition::Eigh.run(&[a.as_ref()]);
    (values.real(), vectors)
}

/// The eigenvalues of a symmetric or Hermitian matrix, smallest first.
#[track_caller]
pub fn eigvalsh(a: impl AsRef<Array>) -> Array {
    eigh(a).0
}

/// The pseudo-inverse.
#[track_caller]
pub fn pinv(a: impl AsRef<Array>) -> Array {
    let (u, s, vh) = svd_reduced(&a);
    (u * where_(significant(&s, a.as_ref()), s.reciprocal(), 0).expand_dims(-2))
        .matmul(vh)
        .conj()
        .matrix_transpose()
}

/// The `x` that brings `a.matmul(x)` closest to `b`. NumPy also returns residuals, rank and singular values.
#[track_caller]
pub fn lstsq(a: impl AsRef<Array>, b: impl AsRef<Array>) -> Array {
    pinv(a).matmul(b)
}

/// The number of singular values that rounding cannot explain.
#[track_caller]
pub fn matrix_rank(a: impl AsRef<Array>) -> Array {
    significant(&svdvals(&a), a.as_ref()).sum_axis(-1)
}

fn significant(singular_values: &Array, a: &Array) -> Array {
    let epsilon = if singular_values.dtype() == DType::F32 {
        f32::EPSILON.into()
    } else {
        f64::EPSILON
    };
    let longer_side = a.dims()[a.ndim() - 1].max(a.dims()[a.ndim() - 2]);
    singular_values
        .gt(singular_values.slice(s![crate::Ellipsis, ..1]) * (epsilon * longer_side as f64))
}

/// A square matrix to an integer power.
#[track_caller]
pub fn matrix_power(a: impl AsRef<Array>, power: impl Int) -> Array {
    let base = if power.value() < 0 {
        inv(a)
    } else {
        a.as_ref().clone()
    };
    let (exponent, start) = (
        power.value().unsigned_abs(),
        identity_like("matrix_power", &base),
    );
    (0..u128::BITS - exponent.leading_zeros())
        .rev()
        .fold(start, |result, bit| {
            let square = result.matmul(&result);
            if exponent >> bit & 1 == 1 {
                square.matmul(&base)
            } else {
                square
            }
        })
}

/// The cross product of vectors of three elements along the last axis.
#[track_caller]
pub fn cross(a: impl AsRef<Array>, b: impl AsRef<Array>) -> Array {
    let (a, b) = (a.as_ref(), b.as_ref());
    assert!(
        a.dims().ends_with(&[3]) && b.dims().ends_with(&[3]),
        "cross: the last axes must have 3 elements: {:?} and {:?}",
        a.dims(),
        b.dims()
    );
    a.roll(-1, -1) * b.roll(1, -1) - a.roll(1, -1) * b.roll(-1, -1)
}

/// The Euclidean norm of all elements, which for a matrix is the Frobenius norm.
pub fn norm(a: impl AsRef<Array>) -> Array {
    norm_axis(&a, (0..a.as_ref().ndim()).collect::<Vec<_>>())
}

/// The Euclidean norm over one axis or several.
#[track_caller]
pub fn norm_axis(a: impl AsRef<Array>, axes: impl Ints) -> Array {
    let a = a.as_ref();
    a.astype(a.dtype().quotient())
        .squared_modulus()
        .sum_axis(axes)
        .sqrt()
}

/// A vector's norm of any order, or a matrix's norm of order ±1, ±2 or ±infinity.
#[track_caller]
pub fn norm_ord(a: impl AsRef<Array>, order: impl Into<Scalar>) -> Array {
    let (a, order) = (a.as_ref(), order.into().to::<f64>());
    a.check_ndim("norm_ord", 1..=2);
    let sizes = a.astype(a.dtype().quotient()).abs();
    let candidates = match (a.ndim(), order.abs()) {
        (1, f64::INFINITY) => sizes,
        (1, 0.0) => return sizes.count_nonzero().astype(sizes.dtype()),
        (1, _) => return sizes.pow(order).sum().pow(1.0 / order),
        (_, 1.0) => sizes.sum_axis(0),
        (_, 2.0) => svdvals(a),
        (_, f64::INFINITY) => sizes.sum_axis(1),
        _ => panic!("norm_ord: a matrix has no norm of order {order}"),
    };
    if order > 0.0 {
        candidates.max()
    } else {
        candidates.min()
    }
}
