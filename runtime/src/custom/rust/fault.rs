//! Words the record that a failed thread leaves.

use super::definition::Definition;
use super::text;
use crate::gpu::interface::{Fault, MESSAGE_BYTES};
use cuprite_simulator::{Finding, Mistake, Site};

/// The record in a variable's bytes, unless it is empty.
pub(super) fn read(bytes: &[u8]) -> Option<Fault> {
    let bytes = bytes.get(..size_of::<Fault>())?;
    // SAFETY: there are enough bytes, and it holds only numbers.
    let fault = unsafe { bytes.as_ptr().cast::<Fault>().read_unaligned() };
    (fault.kind != 0).then_some(fault)
}

pub(super) fn finding(fault: &Fault, definition: &Definition) -> Finding {
    let source = definition.text(fault.line);
    let name = source.and_then(|source| indexed_name(source, fault.column));
    let target = name.map_or("an array".into(), |name| format!("`{name}`"));
    let (mistake, deed, fix) = describe(fault, &target);
    let triple = |[x, y, z]: [u32; 3]| format!("({x}, {y}, {z})");
    let mut message = format!(
        "thread {} of block {} {deed}",
        triple(fault.thread),
        triple(fault.block)
    );
    if let Some(source) = source {
        let line = definition.line_in_words(fault.line);
        message = format!("{line}: {message}\n    {}", source.trim());
    }
    Finding {
        mistake,
        message,
        fix: fix.into(),
        sites: vec![Site {
            location: definition.location(fault.line),
            block: fault.block,
            thread: fault.thread,
        }],
    }
}

fn describe(fault: &Fault, target: &str) -> (Mistake, String, &'static str) {
    let [first, end, length] = fault.values;
    let elements = cuprite_doctor::text::count(length as usize, "element");
    // A `usize` that has gone below 0 wraps round.
    let [first, end] = [first, end].map(u64::cast_signed);
    let bounds = "is out of bounds";
    match fault.kind {
        Fault::INDEX if first < 0 => (
            Mistake::BeforeStart,
            format!("uses index {first}, which {bounds}: it is before the start of {target}"),
            "a subtraction has gone below 0; guard the edge, as in `if i > 0`",
        ),
        Fault::INDEX => (
            Mistake::PastEnd,
            format!(
                "uses index {first}, which {bounds}: it is past the end of {target}, which has {elements}"
            ),
            "a launch often has more threads than there are elements; guard the access, as in \
             `if i < x.len()`, or make the array as large as the block needs",
        ),
        Fault::RANGE => (
            if first < 0 {
                Mistake::BeforeStart
            } else {
                Mistake::PastEnd
            },
            format!("takes the range {first}..{end}, which {bounds} for {elements}"),
            "keep the range within the array, as in `start..end.min(x.len())`",
        ),
        Fault::STACK => (
            Mistake::Trap,
            "overflows its stack".into(),
            "a GPU thread's stack is small; write the recursion as a loop",
        ),
        _ => {
            let kept = (fault.message_length as usize).min(MESSAGE_BYTES);
            let deed = match text::expanded(&fault.message[..kept]) {
                message if message.is_empty() => "panics in a check of Rust's library".into(),
                message => format!("panics: {message}"),
            };
            let fix = "`println!` works in a kernel, and shows the values that lead here";
            (Mistake::Assertion, deed, fix)
        }
    }
}

/// The `x` of an `x[i]` that starts at a column, which counts characters from 1. A further index,
/// as in `x[i][j]`, may be the one at fault.
fn indexed_name(source: &str, column: u32) -> Option<&str> {
    let (start, _) = source
        .char_indices()
        .nth((column as usize).checked_sub(1)?)?;
    let (name, rest) = source[start..].split_once('[')?;
    let is_name = !name.is_empty()
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "_.".contains(c));
    let mut depth = 1;
    let close = rest.find(|c| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        depth == 0
    })?;
    (is_name && !rest[close + 1..].starts_with('[')).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_array_is_named_only_where_it_is_certain() {
        let source = "é = out[at[i]] + tile[y][x] + f(x)[0];";
        let names = [5, 9, 18, 31, 99].map(|column| indexed_name(source, column));
        assert_eq!(names, [Some("out"), Some("at"), None, None, None]);
    }
}
