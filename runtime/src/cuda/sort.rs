//! Sorts rows by the kernels of `kernels/sort.cu`: short ones whole, and long ones by digits.

use super::family::Family;
use super::module::LaunchConfig;
use super::{Gpu, scan};
use crate::core::backend::Backend;
use crate::core::compute;
use crate::core::dtype::{DType, Kind, with_type};
use crate::core::pointer::Pointer;
use crate::core::primitive::{Reducer, SortResult};
use crate::core::view::View;

const THREADS: usize = 256;
/// The places that one block sorts whole, and its threads.
const SHORT_ROW: usize = 2048;
const SHORT_THREADS: usize = 512;
/// A tile fills this much shared memory.
const TILE_BYTES: usize = 32 << 10;
const DIGIT_BITS: usize = 8;
/// From this many integers on, it pays to find out which of their digits differ.
const WORTH_BOUNDING: usize = 1 << 20;

#[derive(Clone, Copy)]
#[repr(C)]
struct Args<'a> {
    input: Pointer<'a>,
    output: Pointer<'a>,
    positions_in: Pointer<'a>,
    positions_out: Pointer<'a>,
    counts: Pointer<'a>,
    states: Pointer<'a>,
    rows: usize,
    length: usize,
    /// The tiles in a long row, or the padded length of a short one.
    tiles: usize,
    pass: usize,
    passes: usize,
    least: u64,
    minus_one: i64,
}

/// The elements of a tile that each thread takes.
pub(super) fn elements_each(dtype: DType, result: SortResult) -> usize {
    let widest = dtype.itemsize().max(result.dtype(dtype).itemsize());
    TILE_BYTES / widest.max(size_of::<u32>()) / THREADS
}

pub(super) fn sort(gpu: &Gpu, input: &View, result: SortResult) -> View {
    let length = input.shape()[input.shape().len() - 1];
    let args = Args {
        input: input.start(),
        output: Pointer::NULL,
        positions_in: Pointer::NULL,
        positions_out: Pointer::NULL,
        counts: Pointer::NULL,
        states: Pointer::NULL,
        rows: input.size() / length,
        length,
        tiles: 0,
        pass: 0,
        passes: 0,
        least: 0,
        minus_one: -1,
    };
    if length <= SHORT_ROW {
        sort_whole(gpu, input, result, args)
    } else {
        sort_by_digits(gpu, input, result, args)
    }
}

fn sort_whole(gpu: &Gpu, input: &View, result: SortResult, args: Args) -> View {
    let mut sorted = gpu.allocate(input.shape(), result.dtype(input.dtype()));
    let output = sorted.as_mut().start();
    let padded = args.length.next_power_of_two();
    let args = Args {
        output,
        positions_out: output,
        tiles: padded,
        ..args
    };
    let config = LaunchConfig::new(args.rows.div_ceil(SHORT_ROW / padded), SHORT_THREADS);
    let kernel = gpu.kernel(Family::Sort(result), input.dtype(), "sort_short");
    // SAFETY: the kernel writes one of its two outputs, which has room for every row.
    unsafe { kernel.launch_with(config, &args) };
    sorted
}

fn sort_by_digits(gpu: &Gpu, input: &View, result: SortResult, args: Args) -> View {
    let dtype = input.dtype();
    let (least, passes) = digits_that_differ(gpu, input);
    let tiles = args.length.div_ceil(THREADS * elements_each(dtype, result));
    let config = LaunchConfig::new(args.rows * tiles, THREADS);
    let count_digits = gpu.kernel(Family::Sort(result), dtype, "count_digits");
    let move_digits = gpu.kernel(Family::Sort(result), dtype, "move_digits");

    let pair = |dtype: DType| [(); 2].map(|()| gpu.allocate(input.shape(), dtype));
    let mut values = pair(dtype);
    let mut positions = (result == SortResult::Indices).then(|| pair(DType::I64));
    let [mut counts, mut states] =
        [passes, tiles].map(|each| scan::zeros(gpu, (args.rows * each) << DIGIT_BITS));
    let value_places = places(&mut values);
    let position_places = positions.as_mut().map_or([Pointer::NULL; 2], places);

    let mut args = Args {
        counts: counts.as_mut().start(),
        states: states.as_mut().start(),
        tiles,
        passes,
        least,
        ..args
    };
    let mut counting = LaunchConfig::new(args.rows, THREADS).with_work(input.size() as f64);
    counting.grid[1] = (gpu.resident_threads / THREADS)
        .div_ceil(args.rows)
        .min(tiles) as u32;
    // SAFETY: there is a count for each digit of each pass of each row.
    unsafe { count_digits.launch_with(counting, &args) };
    for pass in 0..passes {
        // Passes alternate within each pair, so that the last one writes the first view.
        let side = (passes - 1 - pass) % 2;
        args.output = value_places[side];
        args.positions_out = position_places[side];
        args.pass = pass;
        // SAFETY: each pass reads what the one before wrote, and all places have the input's size.
        unsafe { move_digits.launch_with(config, &args) };
        args.input = args.output;
        args.positions_in = args.positions_out;
    }
    let [sorted, _] = positions.unwrap_or(values);
    sorted
}

fn places(pair: &mut [View; 2]) -> [Pointer<'_>; 2] {
    pair.each_mut().map(|view| view.as_mut().start())
}

/// Whether a sort first waits for the least and the greatest element.
pub(super) fn reads_bounds(input: &View) -> bool {
    let dtype = input.dtype();
    dtype.kind() == Kind::Int && dtype.itemsize() > 1 && input.size() >= WORTH_BOUNDING
}

/// The least key, and the number of digits in which keys differ from it.
fn digits_that_differ(gpu: &Gpu, input: &View) -> (u64, usize) {
    let dtype = input.dtype();
    if !reads_bounds(input) {
        return (0, dtype.itemsize());
    }
    let ends = [Reducer::Min, Reducer::Max].map(|reducer| compute::reduce_all(gpu, input, reducer));
    let [least, greatest] =
        ends.map(|end| with_type!(int: dtype, T => i128::from(compute::to_vec::<T>(gpu, &end)[0])));
    // An integer's key is its distance from the least of its type.
    let least_of_type = *dtype.range().expect("the dtype is an integer").start();
    let bits = (greatest - least).max(1).ilog2() as usize + 1;
    ((least - least_of_type) as u64, bits.div_ceil(DIGIT_BITS))
}
