//! Runs PTX on the CPU, names a kernel's mistakes by source line, and counts its memory traffic.

mod error;
mod launch;
mod module;
mod report;

pub use error::Error;
pub use launch::{Buffer, Bytes, Launch, Progress};
pub use module::{Kernel, Module, Parameter};
pub use report::{
    Access, Counts, Finding, LineCounts, Location, Mistake, Report, Site, Space, WarpAccess,
};
