//! Functions that make arrays. They are lazy, so `ones(n).astype(F32)` never holds an `F64`.

use crate::dtype::Kind;
use crate::shape::{self, Dims, MAX_AXES};
use crate::{Array, DType, Int, Ints, Scalar, default_device, where_};
use std::ops::{Range, RangeInclusive};

/// An `F64` array of zeros.
#[track_caller]
pub fn zeros(shape: impl Ints) -> Array {
    constant("zeros", shape.values(), Scalar::Int(0), DType::F64)
}

/// An `F64` array of ones.
#[track_caller]
pub fn ones(shape: impl Ints) -> Array {
    constant("ones", shape.values(), Scalar::Int(1), DType::F64)
}

/// The same as [`zeros`].
#[track_caller]
pub fn empty(shape: impl Ints) -> Array {
    zeros(shape)
}

/// An array of one value: `F64`, unless the value is a `bool` or complex.
#[track_caller]
pub fn full(shape: impl Ints, value: impl Into<Scalar>) -> Array {
    let value = value.into();
    full_dtype(
        shape,
        value,
        if value.dtype().kind() == Kind::Int {
            DType::F64
        } else {
            value.dtype()
        },
    )
}

/// An array of one value in a given dtype.
#[track_caller]
pub fn full_dtype(shape: impl Ints, value: impl Into<Scalar>, dtype: DType) -> Array {
    constant("full", shape.values(), value.into(), dtype)
}

#[track_caller]
fn constant(operation: &str, shape: Vec<i128>, value: Scalar, dtype: DType) -> Array {
    Array::filled(
        &shape::dims(operation, &shape),
        value,
        dtype,
        default_device(),
    )
}

/// Zeros with another array's shape, dtype and device.
pub fn zeros_like(like: impl AsRef<Array>) -> Array {
    full_like(like, 0)
}

/// Ones with another array's shape, dtype and device.
pub fn ones_like(like: impl AsRef<Array>) -> Array {
    full_like(like, 1)
}

/// The same as [`zeros_like`].
pub fn empty_like(like: impl AsRef<Array>) -> Array {
    zeros_like(like)
}

/// One value with another array's shape, dtype and device.
#[track_caller]
pub fn full_like(like: impl AsRef<Array>, value: impl Into<Scalar>) -> Array {
    let like = like.as_ref();
    Array::filled(like.dims(), value, like.dtype(), like.device())
}

/// The `F64` identity matrix.
#[track_caller]
pub fn eye(n: impl Int) -> Array {
    eye_offset(n, n, 0)
}

/// An `F64` matrix with ones on the diagonal `offset` places above the main one.
#[track_caller]
pub fn eye_offset(rows: impl Int, columns: impl Int, offset: impl Int) -> Array {
    diagonals(
        &shape::dims("eye", &[rows.value(), columns.value()]),
        default_device(),
    )
    .eq(offset.value())
    .astype(DType::F64)
}

/// For each element of a matrix, its column less its row.
pub(crate) fn diagonals(shape: &[usize], device: crate::Device) -> Array {
    Array::positions(&shape[1..], device) - Array::positions(&[shape[0], 1], device)
}

