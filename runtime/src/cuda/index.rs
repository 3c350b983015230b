//! The routines that find or follow positions: searches, masks and scatters.

use super::family::Family;
use super::module::LaunchConfig;
use super::{Gpu, scan};
use crate::core::backend::Backend;
use crate::core::compute;
use crate::core::dtype::DType;
use crate::core::pointer::Pointer;
use crate::core::primitive::{ScatterMode, Side};
use crate::core::view::{View, ViewMut};

const THREADS: usize = 256;
const SEARCH_THREADS: usize = 512;
/// The flags of a mask that one warp takes.
pub(super) const RUN: usize = 1024;
const RUNS_PER_BLOCK: usize = THREADS / 32;
/// A target that is this small, and is hit this often, is summed in shared memory first.
const FEW_BINS_BYTES: usize = 32 << 10;
const MANY_HITS: usize = 256;

#[repr(C)]
struct SearchArgs<'a> {
    table: Pointer<'a>,
    size: usize,
    values: Pointer<'a>,
    output: Pointer<'a>,
    count: usize,
    after_equals: usize,
}

#[repr(C)]
struct MaskArgs<'a> {
    mask: Pointer<'a>,
    size: usize,
    counts: Pointer<'a>,
    positions: Pointer<'a>,
}

#[repr(C)]
struct ScatterArgs<'a> {
    target: Pointer<'a>,
    size: usize,
    positions: Pointer<'a>,
    values: Pointer<'a>,
    value_stride: usize,
    count: usize,
}

pub(super) fn search(gpu: &Gpu, table: &View, values: &View, side: Side) -> View {
    let mut places = gpu.allocate(values.shape(), DType::I64);
    let count = values.size();
    let args = SearchArgs {
        table: table.start(),
        size: table.size(),
        values: values.start(),
        output: places.as_mut().start(),
        count,
        after_equals: usize::from(side == Side::Right),
    };
    let blocks = gpu.looping_blocks(count, SEARCH_THREADS);
    let config = LaunchConfig::new(blocks, SEARCH_THREADS).with_work(count as f64);
    // SAFETY: the views are contiguous, with these sizes.
    unsafe {
        gpu.kernel(Family::Search, table.dtype(), "search")
            .launch_with(config, &args)
    };
    places
}

pub(super) fn nonzero(gpu: &Gpu, mask: &View) -> View {
    let runs = mask.size().div_ceil(RUN);
    let launch = |name: &str, counts: Pointer, positions: Pointer| {
        let args = MaskArgs {
            mask: mask.start(),
            size: mask.size(),
            counts,
            positions,
        };
        let config = LaunchConfig::new(runs.div_ceil(RUNS_PER_BLOCK), THREADS);
        // SAFETY: there is a count for each run, and a position for each flag that was counted.
        unsafe {
            gpu.kernel(Family::Mask, DType::Bool, name)
                .launch_with(config, &args)
        };
    };
    let mut counts = gpu.allocate(&[runs], DType::I64);
    launch("count_true", counts.as_mut().start(), Pointer::NULL);
    scan::sum_in_place(gpu, counts.as_mut());
    let found = compute::to_vec::<i64>(gpu, &counts.narrowed(0, runs - 1, 1))[0];
    let mut positions = gpu.allocate(&[found as usize], DType::I64);
    launch("list_true", counts.start(), positions.as_mut().start());
    positions
}

pub(super) fn scatter(
    gpu: &Gpu,
    target: ViewMut,
    positions: &View,
    values: &View,
    mode: ScatterMode,
) {
    let dtype = target.dtype();
    let count = positions.size();
    let target_bytes = target.size() * dtype.itemsize();
    let has_few_bins = dtype.itemsize() >= size_of::<u32>()
        && target_bytes <= FEW_BINS_BYTES
        && count >= MANY_HITS * target.size();
    let blocks = gpu.looping_blocks(count, THREADS);
    let mut config = LaunchConfig::new(blocks, THREADS).with_work(count as f64);
    let name = match mode {
        ScatterMode::Put => "put",
        ScatterMode::Add if has_few_bins => {
            config.shared = target_bytes;
            "add_to_few"
        }
        ScatterMode::Add => "add",
    };
    let args = ScatterArgs {
        target: target.start(),
        size: target.size(),
        positions: positions.start(),
        values: values.start(),
        value_stride: usize::from(values.size() > 1),
        count,
    };
    // SAFETY: the views are contiguous, and the kernels skip positions outside the target.
    unsafe {
        gpu.kernel(Family::Scatter, dtype, name)
            .launch_with(config, &args)
    };
}
