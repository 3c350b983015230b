//! Copies between the host and a GPU.
//!
//! The driver moves ordinary memory through a small buffer on one core, and blocks meanwhile.
//! Large copies go through our own pinned slots instead, which all cores fill while the GPU takes
//! the one before. Small results come through a pinned slot too, so that their wait can be
//! interrupted.

use super::Gpu;
use super::ffi::{self, call, check};
use super::stream::Event;
use crate::core::pointer::Pointer;
use crate::core::{interrupt, threads};
use std::mem::MaybeUninit;
use std::sync::{Mutex, OnceLock};

const LARGE_SLOT: usize = 16 << 20;
const STAGED_FROM: usize = 8 << 20;
/// The driver also queues an upload of up to this size without blocking.
const SMALL_SLOT: usize = 64 << 10;

/// Pinned memory, made when it is first needed. There is none where the system refuses it.
#[derive(Default)]
pub(super) struct Staging {
    large: OnceLock<Option<Mutex<[Slot; 2]>>>,
    small: OnceLock<Option<Mutex<Slot>>>,
}

struct Slot {
    start: Pointer<'static>,
    size: usize,
    /// The end of the last copy that uses it.
    busy_until: Option<Event>,
}

impl Slot {
    /// Its first bytes, once the GPU has done with them.
    fn bytes(&mut self, length: usize) -> &mut [u8] {
        assert!(length <= self.size);
        if let Some(event) = &self.busy_until {
            event.wait(None);
        }
        self.busy_until = None;
        // SAFETY: the memory is pinned for good, and no queued copy uses it.
        unsafe { self.start.slice_mut(length) }
    }
}

impl Gpu {
    /// The bytes may be reused once this returns.
    ///
    /// # Safety
    /// `to` must have room for them on this GPU.
    pub(super) unsafe fn copy_from_host(&self, from: &[u8], to: Pointer) {
        let Some(slots) = self.large_slots(from.len()) else {
            if from.len() > SMALL_SLOT {
                self.wait_for_room();
            }
            // SAFETY: as the caller promises. The driver copies ordinary memory before it returns.
            return unsafe { self.queue_upload(Pointer::to(from), to, from.len()) };
        };
        let mut slots = interrupt::lock_when_free(slots);
        for (index, piece) in from.chunks(LARGE_SLOT).enumerate() {
            interrupt::check();
            let slot = &mut slots[index % 2];
            threads::copy(piece, slot.bytes(piece.len()));
            // SAFETY: as the caller promises, and the slot is not touched until its event.
            unsafe { self.queue_upload(slot.start, to.add_bytes(index * LARGE_SLOT), piece.len()) };
            slot.busy_until = Some(self.stream.record());
        }
    }

    /// # Safety
    /// `from` must have as many bytes on this GPU as `to` takes.
    pub(super) unsafe fn copy_to_host(&self, from: Pointer, to: &mut [MaybeUninit<u8>]) {
        let length = to.len();
        // SAFETY, throughout: as the caller promises.
        if let Some(slots) = self.large_slots(length) {
            return unsafe {
                self.download_in_pieces(from, to, &mut interrupt::lock_when_free(slots))
            };
        }
        if let Some(slot) = self.small_slot(length) {
            let mut slot = interrupt::lock_when_free(slot);
            // A copy that an interrupt left queued comes before this one in the stream.
            unsafe { self.queue_download(from, slot.start, length) };
            self.stream.wait(None);
            to.write_copy_of_slice(slot.bytes(length));
            return;
        }
        self.stream.wait(None);
        // The driver has filled ordinary memory by the time that it returns.
        unsafe { self.queue_download(from, Pointer::to_mut(to), length) };
    }

    /// # Safety
    /// As for `copy_to_host`.
    unsafe fn download_in_pieces(
        &self,
        from: Pointer,
        to: &mut [MaybeUninit<u8>],
        slots: &mut [Slot; 2],
    ) {
        let length = to.len();
        let request = |index: usize, slots: &mut [Slot; 2]| {
            let start = index * LARGE_SLOT;
            if start < length {
                let slot = &mut slots[index % 2];
                let bytes = LARGE_SLOT.min(length - start);
                // SAFETY: as the caller promises, and the slot is not touched until its event.
                unsafe { self.queue_download(from.add_bytes(start), slot.start, bytes) };
                slot.busy_until = Some(self.stream.record());
            }
        };
        request(0, slots);
        for (index, piece) in to.chunks_mut(LARGE_SLOT).enumerate() {
            interrupt::check();
            request(index + 1, slots);
            threads::initialise(slots[index % 2].bytes(piece.len()), piece);
        }
    }

    /// # Safety
    /// Both places must have so many bytes until the copy is done.
    unsafe fn queue_upload(&self, from: Pointer, to: Pointer, bytes: usize) {
        let stream = self.stream.bind();
        // SAFETY: as the caller promises.
        let status = unsafe {
            call!(driver::cuMemcpyHtoDAsync_v2(
                to.address(),
                from.raw(),
                bytes,
                stream
            ))
        };
        check(status, "copying to the GPU");
    }

    /// # Safety
    /// As for `queue_upload`.
    unsafe fn queue_download(&self, from: Pointer, to: Pointer, bytes: usize) {
        let stream = self.stream.bind();
        // SAFETY: as the caller promises.
        let status = unsafe {
            call!(driver::cuMemcpyDtoHAsync_v2(
                to.raw(),
                from.address(),
                bytes,
                stream
            ))
        };
        check(status, "copying from the GPU");
    }

    fn large_slots(&self, bytes: usize) -> Option<&Mutex<[Slot; 2]>> {
        if bytes < STAGED_FROM {
            return None;
        }
        let pin = || Some(Mutex::new([self.pin(LARGE_SLOT)?, self.pin(LARGE_SLOT)?]));
        self.staging.large.get_or_init(pin).as_ref()
    }

    fn small_slot(&self, bytes: usize) -> Option<&Mutex<Slot>> {
        if bytes > SMALL_SLOT {
            return None;
        }
        let pin = || self.pin(SMALL_SLOT).map(Mutex::new);
        self.staging.small.get_or_init(pin).as_ref()
    }

    fn pin(&self, size: usize) -> Option<Slot> {
        Some(Slot {
            start: self.pinned_memory(size)?,
            size,
            busy_until: None,
        })
    }

    /// Memory of the host's that a kernel can reach too, at the same address.
    pub(super) fn pinned_memory(&self, size: usize) -> Option<Pointer<'static>> {
        self.wait_for_room();
        self.stream.bind();
        let mut start = std::ptr::null_mut();
        // SAFETY: the pointer is to a live local.
        ffi::ok(unsafe { call!(driver::cuMemHostAlloc(&mut start, size, 0)) }).ok()?;
        // SAFETY: the memory is never freed.
        Some(unsafe { Pointer::from_raw(start) })
    }
}
