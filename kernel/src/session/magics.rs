//! The magics: their names, their flags, and the Rust that they expand to.

use crate::evaluator::syntax::{self, Parsed, Usage};
use crate::evaluator::{Code, Mapped, Variables, insert};
use std::ops::Range;

/// Each name, its arguments and its job.
pub const MAGICS: [(&str, &str, &str); 7] = [
    (
        "%gpuinfo",
        "",
        "Devices, versions, libraries, memory, a self-test, and each fault with its fix",
    ),
    (
        "%timeit_gpu",
        "[-n LOOPS] [-r RUNS] [--cpu] EXPR",
        "Times an expression, waiting for the GPU; --cpu times the CPU too",
    ),
    (
        "%%timeit_gpu",
        "[-n LOOPS] [-r RUNS] [--cpu]",
        "Times the cell; its variables are not kept",
    ),
    (
        "%%cuda",
        "",
        "Compiles CUDA C; each __global__ function becomes a variable of its name",
    ),
    (
        "%%profile",
        "",
        "Runs the cell, and lists its kernels and copies with a timeline",
    ),
    (
        "%who",
        "",
        "Lists the variables, with shape, dtype, device and bytes for arrays",
    ),
    ("%lsmagic", "", "Lists the magics"),
];
const FLAGS: [&str; 3] = ["-n", "-r", "--cpu"];

pub enum Magic {
    GpuInfo,
    List,
    Who,
    Timeit {
        options: Options,
        body: Range<usize>,
    },
    Cuda(Range<usize>),
    Profile(Range<usize>),
}

#[derive(Default)]
pub struct Options {
    loops: u32,
    runs: u32,
    cpu: bool,
}

/// Reads the magic in part of a cell. The error is for the user.
pub fn parse(cell: &str, range: Range<usize>) -> Result<Magic, String> {
    let line = cell[range.clone()].split('\n').next().unwrap_or_default();
    let name = line.split_whitespace().next().unwrap_or_default();
    let (mut rest, below) = (
        line[name.len()..].trim_start(),
        range.start + line.len()..range.end,
    );
    if MAGICS.iter().all(|(known, ..)| *known != name) {
        return Err(format!(
            "there is no magic {name}. Did you mean {}? %lsmagic lists them all.",
            nearest(name, MAGICS.map(|(name, ..)| name))
        ));
    }
    let magic = match name {
        "%gpuinfo" => Magic::GpuInfo,
        "%lsmagic" => Magic::List,
        "%who" => Magic::Who,
        "%%cuda" => Magic::Cuda(below),
        "%%profile" => Magic::Profile(below),
        _ => {
            let options = options(&mut rest, name.starts_with("%%"))?;
            let body = if name.starts_with("%%") {
                below
            } else {
                below.start - std::mem::take(&mut rest).len()..below.start
            };
            if cell[body.clone()].trim().is_empty() {
                return Err(format!(
                    "{name} needs code to time, as in `%timeit_gpu x.exp()`"
                ));
            }
            Magic::Timeit { options, body }
        }
    };
    if rest.trim().is_empty() || rest.starts_with("//") {
        Ok(magic)
    } else {
        Err(format!("{name} does not take `{}`", rest.trim()))
    }
}

/// Takes the flags off the front of `rest`. What is left may start with a minus too, as `-&x` does.
fn options(rest: &mut &str, is_all_flags: bool) -> Result<Options, String> {
    fn first(text: &str) -> (&str, &str) {
        text.split_once(char::is_whitespace)
            .map_or((text, ""), |(word, after)| (word, after.trim_start()))
    }
    let mut options = Options::default();
    loop {
        let (word, after) = first(rest);
        let (flag, attached) = word.split_at(
            word.find(|c: char| c.is_ascii_digit() || c == '=')
                .unwrap_or(word.len()),
        );
        let is_flag = flag
            .trim_start_matches('-')
            .chars()
            .all(|c| c.is_alphabetic() || c == '-')
            && flag.starts_with('-')
            && flag.len() > 1;
        let starts_expression = after.is_empty() && attached.is_empty()
            || after.starts_with(['+', '*', '/', '.', '%'])
            || after.starts_with("- ");
        if !is_flag || starts_expression && !flag.starts_with("--") && !is_all_flags {
            return Ok(options);
        }
        if !FLAGS.contains(&flag) {
            return Err(format!(
                "there is no flag {flag}. Did you mean {}?",
                nearest(flag, FLAGS)
            ));
        }
        if flag == "--cpu" {
            (options.cpu, *rest) = (true, after);
            continue;
        }
        let (value, after) = if attached.is_empty() {
            first(after)
        } else {
            (attached.trim_start_matches('='), after)
        };
        let count = value
            .replace('_', "")
            .parse()
            .ok()
            .filter(|count| (1..=1_000_000_000).contains(count));
        *if flag == "-n" {
            &mut options.loops
        } else {
            &mut options.runs
        } = count.ok_or(format!(
            "{flag} needs a whole number from 1 to 1,000,000,000, not `{value}`"
        ))?;
        *rest = after;
    }
}

