//! Chooses the variant of a fused kernel that suits a plan's layout.

use super::arguments::THREADS;
use super::repeats::Repeats;
use super::teams;
use crate::core::plan::{Access, Action, Choices, Plan, Program, Reduction, Stages};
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

/// The bytes of a row that one thread may hold in registers, and the largest team for a row.
const HELD_BYTES: usize = 256;
const LARGEST_TEAM: usize = 512;
/// A smaller plan stays in the cache. It reads its rows again, so one kernel serves every length.
const WORTH_HOLDING: usize = 1 << 20;
/// The loads that a thread has in flight when it holds nothing.
const STREAMED_CHUNKS: usize = 4;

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
    pub copies_rest: bool,
    pub repeats: Repeats,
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
        along_rows: bool,
        split: usize,
        /// Whether rows start between 16-byte boundaries, and are read from the boundary before.
        skewed: bool,
        /// A bit for each input whose elements are read once, in long rows.
        read_once: u64,
        parts: Parts,
    },
    /// Several passes over each row.
    Rows {
        split: usize,
        threads: usize,
        /// The vectors that a thread takes at a time.
        chunks: usize,
        /// Whether those are its whole share of a row, which stays in registers.
        holds: bool,
        /// Whether a row is a whole number of vectors.
        is_whole: bool,
    },
}

/// Whether several blocks share each result of a reduction, and how their parts are merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Parts {
    None,
    /// Rows are so short that a block takes several turns.
    InTurns,
    /// There is one result, which the last block merges.
    OfOne,
    /// A second kernel merges them.
    OfSeveral,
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
    /// The same for all elements of one result of a reduction.
    PerRow,
}

impl AccessPattern {
    #[inline]
    fn of(access: &Access, lanes: usize) -> Self {
        let (last, outer) = access.strides.split_last().expect("a plan has an axis");
        // The lanes are a power of two.
        let is_whole = |&elements: &isize| elements as usize & (lanes - 1) == 0;
        let starts = [access.offset, access.turn_stride()];
        match last {
            0 => Self::Constant,
            1 if starts.iter().chain(outer).all(is_whole) => Self::Aligned,
            1 => Self::Adjacent,
            _ => Self::Strided,
        }
    }

    fn suits_vectors(self) -> bool {
        matches!(self, Self::Aligned | Self::Constant | Self::PerRow)
    }
}

