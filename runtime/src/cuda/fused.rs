//! Compiles each fused kernel once, and launches it.

use super::Gpu;
use super::arguments::{Arguments, THREADS, Teams};
use super::codegen::Source;
use super::module::{Function, LaunchConfig};
use super::variant::{Frame, Variant};
use crate::core::backend::Backend;
use crate::core::dtype::DType;
use crate::core::lock;
use crate::core::plan::{Origin, Plan, Reduction};
use crate::core::pointer::Pointer;
use crate::core::view::ViewMut;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use std::sync::Arc;

const WARP: usize = 32;
/// A team is halved until each member gets this many loads. Down columns it gets twice as many.
const LOADS_EACH: usize = 8;
/// The most neighbouring results in a block that reduces down columns.
const BLOCK_WIDTH: usize = 64;
/// A thread that added more loads one after another would lose accuracy.
const MAX_LOADS_EACH: usize = 1 << 14;
/// The limit of a grid's second axis.
const MAX_SPLITS: usize = 65_535;
/// No total is larger: a complex number, or a value with its position.
const TOTAL: DType = DType::C128;

pub(super) struct Kernel {
    variant: Variant,
    origin: Arc<Origin>,
    fused: Function,
    /// Merges the parts of a reduction that several blocks shared.
    finish: Option<Function>,
}

/// Kernels by the hash of their program and variant, so that a lookup need not own either.
pub(super) type Cache = FxHashMap<u64, Vec<&'static Kernel>>;

/// `Parts` in `kernels/reduce.cu`.
#[repr(C)]
struct Parts<'a> {
    partial: Pointer<'a>,
    out: Pointer<'a>,
    results: usize,
    splits: usize,
    team_bits: usize,
}

pub(super) fn map(gpu: &Gpu, plan: &Plan) -> Arc<Origin> {
    let variant = Variant::for_map(plan);
    let kernel = kernel_for(gpu, plan, &variant);
    let (config, arguments) = Arguments::for_map(plan, &variant);
    // SAFETY: the kernel was generated for this plan, which holds its buffers.
    unsafe { kernel.fused.launch_with(config, arguments.as_words()) };
    Arc::clone(&kernel.origin)
}

pub(super) fn reduce(gpu: &Gpu, plan: &Plan, reduction: Reduction, output: ViewMut) -> Arc<Origin> {
    let variant = Variant::for_reduction(plan, reduction);
    let kernel = kernel_for(gpu, plan, &variant);
    let steps = variant.steps(plan);
    let (first, second) = steps.split_at(reduction.split);
    let (kept, reduced) = if reduction.along_rows {
        (first, second)
    } else {
        (second, first)
    };
    let count = kept.iter().product();
    let reduced = reduced.iter().product();

    let team = team_size(reduction.along_rows, variant.lanes, count, reduced);
    let blocks = usize::div_ceil(count, THREADS / team);
    let splits = splits(gpu, reduction.along_rows, blocks, reduced / team)
        .max(reduced.div_ceil(team * MAX_LOADS_EACH))
        .clamp(1, MAX_SPLITS);
    let results = reduction.kept;
    let mut totals = (splits > 1).then(|| gpu.allocate(&[splits, results], TOTAL));
    let partial = totals
        .as_mut()
        .map_or(Pointer::NULL, |totals| totals.as_mut().start());
    let out = output.start();

    let teams = Teams {
        reduced,
        team_bits: team.ilog2() as usize,
        results,
        partial,
        out,
    };
    let arguments = Arguments::new(plan, &steps, count, Some(teams));
    let mut config = LaunchConfig::new(blocks, THREADS).with_work(plan.size() as f64);
    config.grid[1] = splits as u32;
    // SAFETY: the kernel was generated for this plan, and there is room for every total.
    unsafe { kernel.fused.launch_with(config, arguments.as_words()) };

    let merges_itself = reduction.along_rows && results == 1;
    if let Some(finish) = kernel
        .finish
        .as_ref()
        .filter(|_| splits > 1 && !merges_itself)
    {
        let width = results.next_power_of_two().min(WARP);
        let parts = Parts {
            partial,
            out,
            results,
            splits,
            team_bits: (THREADS / width).ilog2() as usize,
        };
        let config = LaunchConfig::new(results.div_ceil(width), THREADS);
        // SAFETY: the first kernel has written these parts.
        unsafe { finish.launch_with(config, &parts) };
    }
    Arc::clone(&kernel.origin)
}

/// The threads that share each of `count` results, which take `loads` loads each.
fn team_size(along_rows: bool, lanes: usize, count: usize, loads: usize) -> usize {
    let with_loads_each = |each: usize| 1usize << (loads / each).max(1).ilog2();
    if !along_rows {
        let width = count.next_power_of_two().min(BLOCK_WIDTH);
        return with_loads_each(2 * LOADS_EACH).min(THREADS / width);
    }
    // Vectors coalesce only if enough neighbours take them, even at two loads each.
    let to_coalesce = match lanes {
        1 => 1,
        _ => with_loads_each(2).min(WARP / lanes.min(4)),
    };
    with_loads_each(LOADS_EACH).max(to_coalesce).min(THREADS)
}

/// How many blocks should share each result, to fill the card.
///
/// The program plays no part, so that fusing keeps the order of a sum.
fn splits(gpu: &Gpu, along_rows: bool, blocks: usize, loads_each: usize) -> usize {
    let most_resident = gpu.resident_threads / THREADS;
    // Down columns each lane has its own total, whose registers leave room for fewer blocks.
    let resident = if along_rows {
        most_resident
    } else {
        most_resident * 3 / 4
    };
    // Few blocks are split into one full wave, and more into enough to even out the last wave.
    let to_fill = if 4 * blocks <= resident {
        resident / blocks
    } else {
        (2 * resident).div_ceil(blocks)
    };
    to_fill.min(loads_each / LOADS_EACH)
}

fn kernel_for(gpu: &Gpu, plan: &Plan, variant: &Variant) -> &'static Kernel {
    let key = FxBuildHasher.hash_one((&plan.program, variant));
    let is_match =
        |kernel: &&&Kernel| kernel.variant == *variant && kernel.origin.program == plan.program;
    if let Some(kernel) = lock(&gpu.fused)
        .get(&key)
        .into_iter()
        .flatten()
        .find(is_match)
    {
        return kernel;
    }
    // Other threads go on meanwhile. At worst two of them compile the same kernel.
    let kernel = Box::leak(Box::new(compile(gpu, plan, variant)));
    lock(&gpu.fused).entry(key).or_default().push(kernel);
    kernel
}

#[cold]
fn compile(gpu: &Gpu, plan: &Plan, variant: &Variant) -> Kernel {
    let reducer = match variant.frame {
        Frame::Reduce { reducer, .. } => Some(reducer),
        _ => None,
    };
    let source = Source::new(&plan.program, variant);
    let module = gpu.compile_own(&source.whole());
    Kernel {
        variant: variant.clone(),
        origin: Arc::new(Origin {
            program: plan.program.clone(),
            reducer,
            source: Some(source.readable()),
        }),
        fused: module.own_function("fused"),
        finish: reducer.map(|_| module.own_function("finish")),
    }
}
