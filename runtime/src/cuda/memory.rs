//! Gets a GPU's memory from the driver.

use super::ffi::{OUT_OF_MEMORY, call, check, is_poisoned};
use super::stream::Stream;
use crate::core::pool::{Allocator, Block};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Asking what is free costs more than a small allocation, so it is done once for this many bytes.
const BYTES_PER_CHECK: usize = 1 << 20;
const ROOM_FOR_KERNELS: usize = 256 << 20;

pub(super) struct DeviceMemory {
    stream: &'static Stream,
    /// Such a GPU shares the host's memory, and reports too little of it as free.
    is_integrated: bool,
    /// The bytes allocated since the driver last said that there is room.
    unchecked: AtomicUsize,
}

impl DeviceMemory {
    pub fn new(stream: &'static Stream, is_integrated: bool) -> Self {
        Self {
            stream,
            is_integrated,
            unchecked: AtomicUsize::new(0),
        }
    }

    /// Under WSL the driver grants more than the card has, from the host's far slower memory.
    fn would_spill(&self, bytes: usize) -> bool {
        let unchecked = self
            .unchecked
            .fetch_add(bytes, Relaxed)
            .saturating_add(bytes);
        if self.is_integrated || unchecked < BYTES_PER_CHECK {
            return false;
        }
        let would_spill = free_bytes(self.stream).is_some_and(|free| bytes > free);
        self.unchecked
            .store(if would_spill { BYTES_PER_CHECK } else { 0 }, Relaxed);
        would_spill
    }
}

fn free_bytes(stream: &Stream) -> Option<usize> {
    stream.make_current();
    let mut free = 0;
    let mut total = 0;
    // SAFETY: the pointers are to live locals.
    let status = unsafe { call!(driver::cuMemGetInfo_v2(&mut free, &mut total)) };
    super::ffi::ok(status).ok().map(|()| free)
}

/// Whether so many more bytes would leave too few to load kernels in. Launches must not wait then, since
/// the pool cannot give way while they do.
pub(super) fn is_tight(stream: &Stream, bytes: usize) -> bool {
    free_bytes(stream).is_none_or(|free| free < bytes + ROOM_FOR_KERNELS)
}

impl Allocator for DeviceMemory {
    fn allocate(&self, bytes: usize) -> Option<Block> {
        if self.would_spill(bytes) {
            return None;
        }
        if self.stream.waiting.is_any() && is_tight(self.stream, bytes) {
            self.stream.bind();
        }
        self.stream.make_current();
        let mut address = 0;
        // SAFETY: the pointer is to a live local.
        let status = unsafe { call!(driver::cuMemAlloc_v2(&mut address, bytes)) };
        if status == OUT_OF_MEMORY {
            return None;
        }
        check(status, "allocating");
        // SAFETY: the driver has just given these bytes. The host never reads through the pointer.
        Some(unsafe { Block::new(std::ptr::without_provenance_mut(address as usize), bytes) })
    }

    unsafe fn free(&self, block: Block) {
        self.stream.bind();
        // SAFETY: the block came from `allocate`, and the driver waits for queued work.
        // A failure here shows again at the next launch.
        unsafe { call!(driver::cuMemFree_v2(block.start().address())) };
    }

    fn wait_until_idle(&self) -> bool {
        let stream = self.stream;
        if stream.waiting.is_any() && (stream.waiting.is_going() || stream.diverted().is_some()) {
            return false;
        }
        is_poisoned() || stream.wait(None)
    }

    fn available(&self) -> usize {
        free_bytes(self.stream).unwrap_or(0)
    }
}