impl Variant {
    /// A small plan gets the plainest kernel, which compiles fastest and serves every layout.
    pub fn for_map(plan: &Plan, is_small: bool) -> Self {
        if is_small {
            return Self::new(plan, Frame::Map { unroll: 1 }, 1).for_any_strides();
        }
        let steps = plan.program.all_steps().count();
        let elements_each = if steps <= MIDDLING_PROGRAM { 8 } else { 4 };
        let most_lanes = if steps <= SHORT_PROGRAM { 16 } else { 4 };
        let lanes = lanes(plan.accesses()).min(most_lanes);

        let mut vectors = Self::new(plan, Frame::Map { unroll: 1 }, lanes);
        let (inputs, outputs) = vectors.patterns.split_at(plan.inputs.len());
        let suits = |(pattern, input): (&AccessPattern, &Access)| {
            input.is_counter() || pattern.suits_vectors()
        };
        let inputs_suit = vectors.axes == 1 || inputs.iter().zip(&plan.inputs).all(suits);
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

    fn for_any_strides(mut self) -> Self {
        for pattern in self
            .patterns
            .iter_mut()
            .filter(|pattern| **pattern != AccessPattern::PerRow)
        {
            *pattern = AccessPattern::Strided;
        }
        self
    }

    /// Goes over to tiles, if an input is transposed or the rows are long.
    fn tile(&mut self, plan: &Plan, elements_each: usize) {
        // An input that is fed back must be in registers.
        let mut room = if plan.program.feedback.is_empty() {
            SHARED_BYTES
        } else {
            0
        };
        for (pattern, input) in self.patterns.iter_mut().zip(&plan.inputs) {
            let bytes = STAGED_ELEMENTS * input.itemsize;
            let is_transposed =
                *pattern == AccessPattern::Strided && input.strides[self.axes - 2].abs() == 1;
            let is_plain = !input.is_counter() && !input.is_rolled && input.fold.is_none();
            if is_transposed && is_plain && bytes <= room {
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

    pub fn for_reduction(plan: &Plan, reduction: Reduction, is_small: bool) -> Self {
        let Reduction {
            along_rows, split, ..
        } = reduction;
        let stages = reduction.stages(plan, &|_| true);
        // What is read or written once for each result has no say in how a thread takes the elements.
        let is_per_row = |access| reduction.is_per_row(access);
        let mut is_aside: SmallVec<[bool; 16]> = plan.accesses().map(is_per_row).collect();
        let mut steps = 0;
        for (step, role) in plan.program.steps.iter().zip(&stages.roles) {
            if !role.is_per_row && role.is_read_in_a_pass() {
                steps += 1;
                let is_staged = reduction.is_staged;
                plan.program
                    .each_input(step.action, &mut |input| is_aside[input] &= is_staged);
            }
        }
        let in_passes = || {
            plan.accesses()
                .zip(&is_aside)
                .filter(|(_, is_aside)| !**is_aside)
        };
        let most_lanes = lanes(in_passes().map(|(access, _)| access));
        let variant = |frame: Frame, lanes: usize| {
            let mut variant = Self::new(plan, frame, lanes);
            let patterns = variant.patterns.iter_mut().zip(&is_aside);
            for (pattern, _) in patterns.filter(|(_, is_aside)| **is_aside) {
                *pattern = AccessPattern::PerRow;
            }
            variant
        };
        let suits_vectors = |variant: &Self| {
            let mut accesses = variant.patterns.iter().zip(plan.accesses());
            accesses.all(|(pattern, access)| access.is_counter() || pattern.suits_vectors())
        };
        let reducing = |unroll, skewed, read_once| Frame::Reduce {
            unroll,
            along_rows,
            split,
            skewed,
            read_once,
            parts: Parts::None,
        };
        if is_small {
            let frame = match reduction.is_staged {
                true => rows_frame(plan, reduction, &stages, 1),
                false => reducing(STREAMED_CHUNKS, false, 0),
            };
            return variant(frame, 1).for_any_strides();
        }
        if reduction.is_staged {
            let with_lanes = |lanes| variant(rows_frame(plan, reduction, &stages, lanes), lanes);
            return Some(with_lanes(most_lanes.min(4)))
                .filter(suits_vectors)
                .unwrap_or_else(|| with_lanes(1));
        }

        let in_bodies = plan.program.all_steps().count() - plan.program.steps.len();
        let elements_each = match (steps + in_bodies, in_passes().count()) {
            (..=4, 1) => 32,
            (..=12, ..=2) => 16,
            (..=MIDDLING_PROGRAM, _) => 8,
            _ => 4,
        };
        let read_once = inputs_read_once(plan);
        let with_lanes = |lanes: usize, skewed: bool| {
            // Two loads in flight fill the memory bus, and leave registers for more threads.
            let most = if skewed { 4 } else { 2 };
            let unroll = match reduction.reduced / lanes {
                whole_row @ 3..=4 if along_rows => whole_row,
                _ => (elements_each / lanes).clamp(1, most),
            };
            variant(reducing(unroll, skewed, read_once), lanes)
        };

        let lanes = most_lanes.min(if along_rows { elements_each } else { 4 });
        let vectors = with_lanes(lanes, false);
        if suits_vectors(&vectors) {
            return vectors;
        }
        if along_rows && lanes > 2 && plan.row_length() < LEAST_SKEWED_ROW {
            let pairs = with_lanes(2, false);
            if suits_vectors(&pairs) {
                return pairs;
            }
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

    /// The variant for contiguous arrays, or for reductions of their rows.
    pub fn typical(program: &Program) -> Self {
        let mut inputs = 0;
        let mut is_per_row = Vec::new();
        for step in &program.steps {
            program.each_input(step.action, &mut |_| inputs += 1);
            let is_settled = |&read: &u16| match program.action(read) {
                Action::Scalar { .. } => true,
                _ => is_per_row[usize::from(read)],
            };
            let reads = step.action.reads();
            let is_reduction = matches!(step.action, Action::Reduce { .. });
            is_per_row.push(is_reduction || !reads.is_empty() && reads.iter().all(is_settled));
        }
        let levels = program.levels();
        let mut patterns = SmallVec::from_elem(AccessPattern::Aligned, inputs);
        patterns.extend(program.outputs.iter().map(|&value| {
            match levels > 0 && is_per_row[usize::from(value)] {
                true => AccessPattern::PerRow,
                false => AccessPattern::Aligned,
            }
        }));
        let frame = match (levels, patterns[inputs..].contains(&AccessPattern::Aligned)) {
            (0, _) => Frame::Map { unroll: 2 },
            (1, false) => Frame::Reduce {
                unroll: 2,
                along_rows: true,
                split: 1,
                skewed: false,
                read_once: 0,
                parts: Parts::None,
            },
            _ => Frame::Rows {
                split: 1,
                threads: THREADS,
                chunks: STREAMED_CHUNKS,
                holds: false,
                is_whole: true,
            },
        };
        let itemsizes = program.steps.iter().map(|step| step.dtype.itemsize());
        Self {
            frame,
            axes: 1 + usize::from(levels > 0),
            wide: false,
            lanes: VECTOR_BYTES / itemsizes.fold(size_of::<u32>(), usize::max),
            patterns,
            copies_rest: false,
            repeats: Repeats::default(),
        }
    }

    /// When each step of a reducing program runs in this variant.
    pub fn stages(&self, program: &Program) -> Stages {
        let first_output = self.patterns.len() - program.outputs.len();
        let choices = Choices {
            is_staged: matches!(self.frame, Frame::Rows { .. }),
            is_row_input: &|input| self.patterns[input] == AccessPattern::PerRow,
            is_row_output: &|output| self.patterns[first_output + output] == AccessPattern::PerRow,
            holds: &|_| matches!(self.frame, Frame::Rows { holds: true, .. }),
        };
        Stages::new(program, &choices)
    }

    fn new(plan: &Plan, frame: Frame, lanes: usize) -> Self {
        let reach = |access: &Access| -> usize {
            let axes = access.strides.iter().zip(&plan.shape);
            let in_fold = access
                .fold
                .map_or(0, |fold| fold.stride.unsigned_abs() * fold.turns);
            axes.fold(in_fold, |sum, (stride, size)| {
                sum + stride.unsigned_abs() * size
            })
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
            copies_rest: plan.rest.is_some(),
            repeats: match frame {
                Frame::Reduce { .. } => Repeats::of(plan),
                _ => Repeats::default(),
            },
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

/// The frame for several passes, with this many lanes.
fn rows_frame(plan: &Plan, reduction: Reduction, stages: &Stages, lanes: usize) -> Frame {
    let vectors = reduction.reduced / plan.row_length() * plan.row_length().div_ceil(lanes);
    let held_after = |pass: usize| {
        let steps = plan.program.steps.iter().zip(&stages.roles);
        let held = steps.filter(|(_, role)| role.is_held_after(pass));
        held.map(|(step, _)| step.dtype.itemsize().max(4) * lanes)
            .sum()
    };
    let held: usize = (0..stages.levels)
        .map(held_after)
        .fold(VECTOR_BYTES / 4, usize::max);
    let chunks_in = |threads| vectors.div_ceil(teams::for_passes(lanes, vectors, threads));
    let fits = |&threads: &usize| chunks_in(threads) * held <= HELD_BYTES;
    let is_large = plan.size() >= WORTH_HOLDING;
    let holding = [THREADS, LARGEST_TEAM]
        .into_iter()
        .find(fits)
        .filter(|_| is_large);
    Frame::Rows {
        split: reduction.split,
        threads: holding.unwrap_or(if is_large { LARGEST_TEAM } else { THREADS }),
        chunks: holding.map_or(STREAMED_CHUNKS, chunks_in),
        holds: holding.is_some(),
        is_whole: plan.row_length().is_multiple_of(lanes),
    }
}

/// A bit for each input that need not stay in the first-level cache.
fn inputs_read_once(plan: &Plan) -> u64 {
    let mut bits = 0;
    for (input, bit) in plan.inputs.iter().zip(0..u64::BITS) {
        let has_long_rows = plan.row_length() * input.itemsize >= LEAST_STREAMED_ROW_BYTES;
        let has_no_repeats =
            input.fold.is_none() && input.footprint(&plan.shape) == plan.size() * input.itemsize;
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
    let is_plain =
        plan.program.bodies.is_empty() && !plan.inputs.iter().any(|input| input.is_rolled);
    is_plain
        && plan.row_length() >= LEAST_SKEWED_ROW
        && first.strides[last] == 1
        && read.all(is_alike)
}

/// The elements in one vector of the widest input or output.
fn lanes<'a>(accesses: impl Iterator<Item = &'a Access>) -> usize {
    let in_memory = accesses.filter(|access| !access.is_counter());
    let widest = in_memory.map(|access| access.itemsize).max();
    VECTOR_BYTES / widest.unwrap_or(size_of::<u32>())
}
