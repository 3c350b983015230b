//! The CPU back end: a threaded interpreter over cache-sized blocks, and the other kernels.

mod blocks;
pub(crate) mod fft;
mod indexed;
mod interpreter;
mod loops;
pub(crate) mod map;
mod matmul;
pub(crate) mod memory;
mod number;
mod philox;
pub(crate) mod reduce;
mod reducers;
mod sort;
mod vector_math;

pub(crate) use indexed::{convolve, mask, scan, scatter, search};
pub(crate) use matmul::matmul;
pub(crate) use sort::sort;

use crate::interrupt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Runs tasks `0..count` on all cores, the caller's among them. `worker` is called once on each
/// thread, with an iterator over the tasks that fall to it.
///
/// An interrupt skips the remaining tasks and unwinds, unless the work is `atomic`.
pub(crate) fn share_out(
    count: usize,
    atomic: bool,
    worker: &(dyn Fn(&mut dyn Iterator<Item = usize>) + Sync),
) {
    if count <= 1 {
        return worker(&mut (0..count));
    }
    let next = AtomicUsize::new(0);
    let work = || {
        let take = || {
            Some(next.fetch_add(1, Relaxed))
                .filter(|&task| task < count && (atomic || !interrupt::requested()))
        };
        worker(&mut std::iter::from_fn(take));
    };
    rayon::in_place_scope(|scope| {
        for _ in 1..rayon::current_num_threads().min(count) {
            scope.spawn(|_| work());
        }
        work();
    });
    if !atomic {
        interrupt::check();
    }
}

/// Calls `work` on all cores with ranges of about `step` that cover `0..count`.
pub(crate) fn for_ranges(
    count: usize,
    step: usize,
    work: &(dyn Fn(std::ops::Range<usize>) + Sync),
) {
    let step = step.max(1);
    share_out(count.div_ceil(step), false, &|tasks| {
        tasks.for_each(|task| work(task * step..count.min((task + 1) * step)))
    });
}

/// Copies on all cores, which also spreads the page faults of new memory.
///
/// # Safety
/// Both ranges must be valid and must not overlap.
pub(crate) unsafe fn copy(from: usize, to: usize, bytes: usize) {
    const STEP: usize = 1 << 20;
    share_out(bytes.div_ceil(STEP), true, &|tasks| {
        for start in tasks.map(|task| task * STEP) {
            // SAFETY: the caller vouches for the ranges, and tasks take separate parts of them.
            unsafe {
                std::ptr::copy_nonoverlapping(
                    (from + start) as *const u8,
                    (to + start) as *mut u8,
                    STEP.min(bytes - start),
                )
            }
        }
    });
}

/// # Safety
/// `address` must hold `length` values of `T` that nothing writes during `'a`.
unsafe fn slice<'a, T>(address: usize, length: usize) -> &'a [T] {
    // SAFETY: as the caller promises.
    unsafe { std::slice::from_raw_parts(address as *const T, length) }
}

/// # Safety
/// `address` must have room for `length` values of `T` that nothing else touches during `'a`.
pub(crate) unsafe fn slice_mut<'a, T>(address: usize, length: usize) -> &'a mut [T] {
    // SAFETY: as the caller promises.
    unsafe { std::slice::from_raw_parts_mut(address as *mut T, length) }
}
