//! Writes into an array without changing any other array.
//!
//! When others view the buffer, one side must move: the readers take copies of what they see, or
//! the writer takes a new buffer with a copy of what it does not overwrite. The cheaper side
//! moves. Either way the right side of a write is read as it was before.

use super::node::{Handle, Node, State};
use super::{schedule, sharing};
use crate::core::dtype::DType;
use crate::core::layout::Region;
use crate::core::operation::Op;
use crate::core::plan::{Plan, Value};
use crate::core::primitive::ScatterMode;
use crate::core::view::{View, ViewMut};
use crate::core::{command, compute};
use std::sync::Arc;

/// Writes `value`, which broadcasts to the region, or combines it with what is there.
#[track_caller]
pub(super) fn write(
    target: &mut Handle,
    region: &Region,
    value: &Arc<Node>,
    combine: Option<(Op, DType)>,
) {
    if region.size() == 0 {
        return;
    }
    schedule::prepare_operand(value, region.size());
    let backend = target.backend();
    let rest = region.complement(&target.shape);
    let in_place = claim(target, rest.iter().map(Region::size).sum());
    let work = combine.map_or(target.dtype, |(_, work)| work);
    // This comes after the claim, which may have moved what the value reads.
    let (mut plan, mut value) = schedule::lower_for_use(value, &region.shape, work);

    if in_place {
        let output = claimed(target).within(region);
        let mut plan = plan;
        plan.in_place = true;
        if let Some((op, _)) = combine {
            let current = plan.load_output(&output);
            value = combined(&mut plan, op, current, value);
        }
        let origin = compute::store(backend, plan, value, output);
        if let State::Stored(stored) = &mut *target.state() {
            stored.origin = origin;
        }
        return;
    }

    let old = schedule::view(target);
    sharing::release_sparse_buffers();
    let mut new = backend.allocate(old.shape(), old.dtype());
    for part in &rest {
        compute::copy_into(backend, &old.within(part), new.as_mut().within(part));
    }
    if let Some((op, _)) = combine {
        let current = plan.load(&old.within(region));
        value = combined(&mut plan, op, current, value);
    }
    let origin = compute::store(backend, plan, value, new.as_mut().within(region));
    *target = Handle::new(Node::stored(new, origin));
}

/// `current op value`, worked out in the value's dtype and cast back.
fn combined(plan: &mut Plan, op: Op, current: Value, value: Value) -> Value {
    let dtype = plan.program.dtype(current);
    let current = plan.cast(current, plan.program.dtype(value));
    let result = plan.apply(op, &[current, value]);
    plan.cast(result, dtype)
}

#[track_caller]
pub(super) fn scatter(
    target: &mut Handle,
    positions: &Arc<Node>,
    values: &Arc<Node>,
    mode: ScatterMode,
) {
    // Once these are stored, they no longer hold the target through their operands.
    schedule::store(positions);
    schedule::store(values);
    let backend = target.backend();
    // This may move the other two if they share its buffer, so it comes before their views.
    let target = make_private(target);
    let positions = schedule::view(positions);
    let values = schedule::view(values);
    command::scatter(backend, target, &positions, &values, mode);
}

/// Nodes joined along an axis, each computed straight into its place.
#[track_caller]
pub(super) fn concat(parts: &[&Arc<Node>], axis: usize, dtype: DType) -> Handle {
    let backend = parts[0].backend();
    let mut shape = parts[0].shape.clone();
    shape[axis] = parts.iter().map(|part| part.shape[axis]).sum();
    schedule::make_room(shape.iter().product::<usize>() * dtype.itemsize());
    let mut joined = backend.allocate(&shape, dtype);
    let mut start = 0;
    for part in parts.iter().filter(|part| part.size > 0) {
        let region = Region::whole(&shape).narrowed(axis, start, part.shape[axis]);
        let (plan, value) = schedule::lower_for_use(part, &part.shape, dtype);
        compute::store(backend, plan, value, joined.as_mut().within(&region));
        start += part.shape[axis];
    }
    Handle::from_view(joined)
}

/// The right to write all elements, which lie in row-major order.
#[track_caller]
pub(crate) fn make_private(target: &mut Handle) -> ViewMut<'_> {
    let is_contiguous = schedule::view(target).layout().is_contiguous();
    let in_place = is_contiguous && claim(target, target.size);
    if !in_place {
        let copy = compute::copy(target.backend(), &schedule::view(target));
        *target = Handle::from_view(copy);
    }
    claimed(target)
}

/// Makes the target its buffer's only reader, if that copies no more than `budget` elements.
#[track_caller]
fn claim(target: &mut Handle, budget: usize) -> bool {
    let repeats_elements = schedule::view(target).footprint() < target.bytes();
    if repeats_elements || Arc::strong_count(target) > 1 {
        return false;
    }
    let siblings = sharing::siblings(target);
    let to_copy = |(_, view): &(Arc<Node>, View)| view.layout().distinct_size();
    if siblings.iter().map(to_copy).sum::<usize>() > budget {
        return false;
    }
    for (sibling, view) in siblings {
        if !sharing::move_out(&sibling, &view) {
            return false;
        }
    }
    target.try_mut().is_some()
}

fn claimed(target: &mut Handle) -> ViewMut<'_> {
    let view = target.try_mut();
    view.expect("nothing else can reach a claimed node")
}

/// A node's elements in row-major order, which stay where they are for as long as it is borrowed.
#[track_caller]
pub(crate) fn pin(node: &Arc<Node>) -> &View {
    if let Some(pinned) = node.pinned.get() {
        return pinned;
    }
    let mut view = schedule::view(node);
    if !view.layout().is_contiguous() {
        let copy = compute::copy(node.backend(), &view);
        sharing::replace_view(node, &view, copy.clone());
        view = copy;
    }
    node.pinned.get_or_init(|| Box::new(view))
}
