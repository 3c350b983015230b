//! What a notebook's generated code says of one `#[kernel]` or `#[elementwise]` function.

use crate::core::dtype::DType;
use crate::custom::callee::SourceLine;
use crate::gpu::Role;
use cuprite_simulator::Location;
use std::ops::RangeInclusive;

/// A compiled function. A cell's library is never unloaded, so its text lasts.
#[derive(Clone)]
pub struct Definition {
    /// The function's.
    pub name: &'static str,
    /// Differs whenever anything else here does.
    pub key: &'static str,
    /// What rustc made of it.
    pub ptx: &'static str,
    /// The path of the library that runs an elementwise function on the CPU.
    pub library: &'static str,
    /// Each as it is written, with its role and the name of its type of number.
    pub parameters: &'static [(&'static str, (Role, &'static str))],
    /// For each line that rustc saw, the cell's number, the line's number there, and what rustc
    /// saw. Generated lines have the number 0.
    pub lines: &'static [(u64, u32, &'static str)],
    /// Those of the function itself, counted from 1.
    pub own_lines: RangeInclusive<u32>,
}

/// The dtype of the arrays that hold a [`Number`](crate::gpu::Number).
pub(super) fn dtype_of(name: &str) -> DType {
    match name {
        "usize" | "isize" => DType::I64,
        "Complex<f32>" => DType::C64,
        "Complex<f64>" => DType::C128,
        _ => {
            let is_named = |dtype: &&DType| dtype.to_string().eq_ignore_ascii_case(name);
            *DType::ALL.iter().find(is_named).expect("it is a number")
        }
    }
}

/// The dtype that has the range of such a number.
pub(super) fn dtype_of_one(name: &str) -> DType {
    match name {
        "usize" => DType::U64,
        _ => dtype_of(name),
    }
}

impl Definition {
    /// The user's line behind one that rustc saw.
    fn origin(&self, line: u32) -> Option<(u64, u32, &'static str)> {
        let found = self.lines.get((line as usize).checked_sub(1)?)?;
        Some(*found).filter(|(_, number, _)| *number > 0)
    }

    pub(super) fn text(&self, line: u32) -> Option<&'static str> {
        self.origin(line).map(|(.., text)| text)
    }

    pub(super) fn location(&self, line: u32) -> Location {
        let located = self.origin(line).map(|(cell, line, _)| Location {
            file: format!("cell [{cell}]"),
            line,
        });
        located.unwrap_or_default()
    }

    fn is_in_own_cell(&self, location: &Location) -> bool {
        location.file == self.location(*self.own_lines.start()).file
    }

    /// Such as `line 3`, or for a helper in another cell, `line 3 of cell [5]`.
    pub(super) fn line_in_words(&self, line: u32) -> String {
        match self.location(line) {
            Location { line: 0, .. } => "an unknown line".into(),
            own if self.is_in_own_cell(&own) => format!("line {}", own.line),
            other => format!("line {} of {}", other.line, other.file),
        }
    }

    pub(super) fn source_lines(&self) -> Vec<SourceLine> {
        let mut listed: Vec<SourceLine> = Vec::new();
        for line in 1..=self.lines.len() as u32 {
            let Some((cell, number, text)) = self.origin(line) else {
                continue;
            };
            // The attribute's own line is blank by now.
            if listed.is_empty() && text.trim().is_empty() {
                continue;
            }
            let location = self.location(line);
            let is_in_definition = self.own_lines.contains(&line);
            // Several items may share a line of a cell.
            if let Some(known) = listed.iter_mut().find(|known| known.location == location) {
                known.text += &format!(" {}", text.trim());
                known.is_in_definition |= is_in_definition;
                continue;
            }
            listed.push(SourceLine {
                label: match self.is_in_own_cell(&location) {
                    true => number.to_string(),
                    false => format!("[{cell}] {number}"),
                },
                location,
                text: text.into(),
                is_in_definition,
            });
        }
        listed
    }
}
