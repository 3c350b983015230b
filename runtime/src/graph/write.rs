//! Writes into part of an array without changing any other array.
//!
//! When others view the buffer, one side must move: the readers take copies of what they see, or
//! the writer takes a new buffer with a copy of what it does not overwrite. The cheaper side
//! moves. Either way the right side of a write is read as it was before.

use super::schedule::lower_for_use;
use super::{Lowering, Node, State, View};
use crate::plan::{Action, Op};
use crate::shape::{Dims, Strides};
use crate::{DType, backend, lock};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// A part of an array: evenly spaced indices along each axis.
#[derive(Clone)]
pub(crate) struct Region {
    pub starts: Dims,
    pub steps: Strides,
    pub shape: Dims,
}

impl Region {
    pub fn whole(shape: &[usize]) -> Self {
        Self {
            starts: Dims::from_elem(0, shape.len()),
            steps: Strides::from_elem(1, shape.len()),
            shape: shape.into(),
        }
    }

    /// The same elements within a view.
    pub fn within(&self, view: &View, itemsize: usize) -> View {
        let offset: isize = self
            .starts
            .iter()
            .zip(&view.strides)
            .map(|(&start, stride)| start as isize * stride)
            .sum();
        let offset = if self.shape.contains(&0) { 0 } else { offset };
        View {
            buffer: Arc::clone(&view.buffer),
            address: view.address.wrapping_add_signed(offset * itemsize as isize),
            strides: view
                .strides
                .iter()
                .zip(&self.steps)
                .map(|(stride, step)| stride * step)
                .collect(),
            origin: None,
        }
    }

    /// Regions that cover at least the rest of an array.
    fn complement(&self, shape: &[usize]) -> Vec<Region> {
        let mut rest = Self::whole(shape);
        if self.steps.iter().any(|step| step.abs() != 1) {
            return vec![rest];
        }
        let mut parts = Vec::new();
        for (axis, &length) in self.shape.iter().enumerate() {
            let low = if self.steps[axis] > 0 {
                self.starts[axis]
            } else {
                self.starts[axis] + 1 - length
            };
            let mut part = |start, length, step| {
                let mut part = rest.clone();
                (part.starts[axis], part.shape[axis], part.steps[axis]) = (start, length, step);
                parts.extend((length > 0).then_some(part));
            };
            match (low, shape[axis] - low - length) {
                // A stencil's two borders take one kernel.
                (1, 1) => part(0, 2, length as isize + 1),
                (before, after) => {
                    part(0, before, 1);
                    part(low + length, after, 1);
                }
            }
            (rest.starts[axis], rest.shape[axis]) = (low, length);
        }
        parts
    }

    fn size(&self) -> usize {
        self.shape.iter().product()
    }
}

/// Writes `value`, which broadcasts to the region, or combines it with what is there by `op` in a dtype.
/// Returns the node that now holds the array, if that is a new one.
#[track_caller]
pub(crate) fn write(
    target: &Arc<Node>,
    region: &Region,
    value: &Arc<Node>,
    op: Option<(Op, DType)>,
) -> Option<Arc<Node>> {
    if region.size() == 0 {
        return None;
    }
    let dtype = target.dtype;
    let rest = region.complement(&target.shape);
    let in_place = claim(target, rest.iter().map(Region::size).sum());
    let old = target.view();
    let new = if in_place {
        old.clone()
    } else {
        View::new(&target.shape, dtype, target.device)
    };
    for part in rest.iter().filter(|_| !in_place) {
        copy(
            &part.within(&old, dtype.itemsize()),
            &part.within(&new, dtype.itemsize()),
            &part.shape,
            dtype,
        );
    }

    let (mut lowering, mut step) =
        lower_for_use(value, &region.shape, op.map_or(dtype, |(_, work)| work));
    if let Some((op, work)) = op {
        let current = lowering.add_view(&region.within(&old, dtype.itemsize()), dtype);
        let current = lowering.cast(current, work);
        step = lowering.push(
            Action::Apply {
                op,
                args: [current, step, 0],
            },
            work,
        );
        step = lowering.cast(step, dtype);
    }
    lowering.write_to(step, &region.within(&new, dtype.itemsize()));
    lowering.plan.in_place = in_place;
    let view = View {
        origin: backend::map(&mut lowering.plan),
        ..new
    };
    if in_place {
        *target.state() = State::Stored(view);
        return None;
    }
    Some(Node::stored(target.shape.clone(), dtype, view))
}

