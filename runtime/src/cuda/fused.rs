//! Works out the launches of a fused kernel.

use super::Gpu;
use super::arguments::{self, Arguments, THREADS, Teams};
use super::compiled::{Entry, Kernel};
use super::module::LaunchConfig;
use super::teams::{self, WARP};
use super::variant::{Frame, Parts, Variant};
use crate::core::dtype::DType;
use crate::core::plan::{Action, Origin, Plan, Reduction};
use crate::core::pointer::Pointer;
use crate::core::view::View;
use std::sync::Arc;

/// A block of rows this short ends too soon, so it takes so many turns. Rows that teams read with
/// no wide loads may be longer.
const TINY_ROW: usize = 4;
const SHORT_ROW: usize = 63;
const TURNS: usize = 4;
/// No total is larger: a complex number, or a value with its position.
const TOTAL: DType = DType::C128;

pub(super) fn map(gpu: &Gpu, plan: &Plan) -> Arc<Origin> {
    let variant = Variant::for_map(plan, gpu.is_small(plan));
    let kernel = Kernel::of(gpu, plan, &variant);
    let (config, arguments) = Arguments::for_map(plan, &variant);
    // SAFETY: the kernel was generated for this plan, which holds its buffers.
    unsafe { kernel.launch(Entry::Fused, config, arguments.as_words(), plan) };
    Arc::clone(&kernel.origin)
}

pub(super) fn reduce(gpu: &Gpu, plan: &Plan, reduction: Reduction) -> Arc<Origin> {
    let mut variant = Variant::for_reduction(plan, reduction, gpu.is_small(plan));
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
    let longest = match team > 1 && variant.lanes <= 2 {
        true => SHORT_ROW,
        false => TINY_ROW,
    };
    let has_tiny_blocks =
        reduction.along_rows && reduction.reduced <= longest && !reduction.is_staged;
    let own_parts = match splits {
        1 if has_tiny_blocks && count * team > TURNS * gpu.resident_threads => Parts::InTurns,
        1 => Parts::None,
        _ if results == 1 => Parts::OfOne,
        _ => Parts::OfSeveral,
    };
    if let Frame::Reduce { parts, .. } = &mut variant.frame {
        *parts = own_parts;
    }
    let blocks = if own_parts == Parts::InTurns {
        blocks.div_ceil(TURNS)
    } else {
        blocks
    };
    let kernel = Kernel::of(gpu, plan, &variant);
    let mut totals = (splits > 1).then(|| {
        let steps = plan.program.steps.iter();
        let each = steps.filter(|step| matches!(step.action, Action::Reduce { .. }));
        View::allocate(gpu.pool, &[splits, results, each.count()], TOTAL)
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
    unsafe { kernel.launch(Entry::Fused, config, arguments.as_words(), plan) };

    if own_parts == Parts::OfSeveral {
        let width = results.next_power_of_two().min(WARP);
        let entry = Entry::Finish([splits as u32, (THREADS / width).ilog2()]);
        let config = LaunchConfig::new(results.div_ceil(width), THREADS);
        // SAFETY: the first kernel has written these parts.
        unsafe { kernel.launch(entry, config, arguments.as_words(), plan) };
    }
    Arc::clone(&kernel.origin)
}

impl Gpu {
    /// Whether a plan leaves the card partly idle even with a thread for each element.
    pub(super) fn is_small(&self, plan: &Plan) -> bool {
        plan.size() <= self.resident_threads / 2
    }
}
