//! Writes a program's steps as the CUDA structs and functions that a frame calls.

use super::variant::{AccessPattern, Frame, Variant};
use crate::core::dtype::DType;
use crate::core::operation::Op;
use crate::core::plan::{Action, Program, Stages, Step, Value};

pub(super) fn text(program: &Program, variant: &Variant) -> String {
    match variant.frame {
        Frame::Map { .. } | Frame::Tile { .. } => elementwise(program, variant),
        Frame::Reduce { .. } | Frame::Rows { .. } => {
            let stages = variant.stages(program);
            Passes {
                program,
                variant,
                stages,
            }
            .text()
        }
    }
}

fn elementwise(program: &Program, variant: &Variant) -> String {
    let mut section = Section::new(program, variant, false);
    for value in 0..program.steps.len() as Value {
        section.compute(value);
    }
    for output in 0..program.outputs.len() {
        section.write(output);
    }
    let mut parts = vec![
        section.tiles.clone() + &section.structs(),
        section.load_inputs(""),
    ];
    if matches!(variant.frame, Frame::Tile { .. }) {
        let barrier = if section.stages.is_empty() {
            ""
        } else {
            "    __syncthreads();\n"
        };
        let head = "void stage_inputs(const Args& a, const Place& corner)";
        parts.push(function(head, &(section.stages.clone() + barrier)));
    }
    let name = if program.feedback.is_empty() {
        "compute"
    } else {
        "compute_once"
    };
    parts.push(section.compute_lanes(&format!(
        "Outputs {name}(const Args& a, const Place& at, const Inputs& in)"
    )));
    if !program.feedback.is_empty() {
        let feed =
            |&(load, output): &(Value, u16)| format!("        in.in{load} = out.out{output};\n");
        let feeds: String = program.feedback.iter().map(feed).collect();
        parts.push(function(
            "Outputs compute(const Args& a, const Place& at, Inputs in)",
            &format!(
                "    Outputs out;\n#pragma unroll 2\n    for (int left = a.word[WORDS - 2]; left > 0; left--) {{\n        \
                 out = compute_once(a, at, in);\n{feeds}    }}\n    return out;\n"
            ),
        ));
    }
    parts.push(section.store_outputs(""));
    parts.join("\n")
}

/// Writes a program that reduces.
struct Passes<'a> {
    program: &'a Program,
    variant: &'a Variant,
    stages: Stages,
}

