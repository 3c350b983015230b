//! Matrix products on the CPU: faer for floats and complex numbers, and a plain loop for integers.

use super::number::Ring;
use super::{for_ranges, slice_mut};
use crate::backend::Matmul;
use crate::dtype::with_real_type;
use crate::{DType, interrupt};
use faer::{Accum, MatMut, MatRef, Par};
use num_complex::Complex;

/// # Safety
/// The job's addresses must be of live buffers with its dtype, sizes and strides.
pub(crate) unsafe fn matmul(job: &Matmul) {
    // SAFETY: as the caller promises.
    unsafe {
        match job.dtype {
            DType::F32 => with_faer::<f32>(job),
            DType::F64 => with_faer::<f64>(job),
            DType::C64 => with_faer::<Complex<f32>>(job),
            DType::C128 => with_faer::<Complex<f64>>(job),
            exact => with_real_type!(exact, T => with_loops::<T>(job)),
        }
    }
}

unsafe fn with_faer<T: faer::traits::ComplexField + Ring>(job: &Matmul) {
    let ([m, k, n], (a, [a_batch, a_row, a_column]), (b, [b_batch, b_row, b_column])) =
        (job.sizes, job.a, job.b);
    // Panels of rows keep each call short enough for an interrupt.
    let panel = ((1usize << 33) / (k * n)).max(64);
    let product = |index: usize, par: Par| {
        for row in (0..m).step_by(panel) {
            interrupt::check();
            let rows = panel.min(m - row);
            // SAFETY: the views lie within the job's buffers, and each index has its own output.
            let (a, b, out) = unsafe {
                (
                    MatRef::from_raw_parts(
                        (a as *const T).add(index * a_batch + row * a_row),
                        rows,
                        k,
                        a_row as isize,
                        a_column as isize,
                    ),
                    MatRef::from_raw_parts(
                        (b as *const T).add(index * b_batch),
                        k,
                        n,
                        b_row as isize,
                        b_column as isize,
                    ),
                    MatMut::from_raw_parts_mut(
                        (job.output as *mut T).add((index * m + row) * n),
                        rows,
                        n,
                        n as isize,
                        1,
                    ),
                )
            };
            faer::linalg::matmul::matmul(
                out.transpose_mut(),
                Accum::Replace,
                b.transpose(),
                a.transpose(),
                T::UNIT,
                par,
            );
        }
    };
    match m * k * n {
        work @ ..0x20_0000 => for_ranges(job.batch, 0x20_0000 / work, &|range| {
            range.for_each(|index| product(index, Par::Seq))
        }),
        _ => (0..job.batch).for_each(|index| product(index, Par::rayon(0))),
    }
}

unsafe fn with_loops<T: Ring>(job: &Matmul) {
    let ([m, k, n], (a, [a_batch, a_row, a_column]), (b, [b_batch, b_row, b_column])) =
        (job.sizes, job.a, job.b);
    for_ranges(job.batch * m, (1 << 20) / (k * n), &|rows| {
        for row in rows {
            // SAFETY: the indices are within the job's sizes, and each task has its own rows.
            unsafe {
                let out = slice_mut::<T>(job.output + row * n * size_of::<T>(), n);
                out.fill(T::default());
                for i in 0..k {
                    let factor =
                        *(a as *const T).add(row / m * a_batch + row % m * a_row + i * a_column);
                    let b = (b as *const T).add(row / m * b_batch + i * b_row);
                    out.iter_mut()
                        .enumerate()
                        .for_each(|(j, out)| *out = out.plus(factor.times(*b.add(j * b_column))));
                }
            }
        }
    });
}
