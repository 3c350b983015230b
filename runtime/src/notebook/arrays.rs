//! All that the worker asks of the array runtime around a cell.

use crate::Array;
use std::panic::catch_unwind;

pub(super) use crate::cuda::is_poisoned;
pub(super) use crate::interrupt;

/// Starts a cell on the calling thread.
pub(super) fn begin_cell() {
    interrupt::set(false);
}

/// Computes what is pending and waits for it, so that its time and errors belong to this cell.
/// Returns whether that worked.
pub(super) fn finish() -> bool {
    catch_unwind(|| {
        crate::eval_pending();
        crate::synchronize();
    })
    .is_ok()
}

/// As [`finish`], for a cell that has failed or was interrupted.
pub(super) fn finish_after_failure() -> bool {
    finish()
}

pub(super) fn release_idle_memory() {
    crate::free_unused_memory();
}

pub(super) fn is_pending(array: &Array) -> bool {
    array.node.is_pending()
}

/// The name of the error that a panic with this message becomes.
pub(super) fn panic_name(message: &str) -> &'static str {
    if message.starts_with("out of memory") {
        "OutOfMemory"
    } else {
        "Panic"
    }
}
