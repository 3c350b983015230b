//! Puts the CUDA source of a fused kernel together.

use super::variant::{AccessPattern, Frame, Parts, Variant};
use super::{Gpu, functions};
use crate::core::dtype::{DType, Kind};
use crate::core::operation::Op;
use crate::core::plan::{Action, Plan, Program, Reduction, Step};

/// A kernel's source, in the order in which it is compiled.
pub(crate) struct Source {
    settings: String,
    library: String,
    generated: String,
    frame: Frame,
}

/// The source that is particular to an arranged plan.
pub(crate) fn readable_source(gpu: &Gpu, plan: &Plan, reduction: Option<Reduction>) -> String {
    let variant = match reduction {
        Some(reduction) => Variant::for_reduction(plan, reduction, gpu.is_small(plan)),
        None => Variant::for_map(plan, gpu.is_small(plan)),
    };
    Source::new(&plan.program, &variant).readable()
}

/// The same for a program, if its arrays were contiguous.
pub(crate) fn typical_source(program: &Program) -> String {
    Source::new(program, &Variant::typical(program)).readable()
}

/// The helpers that any kernel over these dtypes may use.
pub(super) fn prelude(dtypes: impl IntoIterator<Item = DType>) -> String {
    let mut text = include_str!("kernels/ops.cu").to_owned();
    let dtypes: Vec<DType> = dtypes.into_iter().collect();
    if dtypes.iter().any(|dtype| dtype.kind() == Kind::Complex) {
        text += include_str!("kernels/complex.cu");
    }
    if dtypes.iter().any(|dtype| dtype.is_half()) {
        text += include_str!("kernels/half.cu");
    }
    text
}

impl Source {
    pub fn new(program: &Program, variant: &Variant) -> Self {
        Self {
            settings: settings(program, variant),
            library: library(program, variant),
            generated: functions::text(program, variant),
            frame: variant.frame,
        }
    }

    pub fn whole(&self) -> String {
        [
            &self.settings,
            &self.library,
            &self.generated,
            self.frame_text(),
        ]
        .join("\n")
    }

    /// The parts that are particular to this kernel.
    pub fn readable(&self) -> String {
        let frame = match self.frame {
            Frame::Reduce { .. } | Frame::Rows { .. } => {
                "// A general reduction kernel calls these, pass by pass.\n"
            }
            _ => self.frame_text(),
        };
        [&self.settings, &self.generated, frame].join("\n")
    }

    fn frame_text(&self) -> &'static str {
        match self.frame {
            Frame::Map { .. } => include_str!("kernels/map.cu"),
            Frame::Tile { .. } => include_str!("kernels/tile.cu"),
            Frame::Reduce { .. } => include_str!("kernels/reduce.cu"),
            Frame::Rows { .. } => include_str!("kernels/rows.cu"),
        }
    }
}

fn library(program: &Program, variant: &Variant) -> String {
    let mut text = prelude(program.all_steps().map(|step| step.dtype));
    text += include_str!("kernels/access.cu");
    let is_random = |step: &Step| match step.action {
        Action::Apply { op, .. } => op == Op::Normal,
        action => matches!(action, Action::Random { .. }),
    };
    let is_polygamma = |step: &Step| {
        matches!(
            step.action,
            Action::Apply {
                op: Op::Polygamma,
                ..
            }
        )
    };
    let frame = variant.frame;
    let reduces = matches!(frame, Frame::Reduce { .. } | Frame::Rows { .. });
    let parts = [
        (
            program.all_steps().any(is_random),
            include_str!("kernels/random.cu"),
        ),
        (
            reduces || !program.bodies.is_empty(),
            include_str!("kernels/reducers.cu"),
        ),
        (
            program.all_steps().any(is_polygamma),
            include_str!("kernels/special.cu"),
        ),
        (variant.copies_rest, include_str!("kernels/rest.cu")),
        (
            matches!(frame, Frame::Tile { .. }),
            include_str!("kernels/stage.cu"),
        ),
        (
            matches!(frame, Frame::Reduce { .. }),
            include_str!("kernels/once.cu"),
        ),
    ];
    text.extend(
        parts
            .into_iter()
            .filter_map(|(is_needed, part)| is_needed.then_some(part)),
    );
    text
}

/// The constants that the library and the frame are written in terms of.
fn settings(program: &Program, variant: &Variant) -> String {
    // Each list has a spare entry.
    let accesses = variant.patterns.len() + 1;
    let mut words = 1 + usize::from(!program.feedback.is_empty());
    let mut tables = 1 + usize::from(variant.copies_rest);
    for step in program.all_steps() {
        match step.action {
            Action::Scalar { .. } => words += step.dtype.itemsize().div_ceil(size_of::<u64>()),
            Action::Random { base, .. } => {
                words += 2;
                tables += usize::from(base.is_some());
            }
            Action::Roll { .. } => words += 3,
            Action::Fold { .. } => words += 1,
            Action::Gather { .. } => tables += 1,
            _ => {}
        }
    }
    let folds = usize::from(!program.bodies.is_empty());
    let index = if variant.wide { "long long" } else { "int" };
    let Variant { axes, lanes, .. } = variant;
    let mut frame = frame_settings(program, variant);
    if variant.copies_rest {
        let copied = program.dtype(program.outputs[0]).cuda_name();
        frame += &format!("\n#define COPIES_REST\n#define Copied {copied}");
    }
    format!(
        "typedef {index} Index;\n\
         constexpr int AXES = {axes}, LANES = {lanes}, ACCESSES = {accesses}, WORDS = {words}, TABLES = {tables}, FOLDS = {folds};\n\
         {frame}\n"
    )
}

fn frame_settings(program: &Program, variant: &Variant) -> String {
    match variant.frame {
        Frame::Map { unroll } => format!("constexpr int UNROLL = {unroll};"),
        Frame::Tile { width, height } => {
            format!("constexpr int TILE_WIDTH = {width}, TILE_HEIGHT = {height};")
        }
        Frame::Reduce {
            unroll,
            along_rows,
            split,
            skewed,
            parts,
            ..
        } => {
            let guide = first_aligned_load(program, variant).filter(|_| skewed);
            let in_turns = parts == Parts::InTurns;
            let parts = if in_turns { Parts::None } else { parts };
            let (guide, size) = guide.unwrap_or((0, 1));
            format!(
                "constexpr int UNROLL = {unroll}, ALONG_ROWS = {along_rows}, SPLIT = {split};\n\
                 constexpr int SKEWED = {skewed}, GUIDE = {guide}, GUIDE_SIZE = {size}, IN_TURNS = {in_turns};\n\
                 #define REDUCES\n#define PARTS_{parts:?}"
            )
        }
        Frame::Rows {
            split,
            threads,
            chunks,
            holds,
            is_whole,
        } => {
            let stages = variant.stages(program);
            let (levels, passes) = (stages.levels, stages.passes());
            format!(
                "constexpr int SPLIT = {split}, THREADS = {threads}, CHUNKS = {chunks}, HOLDS = {holds};\n\
                 constexpr int WHOLE_VECTORS = {is_whole}, LEVELS = {levels}, PASSES = {passes};\n\
                 #define REDUCES"
            )
        }
    }
}

/// The number and item size of the input that tells a skewed row where its boundary is.
fn first_aligned_load(program: &Program, variant: &Variant) -> Option<(u16, usize)> {
    program.steps.iter().find_map(|step| {
        let Action::Load { input } = step.action else {
            return None;
        };
        let is_aligned = variant.patterns[usize::from(input)] == AccessPattern::Aligned;
        is_aligned.then_some((input, step.dtype.itemsize()))
    })
}
