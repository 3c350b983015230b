//! The elementwise steps around the libraries' routines, on stacks of matrices.

use crate::core::compute;
use crate::core::dtype::DType;
use crate::core::operation::Op;
use crate::core::plan::Plan;
use crate::core::view::View;
use crate::cuda::Gpu;

pub(super) fn transposed(stack: &View) -> View {
    stack.with_axes_swapped(1, 2)
}

/// A copy with the same shape, whose matrices lie column by column as the libraries want them.
pub(super) fn column_major_copy(gpu: &Gpu, stack: &View) -> View {
    transposed(&compute::copy(gpu, &transposed(stack)))
}

/// New column-major matrices, which the caller must fill.
pub(super) fn column_major(gpu: &Gpu, [count, rows, columns]: [usize; 3], dtype: DType) -> View {
    use crate::core::backend::Backend;
    transposed(&gpu.allocate(&[count, columns, rows], dtype))
}

pub(super) fn sizes(stack: &View) -> [usize; 3] {
    stack.shape().try_into().expect("a stack has three axes")
}

pub(super) fn lower_triangle(gpu: &Gpu, stack: &View) -> View {
    triangle(gpu, stack, Op::GreaterEqual)
}

pub(super) fn upper_triangle(gpu: &Gpu, stack: &View) -> View {
    triangle(gpu, stack, Op::LessEqual)
}

/// The elements whose row and column compare so, with zeros for the others.
fn triangle(gpu: &Gpu, stack: &View, comparison: Op) -> View {
    let mut plan = Plan::new(stack.shape());
    let place = [1, 2].map(|axis| plan.index_along(axis));
    let is_kept = plan.apply(comparison, &place);
    let value = plan.load(stack);
    let zero = plan.number(0, stack.dtype());
    let result = plan.apply(Op::Where, &[is_kept, value, zero]);
    compute::evaluate(gpu, plan, result)
}

pub(super) fn adjoint(gpu: &Gpu, stack: &View) -> View {
    let stack = transposed(stack);
    if stack.dtype().real() == stack.dtype() {
        return stack;
    }
    let mut plan = Plan::new(stack.shape());
    let value = plan.load(&stack);
    let result = plan.apply(Op::Conj, &[value]);
    compute::evaluate(gpu, plan, result)
}

/// The diagonals of LU factors, negated where a row was swapped, and zero for a singular matrix.
///
/// `swaps` counts rows from 1, and `infos` has LAPACK's `info` for each matrix.
pub(super) fn signed_pivots(gpu: &Gpu, factors: &View, swaps: &View, infos: &View) -> View {
    let mut plan = Plan::new(swaps.shape());
    let pivot = plan.load(&factors.with_layout(factors.layout().diagonal()));
    let negated = plan.apply(Op::Negative, &[pivot]);

    let row = plan.index_along(1);
    let one = plan.number(1, DType::I64);
    let own_row = plan.apply(Op::Add, &[row, one]);
    let swap = plan.load(swaps);
    let swap = plan.cast(swap, DType::I64);
    let stayed = plan.apply(Op::Equal, &[swap, own_row]);
    let signed = plan.apply(Op::Where, &[stayed, pivot, negated]);

    let as_column = infos
        .layout()
        .rearranged(&[infos.size(), 1], &[Some(0), None]);
    let info = plan.load(&infos.with_layout(as_column));
    let is_singular = plan.cast(info, DType::Bool);
    let zero = plan.number(0, factors.dtype());
    let result = plan.apply(Op::Where, &[is_singular, zero, signed]);
    compute::evaluate(gpu, plan, result)
}

/// The numbers of the matrices whose `info` tells of a failure. This waits for the GPU.
pub(super) fn failed(gpu: &Gpu, infos: &View) -> Vec<usize> {
    let infos = compute::to_vec::<i32>(gpu, infos);
    (0..infos.len())
        .filter(|&index| infos[index] != 0)
        .collect()
}
