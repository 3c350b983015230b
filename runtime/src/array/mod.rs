//! The array type. Its methods are in this folder's other files, by topic.

pub(crate) mod create;
mod elementwise;
mod explain;
mod format;
mod host;
mod index;
pub(crate) mod join;
mod operators;
pub(crate) mod products;
mod reduce;
mod reshape;
pub(crate) mod slice;
mod sort;
mod statistics;

pub use elementwise::{Operand, allclose, complex, maximum, minimum, where_};
pub(crate) use elementwise::{Value, apply};
pub use explain::Explanation;
pub use host::{Nested, array, from_fn};
pub use index::Indices;

use crate::graph::{self, Expr, Node, View};
use crate::scalar::Scalar;
use crate::shape::{self, Dims};
use crate::{DType, Device};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// An n-dimensional array whose shape, dtype and device are known at run time.
///
/// Arrays are values: `clone` and `slice` are cheap, and a write to one array never changes
/// another. Elementwise operations are lazy, and a chain of them runs as one kernel.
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
/// A method panics on a wrong shape, axis, index or dtype, on mixed devices, and when memory runs out.
#[must_use]
pub struct Array {
    pub(crate) node: Arc<Node>,
}

impl Array {
    pub(crate) fn hold(node: Arc<Node>) -> Self {
        node.handles.fetch_add(1, Relaxed);
        Self { node }
    }

    #[track_caller]
    pub(crate) fn lazy(shape: Dims, dtype: DType, device: Device, expr: Expr) -> Self {
        let array = Self::hold(Node::pending(shape, dtype, device, expr));
        graph::settle(&array.node);
        array
    }

    #[track_caller]
    pub(crate) fn filled(
        shape: &[usize],
        value: impl Into<Scalar>,
        dtype: DType,
        device: Device,
    ) -> Self {
        Self::filled_with(shape, value.into(), dtype, device)
    }

    #[track_caller]
    fn filled_with(shape: &[usize], value: Scalar, dtype: DType, device: Device) -> Self {
        Self::lazy(
            shape.into(),
            dtype,
            device,
            Expr::Fill(value.raw(dtype, "full")),
        )
    }

    /// Each element's row-major position.
    pub(crate) fn positions(shape: &[usize], device: Device) -> Self {
        Self::lazy(shape.into(), DType::I64, device, Expr::Position)
    }

    /// Row-major memory that the caller must fill.
    #[track_caller]
    pub(crate) fn uninitialised(shape: &[usize], dtype: DType, device: Device) -> Self {
        graph::make_room(shape::checked_size("array", shape) * dtype.itemsize());
        Self::hold(Node::stored(
            shape.into(),
            dtype,
            View::new(shape, dtype, device),
        ))
    }

    /// The size along each axis.
    #[must_use]
    pub fn shape(&self) -> Vec<usize> {
        self.dims().into()
    }

    pub(crate) fn dims(&self) -> &[usize] {
        &self.node.shape
    }

    /// The number of axes.
    pub fn ndim(&self) -> usize {
        self.dims().len()
    }

    /// The number of elements.
    pub fn size(&self) -> usize {
        self.node.size
    }

    /// The size along the first axis.
    #[track_caller]
    pub fn len(&self) -> usize {
        *self.dims().first().expect("len: a 0-d array has no length")
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.size() == 0
    }

    /// The bytes that the elements take.
    pub fn nbytes(&self) -> usize {
        self.node.bytes()
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.node.dtype
    }

    /// Where the array lives.
    pub fn device(&self) -> Device {
        self.node.device
    }

    /// Computes the array now, if it is pending. A GPU may still be at work when this returns.
    #[track_caller]
    pub fn eval(&self) -> &Self {
        graph::store(&self.node);
        self
    }

    /// The same values in another dtype. Floats are truncated to integers and clamped to their
    /// range, with NaN giving 0. Integers wrap. Complex numbers lose their imaginary part.
    #[track_caller]
    pub fn astype(&self, dtype: DType) -> Array {
        if dtype == self.dtype() {
            self.clone()
        } else {
            self.copy_as(dtype)
        }
    }

    /// The same values in memory of their own. Only a small slice of a large array needs this, to let the rest go.
    pub fn copy(&self) -> Array {
        self.copy_as(self.dtype()).eval().clone()
    }

    #[track_caller]
    fn copy_as(&self, dtype: DType) -> Array {
        Self::lazy(
            self.node.shape.clone(),
            dtype,
            self.device(),
            Expr::Cast(Arc::clone(&self.node)),
        )
    }

    /// The same values, stored in row-major order.
    #[track_caller]
    pub(crate) fn contiguous(&self) -> Array {
        if shape::is_contiguous(self.dims(), &self.node.view().strides) {
            self.clone()
        } else {
            self.copy()
        }
    }

    /// Makes this array the only owner of row-major memory, and returns its address.
    #[track_caller]
    pub(crate) fn writable(&mut self) -> usize {
        if let Some(node) = graph::make_private(&self.node) {
            *self = Self::hold(node);
        }
        self.address()
    }

    /// The first element's address. It holds until the next write to any array.
    pub(crate) fn address(&self) -> usize {
        self.node.view().address
    }

    #[track_caller]
    pub(crate) fn check_device(&self, operation: &str, other: Device) {
        let own = self.device();
        assert!(
            own == other,
            "{operation}: the arrays are on different devices, {own} and {other}; move one with .to(device)"
        );
    }

    #[track_caller]
    pub(crate) fn axis(&self, operation: &str, axis: impl crate::Int) -> usize {
        shape::axis(operation, axis.value(), self.dims())
    }

    #[track_caller]
    pub(crate) fn check_real(&self, operation: &str) {
        assert!(
            self.dtype().real() == self.dtype(),
            "{operation}: complex numbers have no order; take abs() or real() first"
        );
    }

    #[track_caller]
    pub(crate) fn check_ndim(&self, operation: &str, allowed: std::ops::RangeInclusive<usize>) {
        let wanted = match (*allowed.start(), *allowed.end()) {
            (low, high) if low == high => format!("a {low}-D array"),
            (low, shape::MAX_AXES) => format!("an array that is at least {low}-D"),
            (low, high) => format!("a {low}-D or {high}-D array"),
        };
        assert!(
            allowed.contains(&self.ndim()),
            "{operation}: needs {wanted}, not one of shape {:?}",
            self.dims()
        );
    }
}

impl Clone for Array {
    fn clone(&self) -> Self {
        Self::hold(Arc::clone(&self.node))
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        self.node.handles.fetch_sub(1, Relaxed);
    }
}

impl AsRef<Array> for Array {
    fn as_ref(&self) -> &Array {
        self
    }
}