fn nearest<const N: usize>(given: &str, known: [&'static str; N]) -> &'static str {
    let given: String = given.chars().take(40).collect();
    let likeness = |name: &str| {
        strsim::jaro_winkler(
            given.trim_start_matches(['%', '-']),
            name.trim_start_matches(['%', '-']),
        ) + strsim::jaro(&given, name) / 100.0
    };
    known
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        .unwrap_or_default()
}

pub fn timeit(body: &Mapped, options: &Options, variables: &Variables) -> Code {
    let parsed = Parsed::new(body);
    let usage = Usage::of(parsed.statements.clone());
    // Syntax errors are reported for the code as it was written.
    if syntax::completeness(body) != crate::protocol::Completeness::Complete {
        return Code {
            text: body.clone(),
            ..Code::default()
        };
    }
    // Every value stays alive until it has been computed, even that of a statement such as `x.exp();`.
    let expressions = parsed.statements.iter().filter(|node| {
        matches!(node.kind(), ra_ap_syntax::SyntaxKind::EXPR_STMT)
            || parsed.tail().is_some() && Some(*node) == parsed.statements.last()
    });
    let mut edits = Vec::new();
    for range in expressions.map(syntax::span) {
        edits.extend([
            insert(range.start, "let _kept = &("),
            insert(
                range.start + body[range].trim_end_matches(';').len(),
                "); std::hint::black_box(_kept);",
            ),
        ]);
    }
    let (open, close) = if body.contains('?') {
        (
            "(|| -> std::result::Result<(), Box<dyn std::error::Error>> {",
            "Ok(()) })().unwrap()",
        )
    } else {
        ("{", "}")
    };
    let (start, end) = (
        format!(
            "cuprite::timeit_with({}u32, {}u32, || {open}\n",
            options.loops, options.runs
        ),
        format!("\n; cuprite::eval_pending(); {close})"),
    );
    let (start, end) = if options.cpu {
        let is_movable = |type_name: &str| {
            syntax::is_array(
                type_name
                    .strip_prefix("Vec<")
                    .and_then(|inner| inner.strip_suffix('>'))
                    .unwrap_or(type_name),
            )
        };
        let arrays = variables
            .iter()
            .filter(|(name, type_name)| usage.mentioned.contains(*name) && is_movable(type_name));
        let moves: String = arrays
            .map(|(name, _)| {
                format!(
                    "let mut {name} = cuprite::notebook::magics::Movable::moved(&{name}, _device); "
                )
            })
            .collect();
        (
            format!("cuprite::notebook::magics::on_both(|_device| {{ {moves}{start}"),
            end + " });",
        )
    } else {
        (start, end + ".show();")
    };
    Code {
        text: body.edited([vec![insert(0, start)], edits, vec![insert(body.len(), end)]].concat()),
        ..Code::default()
    }
}

/// `line` is the number of the cell's line on which `source` starts.
pub fn cuda(source: &str, line: usize) -> Result<Code, String> {
    let kernels = cuprite_doctor::cuda_source::kernels(source);
    let paths: Vec<&str> = kernels.iter().map(|kernel| kernel.path.as_str()).collect();
    let Some((first, others)) = kernels.split_first() else {
        return Err("the cell has no `__global__` function".into());
    };
    let variable = |name: &str| {
        if Parsed::new(&format!("let {name} = 0;")).is_valid() && name != "self" {
            name.to_owned()
        } else {
            format!("{name}_")
        }
    };
    let (source, first) = ("\n".repeat(line - 1) + source, variable(&first.name));
    let mut code = format!(
        "let {first}: cuprite::Kernel = cuprite::notebook::magics::cuda({source:?}, &{paths:?});\n"
    );
    code.extend(others.iter().map(|kernel| {
        format!(
            "let {}: cuprite::Kernel = {first}.sibling({:?});\n",
            variable(&kernel.name),
            kernel.path
        )
    }));
    Ok(Code {
        text: Mapped::generated(&code),
        ..Code::default()
    })
}

pub fn profile(body: Mapped) -> Code {
    Code {
        text: body,
        before: "cuprite::notebook::magics::start_profile();",
        after: "cuprite::notebook::magics::show_profile();",
    }
}

pub fn who(variables: &Variables) -> Code {
    Code {
        text: Mapped::generated(&format!(
            "cuprite::notebook::magics::who(&{:?});",
            Vec::from_iter(variables)
        )),
        ..Code::default()
    }
}