impl Passes<'_> {
    fn values(&self) -> impl Iterator<Item = (Value, &Step)> {
        (0..).zip(&self.program.steps)
    }

    fn text(&self) -> String {
        let mut held = String::new();
        let mut known = String::new();
        for (value, step) in self.values() {
            let c_type = step.dtype.cuda_name();
            if self.stages.role(value).is_held() {
                held += &format!(" Lanes<{c_type}> v{value};");
            } else if self.stages.role(value).is_per_row {
                known += &format!(" {c_type} v{value};");
            }
        }
        let mut parts = vec![format!(
            "struct Held {{{held} }};\nstruct Known {{{known} }};\n"
        )];
        if matches!(self.variant.frame, Frame::Rows { .. }) {
            let head = "void begin_row(const Args& a, const Place& at, Known& known)";
            parts.push(function(head, &self.phase(0)));
        }
        parts.extend((0..self.stages.passes()).map(|pass| self.pass(pass)));
        parts.join("\n")
    }

    fn is_row_output(&self, output: usize) -> bool {
        let first_output = self.variant.patterns.len() - self.program.outputs.len();
        self.variant.patterns[first_output + output] == AccessPattern::PerRow
    }

    /// A reduction's type in `reducers.cu`.
    fn reducer(&self, action: Action) -> Option<String> {
        let Action::Reduce { reducer, args } = action else {
            return None;
        };
        Some(format!(
            "{reducer:?}<{}>",
            self.program.dtype(args[0]).cuda_name()
        ))
    }

    fn pass(&self, pass: usize) -> String {
        let mut section = Section::new(self.program, self.variant, false);
        let mut fields = String::new();
        let [mut empty, mut merged, mut lifted] = [const { Vec::new() }; 3];
        for (value, step) in self.values() {
            let role = self.stages.role(value);
            if role.runs_in_pass(pass) {
                section.compute(value);
                if role.is_held() {
                    section.steps += &format!("        held.v{value}.lane[lane] = v{value};\n");
                }
            } else if role.is_read_in_pass(pass) && role.is_per_row {
                section.define(value, &format!("known.v{value}"));
            } else if role.is_read_in_pass(pass) {
                section.define(value, &format!("held.v{value}.lane[lane]"));
            }
            if let Some(reducer) = self
                .reducer(step.action)
                .filter(|_| role.runs_in_phase(pass + 1))
            {
                let mut given = Vec::new();
                for (place, &read) in step.action.reads().iter().enumerate() {
                    section.give(&format!("of{value}_{place}"), read);
                    given.push(format!("out.of{value}_{place}.lane[lane]"));
                }
                fields += &format!(" {reducer}::Total t{value};");
                empty.push(format!("{reducer}::empty()"));
                merged.push(format!("{reducer}::merge(a.t{value}, b.t{value})"));
                lifted.push(format!("{reducer}::lift({})", given.join(", ")));
            }
        }
        let writes = pass == self.stages.levels;
        for output in
            (0..self.program.outputs.len()).filter(|&output| writes && !self.is_row_output(output))
        {
            section.write(output);
        }
        let [empty, merged, lifted] =
            [empty, merged, lifted].map(|list| format!("    return {{{}}};\n", list.join(", ")));
        let head = "static Outputs compute(const Args& a, const Place& at, const Inputs& in, Held& held, const Known& known)";
        let mut parts = vec![
            format!("{}struct Total {{{fields} }};\n", section.structs()),
            section.load_inputs("static "),
            section.compute_lanes(head),
            function("static Total empty()", &empty),
        ];
        if writes {
            parts.push(section.store_outputs("static "));
        } else {
            let head = "static void conclude(const Args& a, const Place& at, Total total, Known& known, bool writes)";
            parts.push(function(
                "static Total lift(const Outputs& out, int lane)",
                &lifted,
            ));
            parts.push(function("static Total merge(Total a, Total b)", &merged));
            parts.push(function(head, &self.phase(pass + 1)));
        }
        format!(
            "template <> struct Pass<{pass}> {{\n{}}};\n",
            parts.join("\n")
        )
    }

    /// The body of a function that computes a phase in lane 0.
    fn phase(&self, phase: usize) -> String {
        let mut section = Section::new(self.program, self.variant, true);
        for (value, step) in self.values() {
            let role = self.stages.role(value);
            if role.runs_in_phase(phase) {
                match self.reducer(step.action) {
                    Some(reducer) => {
                        section.define(value, &format!("{reducer}::finish(total.t{value})"))
                    }
                    None => section.compute(value),
                }
                if role.is_per_row {
                    section.steps += &format!("        known.v{value} = v{value};\n");
                }
            } else if role.is_per_row && (0..phase).any(|earlier| role.runs_in_phase(earlier)) {
                section.define(value, &format!("known.v{value}"));
            }
        }
        let writes = phase == self.stages.levels;
        for output in
            (0..self.program.outputs.len()).filter(|&output| writes && self.is_row_output(output))
        {
            section.write(output);
        }
        let Section {
            inputs,
            outputs,
            loads,
            steps,
            stores,
            ..
        } = section;
        let stores = if writes {
            format!("    if (!writes) return;\n{stores}")
        } else {
            stores
        };
        format!(
            "    struct {{{inputs} }} in;\n    struct {{{outputs} }} out;\n{loads}    \
             {{\n        constexpr int lane = 0;\n{steps}    }}\n{stores}"
        )
    }
}

/// Some steps that run together: their loads, their work on each lane, and their stores.
struct Section<'a> {
    program: &'a Program,
    variant: &'a Variant,
    /// Whether it has one element, and so uses no access's pattern.
    is_single: bool,
    tiles: String,
    inputs: String,
    outputs: String,
    loads: String,
    stages: String,
    steps: String,
    stores: String,
}

impl<'a> Section<'a> {
    fn new(program: &'a Program, variant: &'a Variant, is_single: bool) -> Self {
        Self {
            program,
            variant,
            is_single,
            tiles: String::new(),
            inputs: String::new(),
            outputs: String::new(),
            loads: String::new(),
            stages: String::new(),
            steps: String::new(),
            stores: String::new(),
        }
    }

    fn pattern(&self, access: impl Into<usize>) -> AccessPattern {
        match self.variant.patterns[access.into()] {
            _ if self.is_single => AccessPattern::Strided,
            AccessPattern::PerRow => AccessPattern::Constant,
            pattern => pattern,
        }
    }

    fn define(&mut self, value: Value, text: &str) {
        let c_type = self.program.dtype(value).cuda_name();
        self.steps += &format!("        const {c_type} v{value} = {text};\n");
    }

