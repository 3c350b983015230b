//! What an operation takes where either an array or a number will do.

use super::{Array, array_type, constant};
use crate::core::device::Device;
use crate::core::dtype::Kind;
use crate::core::scalar::Scalar;
use crate::graph::{Handle, Node};
use std::sync::Arc;

/// An array, owned or borrowed, or any number. Functions that take `impl Into<Operand>` accept them
/// all.
#[derive(Clone)]
pub struct Operand(pub(super) Value);

#[derive(Clone)]
pub(super) enum Value {
    /// This does not count as holding the node, so a temporary is never stored for its own sake.
    Node(Arc<Node>),
    Scalar(Scalar),
}

macro_rules! array_operands {
    ($($type:ty),*) => {$(
        impl From<$type> for Operand {
            fn from(array: $type) -> Self {
                Self(Value::Node(Arc::clone(&array.node)))
            }
        }
    )*};
}
array_operands!(&Array, &&Array, &mut Array);

impl From<Array> for Operand {
    fn from(array: Array) -> Self {
        Self(Value::Node(array.node.into_node()))
    }
}

impl<T: Into<Scalar>> From<T> for Operand {
    fn from(value: T) -> Self {
        Self(Value::Scalar(value.into()))
    }
}

impl Operand {
    /// As an array beside `like`. A number takes the dtype that it would in an operation with it.
    #[track_caller]
    pub(crate) fn beside(self, like: &Array, operation: &str) -> Array {
        match self.0 {
            Value::Node(node) => {
                like.check_device(operation, node.device);
                hold(node)
            }
            Value::Scalar(value) => {
                let dtype = value.dtype_beside(like.dtype());
                constant(operation, value, array_type(&[], dtype, like.device()))
            }
        }
    }

    /// As a value that is about to be written into `target`, in its dtype.
    #[track_caller]
    pub(super) fn for_storing_in(self, target: &Array, operation: &str) -> Array {
        let dtype = target.dtype();
        if let Value::Scalar(value) = self.0 {
            return constant(operation, value, array_type(&[], dtype, target.device()));
        }
        let value = self.beside(target, operation);
        assert!(
            value.is_real() || dtype.kind() == Kind::Complex,
            "{operation}: complex values do not fit in {dtype}; take real() or abs() first"
        );
        value.astype(dtype)
    }

    /// As a CPU array in its own dtype.
    #[track_caller]
    pub(crate) fn on_host(self) -> Array {
        match self.0 {
            Value::Node(node) => hold(node).detached().to(Device::Cpu),
            Value::Scalar(value) => Array::filled(&[], value, value.dtype(), Device::Cpu),
        }
    }

    /// The array, or else the number.
    pub(crate) fn into_array(self) -> Result<Array, Scalar> {
        match self.0 {
            Value::Node(node) => Ok(hold(node)),
            Value::Scalar(value) => Err(value),
        }
    }

    pub(super) fn node(&self) -> Option<&Arc<Node>> {
        match &self.0 {
            Value::Node(node) => Some(node),
            Value::Scalar(_) => None,
        }
    }

    pub(super) fn scalar(&self) -> Option<Scalar> {
        match self.0 {
            Value::Node(_) => None,
            Value::Scalar(value) => Some(value),
        }
    }
}

pub(crate) fn hold(node: Arc<Node>) -> Array {
    Array {
        node: Handle::new(node),
    }
}
