//! Running sums and products, by the kernels of `kernels/scan.cu`.

use super::Gpu;
use super::family::Family;
use super::ffi::{call, check};
use super::module::LaunchConfig;
use crate::core::backend::Backend;
use crate::core::dtype::DType;
use crate::core::pointer::Pointer;
use crate::core::primitive::Total;
use crate::core::view::{View, ViewMut};
use crate::core::{compute, shape};

const THREADS: usize = 256;
/// Lines across rows get a thread each, in small blocks that spread over the card.
const LINE_THREADS: usize = 64;
/// Fewer such lines than this leave the card idle, unless they are also short.
const FEW_LINES: usize = 4096;
const SHORT_LINE: usize = 256;
/// A row of up to this length is scanned by one warp, and a longer one by a block for each tile.
const SHORT_ROW: usize = 2048;
const TILE_BYTES: usize = 32 << 10;
const WARP: usize = 32;

#[repr(C)]
struct Args<'a> {
    input: Pointer<'a>,
    output: Pointer<'a>,
    lines: usize,
    length: usize,
    inner: usize,
    /// The tiles in a long row, or the lanes for a short one.
    tiles: usize,
    states: Pointer<'a>,
}

pub(super) fn scan(gpu: &Gpu, input: &View, axis: usize, total: Total) -> View {
    let sizes @ [outer, length, inner] = shape::around(input.shape(), axis);
    if inner > 1 && outer * inner < FEW_LINES && length > SHORT_LINE {
        let last = input.shape().len() - 1;
        let rows = scan(gpu, &input.with_axes_swapped(axis, last), last, total);
        return rows.with_axes_swapped(axis, last);
    }
    let input = compute::contiguous(gpu, input);
    let mut output = gpu.allocate(input.shape(), input.dtype());
    // SAFETY: both are contiguous, with these sizes.
    unsafe { launch(gpu, total, input.start(), output.as_mut(), sizes) };
    output
}

/// Replaces contiguous counts with their running sum.
pub(super) fn sum_in_place(gpu: &Gpu, counts: ViewMut) {
    assert!(counts.layout().is_contiguous());
    let sizes = [1, counts.size(), 1];
    // SAFETY: each kernel reads an element before it writes that one.
    unsafe { launch(gpu, Total::Sum, counts.start(), counts, sizes) };
}

/// Scans along the middle one of three axes.
///
/// # Safety
/// The input and the output must be contiguous, with these sizes and one dtype.
unsafe fn launch(gpu: &Gpu, total: Total, input: Pointer, output: ViewMut, sizes: [usize; 3]) {
    let [outer, length, inner] = sizes;
    let dtype = output.dtype();
    let lines = outer * inner;
    let mut states;
    let mut args = Args {
        input,
        output: output.start(),
        lines,
        length,
        inner,
        tiles: 0,
        states: Pointer::NULL,
    };
    let (name, config) = if inner > 1 {
        let blocks = lines.div_ceil(LINE_THREADS);
        ("scan_lines", LaunchConfig::new(blocks, LINE_THREADS))
    } else if length <= SHORT_ROW {
        args.tiles = length.next_power_of_two().min(WARP);
        let blocks = (lines * args.tiles).div_ceil(THREADS);
        ("scan_rows", LaunchConfig::new(blocks, THREADS))
    } else {
        args.tiles = (length * dtype.itemsize()).div_ceil(TILE_BYTES);
        // Each 32 bits of a total are published in a word of their own.
        let words_each = dtype.itemsize() / size_of::<u32>();
        states = zeros(gpu, lines * args.tiles * words_each);
        args.states = states.as_mut().start();
        ("scan_tiles", LaunchConfig::new(lines * args.tiles, THREADS))
    };
    let config = config.with_work(output.size() as f64);
    // SAFETY: as the caller promises.
    unsafe {
        gpu.kernel(Family::Scan(total), dtype, name)
            .launch_with(config, &args)
    };
}

pub(super) fn zeros(gpu: &Gpu, words: usize) -> View {
    let mut view = gpu.allocate(&[words], DType::U64);
    let bytes = view.footprint();
    let stream = gpu.stream.for_work();
    // SAFETY: the new view has that many bytes.
    let status = unsafe {
        let start = view.as_mut().start().address();
        call!(driver::cuMemsetD8Async(start, 0, bytes, stream))
    };
    check(status, "clearing memory");
    view
}
