//! Reports the memory that arrays hold on each device, and gives back what they do not need.

use crate::core::device::Device;
use crate::{devices, graph};
use cuprite_doctor::MemoryUsage;

/// Gives the memory that the pools keep for reuse back to the system. An idle notebook does so by
/// itself.
///
/// ```
/// # use cuprite::prelude::*;
/// drop(ones(1000).copy());
/// free_unused_memory();
/// assert_eq!(memory_usage(default_device()).pooled, 0);
/// ```
pub fn free_unused_memory() {
    graph::release_sparse_buffers();
    for backend in devices::in_use() {
        backend.pool().release();
    }
}

/// The bytes that arrays hold on a device now, the most that they have held, and the bytes kept
/// for reuse.
///
/// ```
/// # use cuprite::prelude::*;
/// let x = ones(1000).copy();
/// assert!(memory_usage(x.device()).live >= 8000);
/// ```
pub fn memory_usage(device: Device) -> MemoryUsage {
    graph::release_sparse_buffers();
    devices::backend(devices::resolve(device)).pool().usage()
}

/// Starts counting the peak in [`memory_usage`] afresh.
///
/// ```
/// # use cuprite::prelude::*;
/// reset_peak_memory();
/// drop(ones(1000).copy());
/// assert!(memory_usage(default_device()).peak >= 8000);
/// ```
pub fn reset_peak_memory() {
    for backend in devices::in_use() {
        backend.pool().reset_peak();
    }
}

/// The bytes that further arrays may take on a device.
///
/// ```
/// # use cuprite::prelude::*;
/// let longest = available_memory(default_device()) / F32.itemsize();
/// println!("there is room for {longest} floats");
/// ```
pub fn available_memory(device: Device) -> usize {
    graph::release_sparse_buffers();
    devices::backend(devices::resolve(device))
        .pool()
        .available()
}

/// The usage of every device that has been opened. This launches nothing, so it cannot fail.
pub(crate) fn all_usage() -> Vec<MemoryUsage> {
    let pools = devices::in_use().map(|backend| backend.pool());
    pools.map(|pool| pool.usage()).collect()
}
