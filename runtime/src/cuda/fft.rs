//! Fourier transforms by cuFFT.

use super::Gpu;
use crate::discovery::libraries::CUFFT;
use crate::memory::Buffer;
use crate::{DType, lock};
use cudarc::cufft::sys::{self, cufftResult, cufftType, cufftType::*};
use std::collections::VecDeque;
use std::sync::Mutex;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Transform {
    Forward,
    Inverse,
    /// From a real signal to its non-negative frequencies.
    FromReal,
    /// The reverse, which overwrites its input.
    ToReal,
}

/// The latest plans, by type, rows and length, each with the size of its work area.
#[derive(Default)]
pub(super) struct Plans(VecDeque<((cufftType, usize, usize), sys::cufftHandle, usize)>);

impl Gpu {
    fn plans(&self) -> Option<&Mutex<Plans>> {
        self.fft
            .get_or_init(|| {
                self.optional(&CUFFT, "Fourier transforms run on the CPU", || {
                    Ok(Plans::default())
                })
            })
            .as_ref()
    }

    pub fn has_fft(&self) -> bool {
        self.plans().is_some()
    }

    /// Transforms `rows` signals of `length` points, without scaling, in the precision of the complex `dtype`.
    ///
    /// # Safety
    /// `input` and `output` must hold the rows end to end, start at a multiple of 16 bytes, and not overlap.
    pub unsafe fn transform(
        &self,
        transform: Transform,
        dtype: DType,
        [input, output]: [usize; 2],
        [rows, length]: [usize; 2],
    ) {
        let kind = match (transform, dtype == DType::C64) {
            (Transform::FromReal, true) => CUFFT_R2C,
            (Transform::FromReal, false) => CUFFT_D2Z,
            (Transform::ToReal, true) => CUFFT_C2R,
            (Transform::ToReal, false) => CUFFT_Z2D,
            (_, true) => CUFFT_C2C,
            (_, false) => CUFFT_Z2Z,
        };
        let mut plans = lock(self.plans().expect("the caller checked for cuFFT"));
        let (stream, key) = (self.bind(), (kind, rows, length));
        let check = |result: cufftResult| {
            assert!(
                result == cufftResult::CUFFT_SUCCESS,
                "fft: cuFFT failed on {rows} rows of {length}: {result:?}"
            )
        };
        // SAFETY: pointers are to live locals or as the caller promises, and a plan is destroyed only when idle.
        unsafe {
            let (_, plan, work_size) = plans
                .0
                .iter()
                .copied()
                .find(|(known, ..)| *known == key)
                .unwrap_or_else(|| {
                    if plans.0.len() == 16 {
                        self.wait();
                        plans
                            .0
                            .pop_front()
                            .map(|(_, oldest, _)| sys::cufftDestroy(oldest));
                    }
                    let (mut plan, mut size, mut work_size, null) =
                        (0, length as i64, 0, std::ptr::null_mut());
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
            let (work, direction) = (
                Buffer::new(self.device(), work_size),
                if transform == Transform::Inverse {
                    1
                } else {
                    -1
                },
            );
            check(sys::cufftSetWorkArea(plan, work.address as *mut _));
            check(match kind {
                CUFFT_C2C => sys::cufftExecC2C(plan, input as *mut _, output as *mut _, direction),
                CUFFT_Z2Z => sys::cufftExecZ2Z(plan, input as *mut _, output as *mut _, direction),
                CUFFT_R2C => sys::cufftExecR2C(plan, input as *mut _, output as *mut _),
                CUFFT_D2Z => sys::cufftExecD2Z(plan, input as *mut _, output as *mut _),
                CUFFT_C2R => sys::cufftExecC2R(plan, input as *mut _, output as *mut _),
                CUFFT_Z2D => sys::cufftExecZ2D(plan, input as *mut _, output as *mut _),
            });
        }
        self.pace(4 * rows * length * dtype.itemsize());
    }
}
