//! Lets an interrupt stop array code by unwinding, so that a notebook keeps its variables.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

static REQUESTED: AtomicBool = AtomicBool::new(false);

/// Safe to call from a signal handler.
pub(crate) fn set(requested: bool) {
    REQUESTED.store(requested, Relaxed);
}

pub(crate) fn requested() -> bool {
    REQUESTED.load(Relaxed)
}

/// Unwinds if an interrupt has come.
pub(crate) fn check() {
    if requested() && !std::thread::panicking() {
        std::panic::resume_unwind(Box::new("interrupted"));
    }
}

/// Runs long work that cannot check for itself on a thread, which an interrupt leaves behind.
pub(crate) fn abandonable<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, receiver) = mpsc::channel();
    let thread = std::thread::spawn(move || drop(sender.send(work())));
    loop {
        match receiver.recv_timeout(Duration::from_millis(50)) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Timeout) => check(),
            Err(RecvTimeoutError::Disconnected) => {
                std::panic::resume_unwind(thread.join().expect_err("the thread sent nothing"))
            }
        }
    }
}
