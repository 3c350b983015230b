//! All that the worker asks of the array runtime around a cell.

use crate::array::Array;
use crate::core::activity::counters;
use crate::core::error::PanicKind;
use crate::core::interrupt::Owner;
use crate::{devices, graph, memory};
use std::panic::catch_unwind;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

pub(super) use crate::core::interrupt;
pub(super) use crate::cuda::is_poisoned;

/// How long a stopped cell waits for a GPU. The kernel kills a worker that takes a second more.
const PATIENCE: Duration = Duration::from_secs(2);

static GPU_WORK_AT_START: AtomicU64 = AtomicU64::new(0);

/// Starts a cell on the calling thread.
pub(super) fn begin_cell() {
    interrupt::begin_cell();
    GPU_WORK_AT_START.store(gpu_work(), Relaxed);
}

fn gpu_work() -> u64 {
    let counters = counters();
    counters.gpu_launches + counters.transferred
}

/// Computes what is pending and waits for it, so that its time and errors belong to this cell.
/// Returns whether that worked.
pub(super) fn finish() -> bool {
    let finish = || {
        graph::eval_pending();
        // A cell that gave the GPU nothing need not wait for what an interrupted one left running.
        if gpu_work() != GPU_WORK_AT_START.load(Relaxed) {
            devices::synchronize();
        }
    };
    let is_finished = catch_unwind(finish).is_ok();
    if !is_finished && interrupt::requested() {
        let _ = catch_unwind(|| Owner::Nobody.run(wait_for_stop));
    }
    is_finished
}

/// As [`finish`], for a cell that has failed or was interrupted.
pub(super) fn finish_after_failure() -> bool {
    let finish = || {
        // Launching what is pending would wait for room behind a slow kernel. It can stay pending.
        if wait_for_stop() {
            graph::eval_pending();
            devices::synchronize_within(PATIENCE / 4);
        }
    };
    catch_unwind(finish).is_ok()
}

/// A kernel that is running cannot be stopped, but the variables need not wait for it. Returns
/// whether the GPUs are idle.
fn wait_for_stop() -> bool {
    let is_idle = devices::synchronize_within(PATIENCE);
    if !is_idle {
        eprintln!(
            "The GPU is still running a kernel, which cannot be stopped. Variables are kept, and \
             later work on the GPU waits for it. If it never ends, restart the kernel."
        );
    }
    is_idle
}

pub(super) fn release_idle_memory() {
    // A failure here shows again in the next cell.
    let _ = catch_unwind(|| Owner::Nobody.run(memory::free_unused_memory));
}

pub(super) fn is_pending(array: &Array) -> bool {
    array.node.is_pending()
}

/// The name of the error that a panic with this message becomes.
pub(super) fn panic_name(message: &str) -> &'static str {
    match PanicKind::of(message) {
        PanicKind::OutOfMemory => "OutOfMemory",
        PanicKind::Other => "Panic",
    }
}
