//! Works out the totals of short vectors on the host, just before a write needs them.
//!
//! A recurrence over slices has one in each step, and a plan would cost several times the work.

use super::node::{Arg, Expr, Node, State};
use super::numbers;
use crate::core::activity;
use crate::core::primitive::Elementwise;
use crate::core::scalar::Raw;
use crate::cpu::short::{self, Step, Stretch};

/// A longer expression is worth its plan.
const MOST_OPERATIONS: u32 = 12;

/// Turns the 0-d nodes that a value is made from into numbers, as far as it can. Returns the bytes
/// that this has read.
#[inline]
pub(super) fn work_out(value: &Node) -> usize {
    let mut bytes = 0;
    // A profile names each kernel by its plan.
    if numbers::are_at_hand(value.device)
        && !activity::is_recording()
        && value
            .cost()
            .is_some_and(|cost| cost.reduces() && cost.operations <= MOST_OPERATIONS)
    {
        search(value, &mut bytes);
    }
    bytes
}

fn search(node: &Node, bytes: &mut usize) {
    if node.shape.is_empty() {
        number(node, bytes);
    } else if let State::Pending(pending) = &mut *node.state()
        && pending.cost.reduces()
    {
        pending
            .operands()
            .for_each(|operand| search(operand, bytes));
        pending.recount(node);
    }
}

/// The value of a node with one element, which a 0-d node keeps in place of its operands.
fn number(node: &Node, bytes: &mut usize) -> Option<Raw> {
    if let known @ Some(_) = numbers::value_of(node) {
        return known;
    }
    let mut state = node.shape.is_empty().then(|| node.state())?;
    let State::Pending(pending) = &mut *state else {
        return None;
    };
    let value = match (pending.expr, &pending.args[..]) {
        (Expr::Elementwise(action), args) => {
            numbers::evaluate(action, node.dtype, args, |operand| number(operand, bytes))?
        }
        (Expr::Reduce { reducer, dtype, .. }, [Arg::Node(source)]) if source.shape.len() == 1 => {
            search(source, bytes);
            short::reduce((reducer, dtype), source.size, bytes, |stretch| {
                terms(source, stretch)
            })?
        }
        _ => return None,
    };
    pending.expr = Expr::Elementwise(Elementwise::Fill(value));
    pending.args.clear();
    pending.recount(node);
    Some(value)
}

/// The elements of a vector, or of a number that is broadcast along it.
fn terms<'a>(node: &Node, stretch: &mut Stretch<'a>) -> Option<Step<'a>> {
    if node.size == 1 {
        return stretch.fill(numbers::value_of(node)?, node.dtype);
    }
    let state = node.state();
    let pending = match &*state {
        State::Stored(stored) => return stretch.load(&stored.view),
        // A plan would notice if it kept being computed.
        State::Pending(_) if node.is_held() => return None,
        State::Pending(pending) => pending,
    };
    match (pending.expr, &pending.args[..]) {
        (Expr::Elementwise(Elementwise::Apply(op, work)), args) => {
            stretch.apply(op, work, |stretch, index| match &args[index] {
                Arg::Node(operand) => terms(operand, stretch),
                Arg::Scalar(value) => stretch.fill(*value, op.operand_dtype(index, work)),
            })
        }
        (Expr::Elementwise(Elementwise::Cast), [Arg::Node(source)]) => {
            let source = terms(source, stretch)?;
            stretch.cast(source, node.dtype)
        }
        (Expr::Elementwise(Elementwise::Gather), [Arg::Node(table), Arg::Node(positions)]) => {
            let positions = terms(positions, stretch)?;
            stretch.gather(&table.view()?, positions)
        }
        _ => None,
    }
}
