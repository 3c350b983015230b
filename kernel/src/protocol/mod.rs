//! Jupyter's messaging protocol, version 5.4, over ZeroMQ. It knows nothing of Rust or arrays.

mod connection;
mod history;
mod message;
mod outputs;
mod server;

pub use outputs::{Outputs, Stream};
pub use server::Server;

use serde_json::Value;
use std::ops::Range;

/// Content by MIME type.
pub type Bundle = Vec<(String, String)>;

/// What the protocol asks of a language. Positions are in bytes.
pub trait Language {
    fn execute(&mut self, code: &str, count: u64) -> Result<(), Exception>;
    fn complete(&mut self, code: &str, cursor: usize) -> Completions;
    fn inspect(&mut self, code: &str, cursor: usize) -> Option<Bundle>;
    fn is_complete(&self, code: &str) -> Completeness;
}

/// What the control channel may ask while a cell runs.
pub trait Control: Send + Sync + 'static {
    /// The language's own fields of `kernel_info_reply`.
    fn info(&self) -> Value;
    fn interrupt(&self);
    /// Ends the process.
    fn shut_down(&self) -> !;
}

/// Why a cell failed.
#[derive(Debug)]
pub struct Exception {
    pub name: String,
    pub message: String,
    /// What front ends show, with ANSI colours.
    pub traceback: Vec<String>,
}

impl Exception {
    pub fn new(name: &str, message: impl Into<String>) -> Self {
        let message = message.into();
        Self {
            traceback: vec![format!("\x1b[1;31m{name}\x1b[0m: {message}")],
            name: name.into(),
            message,
        }
    }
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

#[derive(serde::Serialize, Clone, Copy, Debug, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Completeness {
    Complete,
    Incomplete,
    Invalid,
}
