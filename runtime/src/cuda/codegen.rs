//! Writes the CUDA source of a fused kernel.

use super::variant::{Frame, Lie, Variant};
use crate::DType;
use crate::dtype::Kind;
use crate::plan::{Action, Op, Program};
use std::fmt::Write;

/// A kernel's source, in the order in which it is compiled.
pub(crate) struct Source {
    settings: String,
    library: String,
    generated: String,
    frame: &'static str,
}

/// The helpers that any kernel over these dtypes may use.
pub(super) fn prelude(mut dtypes: impl Iterator<Item = DType>) -> String {
    let complex = if dtypes.any(|dtype| dtype.kind() == Kind::Complex) {
        include_str!("complex.cu")
    } else {
        ""
    };
    [include_str!("ops.cu"), complex].concat()
}

impl Source {
    pub fn new(program: &Program, variant: &Variant) -> Self {
        let mut library =
            prelude(program.steps.iter().map(|step| step.dtype)) + include_str!("access.cu");
        if program.steps.iter().any(|step| {
            matches!(
                step.action,
                Action::Random { .. } | Action::Apply { op: Op::Normal, .. }
            )
        }) {
            library += include_str!("random.cu");
        }
        let frame = match variant.frame {
            Frame::Map { .. } => include_str!("map.cu"),
            Frame::Reduce { .. } => {
                library += include_str!("once.cu");
                include_str!("reduce.cu")
            }
            Frame::Tile { .. } => {
                library += include_str!("stage.cu");
                include_str!("tile.cu")
            }
        };
        Self {
            settings: settings(program, variant),
            library,
            generated: generate(program, variant),
            frame,
        }
    }

    pub fn whole(&self) -> String {
        [&self.settings, &self.library, &self.generated, self.frame].join("\n")
    }

    /// The parts that are particular to this kernel.
    pub fn readable(&self) -> String {
        let frame = if self.frame.contains("REDUCER") {
            "// A general reduction kernel calls these, and merges the outputs by REDUCER.\n"
        } else {
            self.frame
        };
        [&self.settings, &self.generated, frame].join("\n")
    }
}

fn settings(program: &Program, variant: &Variant) -> String {
    let words = program.steps.iter().map(|step| match step.action {
        Action::Scalar { .. } => step.dtype.itemsize().div_ceil(8),
        Action::Random { .. } | Action::Gather { .. } => 2,
        _ => 0,
    });
    let Variant {
        axes, lanes, wide, ..
    } = variant;
    let (index, accesses, words) = (
        if *wide { "long long" } else { "int" },
        variant.lies.len() + 1,
        words.sum::<usize>() + 1,
    );
    let frame = match variant.frame {
        Frame::Map { unroll } => format!("UNROLL = {unroll};"),
        Frame::Tile { width, height } => format!("TILE_WIDTH = {width}, TILE_HEIGHT = {height};"),
        Frame::Reduce {
            unroll,
            reducer,
            along_rows,
            split,
            skewed,
            ..
        } => {
            let value = program.dtype(program.outputs[0]).c_name();
            let is_aligned =
                |input: u16| skewed && variant.lies[usize::from(input)] == Lie::Aligned;
            let (guide, size) = (program.steps.iter())
                .find_map(|step| match step.action {
                    Action::Load { input } if is_aligned(input) => {
                        Some((input, step.dtype.itemsize()))
                    }
                    _ => None,
                })
                .unwrap_or((0, 1));
            format!(
                "UNROLL = {unroll}, ALONG_ROWS = {along_rows}, SPLIT = {split};\n\
                 constexpr int SKEWED = {skewed}, GUIDE = {guide}, GUIDE_SIZE = {size};\n\
                 #define REDUCER {reducer:?}<{value}>"
            )
        }
    };
    format!(
        "typedef {index} Index;\nconstexpr int AXES = {axes}, LANES = {lanes}, ACCESSES = {accesses}, WORDS = {words}, {frame}\n"
    )
}

/// Appends a formatted line to a string.
macro_rules! line {
    ($text:expr, $($format:tt)*) => { writeln!($text, $($format)*).expect("a string takes any text") };
}

