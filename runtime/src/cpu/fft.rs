//! Fourier transforms on the CPU, by RustFFT.

use super::{for_ranges, slice_mut};
use crate::{DType, lock};
use num_complex::Complex;
use rustfft::{FftDirection, FftNum, FftPlanner};
use std::sync::{LazyLock, Mutex};

/// Transforms each row in place, without scaling.
///
/// # Safety
/// `address` must hold `rows * length` values of the complex `dtype` that nothing else uses.
pub(crate) unsafe fn transform(dtype: DType, address: usize, rows: usize, length: usize, inverse: bool) {
    static SINGLE: LazyLock<Mutex<FftPlanner<f32>>> = LazyLock::new(|| Mutex::new(FftPlanner::new()));
    static DOUBLE: LazyLock<Mutex<FftPlanner<f64>>> = LazyLock::new(|| Mutex::new(FftPlanner::new()));
    let direction = if inverse { FftDirection::Inverse } else { FftDirection::Forward };
    // SAFETY: as the caller promises.
    unsafe {
        if dtype == DType::C64 {
            run(&SINGLE, address, rows, length, direction)
        } else {
            run(&DOUBLE, address, rows, length, direction)
        }
    }
}

unsafe fn run<T: FftNum>(
    planner: &Mutex<FftPlanner<T>>,
    address: usize,
    rows: usize,
    length: usize,
    direction: FftDirection,
) {
    let plan = lock(planner).plan_fft(length, direction);
    for_ranges(rows, (1 << 16) / length, &|rows| {
        // SAFETY: each task has its own rows.
        plan.process(unsafe {
            slice_mut::<Complex<T>>(address + rows.start * length * size_of::<Complex<T>>(), rows.len() * length)
        });
    });
}
