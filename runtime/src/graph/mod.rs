//! The lazy graph behind arrays: it takes primitives, fuses them, and decides when they run.

mod backlog;
mod cost;
mod dispatch;
mod lower;
mod node;
mod numbers;
mod outputs;
mod readers;
mod reduce;
mod reindex;
mod schedule;
mod sharing;
mod totals;
pub(crate) mod tracing;
mod write;

pub(crate) use backlog::deferred_count;
pub(crate) use dispatch::{Input, Results, dispatch};
#[cfg(test)]
pub(crate) use lower::Lowering;
pub(crate) use node::{Handle, Node};
pub(crate) use numbers::value_of;
pub use schedule::{eval_pending, set_fusion, synchronize};
pub(crate) use schedule::{lower, make_room, prepare_for_later, store, store_together, view};
pub(crate) use sharing::{is_slice_of_another, release_sparse_buffers};
pub(crate) use write::{lend_to_host, make_private, pin};
