//! Reduces a node, with its pending work in the same kernel.

use super::node::{Arg, Expr, Handle, Node};
use super::{reindex, schedule};
use crate::core::dtype::DType;
use crate::core::layout::AxisSources;
use crate::core::operation::Op;
use crate::core::primitive::{ArrayType, Elementwise, Reducer};
use crate::core::{compute, shape};
use std::ops::RangeInclusive;
use std::sync::Arc;

/// The numbers of coordinates that a point usually has.
const SHORT_SUMS: RangeInclusive<usize> = 2..=4;

#[track_caller]
pub(super) fn reduce(node: &Arc<Node>, reducer: Reducer, axes: &[usize], dtype: DType) -> Handle {
    let count = shape::count(&node.shape, axes);
    // Summing the coordinates of a table of pairs is elementwise work, and need not store the
    // table.
    if let ([axis], Reducer::Sum) = (axes, reducer)
        && SHORT_SUMS.contains(&count)
        && node.cost().is_some_and(|cost| cost.is_expansion(node.size))
    {
        return unrolled_sum(node, *axis, dtype);
    }
    schedule::make_room(node.bytes() / count);
    let (plan, value) = schedule::lower_for_use(node, &node.shape, dtype);
    let (view, origin) = compute::reduce(node.backend(), plan, value, axes, reducer);
    Handle::new(Node::stored(view, origin))
}

#[track_caller]
fn unrolled_sum(node: &Arc<Node>, axis: usize, dtype: DType) -> Handle {
    let result = ArrayType {
        dtype,
        ..node.type_with(shape::kept(&node.shape, &[axis]))
    };
    let kept_axes = (0..node.shape.len()).filter(|&other| other != axis);
    let sources: AxisSources = kept_axes.map(Some).collect();
    let term = |index: usize| {
        let mut map = reindex::axis_map(node, &sources);
        map.stay_at(axis, index);
        reindex::defer(node, result.shape.clone(), map)
    };
    (1..node.shape[axis]).fold(term(0), |sum, index| {
        let terms = [sum, term(index)].map(|term| Arg::Node(Arc::clone(&term)));
        let add = Expr::Elementwise(Elementwise::Apply(Op::Add, dtype));
        schedule::defer(result.clone(), add, terms.into())
    })
}
