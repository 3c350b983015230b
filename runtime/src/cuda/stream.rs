//! Waiting for a GPU's stream, timing it, and keeping its queue short.

use super::{Gpu, Handle, check};
use crate::{interrupt, lock};
use cudarc::driver::sys;
use std::collections::VecDeque;
use std::time::Duration;

/// Waits until every GPU has finished the work that was queued. Pending arrays stay pending.
#[track_caller]
pub fn synchronize() {
    for gpu in super::opened() {
        gpu.wait();
    }
}

/// A point in a GPU's stream.
pub(crate) struct Event(Handle<sys::CUevent_st>);

/// Work that is queued. An interrupt waits for it, so the host may run only a little ahead.
#[derive(Default)]
pub(super) struct Backlog {
    cost: usize,
    marks: VecDeque<Event>,
}

/// The work between two marks, in bytes moved: about 30 ms on a slow card.
const COST_PER_MARK: usize = 4 << 30;

impl Gpu {
    #[track_caller]
    pub fn wait(&self) {
        // SAFETY: the stream is never destroyed.
        check(
            unsafe { sys::cuStreamSynchronize(self.bind()) },
            "waiting for the GPU",
        );
    }

    /// Marks the end of the work queued so far.
    pub fn mark(&self) -> Event {
        let (stream, mut event) = (self.bind(), std::ptr::null_mut());
        // SAFETY: the pointer is to a live local, and the event is then valid.
        unsafe {
            check(sys::cuEventCreate(&mut event, 0), "creating an event");
            check(sys::cuEventRecord(event, stream), "recording an event");
        }
        Event(Handle(event))
    }

    /// Notes the cost of work just queued, and waits if the GPU is far behind.
    pub(super) fn pace(&self, cost: usize) {
        if cost < 1 << 22 {
            return;
        }
        let mut backlog = lock(&self.backlog);
        backlog.cost += cost;
        if backlog.cost >= COST_PER_MARK {
            let depth = if backlog.cost > 8 * COST_PER_MARK {
                1
            } else {
                4
            };
            backlog.cost = 0;
            backlog.marks.push_back(self.mark());
            while backlog.marks.len() > depth {
                backlog.marks.pop_front().inspect(|oldest| oldest.wait());
            }
        }
    }

    /// Waits for the GPU, and lets an interrupt that came meanwhile take effect.
    pub(super) fn wait_for_result(&self) {
        self.wait();
        interrupt::check();
    }
}

impl Event {
    pub fn wait(&self) {
        // SAFETY: the event is valid until it is dropped.
        check(
            unsafe { sys::cuEventSynchronize(self.0.0) },
            "waiting for the GPU",
        );
    }

    /// The GPU's own time from an earlier event to this one.
    pub fn since(&self, earlier: &Event) -> Duration {
        self.wait();
        let mut milliseconds = 0.0;
        // SAFETY: both events are valid and complete.
        check(
            unsafe { sys::cuEventElapsedTime(&mut milliseconds, earlier.0.0, self.0.0) },
            "timing the GPU",
        );
        Duration::from_secs_f64(f64::from(milliseconds.max(0.0)) / 1e3)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is destroyed once.
        unsafe { sys::cuEventDestroy_v2(self.0.0) };
    }
}
