//! Lets stored nodes share a buffer, and moves them out of it when that is in the way.

use super::node::{Node, State, Stored};
use super::readers::{self, Readers};
use crate::core::layout::Layout;
use crate::core::plan::Lattice;
use crate::core::view::View;
use crate::core::{QuickGuard, compute, trace};
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

/// A new node over a stored node's buffer, if `derive` finds a layout for it.
pub(super) fn share(
    node: &Arc<Node>,
    derive: impl FnOnce(&Layout) -> Option<Layout>,
) -> Option<Arc<Node>> {
    let mut state = node.state();
    let State::Stored(Stored { view, reader, .. }) = &mut *state else {
        unreachable!("a node is stored before it is shared")
    };
    let derived = view.with_layout(derive(view.layout())?);
    let own_place = || Readers::new(view.buffer().capacity()).join(node, view.footprint());
    let readers = &reader.get_or_insert_with(own_place).readers;

    let bytes = derived.footprint();
    let shared = Node::stored(derived, None);
    if let State::Stored(stored) = &mut *shared.state() {
        stored.reader = Some(readers.join(&shared, bytes));
    }
    Some(shared)
}

/// The other nodes that view a node's buffer, with their views.
fn siblings(node: &Arc<Node>) -> Vec<(Arc<Node>, View)> {
    let readers = match &*node.state() {
        State::Stored(stored) => stored.reader.as_ref().map(|own| Arc::clone(&own.readers)),
        State::Pending(_) => None,
    };
    let mut members = readers.map_or_else(Vec::new, |readers| members(&readers));
    members.retain(|(member, _)| !Arc::ptr_eq(member, node));
    members
}

/// Whether no other view of a node's buffer has any of these elements. `shares` is how many more
/// times the caller itself holds the buffer.
pub(super) fn others_are_clear_of(
    node: &Arc<Node>,
    stored: &Stored,
    written: &Layout,
    shares: usize,
) -> bool {
    let others = || Arc::strong_count(stored.view.buffer()) - 1 - shares;
    let is_clear = others() == 0
        || stored.reader.as_ref().is_some_and(|own| {
            let mut owners = own.readers.owners::<Node>();
            owners.retain(|owner| !Arc::ptr_eq(owner, node));
            // While these are locked they keep their views, so the count cannot hide another.
            let states: SmallVec<[_; 4]> = owners
                .iter()
                .filter_map(|owner| owner.try_state())
                .collect();
            let written = Lattice::of(written);
            let is_clear = |state: &&QuickGuard<State>| match &***state {
                State::Stored(Stored { view, .. }) => {
                    view.shares_buffer_with(&stored.view)
                        && !Lattice::of(view.layout()).may_meet(&written)
                }
                State::Pending(_) => false,
            };
            states.iter().filter(is_clear).count() == others()
        });
    // What other threads read through the views that they have dropped comes before the write.
    fence(Ordering::Acquire);
    is_clear
}

/// Moves the other nodes that are in the way out of a node's buffer, unless that costs more than
/// `budget`. Each costs its elements, and `overhead`.
pub(super) fn move_siblings_out(
    node: &Arc<Node>,
    budget: usize,
    overhead: usize,
    is_in_the_way: &dyn Fn(&View) -> bool,
) -> bool {
    if Arc::strong_count(node) > 1
        || node
            .view()
            .is_none_or(|view| view.footprint() < node.bytes())
    {
        return false;
    }
    let mut siblings = siblings(node);
    siblings.retain(|(_, view)| is_in_the_way(view));
    let cost = |(_, view): &(Arc<Node>, View)| view.layout().distinct_size() + overhead;
    siblings.iter().map(cost).sum::<usize>() <= budget
        && siblings
            .into_iter()
            .all(|(sibling, view)| move_out(&sibling, &view))
}

/// Whether a stored node views a part of a larger array that is still held.
pub(crate) fn is_slice_of_another(node: &Arc<Node>) -> bool {
    let is_larger = |(_, view): &(Arc<Node>, View)| view.footprint() > node.bytes();
    siblings(node).iter().any(is_larger)
}

/// The nodes that still view a buffer, with their views.
fn members(readers: &Arc<Readers>) -> Vec<(Arc<Node>, View)> {
    let with_view = |node: Arc<Node>| {
        let view = match &*node.state() {
            State::Stored(Stored {
                view,
                reader: Some(reader),
                ..
            }) if Arc::ptr_eq(&reader.readers, readers) => view.clone(),
            _ => return None,
        };
        Some((node, view))
    };
    readers.owners().into_iter().filter_map(with_view).collect()
}

/// Gives a node a buffer of its own, with one of each element that it views. That is only ever a
/// saving, so this returns false if the node is pinned, another thread traces it, or memory is short.
fn move_out(node: &Node, view: &View) -> bool {
    if node.pinned.get().is_some() || trace::is_others(view.buffer()) {
        return false;
    }
    let backend = node.backend();
    let distinct = view.with_layout(view.layout().without_repeats());
    let Ok(mut copy) = View::try_allocate(backend.pool(), distinct.shape(), node.dtype) else {
        return false;
    };
    compute::copy_into(backend, &distinct, copy.as_mut());
    let repeated = copy.layout().broadcast_to(view.shape());
    replace_view(node, view, copy.with_layout(repeated));
    true
}

/// Gives a node `new`, which has the same values as `old`, unless another thread has moved it.
pub(super) fn replace_view(node: &Node, old: &View, new: View) {
    if let State::Stored(stored) = &mut *node.state()
        && stored.view.shares_buffer_with(old)
    {
        *stored = Stored::new(new, None);
    }
}

/// Copies out the small slices that alone keep a large buffer alive, so that it is freed.
pub(crate) fn release_sparse_buffers() {
    while let Some(readers) = readers::take_sparse() {
        for (node, view) in members(&readers) {
            if !move_out(&node, &view) {
                break;
            }
        }
    }
}
