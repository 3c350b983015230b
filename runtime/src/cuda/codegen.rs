//! Writes the CUDA source of a fused kernel.

use super::variant::{AccessPattern, Frame, Variant};
use crate::core::dtype::{DType, Kind};
use crate::core::operation::Op;
use crate::core::plan::{Action, Plan, Program, Step, Value};
use crate::core::primitive::Reducer;

/// A kernel's source, in the order in which it is compiled.
pub(crate) struct Source {
    settings: String,
    library: String,
    generated: String,
    frame: Frame,
}

/// The source that is particular to an arranged elementwise plan.
pub(crate) fn readable_source(plan: &Plan) -> String {
    Source::new(&plan.program, &Variant::for_map(plan)).readable()
}

/// The same for a program, if its arrays were contiguous.
pub(crate) fn typical_source(program: &Program, reducer: Option<Reducer>) -> String {
    Source::new(program, &Variant::typical(program, reducer)).readable()
}

/// The helpers that any kernel over these dtypes may use.
pub(super) fn prelude(dtypes: impl IntoIterator<Item = DType>) -> String {
    let mut text = include_str!("kernels/ops.cu").to_owned();
    if dtypes
        .into_iter()
        .any(|dtype| dtype.kind() == Kind::Complex)
    {
        text += include_str!("kernels/complex.cu");
    }
    text
}

