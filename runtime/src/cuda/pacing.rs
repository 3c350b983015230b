//! Keeps the host only a little ahead of a GPU, by the measured time of each kernel.
//!
//! Queued work cannot be called back, so an interrupt stops a loop only as fast as the queue
//! drains. Launches are grouped into windows by their expected time. The launch that closes a
//! window is timed by events, and first waits until the earlier windows leave room.

use super::Gpu;
use super::stream::Event;
use crate::core::QuickLock;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// Long enough that two events in each cost nothing that can be measured.
const WINDOW: Duration = Duration::from_millis(10);
/// The expected time of the queue at which the host waits.
const LEAD: Duration = Duration::from_millis(100);
/// This bounds the queue when the expected times are too low.
const MAX_WINDOWS: usize = 4;

/// How long one kernel or routine takes, in proportion to some measure of its work.
#[derive(Clone)]
pub(super) struct Rate {
    /// The bits of the `f64` seconds for a unit of work. Zero until it has been timed.
    seconds_each: Arc<AtomicU64>,
    least: Duration,
}

impl Rate {
    /// For work whose time follows from its size.
    pub fn predictable() -> Self {
        const SHORTEST_KERNEL: Duration = Duration::from_micros(2);
        Self::at_least(SHORTEST_KERNEL)
    }

    /// For a user's kernel, whose time may depend on anything. It is timed often.
    pub fn unpredictable() -> Self {
        const LAUNCHES_IN_WINDOW: u32 = 8;
        Self::at_least(WINDOW / LAUNCHES_IN_WINDOW)
    }

    fn at_least(least: Duration) -> Self {
        Self {
            seconds_each: Arc::default(),
            least,
        }
    }

    /// The expected seconds, capped at the lead. What has not been timed may be slow.
    fn expected(&self, work: f64) -> f64 {
        match self.seconds_each.load(Relaxed) {
            0 => LEAD.as_secs_f64(),
            bits => {
                (f64::from_bits(bits) * work).clamp(self.least.as_secs_f64(), LEAD.as_secs_f64())
            }
        }
    }

    fn learn(&self, work: f64, time: Duration) {
        let seconds_each = (time.as_secs_f64() / work.max(1.0)).max(f64::MIN_POSITIVE);
        self.seconds_each.store(seconds_each.to_bits(), Relaxed);
    }
}

#[derive(Default)]
pub(super) struct Pacer(QuickLock<Queue>);

#[derive(Default)]
struct Queue {
    /// The expected seconds of the launches since the last window closed.
    open: f64,
    closed: VecDeque<Arc<Window>>,
}

struct Window {
    /// The expected seconds of all of its launches.
    expected: f64,
    /// The rest is of its last launch.
    rate: Rate,
    work: f64,
    start: Event,
    end: Event,
}

impl Gpu {
    /// Calls `launch`, which queues so much work at this rate, once the queue has room.
    #[inline]
    #[track_caller]
    pub(super) fn paced<T>(&self, rate: &Rate, work: f64, launch: impl FnOnce() -> T) -> T {
        if self.stream.diverted().is_some() {
            return launch();
        }
        let Some(earlier) = self.pacer.close_window(rate.expected(work)) else {
            return launch();
        };
        self.wait_for_room();
        let start = self.stream.record();
        let result = launch();
        let window = Window {
            expected: earlier + rate.expected(work),
            rate: rate.clone(),
            work,
            start,
            end: self.stream.record(),
        };
        self.pacer.0.lock().closed.push_back(Arc::new(window));
        result
    }

    /// Waits until the queue is short. Calls that may block in the driver come after this.
    #[track_caller]
    pub(super) fn wait_for_room(&self) {
        while let Some((oldest, must_wait)) = self.pacer.oldest() {
            let limit = if must_wait {
                None
            } else {
                Some(Duration::ZERO)
            };
            if !oldest.end.wait(limit) {
                return;
            }
            let time = oldest.end.time_since(&oldest.start);
            oldest.rate.learn(oldest.work, time);
            let closed = &mut self.pacer.0.lock().closed;
            closed.retain(|window| !Arc::ptr_eq(window, &oldest));
        }
    }
}

impl Pacer {
    /// Adds a launch. If that closes a window, returns the expected seconds of its other launches.
    #[inline]
    fn close_window(&self, expected: f64) -> Option<f64> {
        let open = &mut self.0.lock().open;
        if *open + expected >= WINDOW.as_secs_f64() {
            return Some(std::mem::take(open));
        }
        *open += expected;
        None
    }

    /// The oldest window, and whether the queue is too long.
    fn oldest(&self) -> Option<(Arc<Window>, bool)> {
        let closed = &self.0.lock().closed;
        let expected: f64 = closed.iter().map(|window| window.expected).sum();
        let is_full = closed.len() >= MAX_WINDOWS || expected >= LEAD.as_secs_f64();
        Some((Arc::clone(closed.front()?), is_full))
    }
}
