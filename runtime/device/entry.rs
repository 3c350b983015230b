//! Gives each thread of an elementwise launch its element.

use crate::gpu::interface::WALKED_AXES;
use crate::gpu::{self, Input, Job, Number};

/// The start of each result's array.
#[repr(C)]
pub struct Outputs<const COUNT: usize>(pub [*mut u8; COUNT]);

/// One element's place in the results, and along each axis of the job.
pub struct Element {
    pub index: usize,
    along: [usize; WALKED_AXES],
}

impl Element {
    /// There is none for the spare threads of the last block.
    #[inline(always)]
    pub fn of_thread(job: Job) -> Option<Self> {
        let index = gpu::global_idx().x;
        if index >= job.size {
            return None;
        }
        let mut along = [0; WALKED_AXES];
        let mut rest = index;
        for axis in 0..WALKED_AXES {
            along[axis] = rest;
            let is_outermost = axis + 1 == WALKED_AXES || job.shape[axis + 1] == 0;
            let Some(outer) = rest.checked_div(job.shape[axis]).filter(|_| !is_outermost) else {
                break;
            };
            along[axis] = rest - outer * job.shape[axis];
            rest = outer;
        }
        Some(Self { index, along })
    }

    /// # Safety
    /// The input must be of this type, and of the same job.
    #[inline(always)]
    pub unsafe fn read<T: Number>(&self, input: Input) -> T {
        let steps = self.along.iter().zip(input.strides);
        let offset = steps.map(|(&index, stride)| index as isize * stride).sum();
        // SAFETY: as the caller promises.
        unsafe {
            match input.start.is_null() {
                true => core::mem::transmute_copy(&input.number),
                false => input.start.cast::<T>().offset(offset).read(),
            }
        }
    }
}
