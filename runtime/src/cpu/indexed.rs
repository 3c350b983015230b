//! Scans, scatters, searches, masks and convolutions on the CPU.
//!
//! Safety, for each function: the job's addresses must be of live buffers with its dtype and sizes.

use super::loops::simd;
use super::number::{Ordered, Ring};
use super::{for_ranges, slice, slice_mut};
use crate::backend::{Convolve, Mask, Scan, Scatter, Search};
use crate::dtype::{with_real_type, with_type};
use crate::interrupt;

const TASK: usize = 1 << 17;

pub(crate) unsafe fn scan(job: &Scan) {
    // SAFETY: see the module's comment.
    with_type!(job.dtype, T => unsafe { if job.multiply { scan_with(job, T::times) } else { scan_with(job, T::plus) } })
}

/// Elements are taken in order, as NumPy takes them, so the results are the same to the bit.
unsafe fn scan_with<T: Ring>(job: &Scan, combine: impl Fn(T, T) -> T + Sync) {
    let [outer, length, inner] = job.shape;
    let size = length * inner;
    for_ranges(outer, TASK / size, &|range| {
        for start in range.map(|i| i * size * size_of::<T>()) {
            // SAFETY: each task has its own part of the output.
            let (input, output) = unsafe {
                (
                    slice::<T>(job.input + start, size),
                    slice_mut::<T>(job.output + start, size),
                )
            };
            output[..inner].copy_from_slice(&input[..inner]);
            if inner == 1 {
                let mut total = input[0];
                for (output, input) in output[1..].chunks_mut(TASK).zip(input[1..].chunks(TASK)) {
                    interrupt::check();
                    for (output, &value) in output.iter_mut().zip(input) {
                        total = combine(total, value);
                        *output = total;
                    }
                }
                continue;
            }
            for row in (inner..size).step_by(inner) {
                let (done, rest) = output.split_at_mut(row);
                for ((output, &above), &value) in
                    rest.iter_mut().zip(&done[row - inner..]).zip(&input[row..])
                {
                    *output = combine(above, value);
                }
            }
        }
    });
}

pub(crate) unsafe fn scatter(job: &Scatter) {
    with_type!(job.dtype, T => {
        // SAFETY: see the module's comment.
        let (target, positions, values) = unsafe {
            (slice_mut::<T>(job.target, job.target_size), slice::<i64>(job.positions, job.count), slice::<T>(job.values, if job.one_value { 1 } else { job.count }))
        };
        for (&position, &value) in positions.iter().zip(values.iter().cycle()) {
            if let Some(element) = target.get_mut(position as usize) {
                *element = if job.add { element.plus(value) } else { value };
            }
        }
    })
}

pub(crate) unsafe fn search(job: &Search) {
    with_real_type!(job.dtype, T => for_ranges(job.count, TASK / 8, &|range| {
        // SAFETY: see the module's comment. Each task has its own part of the output.
        let (table, values, output) = unsafe {
            (slice::<T>(job.table, job.table_size), slice::<T>(job.values, job.count), slice_mut::<i64>(job.output + range.start * 8, range.len()))
        };
        let steps = values[range].chunks(ABREAST).zip(output.chunks_mut(ABREAST));
        match job.after_equals {
            true => steps.for_each(|(values, output)| rank(table, values, output, |entry, key| entry <= key)),
            false => steps.for_each(|(values, output)| rank(table, values, output, |entry, key| entry < key)),
        }
    }))
}

/// Searches that advance together, so that none waits for its own last load.
const ABREAST: usize = 16;

/// How many entries go before each value.
#[inline(always)]
fn rank<T: Ordered>(
    table: &[T],
    values: &[T],
    output: &mut [i64],
    goes_before: impl Fn(u64, u64) -> bool,
) {
    let keys: [u64; ABREAST] = std::array::from_fn(|i| values[i.min(values.len() - 1)].key());
    let (mut lows, mut size) = ([0; ABREAST], table.len());
    while size > 0 {
        let half = size.div_ceil(2);
        for (low, &key) in lows.iter_mut().zip(&keys) {
            *low += std::hint::select_unpredictable(
                goes_before(table[*low + half - 1].key(), key),
                half,
                0,
            );
        }
        size -= half;
    }
    output
        .iter_mut()
        .zip(lows)
        .for_each(|(output, low)| *output = low as i64);
}

pub(crate) unsafe fn mask(job: &Mask) {
    for_ranges(job.size.div_ceil(Mask::RUN), TASK / Mask::RUN, &|runs| {
        for run in runs {
            let (first, count) = (
                run * Mask::RUN,
                (job.counts as *mut usize).wrapping_add(run),
            );
            // SAFETY: see the module's comment. Each run has its own count and its own part of the list.
            unsafe {
                let flags = slice::<bool>(job.mask + first, Mask::RUN.min(job.size - first));
                let Some(positions) = job.positions else {
                    *count = flags
                        .iter()
                        .map(|&flag| u16::from(flag))
                        .sum::<u16>()
                        .into();
                    continue;
                };
                let before = if run > 0 { *count.sub(1) } else { 0 };
                let (list, mut next) = (
                    slice_mut::<usize>(positions + 8 * before, *count - before),
                    0,
                );
                // Every position is written and only some are kept, so that no branch depends on a flag.
                for (position, &flag) in (first..).zip(flags) {
                    let Some(place) = list.get_mut(next) else {
                        break;
                    };
                    *place = position;
                    next += usize::from(flag);
                }
            }
        }
    });
}

pub(crate) unsafe fn convolve(job: &Convolve) {
    // SAFETY: see the module's comment.
    with_type!(job.dtype, T => unsafe { convolve_as::<T>(job) })
}

unsafe fn convolve_as<T: Ring>(job: &Convolve) {
    const WIDTH: usize = 2048;
    let ((image, [height, width]), (filter, [taps_down, taps_across]), (output, [rows, columns])) =
        (job.image, job.filter, job.output);
    let pieces = columns.div_ceil(WIDTH);
    for_ranges(
        rows * pieces,
        8 * TASK / (columns.min(WIDTH) * taps_down * taps_across),
        &|range| {
            for (row, first) in range.map(|piece| (piece / pieces, piece % pieces * WIDTH)) {
                // SAFETY: each task has its own part of the output.
                let (image, filter, out) = unsafe {
                    let out = slice_mut::<T>(
                        output + (row * columns + first) * size_of::<T>(),
                        WIDTH.min(columns - first),
                    );
                    (
                        slice::<T>(image, height * width),
                        slice::<T>(filter, taps_down * taps_across),
                        out,
                    )
                };
                out.fill(T::default());
                let (y, x) = (row + job.offset[0], first + job.offset[1]);
                simd(
                    #[inline(always)]
                    || {
                        for i in (y + 1).saturating_sub(height)..taps_down.min(y + 1) {
                            for j in (x + 1).saturating_sub(width)..taps_across.min(x + out.len()) {
                                let (tap, skip) =
                                    (filter[i * taps_across + j], j.saturating_sub(x));
                                for (out, &value) in out[skip..]
                                    .iter_mut()
                                    .zip(&image[(y - i) * width..][x + skip - j..width])
                                {
                                    *out = out.plus(value.times(tap));
                                }
                            }
                        }
                    },
                );
            }
        },
    );
}
