//! The error of functions that return `Result`, and the kinds of panic.

use super::device::Device;
use std::fmt;

/// Why a file could not be read or written, or a kernel could not be compiled.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(pub(crate) String);

impl Error {
    pub(crate) fn at(path: &std::path::Path, cause: impl fmt::Display) -> Self {
        Self(format!("{}: {cause}", path.display()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The message itself, so that `unwrap` reads well.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// Why array code panicked. A panic's payload is its message, as programs that catch one expect.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PanicKind {
    OutOfMemory,
    Other,
}

const OUT_OF_MEMORY: &str = "out of memory on ";

impl PanicKind {
    pub fn of(message: &str) -> Self {
        if message.starts_with(OUT_OF_MEMORY) {
            Self::OutOfMemory
        } else {
            Self::Other
        }
    }
}

/// Panics with [`PanicKind::OutOfMemory`].
#[track_caller]
pub(crate) fn out_of_memory(device: Device, details: fmt::Arguments) -> ! {
    panic!("{OUT_OF_MEMORY}{device}: {details}")
}
