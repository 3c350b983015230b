//! Running sums and products. Elements are taken in NumPy's order, so the results have its bits.

use super::Cpu;
use super::number::Ring;
use crate::core::backend::Backend;
use crate::core::dtype::with_type;
use crate::core::primitive::Total;
use crate::core::view::View;
use crate::core::{compute, interrupt, shape, threads};

/// Elements in one task, and between two looks for an interrupt.
const TASK: usize = 1 << 17;

pub(super) fn scan(input: &View, axis: usize, total: Total) -> View {
    let input = compute::contiguous(&Cpu, input);
    let mut output = Cpu.allocate(input.shape(), input.dtype());
    let [_, length, inner] = shape::around(input.shape(), axis);
    with_type!(computed: input.dtype(), T => {
        let values = input.as_slice::<T>();
        let totals = output.as_mut().into_slice::<T>();
        match total {
            Total::Sum => scan_slabs(values, totals, length, inner, T::plus),
            Total::Product => scan_slabs(values, totals, length, inner, T::times),
        }
    });
    output
}

/// Scans down the rows of each slab of `length` by `inner` elements.
fn scan_slabs<T: Ring>(
    values: &[T],
    totals: &mut [T],
    length: usize,
    inner: usize,
    combine: impl Fn(T, T) -> T + Sync,
) {
    let slab = length * inner;
    let step = (TASK / slab).max(1) * slab;
    threads::for_chunks(totals, step, &|start, totals| {
        let slabs = totals.chunks_mut(slab).zip(values[start..].chunks(slab));
        if inner > 1 {
            slabs.for_each(|(totals, values)| scan_rows(values, totals, inner, &combine));
        } else if length > TASK {
            slabs.for_each(|(totals, values)| scan_long_line(values, totals, &combine));
        } else {
            for (totals, values) in slabs {
                totals[0] = values[0];
                carry_on(values[0], &values[1..], &mut totals[1..], &combine);
            }
        }
    });
}

#[inline(always)]
fn scan_long_line<T: Ring>(values: &[T], totals: &mut [T], combine: impl Fn(T, T) -> T) {
    let mut total = values[0];
    totals[0] = total;
    for (totals, values) in totals[1..].chunks_mut(TASK).zip(values[1..].chunks(TASK)) {
        interrupt::check();
        total = carry_on(total, values, totals, &combine);
    }
}

/// Continues a running total through `values`, and returns its last.
#[inline(always)]
fn carry_on<T: Ring>(
    mut total: T,
    values: &[T],
    totals: &mut [T],
    combine: impl Fn(T, T) -> T,
) -> T {
    for (place, &value) in totals.iter_mut().zip(values) {
        total = combine(total, value);
        *place = total;
    }
    total
}

#[inline(always)]
fn scan_rows<T: Ring>(values: &[T], totals: &mut [T], width: usize, combine: impl Fn(T, T) -> T) {
    totals[..width].copy_from_slice(&values[..width]);
    for start in (width..values.len()).step_by(width) {
        interrupt::check();
        let (done, rest) = totals.split_at_mut(start);
        let pairs = done[start - width..].iter().zip(&values[start..]);
        for (place, (&above, &value)) in rest.iter_mut().zip(pairs) {
            *place = combine(above, value);
        }
    }
}
