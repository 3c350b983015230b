//! Checks a launch of a user's kernel, and sends it to a GPU or to the simulator.

use super::arguments::{Given, Lent};
use super::build::{Build, Code, Limits};
use super::callee::Callee;
use super::packing::Packed;
use super::{on_gpu, simulated};
use crate::array::Array;
use crate::core::device::Device;
use crate::core::notes::warn_once;
use crate::core::trace;
use crate::cuda::LaunchConfig;
use crate::{devices, graph};
use std::sync::Arc;

/// A launch that has passed its checks.
pub(super) struct Checked<'a> {
    pub build: Arc<Build>,
    /// The kernel's number in the build.
    pub index: usize,
    pub config: LaunchConfig,
    pub packed: Packed<'a>,
}

/// # Safety
/// The kernel must stay within its arrays, and write only those that are given as written.
pub(super) unsafe fn launch(
    kernel: &dyn Callee,
    grid: &[i128],
    block: &[i128],
    arguments: Vec<Given>,
) -> Result<(), String> {
    let device = common_device(&arrays(&arguments))?;
    for array in arrays(&arguments) {
        array.check_untaped(kernel.name());
    }
    let checked = check(kernel, device, grid, block, arguments)?;
    warn_of_written_slices(kernel, &checked.packed);
    match checked.build.code {
        Code::Simulated(_) if trace::is_open() => simulated::launch_and_trace(kernel, checked),
        Code::Simulated(_) => simulated::launch(kernel, checked),
        Code::Gpu { gpu, .. } => {
            // SAFETY: the arguments match the signature, and the caller vouches for the kernel.
            unsafe { on_gpu::launch(kernel, gpu, checked) };
            Ok(())
        }
    }
}

/// Compiles the kernel for `device` if need be, and computes its arrays.
pub(super) fn check<'a>(
    kernel: &dyn Callee,
    device: Device,
    grid: &[i128],
    block: &[i128],
    arguments: Vec<Given<'a>>,
) -> Result<Checked<'a>, String> {
    let (build, index) = kernel.build(arrays(&arguments).first().copied(), device)?;
    let packed = kernel.pack(build.parameter_types(index), arguments)?;
    let shared = kernel.dynamic_shared();
    let mut config = configure(&build.limits(index), grid, block, shared)?;
    config.work *= packed.repeats;
    // Once these are stored, they no longer hold a written array through their operands.
    for (_, lent) in &packed.arrays {
        graph::store(&lent.array().node);
    }
    Ok(Checked {
        build,
        index,
        config,
        packed,
    })
}

impl Checked<'_> {
    /// The size of all its arrays.
    pub fn bytes(&self) -> usize {
        let arrays = self.packed.arrays.iter();
        arrays.map(|(_, lent)| lent.array().nbytes()).sum()
    }
}

fn arrays<'s>(arguments: &'s [Given]) -> Vec<&'s Array> {
    let mut arrays = Vec::new();
    for given in arguments {
        given.for_each_array(&mut |array| arrays.push(array));
    }
    arrays
}

pub(super) fn common_device(arrays: &[&Array]) -> Result<Device, String> {
    let mut devices = arrays.iter().map(|array| array.device());
    let device = devices.next().unwrap_or_else(devices::default_device);
    match devices.find(|&other| other != device) {
        None => Ok(device),
        Some(other) => Err(format!(
            "the arrays are on different devices, {device} and {other}; move one with .to(device)"
        )),
    }
}

/// In `&mut out.slice(..)` the kernel writes a value that is dropped at once.
fn warn_of_written_slices(kernel: &dyn Callee, packed: &Packed) {
    for (slot, lent) in &packed.arrays {
        if matches!(lent, Lent::Written(array) if graph::is_slice_of_another(&array.node)) {
            let name = slot.name(kernel.parameters());
            let message = format!(
                "warning: launch of {}: `{name}` is a slice of another array. A slice is a copy, \
                 so the kernel's writes do not reach that array.\n\
                 hint: launch on `let mut part = out.slice(..).copy();`, and then write it back \
                 with `out.assign(s![..], &part)`",
                kernel.name()
            );
            warn_once(message.clone(), &message);
        }
    }
}

fn configure(
    limits: &Limits,
    grid: &[i128],
    block: &[i128],
    shared: usize,
) -> Result<LaunchConfig, String> {
    let grid = extent("grid", grid, limits.grid)?;
    let block = extent("block", block, limits.block)?;
    let threads = block.iter().product::<u32>() as usize;
    if threads > limits.threads {
        return Err(format!(
            "a block of {threads} threads is over the limit of {} for this kernel on this device; use more blocks",
            limits.threads
        ));
    }
    if shared > limits.shared {
        return Err(format!(
            "{shared} bytes of dynamic shared memory are over the limit of {} for this kernel on this device",
            limits.shared
        ));
    }
    let work = grid.into_iter().chain(block).map(f64::from).product();
    Ok(LaunchConfig {
        grid,
        block,
        shared,
        work,
    })
}

fn extent(what: &str, given: &[i128], most: [u32; 3]) -> Result<[u32; 3], String> {
    let is_within = |(&size, most): (&i128, u32)| (1..=most.into()).contains(&size);
    if !(1..=3).contains(&given.len()) || !given.iter().zip(most).all(is_within) {
        return Err(format!(
            "the {what} {given:?} is outside the limits: one to three sizes, from 1 up to {most:?}"
        ));
    }
    Ok(std::array::from_fn(|axis| {
        given.get(axis).map_or(1, |&size| size as u32)
    }))
}
