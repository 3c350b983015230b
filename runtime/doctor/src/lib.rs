//! The CUDA doctor: collects facts about the machine, judges them and renders the report.

#![warn(missing_docs)]

#[doc(hidden)]
pub mod cuda_source;
#[doc(hidden)]
pub mod discovery;
mod facts;
#[doc(hidden)]
pub mod folders;
mod judge;
mod machine;
mod probe;
mod render;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod wire;

pub use crate::discovery::Version;
pub use facts::{
    CompilerFile, DeviceInfo, DriverFile, Facts, Library, Machine, MemoryUsage, RustToolchain,
    SelfTest, ToolkitInfo, Unfinished, Usage,
};
pub use judge::{Finding, Severity};
#[doc(hidden)]
pub use probe::{Notes, PROBE_ARGUMENT, open, probe_in_child, probe_in_thread, run_probe};

/// What `%gpuinfo` shows, as values. It dereferences to its [`Facts`].
#[derive(Clone, serde::Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Whether a kernel was compiled, launched and found right.
    pub cuda_available: bool,
    /// Whether cuDNN is installed. Cuprite does not need it.
    pub cudnn_available: bool,
    /// Each fault with its fix, the gravest first. Empty on a healthy machine.
    pub findings: Vec<Finding>,
    /// What was seen.
    #[serde(flatten)]
    pub facts: Facts,
}

impl Report {
    /// Judges facts.
    pub fn new(facts: Facts) -> Self {
        Self {
            cuda_available: facts.works(),
            cudnn_available: facts.has_library("cuDNN"),
            findings: judge::findings(&facts),
            facts,
        }
    }

    /// The report as JSON.
    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report is plain data")
    }

    /// Shows this as an output of the cell, at once. An ordinary program prints its text form.
    pub fn show(&self) {
        match DISPLAY.get() {
            Some(display) => {
                display(&[("text/plain", self.to_string()), ("text/html", self.html())])
            }
            None => println!("{self}"),
        }
    }

    #[doc(hidden)]
    pub fn evcxr_display(&self) {
        self.show();
    }
}

/// Shows one output of a notebook, given its content by MIME type.
type Display = fn(&[(&str, String)]);

static DISPLAY: std::sync::OnceLock<Display> = std::sync::OnceLock::new();

/// Sends [`Report::show`] to a notebook.
#[doc(hidden)]
pub fn show_reports_with(display: Display) {
    DISPLAY.get_or_init(|| display);
}

impl std::ops::Deref for Report {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        &self.facts
    }
}
