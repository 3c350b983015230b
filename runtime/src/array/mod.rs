//! The array type. Its methods are in this folder's other files, by topic.
//!
//! This layer checks arguments, works out shapes and dtypes, and hands a [`Primitive`] to the
//! graph's `dispatch`. It knows no device's algorithms.

mod create;
mod elementwise;
mod format;
mod host;
mod index;
mod join;
mod nested;
mod operand;
mod operators;
mod products;
mod quantiles;
mod reduce;
mod reshape;
mod scatter;
mod slice;
mod sort;
mod statistics;
pub(crate) mod tape;

pub(crate) use create::diagonals;
pub use create::{
    Span, arange, arange_step, diag, diag_offset, empty, empty_like, eye, eye_offset, full,
    full_dtype, full_like, linspace, linspace_endpoint, logspace, meshgrid, meshgrid_ij, ones,
    ones_like, zeros, zeros_like,
};
pub(crate) use elementwise::apply;
pub use elementwise::{allclose, complex, maximum, minimum, where_};
pub use host::from_fn;
pub use index::Indices;
pub use join::{broadcast_arrays, concat, hstack, stack, vstack};
pub use nested::{Nested, array};
pub use operand::Operand;
pub use products::{ConvolveMode, outer};
pub use quantiles::Levels;
pub(crate) use reduce::reductions;
pub use slice::SliceItem;

use crate::core::device::Device;
use crate::core::dtype::DType;
use crate::core::primitive::{ArrayType, Elementwise, Failure, Primitive, Routine};
use crate::core::scalar::{Raw, Scalar};
use crate::core::shape::{self, Dims, Int};
use crate::graph::{self, Handle, Input, Results};
use smallvec::SmallVec;
use std::ops::RangeInclusive;

/// An n-dimensional array whose shape, dtype and device are known at run time.
///
/// Arrays are values: `clone` and `slice` are cheap, and a write to one array never changes
/// another, on any thread. Elementwise operations are lazy, and a chain of them runs as one kernel.
///
/// ```
/// use cuprite::prelude::*;
/// let x = linspace(0, 1, 5);
/// let y = (&x * &x + 1.0).sqrt();
/// assert_eq!(y.shape(), [5]);
/// assert_eq!(y.min().item::<f64>(), 1.0);
/// ```
///
/// # Panics
/// A method panics on a wrong shape, axis, index or dtype, on mixed devices, and when memory runs
/// out.
#[derive(Clone)]
#[must_use]
pub struct Array {
    pub(crate) node: Handle,
}

impl Array {
    /// The size along each axis.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.shape(), [2, 3]);
    /// ```
    #[must_use]
    pub fn shape(&self) -> Vec<usize> {
        self.dims().into()
    }

    /// The number of axes.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.ndim(), 2);
    /// ```
    pub fn ndim(&self) -> usize {
        self.dims().len()
    }

    /// The number of elements.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.size(), 6);
    /// ```
    pub fn size(&self) -> usize {
        self.node.size
    }

    /// The size along the first axis.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.len(), 2);
    /// ```
    #[track_caller]
    pub fn len(&self) -> usize {
        *self.dims().first().expect("len: a 0-d array has no length")
    }

    /// Whether there are no elements.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(zeros((0, 3)).is_empty());
    /// ```
    pub fn is_empty(&self) -> bool {
        self.size() == 0
    }

    /// The bytes that the elements take.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(ones(10).astype(F32).nbytes(), 40);
    /// ```
    pub fn nbytes(&self) -> usize {
        self.node.bytes()
    }

    /// The type of the elements.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// assert_eq!(v.dtype(), F64);
    /// ```
    pub fn dtype(&self) -> DType {
        self.node.dtype
    }

    /// Where the array lives.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(ones(3).device(), default_device());
    /// ```
    pub fn device(&self) -> Device {
        self.node.device
    }

    /// Computes the array now, if it is pending. A GPU may still be at work when this returns.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let y = ones(1000).exp();
    /// let before = counters();
    /// y.eval();
    /// assert_eq!((counters() - before).launches, 1);
    /// ```
    #[track_caller]
    pub fn eval(&self) -> &Self {
        graph::store(&self.node);
        self
    }

    /// The same values in another dtype. Floats are truncated to integers and clamped to their
    /// range, with NaN giving 0. Integers wrap. Complex numbers lose their imaginary part.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([1.9, -1.9]).astype(I32).to_vec::<i32>(), [1, -1]);
    /// ```
    #[track_caller]
    pub fn astype(&self, dtype: DType) -> Array {
        if dtype == self.dtype() {
            self.clone()
        } else {
            self.cast(dtype)
        }
    }

    /// The same values, computed now into row-major memory of their own.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.slice(s![.., 0]).copy().to_vec::<i32>(), [1, 4]);
    /// ```
    pub fn copy(&self) -> Array {
        self.cast(self.dtype()).evaluated()
    }

    /// A half as `F32`, so that several steps round only once, and sums do not overflow.
    #[track_caller]
    pub(crate) fn widened(&self) -> Array {
        self.astype(self.dtype().widened())
    }

    /// A result of work on [`widened`](Self::widened) values, in this array's dtype if that is a half.
    #[track_caller]
    pub(crate) fn narrowed(&self, result: Array) -> Array {
        match self.dtype().is_half() {
            true => result.astype(self.dtype()),
            false => result,
        }
    }

    pub(crate) fn array_type(&self) -> ArrayType {
        array_type(self.dims(), self.dtype(), self.device())
    }

    pub(crate) fn dims(&self) -> &[usize] {
        &self.node.shape
    }

    #[track_caller]
    pub(crate) fn evaluated(self) -> Array {
        graph::store(&self.node);
        self
    }

