//! The runtime's side of a notebook. The kernel's generated code calls these; they are not for users.

mod arrays;
mod channel;
pub mod magics;
pub mod output;
pub mod store;
mod worker;

pub use output::{Fallback, result, result_text};
pub use worker::{fail, run_worker};

/// The first statement of every cell. The kernel finds the user's code by it.
pub fn begin(_cell: usize) {}
