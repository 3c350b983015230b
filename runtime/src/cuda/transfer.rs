//! Copies between the host and a GPU.
//!
//! The driver moves ordinary memory through a small buffer on one core. Large copies go through
//! our own pinned buffers instead, filled by all cores while the GPU takes the one before.

use super::{Event, Gpu, check};
use crate::{activity, cpu, interrupt, lock};
use cudarc::driver::sys;

const SLOT: usize = 16 << 20;
const STAGED_FROM: usize = 8 << 20;

/// Two pinned buffers, each with the end of its last use.
pub(super) struct Staging([(usize, Option<Event>); 2]);

impl Gpu {
    /// # Safety
    /// Both ranges must be valid. The host's may be reused once this returns.
    pub unsafe fn upload(&self, from: usize, to: usize, bytes: usize) {
        // SAFETY, for each block: as the caller promises, and a slot is reused only after its event.
        let send = |from: usize, to: usize, bytes| {
            check(
                unsafe {
                    sys::cuMemcpyHtoDAsync_v2(to as u64, from as *const _, bytes, self.bind())
                },
                "copying to the GPU",
            )
        };
        activity::transfer(self.device(), "copy to GPU", bytes, || {
            let staged = self.with_staging(bytes, |slots| {
                for (i, start) in (0..bytes).step_by(SLOT).enumerate() {
                    let ((slot, last_use), length) = (&mut slots[i % 2], SLOT.min(bytes - start));
                    interrupt::check();
                    last_use.take().inspect(Event::wait);
                    unsafe { cpu::copy(from + start, *slot, length) };
                    send(*slot, to + start, length);
                    *last_use = Some(self.mark());
                }
            });
            if !staged {
                send(from, to, bytes);
            }
        });
    }

    /// # Safety
    /// Both ranges must be valid. The host's is filled once this returns.
    pub unsafe fn download(&self, from: usize, to: usize, bytes: usize) {
        // SAFETY, for each block: as the caller promises, and a slot is read only after its event.
        let fetch = |from: usize, to: usize, bytes| {
            check(
                unsafe { sys::cuMemcpyDtoHAsync_v2(to as *mut _, from as u64, bytes, self.bind()) },
                "copying from the GPU",
            )
        };
        activity::transfer(self.device(), "copy from GPU", bytes, || {
            let staged = self.with_staging(bytes, |slots| {
                let (pieces, length) =
                    (bytes.div_ceil(SLOT), |i: usize| SLOT.min(bytes - i * SLOT));
                for i in 0..=pieces {
                    interrupt::check();
                    if i < pieces {
                        fetch(from + i * SLOT, slots[i % 2].0, length(i));
                        slots[i % 2].1 = Some(self.mark());
                    }
                    if let Some(done) = i.checked_sub(1) {
                        slots[done % 2].1.take().inspect(Event::wait);
                        unsafe { cpu::copy(slots[done % 2].0, to + done * SLOT, length(done)) };
                    }
                }
            });
            if !staged {
                fetch(from, to, bytes);
                self.wait_for_result();
            }
        });
    }

    /// Returns false, without calling `copy`, if the copy is small or no memory can be pinned.
    fn with_staging(
        &self,
        bytes: usize,
        copy: impl FnOnce(&mut [(usize, Option<Event>); 2]),
    ) -> bool {
        if bytes < STAGED_FROM {
            return false;
        }
        let mut staging = lock(&self.staging);
        if staging.is_none() {
            self.bind();
            let mut pinned = std::ptr::null_mut();
            // SAFETY: the pointer is to a live local.
            if unsafe { sys::cuMemHostAlloc(&mut pinned, 2 * SLOT, 0) }
                .result()
                .is_ok()
            {
                *staging = Some(Staging([
                    (pinned as usize, None),
                    (pinned as usize + SLOT, None),
                ]));
            }
        }
        staging
            .as_mut()
            .map(|staging| copy(&mut staging.0))
            .is_some()
    }
}
