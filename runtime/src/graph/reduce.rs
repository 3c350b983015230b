//! Leaves a reduction pending, so that it fuses with the work before and after it.

use super::node::{Arg, Expr, Handle, Node};
use super::{reindex, schedule};
use crate::core::dtype::DType;
use crate::core::layout::AxisSources;
use crate::core::operation::Op;
use crate::core::plan::MAX_LEVELS;
use crate::core::primitive::{ArrayType, Elementwise, Reducer};
use crate::core::scalar::Raw;
use crate::core::shape;
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;

/// The most coordinates that a point usually has. Such a sum is written out, so that its terms
/// are shared with other work on the same points.
const UNROLLED_TERMS: usize = 4;
/// So few terms are not worth a team of threads.
const FEW_TERMS: usize = 8;
/// A fold adds one term after another, so a longer one would lose accuracy.
const MOST_TERMS: usize = 1024;

#[track_caller]
pub(super) fn reduce(node: &Arc<Node>, reducer: Reducer, axes: &[usize], dtype: DType) -> Handle {
    let mut result = ArrayType {
        dtype,
        ..node.type_with(shape::kept(&node.shape, axes))
    };
    if reducer.takes_position() {
        result.dtype = DType::I64;
    }
    let source = || smallvec![Arg::Node(Arc::clone(node))];
    let count = shape::count(&node.shape, axes);
    if count == 1 && reducer.takes_position() {
        let zero = Expr::Elementwise(Elementwise::Fill(Raw::default()));
        return schedule::defer(result, zero, SmallVec::new());
    }
    if count == 1 {
        let only = Arg::Node(Arc::clone(&term(node, axes, 0)));
        return schedule::defer(
            result,
            Expr::Elementwise(Elementwise::Cast),
            smallvec![only],
        );
    }

    let cost = node.cost();
    if let (&[axis], Some(cost), Some(op)) = (axes, cost, reducer.op()) {
        if op == Op::Add && count <= UNROLLED_TERMS && cost.is_expansion(node.size) {
            return unrolled_sum(node, axis, result);
        }
        // A table of pairs is made from little. So is its reduction over coordinates, which is
        // then elementwise work and need not be stored either.
        let least_repeats = if count <= FEW_TERMS { 2 } else { 2 * count };
        if count <= MOST_TERMS && cost.can_be_folded() && cost.repeats(node.size) >= least_repeats {
            return schedule::defer(result, Expr::Fold { reducer, axis }, source());
        }
    }
    let axes = axes.iter().fold(0, |bits, axis| bits | 1 << axis);
    let reduction = schedule::defer(
        result,
        Expr::Reduce {
            reducer,
            axes,
            dtype,
        },
        source(),
    );
    if cost.is_some_and(|cost| usize::from(cost.levels) >= MAX_LEVELS) {
        schedule::store_obstacles(&reduction);
    }
    schedule::limit_holders(&reduction);
    reduction
}

/// The elements at an index of the first of `axes`, without those axes.
#[track_caller]
fn term(node: &Arc<Node>, axes: &[usize], index: usize) -> Handle {
    let kept_axes = (0..node.shape.len()).filter(|axis| !axes.contains(axis));
    let sources: AxisSources = kept_axes.map(Some).collect();
    let mut map = reindex::axis_map(node, &sources);
    if let Some(&axis) = axes.first() {
        map.stay_at(axis, index);
    }
    reindex::defer(node, shape::kept(&node.shape, axes), map)
}

#[track_caller]
fn unrolled_sum(node: &Arc<Node>, axis: usize, result: ArrayType) -> Handle {
    (1..node.shape[axis]).fold(term(node, &[axis], 0), |sum, index| {
        let terms = [sum, term(node, &[axis], index)].map(|term| Arg::Node(Arc::clone(&term)));
        let add = Expr::Elementwise(Elementwise::Apply(Op::Add, result.dtype));
        schedule::defer(result.clone(), add, terms.into())
    })
}
