//! Matrix products: as elementwise work for tiny matrices, else by cuBLAS or by our own kernel.

use super::family::Family;
use super::module::LaunchConfig;
use super::{Gpu, blas};
use crate::core::backend::Backend;
use crate::core::dtype::{DType, Kind};
use crate::core::layout::Region;
use crate::core::operation::Op;
use crate::core::plan::Plan;
use crate::core::pointer::Pointer;
use crate::core::view::{View, ViewMut};
use crate::core::{compute, interrupt};

/// cuBLAS pads matrices to whole tiles. So from this many results on, matrices whose sides but one
/// are this short are faster as elementwise work.
const MANY_RESULTS: usize = 1 << 16;
const TINY_SIDE: usize = 8;
/// The `F32` multiplications that one multiprocessor does in about 0.2 s. A larger product is done
/// in panels, between which an interrupt can stop it. Their size depends only on the card, so
/// results repeat.
const PANEL_WORK: usize = 1 << 35;
/// Panels have a multiple of this many rows, which keeps cuBLAS at full speed.
const PANEL_ROWS: usize = 256;
/// Roughly how many times slower our own kernel is.
const OWN_KERNEL_SLOWDOWN: usize = 16;
const TILE: usize = 32;
const THREADS: usize = 256;

#[repr(C)]
struct Factor<'a> {
    data: Pointer<'a>,
    batch: isize,
    row: isize,
    column: isize,
}

#[repr(C)]
struct Product<'a> {
    left: Factor<'a>,
    right: Factor<'a>,
    output: Pointer<'a>,
    m: usize,
    k: usize,
    n: usize,
}

pub(super) fn matmul(gpu: &Gpu, left: &View, right: &View) -> View {
    let count = left.shape()[0].max(right.shape()[0]);
    let [m, k, n] = [left.shape()[1], left.shape()[2], right.shape()[2]];
    let shape = [count, m, n];
    if k.max(m.min(n)) <= TINY_SIDE && count * m * n >= MANY_RESULTS {
        return as_elementwise(gpu, left, right, &shape);
    }
    let left = repeated(&compute::with_dense_matrices(gpu, left), count);
    let right = repeated(&compute::with_dense_matrices(gpu, right), count);
    let mut output = gpu.allocate(&shape, left.dtype());

    let budget = panel_work(gpu, left.dtype());
    let matrices_each = (budget / (m * n).saturating_mul(k)).max(1);
    let rows_each = (budget / (k * n)).max(1).next_multiple_of(PANEL_ROWS);
    for first in (0..count).step_by(matrices_each) {
        let matrices = matrices_each.min(count - first);
        let right = right.narrowed(0, first, matrices);
        for top in (0..m).step_by(rows_each) {
            interrupt::check();
            let panel = |shape: &[usize]| {
                let matrices = Region::whole(shape).narrowed(0, first, matrices);
                matrices.narrowed(1, top, rows_each.min(m - top))
            };
            let left = left.within(&panel(left.shape()));
            let output = output.as_mut().within(&panel(&shape));
            if !blas::multiply(gpu, &left, &right, &output) {
                with_own_kernel(gpu, &left, &right, output);
            }
        }
    }
    output
}

/// A stack with `count` matrices, which repeats a single one by a stride of 0.
fn repeated(stack: &View, count: usize) -> View {
    let shape = [count, stack.shape()[1], stack.shape()[2]];
    stack.with_layout(stack.layout().broadcast_to(&shape))
}

/// The multiplications in one panel.
fn panel_work(gpu: &Gpu, dtype: DType) -> usize {
    let mut slowdown = 1;
    if dtype.real() == DType::F64 {
        slowdown *= gpu.info.f64_slowdown.max(1) as usize;
    }
    match dtype.kind() {
        Kind::Complex => slowdown *= 4,
        Kind::Float => {}
        Kind::Bool | Kind::Int => slowdown *= OWN_KERNEL_SLOWDOWN,
    }
    PANEL_WORK * gpu.info.multiprocessors.max(1) as usize / slowdown
}

fn as_elementwise(gpu: &Gpu, left: &View, right: &View, shape: &[usize]) -> View {
    let mut plan = Plan::new(shape);
    let mut sum = None;
    for index in 0..left.shape()[2] {
        let column = plan.load(&left.narrowed(2, index, 1));
        let row = plan.load(&right.narrowed(1, index, 1));
        let factors = [column, row].map(|factor| plan.cast(factor, left.dtype().widened()));
        let term = plan.apply(Op::Multiply, &factors);
        sum = Some(sum.map_or(term, |sum| plan.apply(Op::Add, &[sum, term])));
    }
    let sum = plan.cast(sum.expect("the matrices are not empty"), left.dtype());
    compute::evaluate(gpu, plan, sum)
}

fn with_own_kernel(gpu: &Gpu, left: &View, right: &View, output: ViewMut) {
    assert!(output.layout().is_contiguous());
    if output.dtype().is_half() {
        let [left, right] = [left, right].map(|factor| compute::widened(gpu, factor));
        let mut wide = gpu.allocate(output.shape(), DType::F32);
        if !blas::multiply(gpu, &left, &right, &wide.as_mut()) {
            with_own_kernel(gpu, &left, &right, wide.as_mut());
        }
        return compute::copy_into(gpu, &wide, output);
    }
    let [count, m, n] = [0, 1, 2].map(|axis| output.shape()[axis]);
    let k = left.shape()[2];
    let product = Product {
        left: Factor::of(left),
        right: Factor::of(right),
        output: output.start(),
        m,
        k,
        n,
    };
    let blocks = count * m.div_ceil(TILE) * n.div_ceil(TILE);
    let config = LaunchConfig::new(blocks, THREADS).with_work(blocks as f64 * k as f64);
    // SAFETY: the views have these sizes and strides.
    unsafe {
        gpu.kernel(Family::Matmul, left.dtype(), "matmul")
            .launch_with(config, &product)
    };
}

impl<'a> Factor<'a> {
    fn of(stack: &'a View) -> Self {
        let strides = &stack.layout().strides;
        Self {
            data: stack.start(),
            batch: strides[0],
            row: strides[1],
            column: strides[2],
        }
    }
}
