//! `%timeit_gpu` and `%%timeit_gpu`: time code, with its lazy results forced.

use super::definition::{Action, Call, Magic, Notebook};
use crate::evaluator::syntax::{self, Parsed};
use crate::evaluator::{Code, Mapped, Usage, Variables, insert};
use crate::protocol::Completeness;
use ra_ap_syntax::SyntaxKind;
use regex::Regex;
use std::ops::{Range, RangeInclusive};
use std::sync::LazyLock;

macro_rules! flags_help {
    () => {
        "  -n LOOPS  Calls in each run. By default, enough to fill about 20 ms.\n  \
         -r RUNS   Runs, of which the median is shown. By default 7, or 3 for slow code.\n  \
         --cpu     Also times the CPU, with the arrays moved there beforehand.\n\n"
    };
}

pub const LINE_MAGIC: Magic = Magic {
    name: "%timeit_gpu",
    arguments: "[-n LOOPS] [-r RUNS] [--cpu] EXPR",
    job: "Times an expression, waiting for the GPU; --cpu times the CPU too",
    details: concat!(flags_help!(), "    %timeit_gpu --cpu x.exp().sum()"),
    expand,
    rust,
};

pub const CELL_MAGIC: Magic = Magic {
    name: "%%timeit_gpu",
    arguments: "[-n LOOPS] [-r RUNS] [--cpu]",
    job: "Times the cell; its variables are not kept",
    details: concat!(
        flags_help!(),
        "    %%timeit_gpu -r 3\n    let y = x.exp();\n    y.sum()"
    ),
    expand,
    rust,
};

const COUNTS: RangeInclusive<u32> = 1..=1_000_000_000;

/// A count of 0 leaves the choice to the runtime.
#[derive(Default)]
struct Options {
    loops: u32,
    runs: u32,
    cpu: bool,
}

fn expand(call: &Call, notebook: &Notebook) -> Result<Action, String> {
    let (options, range) = parse(call)?;
    let text = call.cell[range.clone()].trim();
    if text.is_empty() {
        let name = call.name;
        return Err(format!(
            "{name} needs code to time, as in `%timeit_gpu x.exp()`"
        ));
    }
    if !is_cell_magic(call) {
        refuse_late_flags(call, range.start, notebook.variables)?;
    }
    let body = Mapped::part(call.cell, range);
    // Syntax errors are reported for the code as it was written.
    let text = match syntax::completeness(&body) {
        Completeness::Complete => timed(&body, &options, notebook.variables),
        _ => body,
    };
    Ok(Action::Run(Code {
        text,
        ..Code::default()
    }))
}

fn rust(call: &Call) -> Option<Range<usize>> {
    parse(call).ok().map(|(_, code)| code)
}

fn is_cell_magic(call: &Call) -> bool {
    call.name.starts_with("%%")
}

/// The flags, and where the code to time is.
fn parse(call: &Call) -> Result<(Options, Range<usize>), String> {
    let mut options = Options::default();
    let mut rest = &call.cell[call.arguments.clone()];
    while let Some(flag) = Flag::at_start(rest) {
        if !is_cell_magic(call) && flag.may_be_negation() {
            break;
        }
        rest = flag.apply(&mut options)?;
    }
    let end = call.arguments.end;
    if !is_cell_magic(call) {
        Ok((options, end - rest.len()..end))
    } else if rest.trim().is_empty() || rest.starts_with("//") {
        Ok((options, call.body.clone()))
    } else {
        let name = call.name;
        let rest = rest.trim();
        Err(format!("{name} does not take `{rest}`; code goes below it"))
    }
}

/// A word such as `--cpu`, `-n` or `-n5`.
struct Flag<'a> {
    name: &'a str,
    /// What follows the name within the word.
    attached: &'a str,
    /// What follows the word.
    after: &'a str,
}

impl<'a> Flag<'a> {
    fn at_start(text: &'a str) -> Option<Self> {
        let (word, after) = first_word(text);
        let value = word.find(|c: char| c.is_ascii_digit() || c == '=');
        let (name, attached) = word.split_at(value.unwrap_or(word.len()));
        let letters = name.strip_prefix('-')?;
        let is_flag = !letters.is_empty() && letters.chars().all(|c| c.is_alphabetic() || c == '-');
        is_flag.then_some(Self {
            name,
            attached,
            after,
        })
    }

    /// Whether this is rather the start of an expression, as in `-n * 2`.
    fn may_be_negation(&self) -> bool {
        let stands_alone = self.after.is_empty() && self.attached.is_empty();
        let has_operator =
            self.after.starts_with(['+', '*', '/', '.', '%']) || self.after.starts_with("- ");
        !self.name.starts_with("--") && (stands_alone || has_operator)
    }

