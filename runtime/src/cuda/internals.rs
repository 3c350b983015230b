//! What the tests need to compile and emulate the back end's kernels with no GPU.

pub(crate) use super::arguments::Arguments;
pub(crate) use super::codegen::Source;
pub(crate) use super::family::Family;
pub(crate) use super::module::EXACT;
pub(crate) use super::variant::{Frame, Variant};
