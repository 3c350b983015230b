//! A GPU's one stream, and waits for it that an interrupt can end.

use super::ffi::{self, Handle, NOT_READY, Status, call, check};
use super::waiting::Waiting;
use crate::core::backend::Mark;
use crate::core::interrupt;
use cudarc::driver::sys;
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A wait spins for this long, as the driver's own does. After that a nap costs under a hundredth.
const SPIN: Duration = Duration::from_millis(20);
const NAP: Duration = Duration::from_micros(100);
const WAITING: &str = "waiting for the GPU";

pub(super) struct Stream {
    /// The GPU's number.
    index: usize,
    context: Handle<sys::CUctx_st>,
    handle: Handle<sys::CUstream_st>,
    /// Whether the driver may hold text from a kernel's `printf` or `assert`.
    may_hold_text: AtomicBool,
    pub waiting: Waiting,
}

/// A point in a stream.
pub(super) struct Event(Handle<sys::CUevent_st>);

thread_local! {
    /// The number of the GPU whose context this thread has made current.
    static CURRENT: Cell<Option<usize>> = const { Cell::new(None) };
    /// The stream that records this thread's work in place of the GPU's own, or null.
    static DIVERTED: Cell<sys::CUstream> = const { Cell::new(std::ptr::null_mut()) };
}

impl Stream {
    pub fn open(index: usize, device: sys::CUdevice) -> Result<Self, Status> {
        let mut context = std::ptr::null_mut();
        let mut handle = std::ptr::null_mut();
        let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: each call gets a handle from the one before, or a pointer to a live local.
        unsafe {
            ffi::ok(call!(driver::cuDevicePrimaryCtxRetain(
                &mut context,
                device
            )))?;
            ffi::ok(call!(driver::cuCtxSetCurrent(context)))?;
            CURRENT.set(Some(index));
            ffi::ok(call!(driver::cuStreamCreate(&mut handle, flags)))?;
        }
        Ok(Self {
            index,
            context: Handle(context),
            handle: Handle(handle),
            may_hold_text: AtomicBool::new(false),
            waiting: Waiting::default(),
        })
    }

    /// Makes this GPU the calling thread's, and returns the driver's handle of the stream. What is
    /// queued on that comes after all earlier launches.
    #[inline]
    pub fn bind(&self) -> sys::CUstream {
        if self.waiting.is_any() && self.diverted().is_none() {
            self.waiting.let_go(true);
        }
        self.make_current()
    }

    /// As [`bind`](Self::bind), for a call that queues nothing.
    #[inline]
    pub fn make_current(&self) -> sys::CUstream {
        if CURRENT.replace(Some(self.index)) != Some(self.index) {
            // SAFETY: the context is never released.
            let status = unsafe { call!(driver::cuCtxSetCurrent(self.context.0)) };
            check(status, "selecting the GPU");
        }
        self.handle.0
    }

    /// As [`bind`](Self::bind), but the stream that records, if this thread has one.
    #[inline]
    pub fn for_work(&self) -> sys::CUstream {
        let own = self.bind();
        self.diverted().unwrap_or(own)
    }

    #[inline]
    pub fn diverted(&self) -> Option<sys::CUstream> {
        Some(DIVERTED.get()).filter(|stream| !stream.is_null())
    }

    /// Sends what `work` queues to another stream.
    pub fn divert(&self, stream: sys::CUstream, work: &mut dyn FnMut()) {
        struct Restore;
        impl Drop for Restore {
            fn drop(&mut self) {
                DIVERTED.set(std::ptr::null_mut());
            }
        }
        let _restore = Restore;
        DIVERTED.set(stream);
        work();
    }

    /// Marks the end of the work that is queued.
    #[track_caller]
    pub fn record(&self) -> Event {
        let stream = self.bind();
        let mut handle = std::ptr::null_mut();
        // SAFETY: the pointer is to a live local.
        let status = unsafe { call!(driver::cuEventCreate(&mut handle, 0)) };
        check(status, "creating an event");
        let event = Event(Handle(handle));
        // SAFETY: the event was just made, and the stream is never destroyed.
        let status = unsafe { call!(driver::cuEventRecord(handle, stream)) };
        check(status, "recording an event");
        event
    }

    /// Waits for the work that is queued now, and returns false if it outlasts `limit`.
    #[track_caller]
    pub fn wait(&self, limit: Option<Duration>) -> bool {
        /// Most waits are over by then, and need no event.
        const BRIEF: Duration = Duration::from_millis(1);
        // SAFETY: the stream is never destroyed.
        let query = || unsafe { call!(driver::cuStreamQuery(self.bind())) };
        if poll(|| self.print_if_over(query()), Some(BRIEF)) {
            return true;
        }
        // Another thread may keep the stream busy for ever, so a long wait is for an event.
        let end = self.record();
        poll(|| self.print_if_over(end.query()), limit)
    }

    /// Notes that the kernel just queued may print.
    pub fn expect_text(&self) {
        self.may_hold_text.store(true, Ordering::Release);
    }

    /// Passes on the answer to a query. The driver prints a kernel's text only in a wait of its
    /// own, so one is made when it no longer has to block.
    fn print_if_over(&self, status: Status) -> Status {
        if status != NOT_READY && self.may_hold_text.swap(false, Ordering::Acquire) {
            // SAFETY: the stream is never destroyed. A kernel's fault shows again in each call.
            unsafe { call!(driver::cuStreamSynchronize(self.bind())) };
        }
        status
    }
}

impl Event {
    /// Returns false if the event is not reached within `limit`.
    #[track_caller]
    pub fn wait(&self, limit: Option<Duration>) -> bool {
        poll(|| self.query(), limit)
    }

    fn query(&self) -> Status {
        // SAFETY: the event is valid until it is dropped.
        unsafe { call!(driver::cuEventQuery(self.0.0)) }
    }

    /// The GPU's own time from an earlier event to this one, which it waits for.
    #[track_caller]
    pub fn time_since(&self, earlier: &Event) -> Duration {
        self.wait(None);
        let mut milliseconds = 0.0;
        let [start, end] = [earlier.0.0, self.0.0];
        // SAFETY: both events are valid and reached, and the pointer is to a live local.
        let status = unsafe { call!(driver::cuEventElapsedTime(&mut milliseconds, start, end)) };
        check(status, "timing the GPU");
        Duration::from_secs_f64(f64::from(milliseconds.max(0.0)) / 1e3)
    }
}

impl Mark for Event {
    fn since(&self, earlier: &dyn Mark) -> Duration {
        self.time_since(earlier.downcast())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is destroyed once.
        unsafe { call!(driver::cuEventDestroy_v2(self.0.0)) };
    }
}

/// Asks until the answer is yes, or `limit` has passed. The driver's own waits cannot be
/// interrupted.
#[track_caller]
fn poll(query: impl Fn() -> Status, limit: Option<Duration>) -> bool {
    let mut start = None;
    loop {
        let status = query();
        if status != NOT_READY {
            check(status, WAITING);
            return true;
        }
        interrupt::check();
        let waited = start.get_or_insert_with(Instant::now).elapsed();
        if limit.is_some_and(|limit| waited >= limit) {
            return false;
        }
        if waited > SPIN {
            std::thread::sleep(NAP);
        }
    }
}