    /// Returns the text after the flag and its value.
    fn apply(&self, options: &mut Options) -> Result<&'a str, String> {
        let name = self.name;
        let count = match name {
            "-n" => &mut options.loops,
            "-r" => &mut options.runs,
            "--cpu" => {
                options.cpu = true;
                return Ok(self.after);
            }
            _ => return Err(no_such_flag(name)),
        };
        let (value, after) = match self.attached {
            "" => first_word(self.after),
            attached => (attached.trim_start_matches('='), self.after),
        };
        let number = value.replace('_', "").parse().ok();
        *count = number.filter(|n| COUNTS.contains(n)).ok_or_else(|| {
            format!("{name} needs a whole number from 1 to 1,000,000,000, not `{value}`")
        })?;
        Ok(after)
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, after) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, after.trim_start())
}

fn no_such_flag(name: &str) -> String {
    let advice = match name.trim_start_matches('-') {
        "cpu" => "Did you mean --cpu?",
        "gpu" => "Did you mean --cpu? It times both, and the GPU alone needs no flag.",
        _ => "The flags are -n LOOPS, -r RUNS and --cpu.",
    };
    format!("there is no flag {name:.40}. {advice}")
}

/// Rust would read `x.sum() --cpu` as a subtraction, and complain of a missing variable.
fn refuse_late_flags(call: &Call, code_start: usize, variables: &Variables) -> Result<(), String> {
    static LATE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(\s+(--cpu|-[nr][ =]?[0-9][0-9_]*))+\s*$").expect("the pattern is valid")
    });
    let early = &call.cell[call.arguments.start..code_start];
    let text = &call.cell[code_start..call.arguments.end];
    let Some(late) = LATE.find(text) else {
        return Ok(());
    };
    let code = &text[..late.start()];
    let late = late.as_str().trim();
    if variables.contains_key(late.trim_start_matches('-')) || code.contains("//") {
        return Ok(());
    }
    let name = call.name;
    Err(format!(
        "flags go before the expression: write `{name} {early}{late} {code}`"
    ))
}

/// The body inside a call that times it and shows the result.
fn timed(body: &Mapped, options: &Options, variables: &Variables) -> Mapped {
    let parsed = Parsed::new(body);
    let Options { loops, runs, cpu } = options;
    let mut start = format!("cuprite::timeit_with({loops}u32, {runs}u32, || ");
    let mut end = String::from("\n; cuprite::eval_pending(); ");
    if body.contains('?') {
        start += "(|| -> std::result::Result<(), Box<dyn std::error::Error>> {\n";
        end += "Ok(()) })().unwrap())";
    } else {
        start += "{\n";
        end += "})";
    }
    if *cpu {
        let moves = moves_to_device(&parsed, variables);
        start = format!("cuprite::notebook::magics::on_both(|_device| {{ {moves}{start}");
        end += " });";
    } else {
        end += ".show();";
    }

    let mut edits = vec![insert(0, start)];
    // Every value stays alive until it has been computed, even that of `x.exp();`.
    for range in expressions(&parsed) {
        let length = body[range.clone()].trim_end_matches(';').len();
        edits.push(insert(range.start, "let _kept = &("));
        edits.push(insert(
            range.start + length,
            "); std::hint::black_box(_kept);",
        ));
    }
    edits.push(insert(body.len(), end));
    body.edited(edits)
}

/// The statements that are expressions, with or without a semicolon.
fn expressions(parsed: &Parsed) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    for (i, node) in parsed.statements.iter().enumerate() {
        let is_tail = i + 1 == parsed.statements.len() && parsed.tail().is_some();
        if is_tail || node.kind() == SyntaxKind::EXPR_STMT {
            ranges.push(syntax::span(node));
        }
    }
    ranges
}

/// Statements that shadow each array that the code mentions with a copy on `_device`.
fn moves_to_device(parsed: &Parsed, variables: &Variables) -> String {
    let mentioned = Usage::of(parsed.statements.clone()).mentioned;
    let mut moves = String::new();
    for (name, type_name) in variables {
        let inner = type_name.strip_prefix("Vec<");
        let element = inner.and_then(|inner| inner.strip_suffix('>'));
        if mentioned.contains(name) && syntax::is_array(element.unwrap_or(type_name)) {
            let moved = format!("cuprite::notebook::magics::Movable::moved(&{name}, _device)");
            moves += &format!("let mut {name} = {moved}; ");
        }
    }
    moves
}
