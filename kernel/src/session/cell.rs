//! Splits a cell into Rust, magics, evcxr's commands and shell commands.

use crate::evaluator::syntax::{self, Parsed};
use crate::protocol::{Completeness, Exception};
use crate::{magics, snippet};
use std::ops::Range;

const SIZE_LIMIT: usize = 1 << 20;

#[derive(Debug, PartialEq)]
pub enum Part {
    Rust(Range<usize>),
    /// A `%` line, or a `%%` line with the rest of the cell.
    Magic(Range<usize>),
    Command(Range<usize>),
    /// A `!` line, without that sign.
    Shell(Range<usize>),
}

/// Says whether the notebook has a variable or a constant of some name.
pub type IsDefined<'a> = &'a dyn Fn(&str) -> bool;

/// Text as it would be with no byte-order mark and Unix line ends.
pub fn normalise(code: &str) -> String {
    code.trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n")
}

/// Refuses what is too large to parse.
pub fn check_limits(code: &str) -> Result<(), Exception> {
    let problem = if code.len() > SIZE_LIMIT {
        "a cell may be at most 1 MiB; keep data in a file, and read it with load or load_csv".into()
    } else if let Some(problem) = syntax::excess_depth(code) {
        problem
    } else {
        return Ok(());
    };
    Err(Exception::new("UsageError", problem))
}

pub fn split(code: &str, is_defined: IsDefined) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut rust_start = 0;
    let mut line_end = 0;
    for line in code.split_inclusive('\n') {
        line_end += line.len();
        let start = line_end - line.trim_start().len();
        let text = line.trim();
        let range = start..start + text.len();
        let part = match text.as_bytes() {
            [b'%', b'%', ..] if is_named(text, '%') => Part::Magic(start..code.len()),
            [b'%', ..] if is_named(text, '%') => Part::Magic(range),
            [b':', ..] if is_named(text, ':') && !text.starts_with("::") => Part::Command(range),
            [b'!', ..] => Part::Shell(range.start + 1..range.end),
            _ => continue,
        };
        if is_rust(&code[rust_start..start], &code[start..], is_defined) {
            continue;
        }
        parts.extend(rust_part(code, rust_start..start));
        parts.push(part);
        if text.starts_with("%%") {
            return parts;
        }
        rust_start = line_end;
    }
    parts.extend(rust_part(code, rust_start..code.len()));
    parts
}

fn is_named(line: &str, sign: char) -> bool {
    line.trim_start_matches(sign)
        .starts_with(char::is_alphabetic)
}

/// There is no part for what is only comments.
fn rust_part(code: &str, range: Range<usize>) -> Option<Part> {
    let parsed = Parsed::new(&code[range.clone()]);
    let is_empty = parsed.statements.is_empty() && parsed.is_valid();
    (!is_empty).then_some(Part::Rust(range))
}

/// Whether the line that `rest` starts with is Rust, although it starts with `%`, `:` or `!`.
fn is_rust(above: &str, rest: &str, is_defined: IsDefined) -> bool {
    let parsed = Parsed::new(above);
    let last_token = parsed.statements.last().and_then(|last| last.last_token());
    let is_ended = last_token.is_none_or(|token| matches!(token.text(), ";" | "}"));
    if parsed.is_valid() && is_ended {
        let follows_rust = !parsed.statements.is_empty();
        return rest.starts_with('!') && is_negation(rest, follows_rust, is_defined);
    }
    if syntax::completeness(above) != Completeness::Complete {
        return true;
    }
    // The code above lacks only its semicolon, so the line may or may not continue it.
    let line = rest.lines().next().unwrap_or_default();
    let word = line.split_whitespace().next().unwrap_or_default();
    if magics::find(word).is_some() {
        let name = word.trim_start_matches('%');
        let is_mentioned = snippet::tokens(above)
            .iter()
            .any(|token| token.text == name);
        return is_defined(name) || is_mentioned;
    }
    syntax::completeness(&format!("{above}{line}")) != Completeness::Invalid
}

/// `!flag` is Rust when it parses and is about something that the notebook could know.
fn is_negation(code: &str, follows_rust: bool, is_defined: IsDefined) -> bool {
    let operand = code.trim_start_matches(['!', '&', '*']);
    let (name, rest) = operand.split_at(snippet::word_at(operand, 0).end);
    let is_known = is_defined(name)
        || matches!(name, "true" | "false")
        || name.starts_with(|c: char| c.is_ascii_digit())
        || rest.starts_with(['(', '!', ':']);
    (is_known || follows_rust) && Parsed::new(code).is_valid()
}

/// Whether a console should run a cell yet.
pub fn completeness(code: &str, is_defined: IsDefined) -> Completeness {
    if check_limits(code).is_err() {
        return Completeness::Invalid;
    }
    match split(code, is_defined).pop() {
        Some(Part::Rust(range)) => syntax::completeness(&code[range]),
        Some(Part::Magic(range)) if code[range.clone()].starts_with("%%") => {
            // A cell magic goes on until an empty line outside all brackets.
            let body = &code[magics::Call::at(code, range).body];
            let (above, last_line) = body.rsplit_once('\n').unwrap_or_default();
            let has_code = !above.trim().is_empty();
            if has_code && last_line.trim().is_empty() && snippet::closers(above).is_empty() {
                Completeness::Complete
            } else {
                Completeness::Incomplete
            }
        }
        _ => Completeness::Complete,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kinds(code: &str) -> String {
        let parts = split(code, &|name| name == "flag");
        let initial = |part| format!("{part:?}").remove(0);
        parts.iter().map(initial).collect()
    }

    #[test]
    fn special_lines_count_only_between_statements() {
        let cases = [
            ("// note\n:dep a\n!ls -l\nlet x = 1;\n%who\nx", "CSRMR"),
            ("let r = 7\n%n;\n::std::mem::drop(s);", "R"),
            ("let s = \"\n%who\n:dep\";", "R"),
            ("let x\n:i32 = 1;", "R"),
            ("if a {\n!b\n}", "R"),
            ("!flag", "R"),
            ("!ls", "S"),
            ("!(1 < 2)", "R"),
            ("%%cuda\n%who\n", "M"),
            ("// nothing", ""),
        ];
        for (code, expected) in cases {
            assert_eq!(kinds(code), expected, "{code}");
        }
    }

    #[test]
    fn a_special_line_may_follow_code_with_no_semicolon() {
        let cases = [
            ("x.sum()\n%who", "RM"),
            ("let x = 1\n%timeit_gpu x + 1", "RM"),
            ("x.sum()\n:vars", "RC"),
            ("x.sum()\n!ls -l", "RS"),
            ("let who = 2; 7\n%who", "R"),
        ];
        for (code, expected) in cases {
            assert_eq!(kinds(code), expected, "{code}");
        }
    }
}
