//! Compiles each fused kernel once, sizes its launches and packs their arguments.

use super::module::{Function, Launch};
use super::variant::{Frame, Variant};
use super::{Gpu, codegen};
use crate::lock;
use crate::memory::Buffer;
use crate::plan::{Origin, Plan, ReduceLayout, Reducer};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::hash::BuildHasher;
use std::sync::Arc;

const THREADS: usize = 256;

pub(super) struct Kernel {
    variant: Variant,
    origin: Arc<Origin>,
    fused: Function,
    finish: Option<Function>,
}

pub(super) type Cache = FxHashMap<u64, Vec<&'static Kernel>>;
/// A kernel's `Args`, as `access.cu` declares them.
pub(crate) type Fields = SmallVec<[usize; 32]>;

impl Gpu {
    pub fn map(&self, plan: &Plan) -> Arc<Origin> {
        let variant = Variant::for_map(plan);
        let kernel = self.kernel(plan, &variant);
        let (blocks, fields) = variant.map_arguments(plan);
        // SAFETY: the kernel was generated for this plan, which holds its buffers.
        unsafe {
            self.launch_own(
                &kernel.fused,
                Launch::new(blocks, THREADS as u32, cost(plan)),
                &fields,
            )
        };
        Arc::clone(&kernel.origin)
    }

    pub fn reduce(
        &self,
        plan: &Plan,
        layout: ReduceLayout,
        reducer: Reducer,
        out: usize,
    ) -> Arc<Origin> {
        let variant = Variant::for_reduction(plan, layout, reducer);
        let kernel = self.kernel(plan, &variant);
        let steps = variant.steps(plan);
        let (first, second) = (
            steps[..layout.split].iter().product::<usize>(),
            steps[layout.split..].iter().product::<usize>(),
        );
        let (count, reduced) = if layout.along_rows {
            (first, second)
        } else {
            (second, first)
        };

        // Each member of a team gets 8 to 32 loads, or fewer where neighbours need it to coalesce.
        let with_loads = |each: usize| 1usize << (reduced / each).max(1).ilog2();
        let team = match layout.along_rows {
            true if variant.lanes == 1 => with_loads(8).min(THREADS),
            true => with_loads(8)
                .max(with_loads(2).min(32 / variant.lanes.min(4)))
                .min(THREADS),
            false => with_loads(16).min(THREADS / count.next_power_of_two().min(64)),
        };
        let blocks = count.div_ceil(THREADS / team);
        // Few results are split over as many blocks as run at once, and more over enough to even out the last wave.
        // A total for each lane takes registers. The program plays no part, so that fusing keeps the order of a sum.
        let resident = self.resident_threads / THREADS * if layout.along_rows { 4 } else { 3 } / 4;
        let to_fill = if 4 * blocks <= resident {
            resident / blocks
        } else {
            (2 * resident).div_ceil(blocks)
        };
        // Long sums are split too, or they would lose accuracy.
        let splits = to_fill
            .min(reduced / (8 * team))
            .max(reduced.div_ceil(team << 14))
            .clamp(1, 65_535);

        let partial = (splits > 1).then(|| Buffer::new(plan.device, splits * layout.kept * 16));
        let partial_address = partial.as_ref().map_or(0, |buffer| buffer.address);
        let fields = fields(
            plan,
            &steps,
            &[
                count,
                reduced,
                team.ilog2() as usize,
                layout.kept,
                partial_address,
                out,
            ],
        );
        let mut launch = Launch::new(blocks, THREADS as u32, cost(plan));
        launch.grid[1] = splits as u32;
        // SAFETY: the kernels were generated for this plan, and no total is over 16 bytes.
        unsafe {
            self.launch_own(&kernel.fused, launch, &fields);
            if let (Some(finish), true) = (
                &kernel.finish,
                splits > 1 && (layout.kept > 1 || !layout.along_rows),
            ) {
                let width = layout.kept.next_power_of_two().min(32);
                let fields = [
                    partial_address,
                    out,
                    layout.kept,
                    splits,
                    (THREADS / width).ilog2() as usize,
                ];
                self.launch_own(
                    finish,
                    Launch::new(layout.kept.div_ceil(width), THREADS as u32, 0),
                    &fields,
                );
            }
        }
        Arc::clone(&kernel.origin)
    }

    fn kernel(&self, plan: &Plan, variant: &Variant) -> &'static Kernel {
        let mut cache = lock(&self.fused);
        let alike = cache
            .entry(FxBuildHasher.hash_one((&plan.program, variant)))
            .or_default();
        if let Some(kernel) = alike
            .iter()
            .find(|kernel| kernel.variant == *variant && kernel.origin.program == plan.program)
        {
            return kernel;
        }
        let reducer = if let Frame::Reduce { reducer, .. } = variant.frame {
            Some(reducer)
        } else {
            None
        };
        let source = codegen::Source::new(&plan.program, variant);
        let module = self.compile_own(&source.whole());
        let origin = Arc::new(Origin {
            program: plan.program.clone(),
            reducer,
            cuda: Some(source.readable()),
        });
        let kernel = Kernel {
            variant: variant.clone(),
            origin,
            fused: module.function("fused"),
            finish: reducer.map(|_| module.function("finish")),
        };
        alike.push(Box::leak(Box::new(kernel)));
        alike[alike.len() - 1]
    }
}

fn cost(plan: &Plan) -> usize {
    plan.size()
        .saturating_mul(4 * (plan.inputs.len() + plan.outputs.len()) + plan.program.steps.len() / 2)
}

impl Variant {
    /// The blocks and arguments of an elementwise launch.
    pub fn map_arguments(&self, plan: &Plan) -> (usize, Fields) {
        let steps = self.steps(plan);
        let count = steps.iter().product();
        let blocks = if let Frame::Map { unroll } = self.frame {
            usize::div_ceil(count, THREADS * unroll)
        } else {
            count
        };
        (blocks, fields(plan, &steps, &[count]))
    }

    /// The plan's shape in vectors or tiles.
    fn steps(&self, plan: &Plan) -> crate::shape::Dims {
        let (width, height) = if let Frame::Tile { width, height } = self.frame {
            (width, height)
        } else {
            (self.lanes, 1)
        };
        let mut steps = plan.shape.clone();
        if let Frame::Reduce {
            skewed: true,
            split,
            ..
        } = self.frame
        {
            steps[split] += self.lanes - 1;
        }
        steps
            .iter_mut()
            .rev()
            .zip([width, height])
            .for_each(|(size, step)| *size = size.div_ceil(step));
        steps
    }
}

fn fields(plan: &Plan, steps: &[usize], frame: &[usize]) -> Fields {
    let last = plan.shape.len() - 1;
    let mut fields = Fields::from_slice(&[plan.shape[last], plan.shape[last.saturating_sub(1)]]);
    fields.extend_from_slice(frame);
    for &size in steps {
        // Granlund and Montgomery's multiplier turns a 32-bit division into a multiply and a shift.
        let shift = size.next_power_of_two().ilog2() as usize;
        let multiplier = if shift < 32 {
            (((1 << shift) - size) << 32) / size + 1
        } else {
            0
        };
        fields.extend_from_slice(&[size, multiplier | shift << 32]);
    }
    for access in plan.accesses() {
        fields.push(access.start);
        fields.extend(access.strides.iter().map(|&stride| stride as usize));
    }
    // C++ has no empty arrays, so each list has one spare entry.
    fields.resize(fields.len() + last + 2, 0);
    fields.extend(plan.words.iter().map(|&word| word as usize).chain([0]));
    fields
}