fn generate(program: &Program, variant: &Variant) -> String {
    let [
        mut tiles,
        mut inputs,
        mut outputs,
        mut loads,
        mut stages,
        mut steps,
        mut stores,
    ] = [const { String::new() }; 7];
    let mut first_output = 0;
    for (i, step) in program.steps.iter().enumerate() {
        let type_name = step.dtype.c_name();
        let mut read = |input: u16, function: &str, before: &str, after: &str| {
            first_output += 1;
            let lie = variant.lies[usize::from(input)];
            if lie == Lie::Staged {
                line!(tiles, "__shared__ Tile<{type_name}> tile{input};");
                line!(
                    stages,
                    "    stage(a, a.access[{input}], corner, tile{input});"
                );
                return format!("tile{input}[at.x][at.y]");
            }
            write!(inputs, " Lanes<{type_name}> in{input};").expect("a string takes any text");
            line!(
                loads,
                "    in.in{input} = {function}<{type_name}, {lie:?}>({before}a.access[{input}], at{after});"
            );
            format!("in.in{input}.lane[lane]")
        };
        let value = match step.action {
            Action::Load { input } if variant.is_read_once(input) => {
                read(input, "load_once", "", "")
            }
            Action::Load { input } => read(input, "load", "", ""),
            Action::Position { input } => read(input, "positions", "", ""),
            Action::Random { input, word } => {
                read(input, "random_bits", "a, ", &format!(", {word}"))
            }
            Action::Scalar { word } => format!("scalar<{type_name}>(a, {word})"),
            Action::Gather { index, word } => format!("gather<{type_name}>(a, {word}, v{index})"),
            Action::Cast { value } => format!("convert<{type_name}>(v{value})"),
            Action::Apply { op, args } => expression(op, args, step.dtype),
        };
        line!(steps, "        const {type_name} v{i} = {value};");
    }
    for (i, &step) in program.outputs.iter().enumerate() {
        let type_name = program.dtype(step).c_name();
        write!(outputs, " Lanes<{type_name}> out{i};").expect("a string takes any text");
        line!(steps, "        out.out{i}.lane[lane] = v{step};");
        if let Some(lie) = variant.lies.get(first_output + i) {
            line!(
                stores,
                "    store<{type_name}, {lie:?}>(a.access[{}], at, out.out{i});",
                first_output + i
            );
        }
    }

    let mut text =
        format!("{tiles}struct Inputs {{{inputs} }};\nstruct Outputs {{{outputs} }};\n\n");
    line!(
        text,
        "FN Inputs load_inputs(const Args& a, const Place& at) {{\n    Inputs in;\n{loads}    return in;\n}}\n"
    );
    if matches!(variant.frame, Frame::Tile { .. }) {
        let barrier = if stages.is_empty() {
            ""
        } else {
            "    __syncthreads();\n"
        };
        line!(
            text,
            "FN void stage_inputs(const Args& a, const Place& corner) {{\n{stages}{barrier}}}\n"
        );
    }
    line!(
        text,
        "FN Outputs compute(const Args& a, const Place& at, const Inputs& in) {{\n    Outputs out;\n    EACH_LANE {{\n{steps}    }}\n    return out;\n}}"
    );
    if !stores.is_empty() {
        line!(
            text,
            "\nFN void store_outputs(const Args& a, const Place& at, const Outputs& out) {{\n{stores}}}"
        );
    }
    text
}

fn expression(op: Op, args: [u16; 3], dtype: DType) -> String {
    // Signed overflow is undefined in C++, and NumPy wraps.
    let may_overflow = matches!(
        op,
        Op::Add | Op::Subtract | Op::Multiply | Op::Negative | Op::Square
    );
    let operand = |step: u16| match dtype {
        DType::I32 if may_overflow => format!("u32(v{step})"),
        DType::I64 if may_overflow => format!("u64(v{step})"),
        _ => format!("v{step}"),
    };
    ["$a", "$b", "$c"]
        .iter()
        .zip(args)
        .fold(op.cuda().to_owned(), |text, (name, step)| {
            text.replace(name, &operand(step))
        })
}