/// What [`arange`] takes: `0..n`, `1..=n`, `0.0..1.5`, or just the end.
pub trait Span {
    /// The start, the end, and whether the end is included.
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

impl<T: crate::Element> Span for T {
    fn bounds(self) -> (Scalar, Scalar, bool) {
        (Scalar::Int(0), self.into(), false)
    }
}

/// The numbers of a range: `I64` for integers and `F64` for floats.
#[track_caller]
pub fn arange(range: impl Span) -> Array {
    arange_step(range, 1)
}

/// The numbers of a range, `step` apart. A negative step counts down from the start, as in NumPy.
#[track_caller]
pub fn arange_step(range: impl Span, step: impl Into<Scalar>) -> Array {
    stepped(range.bounds(), step.into())
}

#[track_caller]
fn stepped((start, end, inclusive): (Scalar, Scalar, bool), step: Scalar) -> Array {
    assert!(step.to::<bool>(), "arange: the step cannot be zero");
    let count =
        |count: i128| Array::positions(&shape::dims("arange", &[count.max(0)]), default_device());
    if let (Scalar::Int(start), Scalar::Int(end), Scalar::Int(step)) = (start, end, step) {
        let positions = count(
            ((end - start) * step.signum() - i128::from(!inclusive)).div_euclid(step.abs()) + 1,
        );
        return if (start, step) == (0, 1) {
            positions
        } else {
            positions * step + start
        };
    }
    let [start, end, step] = [start, end, step].map(Scalar::to::<f64>);
    let steps = (end - start) / step;
    assert!(
        steps.is_finite(),
        "arange: the range {start}..{end} with step {step} has no length"
    );
    count(if inclusive {
        steps.floor() + 1.0
    } else {
        steps.ceil()
    } as i128)
        * (start + step - start)
        + start
}

/// `count` evenly spaced `F64` values, with both ends included.
#[track_caller]
pub fn linspace(start: impl Into<Scalar>, stop: impl Into<Scalar>, count: impl Int) -> Array {
    linspace_endpoint(start, stop, count, true)
}

/// `count` evenly spaced `F64` values, with or without the end.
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
    let (start, stop) = (start.to::<f64>(), stop.to::<f64>());
    let (positions, gaps) = (
        Array::positions(&[count], default_device()),
        count.saturating_sub(endpoint.into()).max(1),
    );
    where_(
        positions.eq(gaps),
        stop,
        &positions * ((stop - start) / gaps as f64) + start,
    )
}

/// `count` powers of ten, with evenly spaced exponents.
#[track_caller]
pub fn logspace(start: impl Into<Scalar>, stop: impl Into<Scalar>, count: impl Int) -> Array {
    full((), 10).pow(linspace(start, stop, count))
}

/// The x and y of each point of a grid, with x along the rows, as NumPy's default has it.
#[track_caller]
pub fn meshgrid(x: impl AsRef<Array>, y: impl AsRef<Array>) -> (Array, Array) {
    let [y, x] = meshgrid_ij([y.as_ref(), x.as_ref()]);
    (x, y)
}

/// The coordinates of each point of a grid, with the first input along the first axis.
#[track_caller]
pub fn meshgrid_ij<A: AsRef<Array>, const N: usize>(axes: [A; N]) -> [Array; N] {
    let shape: Dims = axes.iter().map(|axis| axis.as_ref().size()).collect();
    std::array::from_fn(|i| {
        let line: Dims = (0..N)
            .map(|axis| if axis == i { shape[i] } else { 1 })
            .collect();
        axes[i].as_ref().reshape(&line[..]).broadcast_to(&shape[..])
    })
}

/// A matrix with this vector on its diagonal, or this matrix's diagonal.
#[track_caller]
pub fn diag(values: impl AsRef<Array>) -> Array {
    diag_offset(values, 0)
}

/// As [`diag`], for the diagonal `offset` places above the main one.
#[track_caller]
pub fn diag_offset(values: impl AsRef<Array>, offset: impl Int) -> Array {
    let (values, offset) = (values.as_ref(), offset.value());
    values.check_ndim("diag", 1..=2);
    if values.ndim() == 2 {
        return values.diagonal_offset(offset as isize);
    }
    let by_column = if offset == 0 {
        values.clone()
    } else {
        values.pad_widths(&[(offset.max(0) as usize, (-offset).max(0) as usize)], 0)
    };
    where_(
        diagonals(&[by_column.len(); 2], values.device()).eq(offset),
        by_column,
        false,
    )
}

impl Array {
    /// The lower triangle of each matrix, up to the diagonal `offset` places above the main one.
    #[track_caller]
    pub fn tril(&self, offset: impl Int) -> Array {
        self.check_ndim("tril", 2..=MAX_AXES);
        where_(
            diagonals(&self.dims()[self.ndim() - 2..], self.device()).le(offset.value()),
            self,
            false,
        )
    }

    /// The upper triangle of each matrix, from the diagonal `offset` places above the main one.
    #[track_caller]
    pub fn triu(&self, offset: impl Int) -> Array {
        self.check_ndim("triu", 2..=MAX_AXES);
        where_(
            diagonals(&self.dims()[self.ndim() - 2..], self.device()).ge(offset.value()),
            self,
            false,
        )
    }
}
