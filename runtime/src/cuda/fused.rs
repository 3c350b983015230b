//! Compiles each fused kernel once, and launches it.

use super::Gpu;
use super::arguments::{self, Arguments, THREADS, Teams};
use super::codegen::Source;
use super::module::{Function, LaunchConfig};
use super::teams::{self, WARP};
use super::variant::{Frame, Variant};
use crate::core::backend::Backend;
use crate::core::dtype::DType;
use crate::core::lock;
use crate::core::plan::{Action, Origin, Plan, Reduction};
use crate::core::pointer::Pointer;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use std::sync::Arc;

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

pub(super) fn map(gpu: &Gpu, plan: &Plan) -> Arc<Origin> {
    let variant = Variant::for_map(plan);
    let kernel = kernel_for(gpu, plan, &variant);
    let (config, arguments) = Arguments::for_map(plan, &variant);
    // SAFETY: the kernel was generated for this plan, which holds its buffers.
    unsafe { kernel.fused.launch_with(config, arguments.as_words()) };
    Arc::clone(&kernel.origin)
}

pub(super) fn reduce(gpu: &Gpu, plan: &Plan, reduction: Reduction) -> Arc<Origin> {
    let variant = Variant::for_reduction(plan, reduction);
    let kernel = kernel_for(gpu, plan, &variant);
    let steps = variant.steps(plan);
    let count = steps[reduction.kept_axes(steps.len())].iter().product();
    let reduced = steps.iter().product::<usize>() / count;

    let (threads, team) = match variant.frame {
        Frame::Rows { threads, .. } => {
            (threads, teams::for_passes(variant.lanes, reduced, threads))
        }
        _ => (
            THREADS,
            teams::size(reduction.along_rows, variant.lanes, count, reduced),
        ),
    };
    let blocks = usize::div_ceil(count, threads / team);
    let splits = match reduction.is_staged {
        true => 1,
        false => teams::splits(gpu, reduction.along_rows, blocks, team, reduced),
    };
    let results = reduction.kept;
    let mut totals = (splits > 1).then(|| {
        let steps = plan.program.steps.iter();
        let each = steps.filter(|step| matches!(step.action, Action::Reduce { .. }));
        gpu.allocate(&[splits, results, each.count()], TOTAL)
    });
    let teams = Teams {
        reduced,
        team_bits: team.ilog2() as usize,
        results,
        partial: totals
            .as_mut()
            .map_or(Pointer::NULL, |totals| totals.as_mut().start()),
    };
    let arguments = Arguments::for_reduction(plan, &steps, count, teams);
    let mut config =
        LaunchConfig::new(blocks, threads).with_work(plan.size() as f64 * arguments::turns(plan));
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
        let mut sizes = [splits as u32, (THREADS / width).ilog2()];
        let [splits, team_bits] = sizes.each_mut().map(|size| std::ptr::from_mut(size).cast());
        let words = arguments.as_words().as_ptr().cast_mut().cast();
        let config = LaunchConfig::new(results.div_ceil(width), THREADS);
        // SAFETY: the first kernel has written these parts. The driver only reads the arguments.
        unsafe { finish.launch(config, &mut [words, splits, team_bits]) };
    }
    Arc::clone(&kernel.origin)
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
    let source = Source::new(&plan.program, variant);
    let module = gpu.compile_own(&source.whole());
    Kernel {
        variant: variant.clone(),
        origin: Arc::new(Origin {
            program: plan.program.clone(),
            source: Some(source.readable()),
        }),
        fused: module.own_function("fused"),
        finish: matches!(variant.frame, Frame::Reduce { .. })
            .then(|| module.own_function("finish")),
    }
}
