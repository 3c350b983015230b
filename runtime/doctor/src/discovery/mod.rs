//! Finds CUDA's driver and libraries, and loads those that suit the machine.

pub(crate) mod api;
mod compile;
pub mod driver;
mod headers;
mod host;
pub mod libraries;
pub mod nvrtc;
pub mod search;

pub use crate::version::{MINIMUM_CUDA, Version};
pub use driver::describe_error_code;
pub use host::Host;
pub(crate) use host::lossy;
