//! Lets an interrupt stop array code by unwinding, so that a notebook keeps its variables.
//!
//! Work is only ever cut short by unwinding, never by returning, so a result that is half
//! computed cannot reach a caller.

use super::lock;
use crate::os::{self, ThreadNumber};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, TryLockError};
use std::time::{Duration, Instant};

/// A cell that has not stopped by then may be waiting for an earlier cell's thread. That thread
/// is then stopped too, which is better than the kernel killing the worker a second later.
const SPARED_FOR: Duration = Duration::from_secs(2);

static REQUESTED: AtomicBool = AtomicBool::new(false);
static CELLS_BEGUN: AtomicU64 = AtomicU64::new(0);
static SPARED: Mutex<Spared> = Mutex::new(Spared {
    threads: Vec::new(),
    since: None,
});

/// The threads that earlier cells started, which an interrupt of this cell is not meant for.
struct Spared {
    threads: Vec<ThreadNumber>,
    /// When one of them first saw the interrupt.
    since: Option<Instant>,
}

/// Whose work a thread is doing, which decides whether an interrupt stops it.
#[derive(Clone, Copy)]
pub(crate) enum Owner {
    Thread(ThreadNumber),
    /// The work must finish, as a write into an existing array must.
    Nobody,
}

thread_local!(static OWNER: Cell<Option<Owner>> = const { Cell::new(None) });

/// Starts a cell on the calling thread. Interrupts are for it, and for threads started from now on.
pub(crate) fn begin_cell() {
    let mut threads = os::threads();
    threads.retain(|&thread| thread != os::current_thread());
    *lock(&SPARED) = Spared {
        threads,
        since: None,
    };
    set(false);
    CELLS_BEGUN.fetch_add(1, Relaxed);
}

/// Tells one cell from the next. It is always 0 in an ordinary program.
pub(crate) fn cell_number() -> u64 {
    CELLS_BEGUN.load(Relaxed)
}

/// Safe to call from a signal handler.
pub(crate) fn set(requested: bool) {
    REQUESTED.store(requested, Relaxed);
}

pub(crate) fn requested() -> bool {
    REQUESTED.load(Relaxed)
}

/// Unwinds if an interrupt has come for the work that this thread is doing.
#[inline]
pub(crate) fn check() {
    if is_pending() {
        unwind();
    }
}

/// Whether an interrupt has come for this thread's work, which must then [`unwind`].
#[inline]
pub(crate) fn is_pending() -> bool {
    requested() && Owner::current().must_stop()
}

#[cold]
pub(crate) fn unwind() -> ! {
    std::panic::resume_unwind(Box::new("interrupted"))
}

impl Owner {
    pub fn current() -> Self {
        // Destructors that run during unwinding must get right results, and must not unwind again.
        if std::thread::panicking() {
            return Self::Nobody;
        }
        OWNER.get().unwrap_or_else(|| {
            let own = Self::Thread(os::current_thread());
            OWNER.set(Some(own));
            own
        })
    }

    /// Does `work` on the calling thread on behalf of this owner.
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<Owner>);
        impl Drop for Restore {
            fn drop(&mut self) {
                OWNER.set(self.0);
            }
        }
        let _restore = Restore(OWNER.replace(Some(self)));
        work()
    }

    #[cold]
    fn must_stop(self) -> bool {
        let Self::Thread(thread) = self else {
            return false;
        };
        let mut spared = lock(&SPARED);
        if !spared.threads.contains(&thread) {
            return true;
        }
        let since = spared.since.get_or_insert_with(Instant::now);
        let is_overdue = since.elapsed() > SPARED_FOR;
        if is_overdue {
            spared.threads.retain(|&other| other != thread);
            eprintln!("The cell did not stop, so a thread of an earlier cell was stopped too.");
        }
        is_overdue
    }
}

/// Locks a mutex that an abandoned thread may hold for long.
pub(crate) fn lock_when_free<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    const POLL: Duration = Duration::from_micros(100);
    loop {
        match mutex.try_lock() {
            Ok(guard) => return guard,
            Err(TryLockError::Poisoned(poisoned)) => return poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => check(),
        }
        std::thread::sleep(POLL);
    }
}

/// Runs long work that cannot check for itself on a thread, which an interrupt leaves behind.
pub(crate) fn abandonable<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    const POLL: Duration = Duration::from_millis(50);
    let owner = Owner::current();
    let (sender, receiver) = mpsc::channel();
    let thread = std::thread::spawn(move || drop(sender.send(owner.run(work))));
    loop {
        match receiver.recv_timeout(POLL) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Timeout) => check(),
            Err(RecvTimeoutError::Disconnected) => {
                std::panic::resume_unwind(thread.join().expect_err("the thread sent nothing"))
            }
        }
    }
}
