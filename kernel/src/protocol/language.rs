//! What the protocol asks of the kernel behind it.

use super::broadcasts::{Bundle, Exception};
use super::replies::KernelInfo;
use std::ops::Range;

/// What the shell channel asks. Positions are in bytes.
pub trait Language {
    fn execute(&mut self, code: &str, count: u64) -> Result<(), Exception>;
    /// Runs one of a request's `user_expressions`, which shows its value as a cell does.
    fn evaluate(&mut self, expression: &str, count: u64) -> Result<(), Exception>;
    /// Whether a cell has asked for the kernel to end.
    fn wants_exit(&self) -> bool;
    fn complete(&mut self, code: &str, cursor: usize) -> Completions;
    fn inspect(&mut self, code: &str, cursor: usize) -> Option<Bundle>;
    fn is_complete(&self, code: &str) -> Completeness;
    /// The spaces that the next line of incomplete code starts with.
    fn indent(&self, code: &str) -> String;
}

/// What the control channel may ask while a cell runs.
pub trait Control: Send + Sync + 'static {
    fn info(&self) -> KernelInfo;
    fn interrupt(&self);
    /// Ends the process.
    fn shut_down(&self) -> !;
}

#[derive(Default)]
pub struct Completions {
    /// The likeliest first.
    pub matches: Vec<Completion>,
    /// The part of the code that a match takes the place of.
    pub replaces: Range<usize>,
}

pub struct Completion {
    pub text: String,
    /// Such as `function`. Front ends choose an icon by it.
    pub kind: &'static str,
}

/// Whether a console should run some code, or ask for another line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Completeness {
    Complete,
    Incomplete,
    Invalid,
}
