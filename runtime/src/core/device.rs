//! The name of a place where arrays live.

use std::fmt;

/// Where an array lives and its operations run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// The host's processors.
    Cpu,
    /// A GPU by its number. Without a usable GPU, `Gpu(0)` means the CPU.
    Gpu(usize),
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cpu => f.pad("cpu"),
            Self::Gpu(index) => f.pad(&format!("gpu:{index}")),
        }
    }
}
