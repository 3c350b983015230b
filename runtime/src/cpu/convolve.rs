//! Convolves two matrices, one tap at a time over a stretch of a row.

use super::Cpu;
use super::number::Ring;
use super::simd::simd;
use crate::core::backend::Backend;
use crate::core::dtype::{Native, with_type};
use crate::core::pointer::Pointer;
use crate::core::primitive::Window;
use crate::core::threads;
use crate::core::view::View;

/// Results in a stretch, which stays in the first-level cache while all taps pass over it.
const STRETCH: usize = 2048;
/// Products in one task.
const TASK_WORK: usize = 1 << 20;

struct Matrix<'a, T> {
    elements: &'a [T],
    rows: usize,
    columns: usize,
}

impl<'a, T: Native> Matrix<'a, T> {
    fn of(view: &'a View) -> Self {
        Self {
            elements: view.as_slice(),
            rows: view.shape()[0],
            columns: view.shape()[1],
        }
    }

    #[inline(always)]
    fn row(&self, index: usize) -> &'a [T] {
        &self.elements[index * self.columns..][..self.columns]
    }
}

pub(super) fn convolve(image: &View, filter: &View, window: Window) -> View {
    let mut output = Cpu.allocate(&window.shape, image.dtype());
    with_type!(computed: image.dtype(), T => {
        let results = output.as_mut().into_slice::<T>();
        convolve_as(&Matrix::of(image), &Matrix::of(filter), window, results)
    });
    output
}

fn convolve_as<T: Ring + Native>(
    image: &Matrix<T>,
    filter: &Matrix<T>,
    window: Window,
    results: &mut [T],
) {
    let [rows, columns] = window.shape;
    let [top, left] = window.start;
    let stretches = columns.div_ceil(STRETCH);
    let work_each = columns.min(STRETCH) * filter.elements.len();
    let results = Pointer::to_mut(results);
    threads::for_ranges(rows * stretches, TASK_WORK / work_each, &|range| {
        for stretch in range {
            let row = stretch / stretches;
            let first = stretch % stretches * STRETCH;
            let place = results.add::<T>(row * columns + first);
            // SAFETY: each stretch is its own part of the results.
            let totals = unsafe { place.slice_mut(STRETCH.min(columns - first)) };
            simd(
                #[inline(always)]
                || convolve_stretch(image, filter, top + row, left + first, totals),
            );
        }
    });
}

/// The results from column `x` on in row `y` of the full convolution.
#[inline(always)]
fn convolve_stretch<T: Ring + Native>(
    image: &Matrix<T>,
    filter: &Matrix<T>,
    y: usize,
    x: usize,
    totals: &mut [T],
) {
    totals.fill(T::default());
    let taps_down = (y + 1).saturating_sub(image.rows)..filter.rows.min(y + 1);
    let taps_across = (x + 1).saturating_sub(image.columns)..filter.columns.min(x + totals.len());
    for i in taps_down {
        let taps = filter.row(i);
        let values = image.row(y - i);
        for j in taps_across.clone() {
            let tap = taps[j];
            let skipped = j.saturating_sub(x);
            for (total, &value) in totals[skipped..].iter_mut().zip(&values[x + skipped - j..]) {
                *total = total.plus(value.times(tap));
            }
        }
    }
}
