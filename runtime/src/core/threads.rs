//! Shares work out over the host's cores.

use super::interrupt::{self, Owner};
use super::pointer::Pointer;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The numbers of the tasks that fall to one thread.
pub(crate) type Tasks<'a> = &'a mut dyn Iterator<Item = usize>;

/// Runs tasks `0..count` on all cores, the caller's among them. `worker` is called once on each
/// thread. An interrupt between two tasks unwinds.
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
    rayon::in_place_scope(|scope| {
        for _ in 1..rayon::current_num_threads().min(count) {
            scope.spawn(|_| work());
        }
        work();
    });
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
