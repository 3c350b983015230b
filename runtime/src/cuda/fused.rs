//! Chooses the variant of a fused kernel that suits a plan's layout, and launches it.

use super::module::{Function, Launch};
use super::{Gpu, codegen};
use crate::lock;
use crate::memory::Buffer;
use crate::plan::{Access, Origin, Plan, ReduceLayout, Reducer};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::hash::BuildHasher;
use std::sync::Arc;

const THREADS: usize = 256;

/// All that a kernel's source depends on, besides its program.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    pub frame: Frame,
    pub axes: usize,
    /// Whether indices need 64 bits.
    pub wide: bool,
    /// Neighbouring elements that a thread takes at once.
    pub lanes: usize,
    /// For each input, then each output.
    pub lies: SmallVec<[Lie; 16]>,
}

/// The loop around the generated code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Frame {
    Map {
        unroll: usize,
    },
    Tile {
        width: usize,
        height: usize,
    },
    /// `skewed` rows start between 16-byte boundaries, and are read from the boundary before.
    Reduce {
        unroll: usize,
        reducer: Reducer,
        along_rows: bool,
        split: usize,
        skewed: bool,
    },
}

/// How an input or output lies along the last axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Lie {
    Aligned,
    Adjacent,
    Constant,
    Strided,
    /// Transposed, and read through shared memory.
    Staged,
}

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
        unsafe { self.launch_own(&kernel.fused, Launch::new(blocks, THREADS as u32, cost(plan)), &fields) };
        Arc::clone(&kernel.origin)
    }

    pub fn reduce(&self, plan: &Plan, layout: ReduceLayout, reducer: Reducer, out: usize) -> Arc<Origin> {
        let variant = Variant::for_reduction(plan, layout, reducer);
        let kernel = self.kernel(plan, &variant);
        let steps = variant.steps(plan);
        let (first, second) =
            (steps[..layout.split].iter().product::<usize>(), steps[layout.split..].iter().product::<usize>());
        let (count, reduced) = if layout.along_rows { (first, second) } else { (second, first) };

        // Each member of a team gets about sixteen loads, unless neighbours need it to coalesce.
        let by_length = 1 << (reduced / 16).max(1).ilog2();
        let team = match layout.along_rows {
            true => by_length.max(reduced.next_power_of_two().min(32 / variant.lanes.min(4))).min(THREADS),
            false => by_length.min(THREADS / count.next_power_of_two().min(64)),
        };
        let blocks = count.div_ceil(THREADS / team);
        // Few results are split over more blocks. So are long sums, which would lose accuracy.
        let each_multiprocessor = if variant.lanes == 1 { 32 } else { 16 };
        let to_fill =
            (each_multiprocessor * self.info.multiprocessors as usize).div_ceil(blocks).min(reduced / (8 * team));
        let chunk =
            reduced.div_ceil(to_fill.max(reduced.div_ceil(team << 14)).clamp(1, 65_535)).next_multiple_of(8 * team);
        let splits = reduced.div_ceil(chunk);

        let partial = (splits > 1).then(|| Buffer::new(plan.device, splits * layout.kept * 16));
        let partial_address = partial.as_ref().map_or(0, |buffer| buffer.address);
        let fields =
            fields(plan, &steps, &[count, reduced, chunk, team.ilog2() as usize, layout.kept, partial_address, out]);
        let mut launch = Launch::new(blocks, THREADS as u32, cost(plan));
        launch.grid[1] = splits as u32;
        // SAFETY: the kernels were generated for this plan, and no total is over 16 bytes.
        unsafe {
            self.launch_own(&kernel.fused, launch, &fields);
            if let (Some(finish), true) = (&kernel.finish, splits > 1 && (layout.kept > 1 || !layout.along_rows)) {
                let width = layout.kept.next_power_of_two().min(32);
                let fields = [partial_address, out, layout.kept, splits, (THREADS / width).ilog2() as usize];
                self.launch_own(finish, Launch::new(layout.kept.div_ceil(width), THREADS as u32, 0), &fields);
            }
        }
        Arc::clone(&kernel.origin)
    }

    fn kernel(&self, plan: &Plan, variant: &Variant) -> &'static Kernel {
        let mut cache = lock(&self.fused);
        let alike = cache.entry(FxBuildHasher.hash_one((&plan.program, variant))).or_default();
        if let Some(kernel) =
            alike.iter().find(|kernel| kernel.variant == *variant && kernel.origin.program == plan.program)
        {
            return kernel;
        }
        let reducer = if let Frame::Reduce { reducer, .. } = variant.frame { Some(reducer) } else { None };
        let source = codegen::Source::new(&plan.program, variant);
        let module = self.compile_own(&source.whole());
        let origin = Arc::new(Origin { program: plan.program.clone(), reducer, cuda: Some(source.readable()) });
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
    plan.size().saturating_mul(4 * (plan.inputs.len() + plan.outputs.len()) + plan.program.steps.len() / 2)
}

