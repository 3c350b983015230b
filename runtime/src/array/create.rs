//! Functions that make arrays. They are lazy, so `ones(n).astype(F32)` never holds an `F64`.

use super::{Array, where_};
use crate::core::device::Device;
use crate::core::dtype::{DType, Kind};
use crate::core::scalar::{Element, Scalar};
use crate::core::shape::{self, Dims, Int, Ints, MAX_AXES};
use crate::devices::default_device;
use std::ops::{Range, RangeInclusive};

/// An `F64` array of zeros.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(zeros((2, 3)).array_equal(array([[0.0, 0.0, 0.0], [0.0, 0.0, 0.0]])));
/// ```
#[track_caller]
pub fn zeros(shape: impl Ints) -> Array {
    constant("zeros", shape.values(), Scalar::Int(0), DType::F64)
}

/// An `F64` array of ones.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(ones(3).to_vec::<f64>(), [1.0, 1.0, 1.0]);
/// ```
#[track_caller]
pub fn ones(shape: impl Ints) -> Array {
    constant("ones", shape.values(), Scalar::Int(1), DType::F64)
}

/// The same as [`zeros`].
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(empty(3).to_vec::<f64>(), [0.0, 0.0, 0.0]);
/// ```
#[track_caller]
pub fn empty(shape: impl Ints) -> Array {
    zeros(shape)
}

/// An array of one value: `F64`, unless the value is a `bool` or complex.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(full(3, 7).to_vec::<f64>(), [7.0, 7.0, 7.0]);
/// ```
#[track_caller]
pub fn full(shape: impl Ints, value: impl Into<Scalar>) -> Array {
    let value = value.into();
    let dtype = match value.dtype() {
        own if own.kind() == Kind::Int => DType::F64,
        own => own,
    };
    full_dtype(shape, value, dtype)
}

/// An array of one value in a given dtype.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(full_dtype(3, 7, U8).to_vec::<u8>(), [7, 7, 7]);
/// ```
#[track_caller]
pub fn full_dtype(shape: impl Ints, value: impl Into<Scalar>, dtype: DType) -> Array {
    constant("full", shape.values(), value.into(), dtype)
}

#[track_caller]
fn constant(operation: &str, shape: Vec<i128>, value: Scalar, dtype: DType) -> Array {
    let shape = shape::dims(operation, &shape);
    Array::filled(&shape, value, dtype, default_device())
}

/// Zeros with another array's shape, dtype and device.
///
/// ```
/// # use cuprite::prelude::*;
/// let m = array([[1, 2, 3], [4, 5, 6]]);
/// assert!(zeros_like(&m).array_equal(array([[0, 0, 0], [0, 0, 0]])));
/// ```
pub fn zeros_like(like: impl AsRef<Array>) -> Array {
    full_like(like, 0)
}

/// Ones with another array's shape, dtype and device.
///
/// ```
/// # use cuprite::prelude::*;
/// let m = array([[1, 2, 3], [4, 5, 6]]);
/// assert!(ones_like(&m).array_equal(array([[1, 1, 1], [1, 1, 1]])));
/// ```
pub fn ones_like(like: impl AsRef<Array>) -> Array {
    full_like(like, 1)
}

/// The same as [`zeros_like`].
///
/// ```
/// # use cuprite::prelude::*;
/// let m = array([[1, 2, 3], [4, 5, 6]]);
/// assert!(empty_like(&m).array_equal(array([[0, 0, 0], [0, 0, 0]])));
/// ```
pub fn empty_like(like: impl AsRef<Array>) -> Array {
    zeros_like(like)
}

/// One value with another array's shape, dtype and device.
///
/// ```
/// # use cuprite::prelude::*;
/// let m = array([[1, 2, 3], [4, 5, 6]]);
/// assert!(full_like(&m, 7).array_equal(array([[7, 7, 7], [7, 7, 7]])));
/// ```
#[track_caller]
pub fn full_like(like: impl AsRef<Array>, value: impl Into<Scalar>) -> Array {
    let like = like.as_ref();
    Array::filled(like.dims(), value, like.dtype(), like.device())
}

/// The `F64` identity matrix.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(eye(2).array_equal(array([[1.0, 0.0], [0.0, 1.0]])));
/// ```
#[track_caller]
pub fn eye(n: impl Int) -> Array {
    eye_offset(n, n, 0)
}

