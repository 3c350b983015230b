//! Rearranges elements. A stored node shares its buffer, and a pending one stays lazy where it can.

use super::node::{Arg, Expr, Handle, Node};
use super::{numbers, schedule, sharing};
use crate::core::layout::{AxisSources, Layout};
use crate::core::plan::AxisMap;
use crate::core::primitive::{Elementwise, Reindex};
use crate::core::shape::{self, Dims};
use crate::core::view::View;
use smallvec::smallvec;
use std::sync::Arc;

#[track_caller]
pub(super) fn reindex(node: &Arc<Node>, how: Reindex) -> Handle {
    match how {
        Reindex::Rearrange { shape, sources } => rearrange(node, shape, &sources),
        Reindex::Slice { region, sources } => {
            let size_of = |source: &Option<usize>| source.map_or(1, |axis| region.shape[axis]);
            let shape = shape::per_axis(sources.len(), |axis| size_of(&sources[axis]));
            if region.is_whole(&node.shape) {
                return rearrange(node, shape, &sources);
            }
            schedule::store(node);
            if let Some(element) = shape
                .is_empty()
                .then(|| numbers::element(node, &region))
                .flatten()
            {
                return element;
            }
            share(node, |layout| layout.sliced(&region, shape, &sources))
        }
        Reindex::Reshape(shape) => {
            let source = contiguous(node);
            let reshaped = sharing::share(&source, |layout| layout.reshaped(&shape));
            Handle::new(reshaped.expect("a contiguous node stays contiguous"))
        }
        Reindex::Alias => match numbers::copy(node) {
            Some(number) => number,
            None if node.is_pending() => {
                defer(node, node.shape.clone(), AxisMap::identity(&node.shape))
            }
            None => share(node, Layout::clone),
        },
        Reindex::Diagonal => share(node, Layout::diagonal),
        Reindex::Windows { axis, length, step } => {
            share(node, |layout| layout.windows(axis, length, step))
        }
    }
}

/// The same values, stored in row-major order.
#[track_caller]
pub(super) fn contiguous(node: &Arc<Node>) -> Arc<Node> {
    if schedule::view(node).layout().is_contiguous() {
        return Arc::clone(node);
    }
    let (copy, _) = Node::pending(
        node.type_with(node.shape.clone()),
        Expr::Elementwise(Elementwise::Cast),
        smallvec![Arg::Node(Arc::clone(node))],
    );
    schedule::store(&copy);
    copy
}

#[track_caller]
fn rearrange(node: &Arc<Node>, shape: Dims, sources: &[Option<usize>]) -> Handle {
    let stays = |axis: usize| sources[axis] == Some(axis) || shape[axis] == 1;
    if shape::are_equal(&shape, &node.shape) && (0..shape.len()).all(stays) {
        return Handle::new(Arc::clone(node));
    }
    schedule::prepare_operand(node, shape.iter().product());
    if node.is_pending() {
        return defer(node, shape, axis_map(node, sources));
    }
    share(node, |layout| layout.rearranged(&shape, sources))
}

/// A node's elements as they would lie if all that it rearranges had been stored first. A product
/// of `x` and `x.t()` then computes `x` once, and rounds the same whether `x` was pending or not.
#[track_caller]
pub(super) fn view_in_source(node: &Arc<Node>) -> View {
    let Some((source, map)) = node.rearranged_from() else {
        return schedule::view(node);
    };
    let source_of = |outer| (0..source.shape.len()).find(|&axis| map.outer(axis) == Some(outer));
    let sources: AxisSources = (0..node.shape.len()).map(source_of).collect();
    let view = view_in_source(&source);
    view.with_layout(view.layout().rearranged(&node.shape, &sources))
}

/// How a node's axes follow those of a result with these sources.
pub(super) fn axis_map(node: &Node, sources: &[Option<usize>]) -> AxisMap {
    let mut map = AxisMap::AT_ZERO;
    for (outer, source) in sources.iter().enumerate() {
        if let Some(axis) = source.filter(|&axis| node.shape[axis] != 1) {
            map.follow(axis, outer);
        }
    }
    map
}

#[track_caller]
pub(super) fn defer(node: &Arc<Node>, shape: Dims, map: AxisMap) -> Handle {
    let args = smallvec![Arg::Node(Arc::clone(node))];
    schedule::defer(node.type_with(shape), Expr::Rearrange(map), args)
}

#[track_caller]
fn share(node: &Arc<Node>, derive: impl FnOnce(&Layout) -> Layout) -> Handle {
    schedule::store(node);
    let shared = sharing::share(node, |layout| Some(derive(layout)));
    Handle::new(shared.expect("there is a layout"))
}
