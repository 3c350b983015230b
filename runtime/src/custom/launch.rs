//! Checks a launch of a user's kernel, and binds its arguments to memory.

use super::Kernel;
use super::arguments::{Bound, Given};
use super::build::Limits;
use super::signature::Signature;
use crate::array::Array;
use crate::core::device::Device;
use crate::core::scalar::Raw;
use crate::core::view::{View, ViewMut};
use crate::core::{activity, compute};
use crate::cuda::LaunchConfig;
use crate::{devices, graph};
use cuprite_doctor::text;

/// CUDA code may assume the alignment of a fresh allocation, as it does to read a `float4`.
const ALIGNMENT: usize = 16;

/// # Safety
/// The kernel must stay within its arrays, and write only those that are given as written.
pub(super) unsafe fn launch(
    kernel: &Kernel,
    grid: &[i128],
    block: &[i128],
    arguments: Vec<Given>,
) -> Result<(), String> {
    let device = common_device(&arguments)?;
    let name = kernel.full_name(arguments.iter().find_map(Given::array))?;
    let (build, index) = kernel
        .source
        .build(Some(&name), device)
        .map_err(|error| error.0)?;
    let declared = kernel
        .declared()
        .map_or(&[][..], |declared| &declared.parameters);
    let signature = build.signature(index);
    let numbers = check_arguments(signature, declared, &arguments)?;

    let mut config = configure(&build.limits(index), grid, block, kernel.shared)?;
    config.work *= repeats(signature, &arguments);
    let bytes = arguments
        .iter()
        .filter_map(Given::array)
        .map(Array::nbytes)
        .sum();
    let bound = bind(arguments, numbers);

    let launch = activity::start_launch(devices::backend(device));
    // SAFETY: the arguments match the signature, and the caller vouches for the kernel.
    unsafe { build.launch(index, config, bound, &|number| describe(declared, number))? };
    launch.finish(&|| kernel.name.clone(), bytes);
    Ok(())
}

fn common_device(arguments: &[Given]) -> Result<Device, String> {
    let mut devices = arguments.iter().filter_map(Given::array).map(Array::device);
    let device = devices.next().unwrap_or_else(devices::default_device);
    match devices.find(|&other| other != device) {
        None => Ok(device),
        Some(other) => Err(format!(
            "the arrays are on different devices, {device} and {other}; move one with .to(device)"
        )),
    }
}

/// The bytes of each argument that is a number.
fn check_arguments(
    signature: &Signature,
    declared: &[String],
    arguments: &[Given],
) -> Result<Vec<Raw>, String> {
    if arguments.len() != signature.parameter_count() {
        return Err(format!(
            "it takes {} ({}), and got {}",
            text::count(signature.parameter_count(), "argument"),
            declared.join(", "),
            arguments.len()
        ));
    }
    let check = |(index, given)| {
        let checked = signature.check(index, given);
        checked.map_err(|problem| format!("{} {problem}", describe(declared, index)))
    };
    arguments.iter().enumerate().map(check).collect()
}

fn describe(declared: &[String], index: usize) -> String {
    match declared.get(index) {
        Some(text) => format!("parameter {} ({text})", index + 1),
        None => format!("parameter {}", index + 1),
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

/// The product of the integer arguments, since any of them may count a kernel's loops.
fn repeats(signature: &Signature, arguments: &[Given]) -> f64 {
    let count = |(index, given): (usize, &Given)| match given {
        Given::Number(value) if signature.is_integer(index) => value.to::<f64>().abs().max(1.0),
        _ => 1.0,
    };
    let product: f64 = arguments.iter().enumerate().map(count).product();
    product.min(f32::MAX.into())
}

/// Gives each array contiguous memory, which the launch holds until it is queued or done.
fn bind(arguments: Vec<Given<'_>>, numbers: Vec<Raw>) -> Vec<Bound<'_>> {
    enum Claimed<'a> {
        Written(ViewMut<'a>),
        Read(Array),
        Number(Raw),
    }
    // Once these are stored, they no longer hold a written array through their operands.
    for array in arguments.iter().filter_map(Given::array) {
        graph::store(&array.node);
    }
    // Claiming a buffer may move others that share it, so it comes before their views are taken.
    let mut claimed = Vec::new();
    for (given, number) in arguments.into_iter().zip(numbers) {
        claimed.push(match given {
            Given::Written(array) => Claimed::Written(writable(array)),
            Given::Read(array) => Claimed::Read(array),
            Given::Number(_) => Claimed::Number(number),
        });
    }
    let bound = claimed.into_iter().map(|argument| match argument {
        Claimed::Written(view) => Bound::Written(view),
        Claimed::Read(array) => Bound::Read(readable(&array)),
        Claimed::Number(number) => Bound::Number(number),
    });
    bound.collect()
}

fn writable(array: &mut Array) -> ViewMut<'_> {
    if !graph::view(&array.node).is_aligned_to(ALIGNMENT) {
        *array = array.copy();
    }
    graph::make_private(&mut array.node)
}

fn readable(array: &Array) -> View {
    let view = graph::view(&array.node);
    if view.is_aligned_to(ALIGNMENT) {
        compute::contiguous(array.node.backend(), &view)
    } else {
        compute::copy(array.node.backend(), &view)
    }
}
