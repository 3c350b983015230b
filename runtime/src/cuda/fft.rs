//! Fourier transforms by cuFFT.

use super::Gpu;
use super::ffi::{self, Status, call};
use super::pacing::Rate;
use crate::core::backend::Backend;
use crate::core::dtype::DType;
use crate::core::operation::Op;
use crate::core::plan::Plan;
use crate::core::primitive::Transform;
use crate::core::view::{View, ViewMut};
use crate::core::{activity, compute, interrupt};
use cudarc::cufft::sys::{cufftHandle, cufftType};
use cuprite_doctor::discovery::libraries::CUFFT;
use std::collections::VecDeque;
use std::sync::Mutex;

/// Each plan holds some of the GPU's memory outside the pool.
const MAX_PLANS: usize = 16;
/// cuFFT reads real data as complex pairs.
const ALIGNMENT: usize = 16;
const FORWARD: i32 = -1;
const INVERSE: i32 = 1;

const ALLOC_FAILED: Status = 2;
const MISSING_DEPENDENCY: Status = 17;
const NVJITLINK_FAILURE: Status = 19;

/// The latest plans, oldest first.
#[derive(Default)]
pub(super) struct Plans(VecDeque<FftPlan>);

#[derive(Clone, Copy, PartialEq)]
struct Key {
    kind: cufftType,
    rows: usize,
    /// The points of the signal.
    length: usize,
}

struct FftPlan {
    key: Key,
    handle: cufftHandle,
    work_bytes: usize,
    rate: Rate,
}

impl Gpu {
    pub(super) fn fft_plans(&self) -> Option<&Mutex<Plans>> {
        let instead = "Fourier transforms run on the CPU";
        self.fft.get(self, &CUFFT, instead, || Ok(Plans::default()))
    }
}

pub(super) fn transform(gpu: &Gpu, input: &View, transform: Transform) -> View {
    let points = input.shape()[input.shape().len() - 1];
    let (rows, length) = match transform {
        Transform::ToReal(length) => (prepared_for_inverse(gpu, input, length), length),
        _ if input.is_aligned_to(ALIGNMENT) => (compute::contiguous(gpu, input), points),
        _ => (compute::copy(gpu, input), points),
    };
    let is_single = input.dtype().real() == DType::F32;
    let kind = match transform {
        Transform::FromReal if is_single => cufftType::CUFFT_R2C,
        Transform::FromReal => cufftType::CUFFT_D2Z,
        Transform::ToReal(_) if is_single => cufftType::CUFFT_C2R,
        Transform::ToReal(_) => cufftType::CUFFT_Z2D,
        _ if is_single => cufftType::CUFFT_C2C,
        _ => cufftType::CUFFT_Z2Z,
    };
    let key = Key {
        kind,
        rows: input.size() / points,
        length,
    };
    let direction = if transform == Transform::Inverse {
        INVERSE
    } else {
        FORWARD
    };

    let (shape, dtype) = transform.result(input.shape(), input.dtype());
    let mut output = gpu.allocate(&shape, dtype);
    let mut plans = interrupt::lock_when_free(gpu.fft_plans().expect("cuFFT is supported"));
    let done = plans.get(gpu, key).and_then(|plan| {
        // SAFETY: the rows are contiguous and aligned. Those that cuFFT overwrites are a copy.
        unsafe { plan.run(gpu, &rows, output.as_mut(), direction) }
    });
    done.unwrap_or_else(|status| fail(gpu, key, status));
    output
}

/// A scaled copy of a spectrum, in which the frequencies that mirror themselves are real.
/// NumPy ignores their imaginary part, and cuFFT does not.
fn prepared_for_inverse(gpu: &Gpu, spectrum: &View, length: usize) -> View {
    let dtype = spectrum.dtype();
    let mut plan = Plan::new(spectrum.shape());
    let value = plan.load(spectrum);
    let frequency = plan.index_along(spectrum.shape().len() - 1);
    let highest = if length.is_multiple_of(2) {
        length / 2
    } else {
        0
    };
    let ends = [0, highest].map(|end| {
        let end = plan.number(end, DType::I64);
        plan.apply(Op::Equal, &[frequency, end])
    });
    let mirrors_itself = plan.apply(Op::LogicalOr, &ends);
    let real = plan.apply(Op::Real, &[value]);
    let real = plan.cast(real, dtype);
    let value = plan.apply(Op::Where, &[mirrors_itself, real, value]);
    let scale = plan.number(1.0 / length as f64, dtype);
    let scaled = plan.apply(Op::Multiply, &[value, scale]);
    compute::evaluate(gpu, plan, scaled)
}

