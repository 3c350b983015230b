//! Works on single numbers on the host at once, since a launch would cost many times the work.
//!
//! A result is a node that is filled with its value, so later kernels take it as a scalar.

use super::node::{Args, Expr, Handle, Node, State};
use crate::core::device::Device;
use crate::core::dtype::DType;
use crate::core::layout::Region;
use crate::core::primitive::{ArrayType, Elementwise};
use crate::core::scalar::Raw;
use crate::core::shape::Dims;
use crate::core::trace;
use crate::core::view::View;
use crate::cpu::single;
use crate::graph::node::Arg;
use std::sync::Arc;

/// A trace would miss such work.
#[inline]
pub(super) fn are_at_hand(device: Device) -> bool {
    device == Device::Cpu && !trace::any_is_open()
}

/// The value of a node with one element, if that takes no launch.
#[inline]
pub(crate) fn value_of(node: &Node) -> Option<Raw> {
    if node.size != 1 || !are_at_hand(node.device) {
        return None;
    }
    match &*node.state() {
        State::Stored(stored) => Some(single::read(&stored.view, 0)),
        State::Pending(pending) => match pending.expr {
            Expr::Elementwise(Elementwise::Fill(value)) => Some(value),
            _ => None,
        },
    }
}

/// The result of 0-d work, if all of its operands have values.
#[inline]
pub(super) fn compute(action: Elementwise, result: &ArrayType, args: &Args) -> Option<Handle> {
    if !result.shape.is_empty() || !are_at_hand(result.device) {
        return None;
    }
    let value = evaluate(action, result.dtype, args, value_of)?;
    Some(number(value, result.dtype))
}

/// One element of a result of this dtype, if `value_of` has a value for each node.
#[inline]
pub(super) fn evaluate(
    action: Elementwise,
    dtype: DType,
    args: &[Arg],
    mut value_of: impl FnMut(&Node) -> Option<Raw>,
) -> Option<Raw> {
    let mut operand = |arg: &Arg, dtype: DType| match arg {
        Arg::Node(node) => value_of(node).map(|value| single::cast(value, node.dtype, dtype)),
        Arg::Scalar(value) => Some(*value),
    };
    match action {
        Elementwise::Cast => operand(&args[0], dtype),
        Elementwise::Apply(op, work) => {
            let mut values = [Raw::default(); 3];
            for (index, (value, arg)) in values.iter_mut().zip(args).enumerate() {
                *value = operand(arg, op.operand_dtype(index, work))?;
            }
            Some(single::apply(op, work, &values))
        }
        _ => None,
    }
}

/// Another node with the value of a 0-d one.
pub(super) fn copy(node: &Node) -> Option<Handle> {
    let value = node.shape.is_empty().then(|| value_of(node))??;
    Some(number(value, node.dtype))
}

/// The one element of a region of a stored node, as a 0-d array.
pub(super) fn element(node: &Arc<Node>, region: &Region) -> Option<Handle> {
    if !are_at_hand(node.device) {
        return None;
    }
    let State::Stored(stored) = &*node.state() else {
        return None;
    };
    Some(number(
        single::read(&stored.view, offset_of(region, &stored.view)),
        node.dtype,
    ))
}

/// How far a region's first element is from a view's.
pub(super) fn offset_of(region: &Region, view: &View) -> isize {
    let starts = region.starts.iter().zip(&view.layout().strides);
    starts.map(|(&start, stride)| start as isize * stride).sum()
}

fn number(value: Raw, dtype: DType) -> Handle {
    let result = ArrayType {
        shape: Dims::new(),
        dtype,
        device: Device::Cpu,
    };
    let fill = Expr::Elementwise(Elementwise::Fill(value));
    Handle::new(Node::pending(result, fill, Args::new()).0)
}
