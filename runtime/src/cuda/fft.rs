//! Fourier transforms by cuFFT.

use super::Gpu;
use crate::discovery::libraries::CUFFT;
use crate::memory::Buffer;
use crate::{DType, lock};
use cudarc::cufft::sys::{self, cufftResult, cufftType};
use std::collections::VecDeque;
use std::sync::Mutex;

/// The latest plans, by dtype, rows and length, each with the size of its work area.
#[derive(Default)]
pub(super) struct Plans(VecDeque<((DType, usize, usize), sys::cufftHandle, usize)>);

impl Gpu {
    fn plans(&self) -> Option<&Mutex<Plans>> {
        self.fft
            .get_or_init(|| self.optional(&CUFFT, "Fourier transforms run on the CPU", || Ok(Plans::default())))
            .as_ref()
    }

    pub fn has_fft(&self) -> bool {
        self.plans().is_some()
    }

    /// Transforms each row in place, without scaling.
    ///
    /// # Safety
    /// `address` must hold `rows * length` values of the complex `dtype` that nothing else uses.
    pub unsafe fn transform(&self, dtype: DType, address: usize, rows: usize, length: usize, inverse: bool) {
        let mut plans = lock(self.plans().expect("the caller checked for cuFFT"));
        let (stream, key) = (self.bind(), (dtype, rows, length));
        let check = |result: cufftResult| {
            assert!(result == cufftResult::CUFFT_SUCCESS, "fft: cuFFT failed on {rows} rows of {length}: {result:?}")
        };
        // SAFETY: pointers are to live locals or as the caller promises, and a plan is destroyed only when idle.
        unsafe {
            let (_, plan, work_size) = plans.0.iter().copied().find(|(known, ..)| *known == key).unwrap_or_else(|| {
                if plans.0.len() == 16 {
                    self.wait();
                    plans.0.pop_front().map(|(_, oldest, _)| sys::cufftDestroy(oldest));
                }
                let (mut plan, mut size, mut work_size, null) = (0, length as i64, 0, std::ptr::null_mut());
                let kind = if dtype == DType::C64 { cufftType::CUFFT_C2C } else { cufftType::CUFFT_Z2Z };
                check(sys::cufftCreate(&mut plan));
                // The work area comes from the pool, so that the memory limit covers it.
                check(sys::cufftSetAutoAllocation(plan, 0));
                check(sys::cufftMakePlanMany64(
                    plan,
                    1,
                    &mut size,
                    null,
                    1,
                    0,
                    null,
                    1,
                    0,
                    kind,
                    rows as i64,
                    &mut work_size,
                ));
                check(sys::cufftSetStream(plan, stream.cast()));
                plans.0.push_back((key, plan, work_size));
                (key, plan, work_size)
            });
            let (work, direction) = (Buffer::new(self.device(), work_size), if inverse { 1 } else { -1 });
            check(sys::cufftSetWorkArea(plan, work.address as *mut _));
            check(match dtype {
                DType::C64 => sys::cufftExecC2C(plan, address as *mut _, address as *mut _, direction),
                _ => sys::cufftExecZ2Z(plan, address as *mut _, address as *mut _, direction),
            });
        }
        self.pace(4 * rows * length * dtype.itemsize());
    }
}