impl Variant {
    pub fn for_map(plan: &Plan) -> Self {
        let (axes, steps) = (plan.shape.len(), plan.program.steps.len());
        let (length, height) = (plan.shape[axes - 1], if axes > 1 { plan.shape[axes - 2] } else { 1 });
        // Elements for each thread: more keep memory busy, and fewer compile faster.
        let each = if steps <= 24 { 8 } else { 4 };
        let mut variant = Self::new(plan, Frame::Map { unroll: 1 }, lanes(plan).min(if steps <= 8 { 16 } else { 4 }));
        let fits = |lie: &Lie| matches!(lie, Lie::Aligned | Lie::Constant);
        let (inputs, outputs) = variant.lies.split_at(plan.inputs.len());
        if outputs.iter().all(|&lie| lie == Lie::Aligned) && (axes == 1 || inputs.iter().all(fits)) {
            variant.frame = Frame::Map { unroll: (each / variant.lanes).clamp(1, 2) };
            return variant;
        }

        let mut variant = Self::new(plan, Frame::Map { unroll: each }, 1);
        if height >= 12 && length >= 16 {
            let mut shared = 48 << 10;
            for (lie, input) in variant.lies.iter_mut().zip(&plan.inputs) {
                let tile = 64 * 33 * input.itemsize;
                if *lie == Lie::Strided && input.strides[axes - 2].abs() == 1 && (1..=shared).contains(&tile) {
                    (*lie, shared) = (Lie::Staged, shared - tile);
                }
            }
            if variant.lies.contains(&Lie::Staged) {
                variant.frame = Frame::Tile { width: 8 * each, height: 32 };
            } else if length >= 96 {
                variant.frame = Frame::Tile { width: 128, height: 2 * each };
            }
        }
        variant
    }

    pub fn for_reduction(plan: &Plan, layout: ReduceLayout, reducer: Reducer) -> Self {
        let ReduceLayout { along_rows, split, .. } = layout;
        let each = match (plan.program.steps.len(), plan.inputs.len()) {
            (..=12, ..=2) => 16,
            (..=24, _) => 8,
            _ => 4,
        };
        let with = |lanes: usize, skewed| {
            // Two loads in flight fill the memory bus, and leave registers for more threads.
            let unroll = (each / lanes).clamp(1, if skewed { 4 } else { 2 });
            Self::new(plan, Frame::Reduce { unroll, reducer, along_rows, split, skewed }, lanes)
        };
        let lanes = lanes(plan).min(if along_rows { each } else { 4 });
        let variant = with(lanes, false);
        let fits = |(lie, input): (&Lie, &Access)| input.itemsize == 0 || matches!(lie, Lie::Aligned | Lie::Constant);
        if variant.lies.iter().zip(&plan.inputs).all(fits) {
            return variant;
        }
        if !along_rows || split + 1 != plan.shape.len() || !rows_share_a_skew(plan, lanes) {
            return with(1, false);
        }
        let mut variant = with(lanes, true);
        for (lie, input) in variant.lies.iter_mut().zip(&plan.inputs).filter(|(_, input)| input.strides[split] == 1) {
            *lie = if input.itemsize == 0 { Lie::Adjacent } else { Lie::Aligned };
        }
        variant
    }

    fn new(plan: &Plan, frame: Frame, lanes: usize) -> Self {
        let last = plan.shape.len() - 1;
        let lie = |access: &Access| match access.strides[last] {
            0 => Lie::Constant,
            1 if access.start.is_multiple_of(lanes * access.itemsize.max(1))
                && access.strides[..last].iter().all(|stride| stride % lanes as isize == 0) =>
            {
                Lie::Aligned
            }
            1 => Lie::Adjacent,
            _ => Lie::Strided,
        };
        let reach = |access: &Access| {
            access.strides.iter().zip(&plan.shape).map(|(stride, size)| stride.unsigned_abs() * size).sum::<usize>()
        };
        let wide = plan.accesses().map(reach).fold(plan.size(), usize::max) >= 1 << 30;
        Self { frame, axes: last + 1, wide, lanes, lies: plan.accesses().map(lie).collect() }
    }

    /// The blocks and arguments of an elementwise launch.
    pub fn map_arguments(&self, plan: &Plan) -> (usize, Fields) {
        let steps = self.steps(plan);
        let count = steps.iter().product();
        let blocks =
            if let Frame::Map { unroll } = self.frame { usize::div_ceil(count, THREADS * unroll) } else { count };
        (blocks, fields(plan, &steps, &[count]))
    }

    /// The plan's shape in vectors or tiles.
    fn steps(&self, plan: &Plan) -> crate::shape::Dims {
        let (width, height) =
            if let Frame::Tile { width, height } = self.frame { (width, height) } else { (self.lanes, 1) };
        let mut steps = plan.shape.clone();
        if let Frame::Reduce { skewed: true, split, .. } = self.frame {
            steps[split] += self.lanes - 1;
        }
        steps.iter_mut().rev().zip([width, height]).for_each(|(size, step)| *size = size.div_ceil(step));
        steps
    }
}

/// Whether rows are long, and all that is read along them is as far from a boundary as the first such input.
fn rows_share_a_skew(plan: &Plan, lanes: usize) -> bool {
    let last = plan.shape.len() - 1;
    let mut read = plan.inputs.iter().filter(|input| input.itemsize > 0 && input.strides[last] != 0);
    let skew = |input: &Access| input.start / input.itemsize % lanes;
    read.next().is_some_and(|first| {
        plan.shape[last] >= 64
            && first.strides[last] == 1
            && read.all(|other| other.strides == first.strides && skew(other) == skew(first))
    })
}

/// The elements in 16 bytes of the widest input or output.
fn lanes(plan: &Plan) -> usize {
    16 / plan.accesses().map(|access| access.itemsize).filter(|&size| size > 0).max().unwrap_or(4)
}

fn fields(plan: &Plan, steps: &[usize], frame: &[usize]) -> Fields {
    let last = plan.shape.len() - 1;
    let mut fields = Fields::from_slice(&[plan.shape[last], plan.shape[last.saturating_sub(1)]]);
    fields.extend_from_slice(frame);
    for &size in steps {
        // Granlund and Montgomery's multiplier turns a 32-bit division into a multiply and a shift.
        let shift = size.next_power_of_two().ilog2() as usize;
        let multiplier = if shift < 32 { (((1 << shift) - size) << 32) / size + 1 } else { 0 };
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
