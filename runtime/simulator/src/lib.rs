//! Runs PTX on the CPU, names a kernel's mistakes by source line, and counts its memory traffic.
//!
//! `ptx` reads the text, `program` turns each kernel into steps that `arithmetic` supplies, `run`
//! takes those steps a warp at a time, and `check` watches them. [`Module`] is the way in.

mod address;
mod arithmetic;
mod check;
mod error;
mod launch;
mod module;
mod program;
mod ptx;
mod registers;
mod report;
mod run;
mod simd;

pub use error::Error;
pub use launch::{Buffer, Bytes, Launch, Progress};
pub use module::{Kernel, Module, Parameter};
pub use report::{
    Access, Counts, Finding, LineCounts, Location, Mistake, Report, Site, Space, WarpAccess,
};