    fn compute(&mut self, value: Value) {
        let dtype = self.program.dtype(value);
        let c_type = dtype.cuda_name();
        let call = |function: &str, input: u16, more: &str| {
            let pattern = self.pattern(input);
            let access = match self.variant.repeats.still_axes.get(usize::from(input)) {
                None | Some(0) => format!("a.access[{input}]"),
                Some(axes) => format!("still_along<{axes}>(a.access[{input}])"),
            };
            format!("{function}<{c_type}, {pattern:?}>({access}, at{more})")
        };
        let text = match self.program.action(value) {
            Action::Load { input } if self.pattern(input) == AccessPattern::Staged => {
                self.tiles += &format!("__shared__ Tile<{c_type}> tile{input};\n");
                self.stages += &format!("    stage(a, a.access[{input}], corner, tile{input});\n");
                format!("tile{input}[at.x][at.y]")
            }
            Action::Load { input } if self.variant.is_read_once(input) => {
                self.read(value, call("load_once", input, ""))
            }
            Action::Load { input } => self.read(value, call("load", input, "")),
            Action::Position { input } => self.read(value, call("positions", input, "")),
            Action::Random { input, word, base } => {
                let key = [0, 1].map(|half| {
                    let added =
                        base.map(|table| format!(" + gather<u64>(a.table[{table}], {half})"));
                    format!(", a.word[{}]{}", word + half, added.unwrap_or_default())
                });
                self.read(value, call("random_bits", input, &key.concat()))
            }
            Action::Roll { input, word } => {
                let counter = input + 1;
                let patterns = format!("{:?}, {:?}", self.pattern(input), self.pattern(counter));
                let arguments = format!("a.access[{input}], at, a.access[{counter}], a, {word}");
                self.read(value, format!("rolled<{c_type}, {patterns}>({arguments})"))
            }
            Action::Fold {
                reducer,
                body,
                word,
            } => {
                let text = self.fold(&format!("{reducer:?}<{c_type}>"), body, word);
                self.read(value, text)
            }
            Action::Scalar { word } => format!("scalar<{c_type}>(a, {word})"),
            Action::Gather { index, table } => {
                format!("gather<{c_type}>(a.table[{table}], v{index})")
            }
            Action::Cast { value } => format!("convert<{c_type}>(v{value})"),
            Action::Apply { op, args } => expression(op, args, dtype),
            Action::Reduce { .. } => unreachable!("a phase takes a reduction from its totals"),
        };
        self.define(value, &text);
    }

    /// Has all lanes of a value read before any is computed, and returns one lane's.
    fn read(&mut self, value: Value, lanes: String) -> String {
        let c_type = self.program.dtype(value).cuda_name();
        self.inputs += &format!(" Lanes<{c_type}> in{value};");
        self.loads += &format!("    in.in{value} = {lanes};\n");
        format!("in.in{value}.lane[lane]")
    }

    /// An expression for all lanes of a fold.
    fn fold(&self, reducer: &str, body: u16, word: u16) -> String {
        let body = &self.program.bodies[usize::from(body)];
        let mut section = Section::new(body, self.variant, self.is_single);
        for value in 0..body.steps.len() as Value {
            section.compute(value);
        }
        let Section {
            inputs,
            loads,
            steps,
            ..
        } = section;
        let term = body.outputs[0];
        let (unroll, turns) = match self.variant.repeats.turns {
            Some(turns) => (turns, turns.to_string()),
            None => (4, format!("Index(a.word[{word}])")),
        };
        format!(
            "[&](Place at) {{\n    Lanes<{reducer}::Total> total;\n    \
             EACH_LANE total.lane[lane] = {reducer}::empty();\n#pragma unroll {unroll}\n    \
             for (at.turn = 0; at.turn < {turns}; at.turn++) {{\n    struct {{{inputs} }} in;\n{loads}    \
             EACH_LANE {{\n{steps}        total.lane[lane] = {reducer}::merge(total.lane[lane], v{term});\n    \
             }}\n    }}\n    return total;\n    }}(at)"
        )
    }

    /// Adds a value to the outputs under a name.
    fn give(&mut self, name: &str, value: Value) {
        let c_type = self.program.dtype(value).cuda_name();
        self.outputs += &format!(" Lanes<{c_type}> {name};");
        self.steps += &format!("        out.{name}.lane[lane] = v{value};\n");
    }

    fn write(&mut self, output: usize) {
        let value = self.program.outputs[output];
        self.give(&format!("out{output}"), value);
        let access = self.variant.patterns.len() - self.program.outputs.len() + output;
        let (c_type, pattern) = (self.program.dtype(value).cuda_name(), self.pattern(access));
        self.stores += &format!(
            "    store<{c_type}, {pattern:?}>(a.access[{access}], at, out.out{output});\n"
        );
    }

    fn structs(&self) -> String {
        format!(
            "struct Inputs {{{} }};\nstruct Outputs {{{} }};\n",
            self.inputs, self.outputs
        )
    }

    fn load_inputs(&self, prefix: &str) -> String {
        let head = format!("{prefix}Inputs load_inputs(const Args& a, const Place& at)");
        function(
            &head,
            &format!("    Inputs in;\n{}    return in;\n", self.loads),
        )
    }

    fn compute_lanes(&self, head: &str) -> String {
        let steps = &self.steps;
        function(
            head,
            &format!("    Outputs out;\n    EACH_LANE {{\n{steps}    }}\n    return out;\n"),
        )
    }

    fn store_outputs(&self, prefix: &str) -> String {
        let head = format!(
            "{prefix}void store_outputs(const Args& a, const Place& at, const Outputs& out)"
        );
        function(&head, &self.stores)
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
