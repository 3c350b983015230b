//! Records what a function runs on a back end, so that it can be run again on other arrays.
//!
//! The function runs for real meanwhile. Each buffer that it writes becomes a numbered *slot*, and
//! one that it only reads becomes a constant. A slot is *variable* if another call could give it
//! other values, and then the host may not look at it.

mod recorder;
mod script;

pub(crate) use recorder::{
    Open, add_input, any_is_open, before_host_access, is_open, is_others, is_variable, peeking,
    record_plan,
};
pub(crate) use script::Script;

use super::backend::Backend;
use super::primitive::Failure;
use super::view::{View, ViewMut};
use std::sync::Arc;

/// The new arrays that some work made.
pub(crate) type Made = Result<Vec<View>, Failure>;

/// Work that no plan describes. It reads some views, writes others in place, and makes new ones.
type Work = Arc<dyn Fn(&[View], Vec<ViewMut>) -> Made + Send + Sync>;

/// What a trace must know of such work.
#[derive(Clone, Copy)]
pub(crate) struct Manner {
    pub name: &'static str,
    /// Whether it only queues work on its device, and never waits for that.
    pub only_queues: bool,
    /// Whether it may do more than compute its results from what it reads, as a user's kernel may.
    pub has_effects: bool,
}

/// Does some work, and records it if this thread is tracing. The shapes and layouts of its results
/// must follow from those of its arguments.
#[inline]
#[track_caller]
pub(crate) fn step(
    backend: &dyn Backend,
    manner: Manner,
    reads: &[View],
    writes: Vec<ViewMut>,
    work: impl Fn(&[View], Vec<ViewMut>) -> Made + Send + Sync + 'static,
) -> Made {
    if recorder::any_is_open() {
        recorder::record_work(backend, manner, reads, writes, Arc::new(work))
    } else {
        work(reads, writes)
    }
}
