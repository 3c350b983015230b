//! Why a module could not be read, or a launch could not start.

use crate::Location;
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The text is not PTX. `line` is a line of the PTX.
    Syntax { line: u32, message: String },
    /// The kernel uses an instruction, or calls a function, that the simulator lacks.
    Unsupported { name: String, location: Location },
    /// A card would refuse the launch too: no such kernel, too large a block, wrong parameters.
    Launch(String),
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Syntax { line, message } => {
                write!(formatter, "line {line} of the PTX: {message}")
            }
            Self::Unsupported { name, location } => {
                if location.line > 0 {
                    write!(formatter, "line {}: ", location.line)?;
                }
                // Cooperative groups keep the grid's barrier there.
                if name.starts_with("%envreg") {
                    return formatter.write_str(
                        "a kernel cannot wait for the whole grid here; launch twice from Rust",
                    );
                }
                write!(
                    formatter,
                    "the simulator cannot run `{name}`, so this kernel needs a GPU"
                )
            }
            Self::Launch(message) => formatter.write_str(message),
        }
    }
}

impl std::error::Error for Error {}
