//! Chooses the variant of a fused kernel that suits a plan's layout.

use crate::core::plan::{Access, Plan, Program, Reduction};
use crate::core::primitive::Reducer;
use crate::core::shape::{self, Dims};
use smallvec::SmallVec;

/// The widest load or store of one thread.
const VECTOR_BYTES: usize = 16;
/// From here on an index, or a small multiple of one, may not fit in 32 bits.
const WIDE_FROM: usize = 1 << 30;
/// Programs of up to these many steps count as short and as middling. Longer ones take fewer
/// elements in each thread, which compiles faster and leaves registers.
const SHORT_PROGRAM: usize = 8;
const MIDDLING_PROGRAM: usize = 24;

/// Smaller matrices would leave most of a tile idle.
const LEAST_TILED_SHAPE: [usize; 2] = [12, 16];
/// The shared memory that every card gives a block.
const SHARED_BYTES: usize = 48 << 10;
/// The elements of a staged input in shared memory, with a spare column.
const STAGED_ELEMENTS: usize = 64 * 33;
/// The width of a tile with no staged input, and the shortest rows that nearly fill it.
const WIDE_TILE: usize = 128;
const LEAST_WIDE_ROW: usize = 96;

/// Shorter rows share cache lines with their neighbours.
const LEAST_STREAMED_ROW_BYTES: usize = 256;
const LEAST_SKEWED_ROW: usize = 64;
/// The most coordinates that a point usually has.
const POINT: usize = 4;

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
    pub patterns: SmallVec<[AccessPattern; 16]>,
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
    Reduce {
        unroll: usize,
        reducer: Reducer,
        along_rows: bool,
        split: usize,
        /// Whether rows start between 16-byte boundaries, and are read from the boundary before.
        skewed: bool,
        /// A bit for each input whose elements are read once, in long rows.
        read_once: u64,
    },
}

/// How an input or output runs along the last axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum AccessPattern {
    /// Side by side, in whole vectors.
    Aligned,
    /// Side by side.
    Adjacent,
    Constant,
    Strided,
    /// Transposed, and read through shared memory.
    Staged,
}

impl AccessPattern {
    #[inline]
    fn of(access: &Access, lanes: usize) -> Self {
        let (last, outer) = access.strides.split_last().expect("a plan has an axis");
        // The lanes are a power of two.
        let is_whole = |&elements: &isize| elements as usize & (lanes - 1) == 0;
        match last {
            0 => Self::Constant,
            1 if is_whole(&access.offset) && outer.iter().all(is_whole) => Self::Aligned,
            1 => Self::Adjacent,
            _ => Self::Strided,
        }
    }

    fn suits_vectors(self) -> bool {
        matches!(self, Self::Aligned | Self::Constant)
    }
}

impl Variant {
    pub fn for_map(plan: &Plan) -> Self {
        let steps = plan.program.steps.len();
        let elements_each = if steps <= MIDDLING_PROGRAM { 8 } else { 4 };
        let most_lanes = if steps <= SHORT_PROGRAM { 16 } else { 4 };
        let lanes = lanes(plan).min(most_lanes);

        let mut vectors = Self::new(plan, Frame::Map { unroll: 1 }, lanes);
        let (inputs, outputs) = vectors.patterns.split_at(plan.inputs.len());
        let inputs_suit = vectors.axes == 1 || inputs.iter().all(|input| input.suits_vectors());
        if inputs_suit
            && outputs
                .iter()
                .all(|&output| output == AccessPattern::Aligned)
        {
            // A stepped input already takes a load for each lane.
            let most = if inputs.contains(&AccessPattern::Strided) {
                1
            } else {
                2
            };
            let unroll = (elements_each / lanes).clamp(1, most);
            vectors.frame = Frame::Map { unroll };
            return vectors;
        }

        let unroll = elements_each;
        let mut scalars = Self::new(plan, Frame::Map { unroll }, 1);
        if let [.., height, length] = plan.shape[..]
            && height >= LEAST_TILED_SHAPE[0]
            && length >= LEAST_TILED_SHAPE[1]
        {
            scalars.tile(plan, elements_each);
        }
        scalars
    }

    /// Goes over to tiles, if an input is transposed or the rows are long.
    fn tile(&mut self, plan: &Plan, elements_each: usize) {
        let mut room = SHARED_BYTES;
        for (pattern, input) in self.patterns.iter_mut().zip(&plan.inputs) {
            let bytes = STAGED_ELEMENTS * input.itemsize;
            let is_transposed =
                *pattern == AccessPattern::Strided && input.strides[self.axes - 2].abs() == 1;
            if is_transposed && !input.is_counter() && bytes <= room {
                *pattern = AccessPattern::Staged;
                room -= bytes;
            }
        }
        if self.patterns.contains(&AccessPattern::Staged) {
            self.frame = Frame::Tile {
                width: 8 * elements_each,
                height: 32,
            };
        } else if plan.row_length() >= LEAST_WIDE_ROW {
            self.frame = Frame::Tile {
                width: WIDE_TILE,
                height: 2 * elements_each,
            };
        }
    }