fn fail(gpu: &Gpu, Key { rows, length, .. }: Key, status: Status) -> ! {
    let hint = match status {
        ALLOC_FAILED => gpu.refuse_for_memory("a Fourier transform's plan"),
        MISSING_DEPENDENCY..=NVJITLINK_FAILURE => format!(
            ". It could not compile the plan, which needs the NVRTC and nvJitLink of its own \
             version: `{} install --cuda` fetches a matching set",
            cuprite_doctor::folders::command()
        ),
        _ => String::new(),
    };
    panic!("fft: cuFFT failed on {rows} rows of {length} with its error {status}{hint}")
}

impl Plans {
    fn get(&mut self, gpu: &Gpu, key: Key) -> Result<&FftPlan, Status> {
        if let Some(index) = self.0.iter().position(|plan| plan.key == key) {
            return Ok(&self.0[index]);
        }
        if self.0.len() == MAX_PLANS {
            // A queued transform may still use the plan.
            gpu.stream.wait(None);
            self.0.pop_front();
        }
        gpu.wait_for_room();
        let make = || gpu.with_idle_memory(|| FftPlan::new(gpu, key));
        self.0.push_back(activity::set_up(gpu, make)?);
        Ok(&self.0[self.0.len() - 1])
    }
}

impl FftPlan {
    fn new(gpu: &Gpu, key: Key) -> Result<Self, Status> {
        let stream = gpu.stream.bind();
        let mut handle = 0;
        // SAFETY: the pointer is to a live local.
        ffi::ok(unsafe { call!(cufft::cufftCreate(&mut handle)) })?;
        let mut plan = Self {
            key,
            handle,
            work_bytes: 0,
            rate: Rate::predictable(),
        };
        let mut length = key.length as i64;
        let packed = std::ptr::null_mut();
        // SAFETY: the plan was just made, the pointers are to live locals, and the stream is never
        // destroyed.
        unsafe {
            // The work area comes from the pool, so that the memory limit covers it.
            ffi::ok(call!(cufft::cufftSetAutoAllocation(handle, 0)))?;
            #[rustfmt::skip]
            ffi::ok(call!(cufft::cufftMakePlanMany64(
                handle, 1, &mut length,
                packed, 1, 0,
                packed, 1, 0,
                key.kind, key.rows as i64, &mut plan.work_bytes,
            )))?;
            ffi::ok(call!(cufft::cufftSetStream(handle, stream.cast())))?;
        }
        Ok(plan)
    }

    /// # Safety
    /// Both views must be contiguous and aligned, with the plan's sizes and dtypes. The input of a
    /// transform to real numbers is overwritten.
    unsafe fn run(
        &self,
        gpu: &Gpu,
        input: &View,
        output: ViewMut,
        direction: i32,
    ) -> Result<(), Status> {
        use cufftType::*;
        let mut work = gpu.allocate(&[self.work_bytes], DType::U8);
        let plan = self.handle;
        let from = input.start();
        let to = output.start();
        gpu.stream.bind();
        // SAFETY: as the caller promises, with a work area of the size that the plan asked for.
        let execute = || unsafe {
            ffi::ok(call!(cufft::cufftSetWorkArea(
                plan,
                work.as_mut().start().raw()
            )))?;
            ffi::ok(match self.key.kind {
                CUFFT_C2C => call!(cufft::cufftExecC2C(plan, from.raw(), to.raw(), direction)),
                CUFFT_Z2Z => call!(cufft::cufftExecZ2Z(plan, from.raw(), to.raw(), direction)),
                CUFFT_R2C => call!(cufft::cufftExecR2C(plan, from.raw(), to.raw())),
                CUFFT_D2Z => call!(cufft::cufftExecD2Z(plan, from.raw(), to.raw())),
                CUFFT_C2R => call!(cufft::cufftExecC2R(plan, from.raw(), to.raw())),
                CUFFT_Z2D => call!(cufft::cufftExecZ2D(plan, from.raw(), to.raw())),
            })
        };
        gpu.paced(&self.rate, 1.0, execute)
    }
}

impl Drop for FftPlan {
    fn drop(&mut self) {
        // SAFETY: the plan is destroyed once, when no transform of it is queued.
        unsafe { call!(cufft::cufftDestroy(self.handle)) };
    }
}
