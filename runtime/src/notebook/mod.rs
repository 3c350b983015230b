//! The runtime's side of a notebook. The kernel's generated code calls these; they are not for users.

mod arrays;
pub mod cell;
mod channel;
mod failure;
pub(crate) mod live;
pub mod magics;
pub mod output;
pub(crate) mod progress;
mod store;
mod worker;

pub use crate::custom::rust::{Definition, elementwise, in_simulator};
use failure::fail;
pub use worker::run_worker;