impl Source {
    pub fn new(program: &Program, variant: &Variant) -> Self {
        Self {
            settings: settings(program, variant),
            library: library(program, variant.frame),
            generated: Functions::new(program, variant).text(),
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
            Frame::Reduce { .. } => {
                "// A general reduction kernel calls these, and merges the outputs by REDUCER.\n"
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
        }
    }
}

fn library(program: &Program, frame: Frame) -> String {
    let mut text = prelude(program.steps.iter().map(|step| step.dtype));
    text += include_str!("kernels/access.cu");
    let is_random = |step: &Step| match step.action {
        Action::Apply { op, .. } => op == Op::Normal,
        action => matches!(action, Action::Random { .. }),
    };
    if program.steps.iter().any(is_random) {
        text += include_str!("kernels/random.cu");
    }
    text + match frame {
        Frame::Map { .. } => "",
        Frame::Tile { .. } => include_str!("kernels/stage.cu"),
        Frame::Reduce { .. } => include_str!("kernels/once.cu"),
    }
}

/// The constants that the library and the frame are written in terms of.
fn settings(program: &Program, variant: &Variant) -> String {
    // Each list has a spare entry.
    let accesses = variant.patterns.len() + 1;
    let mut words = 1;
    let mut tables = 1;
    for step in &program.steps {
        match step.action {
            Action::Scalar { .. } => words += step.dtype.itemsize().div_ceil(size_of::<u64>()),
            Action::Random { .. } => words += 2,
            Action::Gather { .. } => tables += 1,
            _ => {}
        }
    }
    let index = if variant.wide { "long long" } else { "int" };
    let Variant { axes, lanes, .. } = variant;
    let frame = frame_settings(program, variant);
    format!(
        "typedef {index} Index;\n\
         constexpr int AXES = {axes}, LANES = {lanes}, ACCESSES = {accesses}, WORDS = {words}, TABLES = {tables};\n\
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
            reducer,
            along_rows,
            split,
            skewed,
            ..
        } => {
            let value = program.dtype(program.outputs[0]).cuda_name();
            let guide = first_aligned_load(program, variant).filter(|_| skewed);
            let (guide, size) = guide.unwrap_or((0, 1));
            format!(
                "constexpr int UNROLL = {unroll}, ALONG_ROWS = {along_rows}, SPLIT = {split};\n\
                 constexpr int SKEWED = {skewed}, GUIDE = {guide}, GUIDE_SIZE = {size};\n\
                 #define REDUCER {reducer:?}<{value}>"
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

/// The bodies of the structs and functions that a frame calls.
struct Functions<'a> {
    variant: &'a Variant,
    /// How many inputs have been read. The outputs' accesses follow theirs.
    input_count: usize,
    tiles: String,
    inputs: String,
    outputs: String,
    loads: String,
    stages: String,
    steps: String,
    stores: String,
}

impl<'a> Functions<'a> {
    fn new(program: &Program, variant: &'a Variant) -> Self {
        let mut functions = Self {
            variant,
            input_count: 0,
            tiles: String::new(),
            inputs: String::new(),
            outputs: String::new(),
            loads: String::new(),
            stages: String::new(),
            steps: String::new(),
            stores: String::new(),
        };
        for (number, step) in program.steps.iter().enumerate() {
            let c_type = step.dtype.cuda_name();
            let value = functions.value_of(step);
            functions.steps += &format!("        const {c_type} v{number} = {value};\n");
        }
        for (number, &value) in program.outputs.iter().enumerate() {
            functions.write(number, value, program.dtype(value).cuda_name());
        }
        functions
    }

    fn value_of(&mut self, step: &Step) -> String {
        let c_type = step.dtype.cuda_name();
        match step.action {
            Action::Load { input } if self.variant.is_read_once(input) => {
                self.read(input, c_type, "load_once", "")
            }
            Action::Load { input } => self.read(input, c_type, "load", ""),
            Action::Position { input } => self.read(input, c_type, "positions", ""),
            Action::Random { input, word } => {
                self.read(input, c_type, "random_bits", &format!(", a, {word}"))
            }
            Action::Scalar { word } => format!("scalar<{c_type}>(a, {word})"),
            Action::Gather { index, table } => {
                format!("gather<{c_type}>(a.table[{table}], v{index})")
            }
            Action::Cast { value } => format!("convert<{c_type}>(v{value})"),
            Action::Apply { op, args } => expression(op, args, step.dtype),
        }
    }

    /// Has an input read by a function of the library, and returns one lane's value.
    fn read(&mut self, input: u16, c_type: &str, function: &str, more_arguments: &str) -> String {
        self.input_count += 1;
        let pattern = self.variant.patterns[usize::from(input)];
        if pattern == AccessPattern::Staged {
            self.tiles += &format!("__shared__ Tile<{c_type}> tile{input};\n");
            self.stages += &format!("    stage(a, a.access[{input}], corner, tile{input});\n");
            return format!("tile{input}[at.x][at.y]");
        }
        self.inputs += &format!(" Lanes<{c_type}> in{input};");
        self.loads += &format!(
            "    in.in{input} = {function}<{c_type}, {pattern:?}>(a.access[{input}], at{more_arguments});\n"
        );
        format!("in.in{input}.lane[lane]")
    }

    fn write(&mut self, output: usize, value: Value, c_type: &str) {
        self.outputs += &format!(" Lanes<{c_type}> out{output};");
        self.steps += &format!("        out.out{output}.lane[lane] = v{value};\n");
        // The outputs of a reduction have no access.
        let access = self.input_count + output;
        if let Some(pattern) = self.variant.patterns.get(access) {
            self.stores += &format!(
                "    store<{c_type}, {pattern:?}>(a.access[{access}], at, out.out{output});\n"
            );
        }
    }

    fn text(self) -> String {
        let Self {
            tiles,
            inputs,
            outputs,
            loads,
            mut stages,
            steps,
            stores,
            ..
        } = self;
        let mut parts = vec![
            format!("{tiles}struct Inputs {{{inputs} }};\nstruct Outputs {{{outputs} }};\n"),
            function(
                "Inputs load_inputs(const Args& a, const Place& at)",
                &format!("    Inputs in;\n{loads}    return in;\n"),
            ),
        ];
        if matches!(self.variant.frame, Frame::Tile { .. }) {
            if !stages.is_empty() {
                stages += "    __syncthreads();\n";
            }
            parts.push(function(
                "void stage_inputs(const Args& a, const Place& corner)",
                &stages,
            ));
        }
        parts.push(function(
            "Outputs compute(const Args& a, const Place& at, const Inputs& in)",
            &format!("    Outputs out;\n    EACH_LANE {{\n{steps}    }}\n    return out;\n"),
        ));
        if !stores.is_empty() {
            let head = "void store_outputs(const Args& a, const Place& at, const Outputs& out)";
            parts.push(function(head, &stores));
        }
        parts.join("\n")
    }
}

fn function(head: &str, body: &str) -> String {
    format!("FN {head} {{\n{body}}}\n")
}

fn expression(op: Op, args: [Value; 3], dtype: DType) -> String {
    // Signed overflow is undefined in C++, and NumPy wraps.
    let may_overflow = dtype.is_signed_integer()
        && matches!(
            op,
            Op::Add | Op::Subtract | Op::Multiply | Op::Negative | Op::Square
        );
    let unsigned = if dtype.itemsize() > size_of::<u32>() {
        "u64"
    } else {
        "u32"
    };
    let mut text = op.cuda().to_owned();
    for (name, value) in ["$a", "$b", "$c"].into_iter().zip(args) {
        let operand = match may_overflow {
            true => format!("{unsigned}(v{value})"),
            false => format!("v{value}"),
        };
        text = text.replace(name, &operand);
    }
    text
}