/// An `F64` matrix with ones on the diagonal `offset` places above the main one.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(eye_offset(2, 3, 1).array_equal(array([[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]])));
/// ```
#[track_caller]
pub fn eye_offset(rows: impl Int, columns: impl Int, offset: impl Int) -> Array {
    let shape = shape::dims("eye", &[rows.value(), columns.value()]);
    let is_on_diagonal = diagonals(&shape, default_device()).eq(offset.value());
    is_on_diagonal.astype(DType::F64)
}

/// For each element of a matrix, its column less its row.
pub(crate) fn diagonals(shape: &[usize], device: Device) -> Array {
    Array::positions(&shape[1..], device) - Array::positions(&[shape[0], 1], device)
}

/// What [`arange`] takes: `0..n`, `1..=n`, `0.0..1.5`, or just the end.
pub trait Span {
    /// The start, the end, and whether the end is included.
    ///
    /// ```
    /// let (_start, _end, is_inclusive) = cuprite::Span::bounds(1..=5);
    /// assert!(is_inclusive);
    /// ```
    fn bounds(self) -> (Scalar, Scalar, bool);
}

impl<T: Into<Scalar>> Span for Range<T> {
    fn bounds(self) -> (Scalar, Scalar, bool) {
        (self.start.into(), self.end.into(), false)
    }
}

impl<T: Into<Scalar>> Span for RangeInclusive<T> {
    fn bounds(self) -> (Scalar, Scalar, bool) {
        let (start, end) = self.into_inner();
        (start.into(), end.into(), true)
    }
}

impl<T: Element> Span for T {
    fn bounds(self) -> (Scalar, Scalar, bool) {
        (Scalar::Int(0), self.into(), false)
    }
}

/// The numbers of a range: `I64` for integers and `F64` for floats.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(arange(2..6).to_vec::<i64>(), [2, 3, 4, 5]);
/// ```
#[track_caller]
pub fn arange(range: impl Span) -> Array {
    arange_step(range, 1)
}

/// The numbers of a range, `step` apart. A negative step counts down from the start, as in NumPy.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(arange_step(0.0..1.0, 0.25).to_vec::<f64>(), [0.0, 0.25, 0.5, 0.75]);
/// ```
#[track_caller]
pub fn arange_step(range: impl Span, step: impl Into<Scalar>) -> Array {
    stepped(range.bounds(), step.into())
}

#[track_caller]
fn stepped((start, end, inclusive): (Scalar, Scalar, bool), step: Scalar) -> Array {
    assert!(step.to::<bool>(), "arange: the step cannot be zero");
    let positions = |count: i128| {
        let shape = shape::dims("arange", &[count.max(0)]);
        Array::positions(&shape, default_device())
    };
    if let (Scalar::Int(start), Scalar::Int(end), Scalar::Int(step)) = (start, end, step) {
        let reach = (end - start) * step.signum() - i128::from(!inclusive);
        let positions = positions(reach.div_euclid(step.abs()) + 1);
        return match (start, step) {
            (0, 1) => positions,
            _ => positions * step + start,
        };
    }
    let [start, end, step] = [start, end, step].map(Scalar::to::<f64>);
    let steps = (end - start) / step;
    assert!(
        steps.is_finite(),
        "arange: the range {start}..{end} with step {step} has no length"
    );
    let count = if inclusive {
        steps.floor() + 1.0
    } else {
        steps.ceil()
    };
    // NumPy takes the step from the first two values, which may round it.
    let step = start + step - start;
    positions(count as i128) * step + start
}

/// `count` evenly spaced `F64` values, with both ends included.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(linspace(0, 1, 5).to_vec::<f64>(), [0.0, 0.25, 0.5, 0.75, 1.0]);
/// ```
#[track_caller]
pub fn linspace(start: impl Into<Scalar>, stop: impl Into<Scalar>, count: impl Int) -> Array {
    linspace_endpoint(start, stop, count, true)
}

/// `count` evenly spaced `F64` values, with or without the end.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(linspace_endpoint(0, 1, 4, false).to_vec::<f64>(), [0.0, 0.25, 0.5, 0.75]);
/// ```
#[track_caller]
pub fn linspace_endpoint(
    start: impl Into<Scalar>,
    stop: impl Into<Scalar>,
    count: impl Int,
    endpoint: bool,
) -> Array {
    evenly_spaced(
        start.into(),
        stop.into(),
        shape::length("linspace", count),
        endpoint,
    )
}

