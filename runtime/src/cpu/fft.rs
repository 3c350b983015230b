//! Fourier transforms on the CPU, by RustFFT and RealFFT.

use super::Cpu;
use crate::core::backend::Backend;
use crate::core::dtype::{DType, Native};
use crate::core::primitive::Transform;
use crate::core::view::View;
use crate::core::{activity, compute, interrupt, lock, threads};
use num_complex::Complex;
use realfft::RealFftPlanner;
use rustfft::{FftDirection, FftNum, FftPlanner};
use std::sync::{LazyLock, Mutex};

/// Points in one task.
const TASK: usize = 1 << 16;
/// A longer row can take over a second, so it is done on a thread that an interrupt may leave
/// behind. Its plan is too large to keep.
const LONG_ROW: usize = 1 << 23;

/// Planners, which keep the plans that they have made.
struct Planners<T: FftNum> {
    complex: FftPlanner<T>,
    real: RealFftPlanner<T>,
}

impl<T: FftNum> Planners<T> {
    fn new() -> Mutex<Self> {
        Mutex::new(Self {
            complex: FftPlanner::new(),
            real: RealFftPlanner::new(),
        })
    }
}

pub(super) fn transform(input: &View, transform: Transform) -> View {
    static SINGLE: LazyLock<Mutex<Planners<f32>>> = LazyLock::new(Planners::new);
    static DOUBLE: LazyLock<Mutex<Planners<f64>>> = LazyLock::new(Planners::new);
    if input.dtype().real() == DType::F32 {
        transform_as(&SINGLE, input, transform)
    } else {
        transform_as(&DOUBLE, input, transform)
    }
}

fn transform_as<T>(planners: &Mutex<Planners<T>>, input: &View, transform: Transform) -> View
where
    T: FftNum + Native,
    Complex<T>: Native,
{
    let length = match transform {
        Transform::ToReal(length) => length,
        _ => row_length(input),
    };
    if length <= LONG_ROW {
        return run(planners, input, transform);
    }
    let input = input.clone();
    interrupt::abandonable(move || {
        let _scope = activity::LaunchScope::enter();
        run(&Planners::<T>::new(), &input, transform)
    })
}

fn run<T>(planners: &Mutex<Planners<T>>, input: &View, transform: Transform) -> View
where
    T: FftNum + Native,
    Complex<T>: Native,
{
    const FITS: &str = "the rows have the plan's lengths";
    match transform {
        Transform::Forward => complex(planners, input, FftDirection::Forward),
        Transform::Inverse => complex(planners, input, FftDirection::Inverse),
        Transform::FromReal => {
            let plan = lock(planners).real.plan_fft_forward(row_length(input));
            each_row(
                input,
                transform,
                plan.get_scratch_len(),
                &|signal, spectrum, scratch| {
                    plan.process_with_scratch(signal, spectrum, scratch)
                        .expect(FITS)
                },
            )
        }
        Transform::ToReal(length) => {
            let plan = lock(planners).real.plan_fft_inverse(length);
            let scale = T::from_f64(1.0 / length as f64).expect("a float holds it");
            each_row(
                input,
                transform,
                plan.get_scratch_len(),
                &|spectrum, signal, scratch| {
                    prepare_inverse(spectrum, length, scale);
                    plan.process_with_scratch(spectrum, signal, scratch)
                        .expect(FITS)
                },
            )
        }
    }
}

fn complex<T>(planners: &Mutex<Planners<T>>, input: &View, direction: FftDirection) -> View
where
    T: FftNum,
    Complex<T>: Native,
{
    let length = row_length(input);
    let plan = lock(planners).complex.plan_fft(length, direction);
    let mut output = compute::copy(&Cpu, input);
    let rows = output.as_mut().into_slice();
    threads::for_chunks(rows, whole_rows(length), &|_, rows| plan.process(rows));
    output
}

/// What transforms one row, which it may overwrite, into another with some scratch memory.
type RowTransform<'a, In, Out, Scratch> =
    &'a (dyn Fn(&mut [In], &mut [Out], &mut [Scratch]) + Sync);

fn each_row<In: Native, Out: Native, Scratch: Native>(
    input: &View,
    transform: Transform,
    scratch_length: usize,
    process: RowTransform<In, Out, Scratch>,
) -> View {
    let input = compute::contiguous(&Cpu, input);
    let (shape, dtype) = transform.result(input.shape(), input.dtype());
    let mut output = Cpu.allocate(&shape, dtype);
    let length = row_length(&input);
    let result_length = row_length(&output);
    let results = output.as_mut().into_slice();
    threads::for_chunks(results, whole_rows(result_length), &|start, results| {
        let rows = input.as_slice::<In>()[start / result_length * length..].chunks(length);
        let mut copy = vec![In::default(); length];
        let mut scratch = vec![Scratch::default(); scratch_length];
        for (result, row) in results.chunks_mut(result_length).zip(rows) {
            copy.copy_from_slice(row);
            process(&mut copy, result, &mut scratch);
        }
    });
    output
}

/// Scales a spectrum, and makes real the frequencies that mirror themselves.
fn prepare_inverse<T: FftNum>(spectrum: &mut [Complex<T>], length: usize, scale: T) {
    spectrum[0].im = T::zero();
    if length.is_multiple_of(2) {
        spectrum[length / 2].im = T::zero();
    }
    for value in spectrum {
        *value = value.scale(scale);
    }
}

fn row_length(view: &View) -> usize {
    view.shape()[view.shape().len() - 1]
}

/// The elements in a task of rows of this length.
fn whole_rows(length: usize) -> usize {
    (TASK / length).max(1) * length
}
