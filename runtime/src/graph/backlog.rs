//! The list of the nodes that are still to be computed.

use super::node::Node;
use crate::core::{QuickLock, trace};
use std::cell::RefCell;
use std::sync::{Arc, Weak};

/// How far back to look for nodes that could share a kernel: the length of two full kernels.
const RECENT: usize = 256;
const MOST_HOLDERS: usize = 24;

static BACKLOG: QuickLock<Backlog> = QuickLock::new(Backlog::EMPTY);

// A thread that is traced has its own, since the trace would miss what another thread computed.
thread_local!(static OWN: RefCell<Backlog> = const { RefCell::new(Backlog::EMPTY) });

struct Backlog {
    /// Every pending node, oldest first, among some that have since been stored or dropped.
    entries: Vec<Entry>,
    next_serial: u64,
    /// Reductions and gathers, oldest first. While one is pending it holds a larger array.
    holders: Vec<Weak<Node>>,
}

struct Entry {
    serial: u64,
    node: Weak<Node>,
}

impl Backlog {
    const EMPTY: Self = Self {
        entries: Vec::new(),
        next_serial: 0,
        holders: Vec::new(),
    };
}

#[inline]
fn with_backlog<T>(change: impl FnOnce(&mut Backlog) -> T) -> T {
    if trace::is_open() {
        OWN.with_borrow_mut(change)
    } else {
        change(&mut BACKLOG.lock())
    }
}

/// Lists what a trace has left pending for all threads.
pub(super) fn publish_own() {
    let entries = OWN.replace(Backlog::EMPTY).entries;
    for node in entries.iter().filter_map(Entry::held_and_pending) {
        push(&node);
    }
}

pub(super) fn push(node: &Arc<Node>) {
    with_backlog(|backlog| {
        let serial = backlog.next_serial;
        backlog.next_serial += 1;
        let entries = &mut backlog.entries;
        while entries
            .last()
            .is_some_and(|last| last.node.strong_count() == 0)
        {
            entries.pop();
        }
        if entries.len() == entries.capacity() {
            entries.retain(|entry| entry.held_and_pending().is_some());
            entries.reserve(entries.len().max(RECENT));
        }
        let node = Arc::downgrade(node);
        entries.push(Entry { serial, node });
    });
}

/// Lists a holder. If that makes too many, the oldest is taken off the list and returned.
pub(super) fn push_holder(node: &Arc<Node>) -> Option<Arc<Node>> {
    with_backlog(|Backlog { holders, .. }| {
        while holders.last().is_some_and(|last| last.strong_count() == 0) {
            holders.pop();
        }
        holders.push(Arc::downgrade(node));
        if holders.len() > MOST_HOLDERS {
            holders.retain(|holder| holder.upgrade().is_some_and(|holder| holder.is_pending()));
        }
        (holders.len() > MOST_HOLDERS)
            .then(|| holders.remove(0))?
            .upgrade()
    })
}

/// The holders that are still pending, oldest first.
pub(super) fn holders() -> Vec<Arc<Node>> {
    let mut alive: Vec<_> =
        with_backlog(|backlog| backlog.holders.iter().filter_map(Weak::upgrade).collect());
    alive.retain(|holder| holder.is_pending());
    alive
}

/// How many nodes have ever been left pending.
pub(crate) fn deferred_count() -> u64 {
    with_backlog(|backlog| backlog.next_serial)
}

/// The newest pending nodes that arrays hold, oldest first.
pub(super) fn recent_held() -> Vec<Arc<Node>> {
    with_backlog(|Backlog { entries, .. }| {
        let recent = &entries[entries.len().saturating_sub(RECENT)..];
        recent.iter().filter_map(Entry::held_and_pending).collect()
    })
}

/// The nodes that are listed now, newest first, since another thread may go on adding for ever.
/// Each comes with whether it is the last, and leaves the list as it is taken, so that one that
/// fails to compute is not tried again.
pub(super) fn drain() -> impl Iterator<Item = (Arc<Node>, bool)> {
    let mut end = None;
    let mut is_done = false;
    std::iter::from_fn(move || {
        with_backlog(|backlog| {
            let end = *end.get_or_insert(backlog.next_serial);
            while !is_done {
                let newest = backlog
                    .entries
                    .iter()
                    .rposition(|entry| entry.serial < end)?;
                is_done = newest == 0;
                if let Some(node) = backlog.entries.remove(newest).node.upgrade() {
                    return Some((node, is_done));
                }
            }
            None
        })
    })
}

impl Entry {
    fn held_and_pending(&self) -> Option<Arc<Node>> {
        let node = self.node.upgrade()?;
        (node.is_held() && node.is_pending()).then_some(node)
    }
}
