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
/// The function that a cell's library exports.
pub const CELL_FUNCTION: &str = "cuprite_run";
/// The function that a kernel in Rust is launched by, and that its library for the CPU exports.
pub const ENTRY_FUNCTION: &str = "cuprite_entry";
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
    /// The worker has been woken, and asks for its order.
    Ready,
    /// What is shown next is the value of the cell's last expression.
    ResultFollows,
    /// A rich output.
    Display(Bundle),
    /// A rich output that can be replaced.
    Live {
        /// Tells it from all others.
        id: String,
        /// Whether this makes the output, or else replaces its content.
        is_new: bool,
        /// Its content.
        bundle: Bundle,
    },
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
    Finished(Box<Outcome>),
}

/// The kernel's answer to an event.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Reply {
    /// Go on.
    Continue,
    /// What to do now.
    Order(Order),
    /// The user's line, or why there is none.
    Line(Result<String, String>),
}

/// Names one stored value for as long as the notebook runs.
pub type Key = u64;

/// A task for the worker.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Order {
    /// What to do.
    pub task: Task,
    /// The line to write to standard output afterwards.
    pub answer: String,
}

/// What a worker can do.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Task {
    /// Only answer.
    #[default]
    Nothing,
    /// Run a cell.
    Run(Run),
    /// Drop these values.
    Forget(Vec<Key>),
}

/// A compiled cell.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    /// The path of its shared library.
    pub library: String,
    /// Whether later cells are to use its statics in place of their own.
    pub shares_statics: bool,
    /// The values that it loads and stores. Its code knows each by its index here.
    pub slots: Vec<Key>,
    /// The values to drop if it completes.
    pub replaced: Vec<Key>,
    /// The variables that hold arrays.
    pub arrays: Vec<(String, Key)>,
    /// The types that may be copied for a closure.
    pub plain: PlainTypes,
}

/// The types whose clones no program can tell from the original, each as `crate::Name`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PlainTypes(pub Vec<String>);

impl PlainTypes {
    /// Whether a type is made only of these and of primitives. The name is `std::any::type_name`'s.
    pub fn cover(&self, type_name: &str) -> bool {
        let signs = ["dyn ", "&mut ", "*", "{"];
        let is_opaque = signs.iter().any(|sign| type_name.contains(sign));
        !is_opaque && paths_in(type_name).all(|path| self.0.contains(&without_modules(path)))
    }
}

/// The paths in a name from `std::any::type_name`. A primitive has none.
pub fn paths_in(type_name: &str) -> impl Iterator<Item = &str> {
    type_name
        .split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | ':'))
        .filter(|word| word.contains("::"))
}

/// `alloc::Vec` for `alloc::vec::Vec`. Private modules move between releases, and the rest stays.
pub fn without_modules(path: &str) -> String {
    let owner = path.split("::").next().unwrap_or_default();
    let name = path.rsplit("::").next().unwrap_or_default();
    format!("{owner}::{name}")
}

/// How a cell ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// Whether it ran to its end, so that what it made was kept.
    pub completed: bool,
    /// What stopped it. A cell that returned early has none.
    pub failure: Option<Failure>,
    /// Its warnings about single lines, which stopped nothing.
    pub warnings: Vec<Failure>,
    /// The values that it stored, each with what `std::any::type_name` calls its type.
    pub stored: Vec<(Key, String)>,
    /// Earlier values that it moved, and that were not put back.
    pub lost: Vec<Key>,
    /// Values that do not have the type that it expected, so that it was not run.
    pub mismatched: Vec<Key>,
    /// Earlier values that went back to what they were before their last assignment.
    pub rolled_back: Vec<Key>,
    /// Each stored array's shape, dtype and device, as text.
    pub arrays: Vec<(Key, String)>,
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
    /// The file and line that it names.
    pub location: Option<(String, u32)>,
    /// The calls that led there, innermost first. Each is a library and the offset that it returns to.
    pub frames: Vec<(String, u64)>,
}
