//! Chooses the variant of a fused kernel that suits a plan's layout.

use crate::plan::{Access, Plan, ReduceLayout, Reducer};
use smallvec::SmallVec;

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
        /// A bit for each input whose elements are read once, in long rows.
        read_once: u64,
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

impl Variant {
    pub fn for_map(plan: &Plan) -> Self {
        let (axes, steps) = (plan.shape.len(), plan.program.steps.len());
        let (length, height) = (
            plan.shape[axes - 1],
            if axes > 1 { plan.shape[axes - 2] } else { 1 },
        );
        // Elements for each thread: more keep memory busy, and fewer compile faster.
        let each = if steps <= 24 { 8 } else { 4 };
        let mut variant = Self::new(
            plan,
            Frame::Map { unroll: 1 },
            lanes(plan).min(if steps <= 8 { 16 } else { 4 }),
        );
        let fits = |lie: &Lie| matches!(lie, Lie::Aligned | Lie::Constant);
        let (inputs, outputs) = variant.lies.split_at(plan.inputs.len());
        if outputs.iter().all(|&lie| lie == Lie::Aligned) && (axes == 1 || inputs.iter().all(fits))
        {
            // A stepped input already takes a load for each lane.
            let most = if inputs.contains(&Lie::Strided) { 1 } else { 2 };
            variant.frame = Frame::Map {
                unroll: (each / variant.lanes).clamp(1, most),
            };
            return variant;
        }

        let mut variant = Self::new(plan, Frame::Map { unroll: each }, 1);
        if height >= 12 && length >= 16 {
            let mut shared = 48 << 10;
            for (lie, input) in variant.lies.iter_mut().zip(&plan.inputs) {
                let tile = 64 * 33 * input.itemsize;
                if *lie == Lie::Strided
                    && input.strides[axes - 2].abs() == 1
                    && (1..=shared).contains(&tile)
                {
                    (*lie, shared) = (Lie::Staged, shared - tile);
                }
            }
            if variant.lies.contains(&Lie::Staged) {
                variant.frame = Frame::Tile {
                    width: 8 * each,
                    height: 32,
                };
            } else if length >= 96 {
                variant.frame = Frame::Tile {
                    width: 128,
                    height: 2 * each,
                };
            }
        }
        variant
    }

    pub fn for_reduction(plan: &Plan, layout: ReduceLayout, reducer: Reducer) -> Self {
        let ReduceLayout {
            along_rows, split, ..
        } = layout;
        let each = match (plan.program.steps.len(), plan.inputs.len()) {
            (..=4, 1) => 32,
            (..=12, ..=2) => 16,
            (..=24, _) => 8,
            _ => 4,
        };
        let length = plan.shape[plan.shape.len() - 1];
        let is_read_once = |input: &Access| {
            length * input.itemsize >= 256
                && input.footprint(&plan.shape) == plan.size() * input.itemsize
        };
        let read_once = plan
            .inputs
            .iter()
            .take(64)
            .rev()
            .fold(0, |bits, input| bits << 1 | u64::from(is_read_once(input)));
        let with = |lanes: usize, skewed| {
            // Two loads in flight fill the memory bus, and leave registers for more threads.
            let unroll = (each / lanes).clamp(1, if skewed { 4 } else { 2 });
            Self::new(
                plan,
                Frame::Reduce {
                    unroll,
                    reducer,
                    along_rows,
                    split,
                    skewed,
                    read_once,
                },
                lanes,
            )
        };
        let lanes = lanes(plan).min(if along_rows { each } else { 4 });
        let variant = with(lanes, false);
        let fits = |(lie, input): (&Lie, &Access)| {
            input.itemsize == 0 || matches!(lie, Lie::Aligned | Lie::Constant)
        };
        if variant.lies.iter().zip(&plan.inputs).all(fits) {
            return variant;
        }
        // A thread takes all coordinates of a point, so what they have in common is computed once.
        if !along_rows && length <= 4 && variant.lies.contains(&Lie::Constant) {
            return with(length.next_power_of_two(), false);
        }
        if !along_rows || split + 1 != plan.shape.len() || !rows_share_a_skew(plan, lanes) {
            return with(1, false);
        }
        let mut variant = with(lanes, true);
        for (lie, input) in variant
            .lies
            .iter_mut()
            .zip(&plan.inputs)
            .filter(|(_, input)| input.strides[split] == 1)
        {
            *lie = if input.itemsize == 0 {
                Lie::Adjacent
            } else {
                Lie::Aligned
            };
        }
        variant
    }

    fn new(plan: &Plan, frame: Frame, lanes: usize) -> Self {
        let last = plan.shape.len() - 1;
        let lie = |access: &Access| match access.strides[last] {
            0 => Lie::Constant,
            1 if access.start.is_multiple_of(lanes * access.itemsize.max(1))
                && access.strides[..last]
                    .iter()
                    .all(|stride| stride % lanes as isize == 0) =>
            {
                Lie::Aligned
            }
            1 => Lie::Adjacent,
            _ => Lie::Strided,
        };
        let reach = |access: &Access| {
            access
                .strides
                .iter()
                .zip(&plan.shape)
                .map(|(stride, size)| stride.unsigned_abs() * size)
                .sum::<usize>()
        };
        let wide = plan.accesses().map(reach).fold(plan.size(), usize::max) >= 1 << 30;
        Self {
            frame,
            axes: last + 1,
            wide,
            lanes,
            lies: plan.accesses().map(lie).collect(),
        }
    }

    pub fn is_read_once(&self, input: u16) -> bool {
        matches!(self.frame, Frame::Reduce { read_once, .. } if input < 64 && read_once >> input & 1 == 1)
    }
}

/// Whether rows are long, and all that is read along them is as far from a boundary as the first such input.
fn rows_share_a_skew(plan: &Plan, lanes: usize) -> bool {
    let last = plan.shape.len() - 1;
    let mut read = plan
        .inputs
        .iter()
        .filter(|input| input.itemsize > 0 && input.strides[last] != 0);
    let skew = |input: &Access| input.start / input.itemsize % lanes;
    read.next().is_some_and(|first| {
        plan.shape[last] >= 64
            && first.strides[last] == 1
            && read.all(|other| other.strides == first.strides && skew(other) == skew(first))
    })
}

/// The elements in 16 bytes of the widest input or output.
fn lanes(plan: &Plan) -> usize {
    16 / plan
        .accesses()
        .map(|access| access.itemsize)
        .filter(|&size| size > 0)
        .max()
        .unwrap_or(4)
}
