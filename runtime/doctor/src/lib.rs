//! The CUDA doctor: collects facts about the machine, judges them and renders the report.

#![warn(missing_docs)]

#[doc(hidden)]
pub mod cuda_source;
#[doc(hidden)]
pub mod discovery;
#[doc(hidden)]
pub mod disk_cache;
mod facts;
#[doc(hidden)]
pub mod folders;
#[doc(hidden)]
pub mod json;
mod judge;
mod machine;
mod notes;
mod os;
mod probe;
mod render;
mod report;
mod self_test;
#[doc(hidden)]
pub mod text;
mod version;
#[doc(hidden)]
pub mod wire;

pub use facts::{
    CompilerFile, DeviceInfo, DriverFile, Facts, Library, Machine, MemoryUsage, RustOrigin,
    RustToolchain, SelfTest, ToolkitInfo, Unfinished, Usage,
};
pub use judge::{Finding, Severity};
#[doc(hidden)]
pub use notes::Notes;
#[doc(hidden)]
pub use probe::{
    PROBE_ARGUMENT, TRIAL_OPTION, Trial, open, probe_in_child, probe_in_thread, run_probe,
    run_trial,
};
pub use report::Report;
#[doc(hidden)]
pub use report::show_reports_with;
pub use version::Version;
