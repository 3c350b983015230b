//! Fourier transforms on the CPU, by RustFFT.

use super::{for_ranges, slice_mut};
use crate::{DType, interrupt, lock};
use num_complex::Complex;
use rayon::prelude::*;
use rustfft::{FftDirection, FftNum, FftPlanner};
use std::ops::Range;
use std::sync::{LazyLock, Mutex};

/// A longer row can take over a second, so it is done on a copy that an interrupt may leave behind.
const LONG: usize = 1 << 23;

/// Transforms each row in place, without scaling.
///
/// # Safety
/// `address` must hold `rows * length` values of the complex `dtype` that nothing else uses.
pub(crate) unsafe fn transform(
    dtype: DType,
    address: usize,
    rows: usize,
    length: usize,
    inverse: bool,
) {
    static SINGLE: LazyLock<Mutex<FftPlanner<f32>>> =
        LazyLock::new(|| Mutex::new(FftPlanner::new()));
    static DOUBLE: LazyLock<Mutex<FftPlanner<f64>>> =
        LazyLock::new(|| Mutex::new(FftPlanner::new()));
    let direction = if inverse {
        FftDirection::Inverse
    } else {
        FftDirection::Forward
    };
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
    // SAFETY: each use has its own rows.
    let part = |rows: Range<usize>| unsafe {
        slice_mut::<Complex<T>>(
            address + rows.start * length * size_of::<Complex<T>>(),
            rows.len() * length,
        )
    };
    if length <= LONG {
        let plan = lock(planner).plan_fft(length, direction);
        return for_ranges(rows, (1 << 16) / length, &|rows| plan.process(part(rows)));
    }
    let mut copy = part(0..rows).to_vec();
    let done = interrupt::abandonable(move || {
        let plan = FftPlanner::new().plan_fft(length, direction);
        copy.par_chunks_mut(length)
            .for_each(|row| plan.process(row));
        copy
    });
    part(0..rows).copy_from_slice(&done);
}
