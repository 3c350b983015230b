//! What a magic is, what it is given, and what it can ask for.

use crate::evaluator::{Code, Variables};
use cuprite_doctor::Usage;
use std::ops::Range;

pub struct Magic {
    /// With its `%` or `%%`.
    pub name: &'static str,
    /// What may follow the name on its line. If this is empty, nothing may.
    pub arguments: &'static str,
    /// One line for `%lsmagic`.
    pub job: &'static str,
    /// The rest of its help, which ends with an example.
    pub details: &'static str,
    /// The error is for the user.
    pub expand: fn(&Call, &Notebook) -> Result<Action, String>,
    /// The part of a call that is Rust, where Tab and Shift-Tab work.
    pub rust: fn(&Call) -> Option<Range<usize>>,
}

impl Magic {
    pub fn help(&self) -> String {
        let usage = format!("{} {}", self.name, self.arguments);
        format!("{}\n{}.\n\n{}", usage.trim_end(), self.job, self.details)
    }
}

/// A use of a magic in a cell.
pub struct Call<'a> {
    pub cell: &'a str,
    pub name: &'a str,
    /// The rest of the magic's line.
    pub arguments: Range<usize>,
    /// The lines below a `%%` magic.
    pub body: Range<usize>,
}

impl<'a> Call<'a> {
    /// Reads the part of a cell that starts with a `%`.
    pub fn at(cell: &'a str, range: Range<usize>) -> Self {
        let line = cell[range.clone()].split('\n').next().unwrap_or_default();
        let name = line.split_whitespace().next().unwrap_or_default();
        let arguments = line[name.len()..].trim_start();
        let line_end = range.start + line.len();
        Self {
            cell,
            name,
            arguments: line_end - arguments.len()..line_end,
            body: line_end..range.end,
        }
    }

    pub fn argument_text(&self) -> &'a str {
        self.cell[self.arguments.clone()].trim_end()
    }
}

/// What a magic may know of its notebook.
pub struct Notebook<'a> {
    pub variables: &'a Variables,
    pub usage: Usage,
    pub magics: &'static [Magic],
}

pub enum Action {
    Run(Code),
    Show { text: String, html: String },
    Help(String),
}
