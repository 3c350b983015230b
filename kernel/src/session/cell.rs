//! Splits a cell into Rust, magics, evcxr's commands and shell commands.

use crate::evaluator::Variables;
use crate::evaluator::syntax::Parsed;
use std::ops::Range;

#[derive(Debug, PartialEq)]
pub enum Part {
    Rust(Range<usize>),
    /// A `%` line, or a `%%` line with the rest of the cell.
    Magic(Range<usize>),
    Command(Range<usize>),
    Shell(Range<usize>),
}

/// Text as it would be with no byte-order mark and Unix line ends.
pub fn normalise(code: &str) -> String {
    code.trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n")
}

pub fn split(code: &str, variables: &Variables) -> Vec<Part> {
    let (mut parts, mut rust_start, mut next) = (Vec::new(), 0, 0);
    for line in code.split_inclusive('\n') {
        let (start, text) = (next + line.len() - line.trim_start().len(), line.trim());
        next += line.len();
        let is_named = |sign: char| {
            text.starts_with(sign)
                && text
                    .trim_start_matches(sign)
                    .starts_with(char::is_alphabetic)
                && !text.starts_with("::")
        };
        if !is_named('%') && !is_named(':') && !text.starts_with('!') {
            continue;
        }
        // Such a line is Rust when it continues a statement or a string.
        let before = Parsed::new(&code[rust_start..start]);
        let ends_statement = before.statements.last().is_none_or(|last| {
            last.last_token()
                .is_some_and(|token| matches!(token.text(), ";" | "}"))
        });
        if !before.is_valid()
            || !ends_statement
            || text.starts_with('!')
                && is_negation(&code[start..], variables, !before.statements.is_empty())
        {
            continue;
        }
        parts.extend((!before.statements.is_empty()).then_some(Part::Rust(rust_start..start)));
        let range = start..start + text.len();
        parts.push(match text.as_bytes() {
            [b'%', b'%', ..] => {
                return parts
                    .into_iter()
                    .chain([Part::Magic(start..code.len())])
                    .collect();
            }
            [b'%', ..] => Part::Magic(range),
            [b':', ..] => Part::Command(range),
            _ => Part::Shell(range.start + 1..range.end),
        });
        rust_start = next;
    }
    let rest = Parsed::new(&code[rust_start..]);
    parts.extend(
        (!rest.statements.is_empty() || !rest.is_valid())
            .then_some(Part::Rust(rust_start..code.len())),
    );
    parts
}

/// `!flag` is Rust when it parses and is about something that the notebook could know.
fn is_negation(code: &str, variables: &Variables, follows_rust: bool) -> bool {
    let operand = code.trim_start_matches(['!', '&', '*']);
    let (name, rest) = operand.split_at(
        operand
            .find(|c: char| !c.is_alphanumeric() && c != '_')
            .unwrap_or(operand.len()),
    );
    let is_known = variables.contains_key(name)
        || ["true", "false"].contains(&name)
        || name.starts_with(|c: char| c.is_ascii_digit())
        || rest.starts_with(['(', '!', ':']);
    (is_known || follows_rust) && Parsed::new(code).is_valid()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kinds(code: &str) -> String {
        let variables = Variables::from([("flag".into(), "bool".into())]);
        split(code, &variables)
            .iter()
            .map(|part| format!("{part:?}").remove(0))
            .collect()
    }

    #[test]
    fn special_lines_count_only_between_statements() {
        assert_eq!(
            kinds("// note\n:dep a\n!ls -l\nlet x = 1;\n%who\nx"),
            "CSRMR"
        );
        assert_eq!(
            kinds("let r = 7\n%n;\nlet s = \"\n%who\n:dep\";\n::std::mem::drop(s);"),
            "R"
        );
        assert_eq!(
            [
                kinds("!flag"),
                kinds("!ls"),
                kinds("!(1 < 2)"),
                kinds("%%cuda\n%who\n"),
                kinds("// nothing")
            ],
            ["R", "S", "R", "M", ""]
        );
    }
}