    pub fn for_reduction(plan: &Plan, reduction: Reduction) -> Self {
        let Reduction {
            reducer,
            along_rows,
            split,
            ..
        } = reduction;
        let elements_each = match (plan.program.steps.len(), plan.inputs.len()) {
            (..=4, 1) => 32,
            (..=12, ..=2) => 16,
            (..=MIDDLING_PROGRAM, _) => 8,
            _ => 4,
        };
        let read_once = inputs_read_once(plan);
        let with_lanes = |lanes: usize, skewed: bool| {
            // Two loads in flight fill the memory bus, and leave registers for more threads.
            let most = if skewed { 4 } else { 2 };
            let frame = Frame::Reduce {
                unroll: (elements_each / lanes).clamp(1, most),
                reducer,
                along_rows,
                split,
                skewed,
                read_once,
            };
            Self::new(plan, frame, lanes)
        };

        let lanes = lanes(plan).min(if along_rows { elements_each } else { 4 });
        let vectors = with_lanes(lanes, false);
        let mut inputs = vectors.patterns.iter().zip(&plan.inputs);
        if inputs.all(|(pattern, input)| input.is_counter() || pattern.suits_vectors()) {
            return vectors;
        }
        // A thread takes all coordinates of a point, so what they have in common is computed once.
        let is_point = !along_rows && plan.row_length() <= POINT;
        if is_point && vectors.patterns.contains(&AccessPattern::Constant) {
            return with_lanes(plan.row_length().next_power_of_two(), false);
        }
        if !along_rows || split + 1 != plan.shape.len() || !rows_share_a_skew(plan, lanes) {
            return with_lanes(1, false);
        }
        let mut skewed = with_lanes(lanes, true);
        for (pattern, input) in skewed.patterns.iter_mut().zip(&plan.inputs) {
            match input.strides[split] {
                1 if input.is_counter() => *pattern = AccessPattern::Adjacent,
                1 => *pattern = AccessPattern::Aligned,
                _ => {}
            }
        }
        skewed
    }

    /// The variant for contiguous arrays, or for a reduction of their rows.
    pub fn typical(program: &Program, reducer: Option<Reducer>) -> Self {
        let inputs = program
            .steps
            .iter()
            .filter_map(|step| step.action.input())
            .count();
        let itemsizes = program.steps.iter().map(|step| step.dtype.itemsize());
        let mut variant = Self {
            frame: Frame::Map { unroll: 2 },
            axes: 1,
            wide: false,
            lanes: VECTOR_BYTES / itemsizes.fold(size_of::<u32>(), usize::max),
            patterns: SmallVec::from_elem(AccessPattern::Aligned, inputs + program.outputs.len()),
        };
        if let Some(reducer) = reducer {
            variant.axes = 2;
            variant.patterns.truncate(inputs);
            variant.frame = Frame::Reduce {
                unroll: 2,
                reducer,
                along_rows: true,
                split: 1,
                skewed: false,
                read_once: 0,
            };
        }
        variant
    }

    fn new(plan: &Plan, frame: Frame, lanes: usize) -> Self {
        let reach = |access: &Access| -> usize {
            let axes = access.strides.iter().zip(&plan.shape);
            axes.map(|(stride, size)| stride.unsigned_abs() * size)
                .sum()
        };
        let mut largest_index = plan.size();
        let mut patterns = SmallVec::new();
        for access in plan.accesses() {
            largest_index = largest_index.max(reach(access));
            patterns.push(AccessPattern::of(access, lanes));
        }
        Self {
            frame,
            axes: plan.shape.len(),
            wide: largest_index >= WIDE_FROM,
            lanes,
            patterns,
        }
    }

    pub fn is_read_once(&self, input: u16) -> bool {
        let Frame::Reduce { read_once, .. } = self.frame else {
            return false;
        };
        read_once.unbounded_shr(input.into()) & 1 == 1
    }

    /// The plan's shape, counted in this variant's vectors or tiles.
    pub fn steps(&self, plan: &Plan) -> Dims {
        let mut steps = shape::copied(&plan.shape);
        let last = steps.len() - 1;
        match self.frame {
            Frame::Tile { width, height } => {
                steps[last] = steps[last].div_ceil(width);
                steps[last - 1] = steps[last - 1].div_ceil(height);
            }
            Frame::Reduce { skewed: true, .. } => {
                let longest_skew = self.lanes - 1;
                steps[last] = (steps[last] + longest_skew).div_ceil(self.lanes);
            }
            _ => steps[last] = steps[last].div_ceil(self.lanes),
        }
        steps
    }
}

/// A bit for each input that need not stay in the first-level cache.
fn inputs_read_once(plan: &Plan) -> u64 {
    let mut bits = 0;
    for (input, bit) in plan.inputs.iter().zip(0..u64::BITS) {
        let has_long_rows = plan.row_length() * input.itemsize >= LEAST_STREAMED_ROW_BYTES;
        let has_no_repeats = input.footprint(&plan.shape) == plan.size() * input.itemsize;
        bits |= u64::from(has_long_rows && has_no_repeats) << bit;
    }
    bits
}

/// Whether rows are long, and all that is read along them is equally far from a boundary.
fn rows_share_a_skew(plan: &Plan, lanes: usize) -> bool {
    let last = plan.shape.len() - 1;
    let is_read_along_rows = |input: &&Access| !input.is_counter() && input.strides[last] != 0;
    let mut read = plan.inputs.iter().filter(is_read_along_rows);
    let Some(first) = read.next() else {
        return false;
    };
    let skew = |input: &Access| input.offset as usize % lanes;
    let is_alike = |other: &Access| other.strides == first.strides && skew(other) == skew(first);
    plan.row_length() >= LEAST_SKEWED_ROW && first.strides[last] == 1 && read.all(is_alike)
}

/// The elements in one vector of the widest input or output.
fn lanes(plan: &Plan) -> usize {
    let in_memory = plan.accesses().filter(|access| !access.is_counter());
    let widest = in_memory.map(|access| access.itemsize).max();
    VECTOR_BYTES / widest.unwrap_or(size_of::<u32>())
}
