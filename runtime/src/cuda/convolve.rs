//! Convolves two matrices, by the kernels of `kernels/convolve.cu`.

use super::Gpu;
use super::family::Family;
use super::module::LaunchConfig;
use crate::core::backend::Backend;
use crate::core::dtype::DType;
use crate::core::pointer::Pointer;
use crate::core::primitive::Window;
use crate::core::view::View;

const POINT_THREADS: usize = 256;
const SPAN_THREADS: usize = 128;

#[repr(C)]
struct Matrix<'a> {
    data: Pointer<'a>,
    rows: usize,
    columns: usize,
}

#[repr(C)]
struct Args<'a> {
    image: Matrix<'a>,
    filter: Matrix<'a>,
    output: Matrix<'a>,
    row_offset: usize,
    column_offset: usize,
}

impl<'a> Matrix<'a> {
    fn new(data: Pointer<'a>, shape: &[usize]) -> Self {
        Self {
            data,
            rows: shape[0],
            columns: shape[1],
        }
    }
}

/// The neighbouring results that a thread makes. An odd number keeps threads in different banks.
pub(super) fn results_each(dtype: DType) -> usize {
    if dtype.itemsize() <= size_of::<f32>() {
        15
    } else {
        7
    }
}

pub(super) fn convolve(gpu: &Gpu, image: &View, filter: &View, window: Window) -> View {
    let dtype = image.dtype();
    let [rows, columns] = window.shape;
    let span = SPAN_THREADS * results_each(dtype);
    // Rows that fill under a quarter of a span are faster with a thread for each result.
    let (name, blocks, threads) = if columns >= span / 4 {
        (
            "convolve_spans",
            rows * columns.div_ceil(span),
            SPAN_THREADS,
        )
    } else {
        (
            "convolve_points",
            (rows * columns).div_ceil(POINT_THREADS),
            POINT_THREADS,
        )
    };
    let config = LaunchConfig::new(blocks, threads).with_work(blocks as f64 * filter.size() as f64);

    let mut output = gpu.allocate(&window.shape, dtype);
    let args = Args {
        image: Matrix::new(image.start(), image.shape()),
        filter: Matrix::new(filter.start(), filter.shape()),
        output: Matrix::new(output.as_mut().start(), &window.shape),
        row_offset: window.start[0],
        column_offset: window.start[1],
    };
    // SAFETY: the views are contiguous, with these shapes.
    unsafe {
        gpu.kernel(Family::Convolve, dtype, name)
            .launch_with(config, &args)
    };
    output
}