#[track_caller]
fn evenly_spaced(start: Scalar, stop: Scalar, count: usize, endpoint: bool) -> Array {
    let [start, stop] = [start, stop].map(Scalar::to::<f64>);
    let positions = Array::positions(&[count], default_device());
    let gaps = count.saturating_sub(endpoint.into()).max(1);
    let step = (stop - start) / gaps as f64;
    where_(positions.eq(gaps), stop, &positions * step + start)
}

/// `count` powers of ten, with evenly spaced exponents.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(logspace(0, 2, 3).allclose(array([1.0, 10.0, 100.0])));
/// ```
#[track_caller]
pub fn logspace(start: impl Into<Scalar>, stop: impl Into<Scalar>, count: impl Int) -> Array {
    full((), 10).pow(linspace(start, stop, count))
}

/// The x and y of each point of a grid, with x along the rows, as NumPy's default has it.
///
/// ```
/// # use cuprite::prelude::*;
/// let (x, y) = meshgrid(arange(3), arange(2));
/// assert!((x + 10 * y).array_equal(array([[0, 1, 2], [10, 11, 12]])));
/// ```
#[track_caller]
pub fn meshgrid(x: impl AsRef<Array>, y: impl AsRef<Array>) -> (Array, Array) {
    let [y, x] = meshgrid_ij([y.as_ref(), x.as_ref()]);
    (x, y)
}

/// The coordinates of each point of a grid, with the first input along the first axis.
///
/// ```
/// # use cuprite::prelude::*;
/// let [i, j] = meshgrid_ij([arange(2), arange(3)]);
/// assert!((10 * i + j).array_equal(array([[0, 1, 2], [10, 11, 12]])));
/// ```
#[track_caller]
pub fn meshgrid_ij<A: AsRef<Array>, const N: usize>(axes: [A; N]) -> [Array; N] {
    let shape: Dims = axes.iter().map(|axis| axis.as_ref().size()).collect();
    std::array::from_fn(|i| {
        let mut line = Dims::from_elem(1, N);
        line[i] = shape[i];
        axes[i].as_ref().reshape(&line[..]).broadcast_to(&shape[..])
    })
}

/// A matrix with this vector on its diagonal, or this matrix's diagonal.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(diag(array([1, 2])).array_equal(array([[1, 0], [0, 2]])));
/// ```
#[track_caller]
pub fn diag(values: impl AsRef<Array>) -> Array {
    diag_offset(values, 0)
}

/// As [`diag`], for the diagonal `offset` places above the main one.
///
/// ```
/// # use cuprite::prelude::*;
/// let m = array([[1, 2, 3], [4, 5, 6]]);
/// assert_eq!(diag_offset(&m, 1).to_vec::<i32>(), [2, 6]);
/// ```
#[track_caller]
pub fn diag_offset(values: impl AsRef<Array>, offset: impl Int) -> Array {
    let values = values.as_ref();
    let offset = offset.value();
    values.check_ndim("diag", 1..=2);
    if values.ndim() == 2 {
        return values.diagonal_offset(offset as isize);
    }
    let by_column = if offset == 0 {
        values.clone()
    } else {
        values.pad_widths(&[(offset.max(0) as usize, (-offset).max(0) as usize)], 0)
    };
    let diagonal = diagonals(&[by_column.len(); 2], values.device());
    where_(diagonal.eq(offset), by_column, false)
}

impl Array {
    /// The lower triangle of each matrix, up to the diagonal `offset` places above the main one.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert!(m.tril(0).array_equal(array([[1, 0, 0], [4, 5, 0]])));
    /// ```
    #[track_caller]
    pub fn tril(&self, offset: impl Int) -> Array {
        where_(self.diagonals("tril").le(offset.value()), self, false)
    }

    /// The upper triangle of each matrix, from the diagonal `offset` places above the main one.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert!(m.triu(1).array_equal(array([[0, 2, 3], [0, 0, 6]])));
    /// ```
    #[track_caller]
    pub fn triu(&self, offset: impl Int) -> Array {
        where_(self.diagonals("triu").ge(offset.value()), self, false)
    }

    #[track_caller]
    fn diagonals(&self, operation: &str) -> Array {
        self.check_ndim(operation, 2..=MAX_AXES);
        diagonals(&self.dims()[self.ndim() - 2..], self.device())
    }
}