/// A contiguous copy of `target`, unless it is contiguous and can be made its buffer's only reader.
#[track_caller]
pub(crate) fn make_private(target: &Arc<Node>) -> Option<Arc<Node>> {
    let is_contiguous = crate::shape::is_contiguous(&target.shape, &target.view().strides);
    if is_contiguous && claim(target, target.size) {
        let view = View {
            origin: None,
            ..target.view()
        };
        *target.state() = State::Stored(view);
        return None;
    }
    Some(Node::stored(
        target.shape.clone(),
        target.dtype,
        compact(target),
    ))
}

/// Makes `target` the only reader of its buffer, if that copies no more than `budget` elements.
#[track_caller]
fn claim(target: &Arc<Node>, budget: usize) -> bool {
    let View {
        buffer, strides, ..
    } = target.view();
    let repeats_elements = strides
        .iter()
        .zip(&target.shape)
        .any(|(&stride, &size)| stride == 0 && size > 1);
    if repeats_elements || Arc::strong_count(target) > 1 {
        return false;
    }
    // One count is the target's, and one is `buffer` here.
    let is_alone = || Arc::strong_count(&buffer) == 2;
    if is_alone() {
        return true;
    }
    let listed: Vec<Arc<Node>> = lock(&buffer.readers)
        .iter()
        .filter_map(|reader| reader.upgrade())
        .collect();
    let reads_buffer = |node: &Arc<Node>| matches!(&*node.state(), State::Stored(view) if Arc::ptr_eq(&view.buffer, &buffer));
    let readers: Vec<_> = listed
        .into_iter()
        .filter(|node| !Arc::ptr_eq(node, target) && reads_buffer(node))
        .collect();
    if readers.iter().map(|node| node.size).sum::<usize>() > budget {
        return false;
    }
    readers.iter().for_each(relocate);
    lock(&buffer.readers).retain(|reader| {
        reader.as_ptr() == Arc::as_ptr(target)
            || readers
                .iter()
                .any(|node| node.pinned.load(Relaxed) && reader.as_ptr() == Arc::as_ptr(node))
    });
    is_alone()
}

/// The address of a node's elements in row-major order. They stay there for as long as it is shared or borrowed.
#[track_caller]
pub(crate) fn pin(node: &Arc<Node>) -> usize {
    if !crate::shape::is_contiguous(&node.shape, &node.view().strides) {
        relocate(node);
    }
    {
        let _state = node.state();
        node.pinned.store(true, Relaxed);
    }
    node.view().address
}

/// Gives a node a contiguous buffer of its own, unless it is pinned.
#[track_caller]
fn relocate(node: &Arc<Node>) {
    if !node.pinned.load(Relaxed) {
        let view = compact(node);
        let mut state = node.state();
        if !node.pinned.load(Relaxed) {
            *state = State::Stored(view);
        }
    }
}

#[track_caller]
fn compact(node: &Arc<Node>) -> View {
    let fresh = View::new(&node.shape, node.dtype, node.device);
    copy(&node.view(), &fresh, &node.shape, node.dtype);
    fresh
}

fn copy(from: &View, to: &View, shape: &[usize], dtype: DType) {
    let mut lowering = Lowering::new(shape, to.buffer.device);
    let step = lowering.add_view(from, dtype);
    lowering.write_to(step, to);
    backend::map(&mut lowering.plan);
}
