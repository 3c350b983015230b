//! Shares work out over the host's cores.

use super::interrupt::{self, Owner};
use super::lock;
use super::pointer::Pointer;
use std::any::Any;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};

/// The numbers of the tasks that fall to one thread.
pub(crate) type Tasks<'a> = &'a mut dyn Iterator<Item = usize>;

/// Runs tasks `0..count` on all cores, the caller's among them. `worker` is called once on each
/// thread that takes part. An interrupt between two tasks unwinds.
pub(crate) fn share_out(count: usize, worker: &(dyn Fn(Tasks) + Sync)) {
    if count <= 1 {
        return worker(&mut (0..count));
    }
    let owner = Owner::current();
    let next = AtomicUsize::new(0);
    let take_task = || {
        interrupt::check();
        Some(next.fetch_add(1, Relaxed)).filter(|&task| task < count)
    };
    let work = || owner.run(|| worker(&mut std::iter::from_fn(take_task)));
    with_helpers(rayon::current_num_threads().min(count) - 1, &work);
}

/// Work that helpers may join in, each under a read lock, until it is withdrawn.
struct Offer {
    work: RwLock<Option<&'static (dyn Fn() + Sync)>>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

/// Calls `work` here, and on those helpers that wake in time. A scope would wait for the others too,
/// and then sleep, and waking a thread can take longer than all of the work.
fn with_helpers(helpers: usize, work: &(dyn Fn() + Sync)) {
    const WORTH_SLEEPING: Duration = Duration::from_micros(200);
    // SAFETY: it is withdrawn below, however it ends.
    let work =
        unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(work) };
    let offer = Arc::new(Offer {
        work: RwLock::new(Some(work)),
        panic: Mutex::new(None),
    });
    let own = catch_unwind(AssertUnwindSafe(|| {
        for offer in std::iter::repeat_n(Arc::clone(&offer), helpers) {
            rayon::spawn(move || offer.join());
        }
        work();
    }));
    let start = Instant::now();
    while offer.work.try_write().is_err() && start.elapsed() < WORTH_SLEEPING {
        std::thread::yield_now();
    }
    *offer.work.write().unwrap_or_else(PoisonError::into_inner) = None;
    let of_helpers = lock(&offer.panic).take();
    if let Some(panic) = own.err().or(of_helpers) {
        resume_unwind(panic);
    }
}

impl Offer {
    fn join(&self) {
        if let Ok(work) = self.work.try_read()
            && let Some(work) = *work
            && let Err(panic) = catch_unwind(AssertUnwindSafe(work))
        {
            lock(&self.panic).get_or_insert(panic);
        }
    }
}

/// Calls `work` on all cores with ranges of about `step` that cover `0..count`.
pub(crate) fn for_ranges(count: usize, step: usize, work: &(dyn Fn(Range<usize>) + Sync)) {
    let step = step.max(1);
    share_out(count.div_ceil(step), &|tasks| {
        for start in tasks.map(|task| task * step) {
            work(start..count.min(start + step));
        }
    });
}

/// Calls `work` on all cores with each chunk of `step` items, and the index of its first.
pub(crate) fn for_chunks<T: Send>(
    items: &mut [T],
    step: usize,
    work: &(dyn Fn(usize, &mut [T]) + Sync),
) {
    let count = items.len();
    let first = Pointer::to_mut(items);
    for_ranges(count, step, &|range| {
        // SAFETY: the ranges lie within `items`, and no two overlap.
        let chunk = unsafe { first.add::<T>(range.start).slice_mut(range.len()) };
        work(range.start, chunk);
    });
}

/// Copies on all cores, which also spreads the page faults of new memory.
pub(crate) fn copy(from: &[u8], to: &mut [u8]) {
    let length = to.len();
    // SAFETY: only initialised bytes are written through the new type.
    initialise(from, unsafe { Pointer::to_mut(to).slice_mut(length) });
}

/// As [`copy`], into memory that holds nothing yet.
pub(crate) fn initialise(from: &[u8], to: &mut [MaybeUninit<u8>]) {
    const STEP: usize = 1 << 20;
    assert_eq!(from.len(), to.len());
    for_chunks(to, STEP, &|start, chunk| {
        chunk.write_copy_of_slice(&from[start..][..chunk.len()]);
    });
}
