//! The messages between the Jupyter kernel and its worker, which runs the cells.
//!
//! Each is one line of JSON on a socket that the worker inherits. The worker waits for the
//! kernel's reply to every event, and the kernel first reads all that the cell has printed. That
//! keeps displays in order with printed text.

use serde::{Deserialize, Serialize};

/// Holds the number of the worker's end of the socket, then of the pipes for stdout and stderr.
pub const DESCRIPTORS_VARIABLE: &str = "CUPRITE_DESCRIPTORS";
/// Holds the path of the `cuprite` program.
pub const PROGRAM_VARIABLE: &str = "CUPRITE_PROGRAM";
/// The most bytes in one display.
pub const DISPLAY_LIMIT: usize = 32 << 20;

/// A message with the number that pairs an event with its reply.
#[derive(Serialize, Deserialize)]
pub struct Numbered<T>(pub u64, pub T);

/// Content by MIME type.
pub type Bundle = Vec<(String, String)>;

/// What the worker tells the kernel.
#[derive(Debug, Serialize, Deserialize)]
pub enum Event {
    /// A compiled cell is ready to run.
    Ready,
    /// What is shown next is the value of the cell's last expression.
    ResultFollows,
    /// A rich output.
    Display(Bundle),
    /// The cell wants a line from the user.
    Input {
        /// Shown before the field.
        prompt: String,
        /// Whether to hide what is typed.
        password: bool,
    },
    /// What the array runtime holds now.
    Usage(crate::Usage),
    /// The cell has ended.
    Finished(Outcome),
}

/// The kernel's answer to an event.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Reply {
    /// Go on.
    Continue,
    /// Do not run the cell, and have evcxr commit nothing.
    Skip,
    /// Do not run the cell yet: drop these variables, and have evcxr forget them and compile again.
    Forget(Vec<String>),
    /// The user's line, or why there is none.
    Line(Result<String, String>),
}

/// How a cell ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// Whether it ran to its end, so that its variables and items were kept.
    pub completed: bool,
    /// What stopped it. A cell that returned early has none.
    pub failure: Option<Failure>,
    /// Earlier variables that the cell moved, and that were not put back.
    pub lost: Vec<String>,
    /// Variables whose types were rebuilt, so that the cell was not run.
    pub stale: Vec<String>,
    /// Earlier variables that went back to values older than their last assignment.
    pub rolled_back: Vec<String>,
    /// Whether the CUDA context is beyond use, so that the worker must be replaced.
    pub poisoned: bool,
}

/// What stopped a cell.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    /// Such as `Panic` or `Interrupted`.
    pub name: String,
    /// The message.
    pub message: String,
    /// The files and lines of the calls that led there, innermost first.
    pub calls: Vec<(String, u32)>,
}