    #[track_caller]
    fn cast(&self, dtype: DType) -> Array {
        let result = array_type(self.dims(), dtype, self.device());
        self.dispatch(Primitive::Elementwise(Elementwise::Cast, result))
    }

    #[track_caller]
    pub(crate) fn filled(
        shape: &[usize],
        value: impl Into<Scalar>,
        dtype: DType,
        device: Device,
    ) -> Self {
        constant("full", value.into(), array_type(shape, dtype, device))
    }

    /// Each element's row-major position.
    #[track_caller]
    pub(crate) fn positions(shape: &[usize], device: Device) -> Self {
        generate(Elementwise::Position, array_type(shape, DType::I64, device))
    }

    /// The indices along one axis, shaped to broadcast against this array.
    pub(crate) fn index_along(&self, axis: usize) -> Array {
        let mut line = Dims::from_elem(1, self.ndim());
        line[axis] = self.dims()[axis];
        Array::positions(&line, self.device())
    }

    /// Applies a primitive whose only input is this array.
    #[track_caller]
    pub(crate) fn dispatch(&self, primitive: Primitive) -> Array {
        dispatch(primitive, &mut [self.input()])
    }

    fn input(&self) -> Input<'_> {
        Input::Array(&self.node)
    }

    #[track_caller]
    pub(crate) fn check_device(&self, operation: &str, other: Device) {
        check_devices(operation, self.device(), other);
    }

    #[track_caller]
    pub(crate) fn axis(&self, operation: &str, axis: impl Int) -> usize {
        shape::axis(operation, axis.value(), self.dims())
    }

    /// The conjugate, which for real numbers takes no operation.
    pub(crate) fn conjugated(&self) -> Array {
        if self.is_real() {
            self.clone()
        } else {
            self.conj()
        }
    }

    pub(crate) fn is_real(&self) -> bool {
        self.dtype().real() == self.dtype()
    }

    #[track_caller]
    pub(crate) fn check_real(&self, operation: &str) {
        assert!(
            self.is_real(),
            "{operation}: complex numbers have no order; take abs() or real() first"
        );
    }

    #[track_caller]
    pub(crate) fn check_ndim(&self, operation: &str, allowed: RangeInclusive<usize>) {
        if allowed.contains(&self.ndim()) {
            return;
        }
        let wanted = match allowed.into_inner() {
            (low, high) if low == high => format!("a {low}-D array"),
            (low, shape::MAX_AXES) => format!("an array that is at least {low}-D"),
            (low, high) => format!("a {low}-D or {high}-D array"),
        };
        panic!(
            "{operation}: needs {wanted}, not one of shape {:?}",
            self.dims()
        );
    }

    /// All of its axes, for a reduction.
    pub(crate) fn all_axes(&self) -> Vec<usize> {
        (0..self.ndim()).collect()
    }
}

impl AsRef<Array> for Array {
    fn as_ref(&self) -> &Array {
        self
    }
}

/// Applies a primitive that has one result and cannot fail.
#[track_caller]
#[inline]
fn dispatch(primitive: Primitive, inputs: &mut [Input]) -> Array {
    only(tape::dispatch(primitive, inputs))
}

#[inline]
fn only(results: Result<Results, Failure>) -> Array {
    let result = results.ok().and_then(|results| results.into_inner().ok());
    let [node] = result.expect("the primitive has one result");
    Array { node }
}

/// Applies a primitive that changes its first input.
#[track_caller]
fn dispatch_write(primitive: Primitive, inputs: &mut [Input]) {
    let results = tape::dispatch(primitive, inputs);
    assert!(results.is_ok(), "a write cannot fail");
}

/// Applies a routine that has one result and cannot fail.
#[track_caller]
pub(crate) fn run(routine: Routine, inputs: &[&Array]) -> Array {
    let mut inputs: SmallVec<[Input; 2]> = inputs.iter().map(|array| array.input()).collect();
    dispatch(Primitive::Routine(routine), &mut inputs)
}

/// Applies any routine.
#[track_caller]
pub(crate) fn try_run(routine: Routine, inputs: &[Array]) -> Result<Vec<Array>, Failure> {
    let mut inputs: Vec<Input> = inputs.iter().map(Array::input).collect();
    let results = tape::dispatch(Primitive::Routine(routine), &mut inputs)?;
    Ok(results.into_iter().map(|node| Array { node }).collect())
}

/// Computes some arrays, in as few kernels as can be. Until then they hold what they are made from.
#[track_caller]
pub(crate) fn store_all(arrays: &[Array]) {
    graph::store_together(&arrays.iter().map(|array| &*array.node).collect::<Vec<_>>());
}

/// An array that is made from no other.
#[track_caller]
pub(crate) fn generate(action: Elementwise, result: ArrayType) -> Array {
    dispatch(Primitive::Elementwise(action, result), &mut [])
}

/// Random bits for a key, to which the two `U64`s of `base` are added.
#[track_caller]
pub(crate) fn random_bits(key: Raw, base: &Array, result: ArrayType) -> Array {
    base.dispatch(Primitive::Elementwise(Elementwise::Random(key), result))
}

#[track_caller]
fn constant(operation: &str, value: Scalar, result: ArrayType) -> Array {
    generate(
        Elementwise::Fill(value.raw(result.dtype, operation)),
        result,
    )
}

pub(crate) fn array_type(shape: &[usize], dtype: DType, device: Device) -> ArrayType {
    ArrayType {
        shape: shape::copied(shape),
        dtype,
        device,
    }
}

#[track_caller]
fn check_devices(operation: &str, first: Device, second: Device) {
    assert!(
        first == second,
        "{operation}: the arrays are on different devices, {first} and {second}; move one with .to(device)"
    );
}
