//! What a launch needs of a kernel, whichever language it is in.

use super::arguments::Given;
use super::build::Build;
use super::packing::Packed;
use super::signature::CType;
use super::simulated::Purpose;
use crate::array::Array;
use crate::core::device::Device;
use crate::cuda;
use cuprite_simulator::{Error, Launch, Location, Module, Report};
use std::sync::Arc;

pub(super) trait Callee: Send + Sync {
    /// The same kernel, for a trace to keep.
    fn to_shared(&self) -> Arc<dyn Callee>;

    /// Whether [`queued`](Self::queued) waits for the GPU.
    fn is_waited_for(&self) -> bool;

    fn name(&self) -> &str;

    /// Its parameters as they are written.
    fn parameters(&self) -> &[String];

    /// The bytes of shared memory that the launch is to add.
    fn dynamic_shared(&self) -> usize;

    /// Its code for a device, and its number in that.
    fn build(
        &self,
        first_array: Option<&Array>,
        device: Device,
    ) -> Result<(Arc<Build>, usize), String>;

    /// `types` are those that the build has for its parameters.
    fn pack<'a>(&self, types: &[CType], arguments: Vec<Given<'a>>) -> Result<Packed<'a>, String>;

    /// Called once a launch is in a GPU's queue.
    fn queued(&self, module: &cuda::Module);

    /// Runs a launch, and words the report for this language.
    fn simulate(&self, module: &Module, launch: Launch, purpose: Purpose) -> Result<Report, Error>;

    /// In order.
    fn source_lines(&self) -> Vec<SourceLine>;
}

/// A line that a report may name.
#[derive(Clone)]
pub(super) struct SourceLine {
    pub location: Location,
    /// What stands beside it in a listing.
    pub label: String,
    pub text: String,
    /// Whether it is the kernel's own, and not a helper's.
    pub is_in_definition: bool,
}
