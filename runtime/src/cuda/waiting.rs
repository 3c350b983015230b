//! Launches that wait for their kernels to be compiled.
//!
//! The host goes on meanwhile and meets further new kernels, so several compile at once. All else
//! that uses the stream first lets these launches go, which keeps its order.

use crate::core::interrupt::{self, Owner};
use crate::core::lock;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::JoinHandle;

/// The host waits once this many launches do, or once they would move this many bytes.
const MOST_LAUNCHES: usize = 4096;
const MOST_BYTES: usize = 64 << 30;
const COMPILER_STACK: usize = 16 << 20;

pub(super) trait Launch: Send {
    /// Whether it could go with no wait for the compiler.
    fn is_ready(&self) -> bool;

    /// If this panics, it is called again later.
    fn go(&self);
}

#[derive(Default)]
pub(super) struct Waiting {
    is_any: AtomicBool,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    /// Each with its bytes.
    launches: VecDeque<(Box<dyn Launch>, usize)>,
    total: usize,
}

/// The threads that compile for this one. It outlasts them, since NVRTC may not run during an exit.
struct Compilers(Vec<JoinHandle<()>>);

thread_local! {
    static IS_LETTING_GO: Cell<bool> = const { Cell::new(false) };
    static COMPILERS: RefCell<Compilers> = const { RefCell::new(Compilers(Vec::new())) };
}

impl Drop for Compilers {
    fn drop(&mut self) {
        for thread in self.0.drain(..) {
            let _ = thread.join();
        }
    }
}

/// Starts a compile on another thread, if a core is free. Otherwise its launch does it in its turn.
pub(super) fn compile_ahead(compile: impl FnOnce() + Send + 'static) {
    static RUNNING: AtomicUsize = AtomicUsize::new(0);
    struct Running;
    impl Drop for Running {
        fn drop(&mut self) {
            RUNNING.fetch_sub(1, Ordering::Relaxed);
        }
    }
    let (others, running) = (RUNNING.fetch_add(1, Ordering::Relaxed), Running);
    if others >= std::thread::available_parallelism().map_or(1, usize::from) {
        return;
    }
    let _ = COMPILERS.try_with(|compilers| {
        let threads = &mut compilers.borrow_mut().0;
        threads.retain(|thread| !thread.is_finished());
        let builder = std::thread::Builder::new().stack_size(COMPILER_STACK);
        threads.extend(builder.spawn(move || {
            let _running = running;
            compile();
        }));
    });
}

impl Waiting {
    #[inline]
    pub fn is_any(&self) -> bool {
        self.is_any.load(Ordering::Acquire)
    }

    /// Whether this thread is in the middle of letting launches go.
    pub fn is_going(&self) -> bool {
        IS_LETTING_GO.get()
    }

    pub fn push(&self, launch: Box<dyn Launch>, bytes: usize) {
        let is_full = {
            let Queue { launches, total } = &mut *lock(&self.queue);
            launches.push_back((launch, bytes));
            *total += bytes;
            self.is_any.store(true, Ordering::Release);
            launches.len() > MOST_LAUNCHES || *total > MOST_BYTES
        };
        // The caller may be writing into an array, which must not be left half done.
        Owner::Nobody.run(|| self.let_go(is_full));
    }

    /// Lets launches go in their order: `all`, or as far as they are ready.
    #[cold]
    pub fn let_go(&self, all: bool) {
        struct Going;
        impl Drop for Going {
            fn drop(&mut self) {
                IS_LETTING_GO.set(false);
            }
        }
        if IS_LETTING_GO.replace(true) {
            return;
        }
        let _going = Going;
        let Queue { launches, total } = &mut *lock(&self.queue);
        while let Some((launch, bytes)) = launches
            .front()
            .filter(|(launch, _)| all || launch.is_ready())
        {
            interrupt::check();
            Owner::Nobody.run(|| launch.go());
            *total -= bytes;
            launches.pop_front();
        }
        self.is_any.store(!launches.is_empty(), Ordering::Release);
    }
}
