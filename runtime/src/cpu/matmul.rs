//! Matrix products on the CPU: faer for floats and complex numbers, and a plain loop for integers.

use super::Cpu;
use super::number::Ring;
use crate::core::backend::Backend;
use crate::core::dtype::{Native, with_type};
use crate::core::view::View;
use crate::core::{compute, interrupt, threads};
use faer::traits::ComplexField;
use faer::{Accum, MatMut, MatRef, Par};

/// A product with fewer multiplications is not worth sharing between cores.
const TASK_WORK: usize = 1 << 21;
/// Multiplications between two looks for an interrupt.
const PANEL_WORK: usize = 1 << 33;
const LEAST_PANEL_ROWS: usize = 64;

pub(super) fn matmul(left: &View, right: &View) -> View {
    if left.dtype().is_half() {
        let [left_wide, right_wide] = [left, right].map(|factor| compute::widened(&Cpu, factor));
        return compute::copy_as(&Cpu, &matmul(&left_wide, &right_wide), left.dtype());
    }
    let left = compute::with_dense_matrices(&Cpu, left);
    let right = compute::with_dense_matrices(&Cpu, right);
    let count = left.shape()[0].max(right.shape()[0]);
    let mut output = Cpu.allocate(&[count, left.shape()[1], right.shape()[2]], left.dtype());
    let products = output.as_mut();
    with_type!(inexact: left.dtype(), T => {
        with_faer::<T>(&left, &right, products.into_slice())
    }, else with_type!(exact: left.dtype(), T => {
        with_loops::<T>(&left, &right, products.into_slice())
    }));
    output
}

/// One matrix of a stack. A stack of one serves for every index.
pub(super) fn matrix<T: Native>(stack: &View, index: usize) -> MatRef<'_, T> {
    let &[count, rows, columns] = stack.shape() else {
        unreachable!("a stack has three axes")
    };
    assert!(stack.dtype() == T::DTYPE && (count == 1 || index < count));
    let strides = &stack.layout().strides;
    let skipped = if count == 1 {
        0
    } else {
        index as isize * strides[0]
    };
    // SAFETY: the matrix is within the view, whose elements are of this type and do not change.
    unsafe {
        let first = stack.start().raw::<T>().offset(skipped);
        MatRef::from_raw_parts(first, rows, columns, strides[1], strides[2])
    }
}

fn with_faer<T: ComplexField + Ring + Native>(left: &View, right: &View, products: &mut [T]) {
    let size = left.shape()[1] * right.shape()[2];
    let work_each = size * left.shape()[2];
    let multiply_from = |first: usize, products: &mut [T], cores: Par| {
        for (index, product) in (first..).zip(products.chunks_mut(size)) {
            multiply(matrix(left, index), matrix(right, index), product, cores);
        }
    };
    if work_each >= TASK_WORK {
        return multiply_from(0, products, Par::rayon(0));
    }
    let step = TASK_WORK / work_each * size;
    threads::for_chunks(products, step, &|start, products| {
        multiply_from(start / size, products, Par::Seq)
    });
}

/// One product, in panels of rows that are short enough for an interrupt.
fn multiply<T: ComplexField + Ring>(left: MatRef<T>, right: MatRef<T>, out: &mut [T], cores: Par) {
    let columns = right.ncols();
    let panel_rows = (PANEL_WORK / (right.nrows() * columns)).max(LEAST_PANEL_ROWS);
    for (index, panel) in out.chunks_mut(panel_rows * columns).enumerate() {
        interrupt::check();
        let rows = panel.len() / columns;
        let left = left.subrows(index * panel_rows, rows);
        // faer is fastest on column-major results, so it computes the transpose.
        let panel = MatMut::from_column_major_slice_mut(panel, columns, rows);
        let factors = [right.transpose(), left.transpose()];
        faer::linalg::matmul::matmul(
            panel,
            Accum::Replace,
            factors[0],
            factors[1],
            T::UNIT,
            cores,
        );
    }
}

fn with_loops<T: Ring + Native>(left: &View, right: &View, products: &mut [T]) {
    let &[_, rows, inner] = left.shape() else {
        unreachable!("a stack has three axes")
    };
    let columns = right.shape()[2];
    let step = (TASK_WORK / 2 / (inner * columns)).max(1) * columns;
    threads::for_chunks(products, step, &|start, products| {
        for (row, totals) in (start / columns..).zip(products.chunks_mut(columns)) {
            let factors = matrix::<T>(left, row / rows).row(row % rows);
            let right = matrix::<T>(right, row / rows);
            totals.fill(T::default());
            for (&factor, values) in factors.iter().zip(right.row_iter()) {
                match values.try_as_row_major() {
                    Some(adjacent) => add_multiple(totals, factor, adjacent.as_slice().iter()),
                    None => add_multiple(totals, factor, values.iter()),
                }
            }
        }
    });
}

#[inline(always)]
fn add_multiple<'a, T: Ring + 'a>(
    totals: &mut [T],
    factor: T,
    values: impl Iterator<Item = &'a T>,
) {
    for (total, &value) in totals.iter_mut().zip(values) {
        *total = total.plus(factor.times(value));
    }
}
