//! Buffers, and the pool on each device that recycles them.

use crate::doctor::MemoryUsage;
use crate::graph::Node;
use crate::text::bytes as show;
use crate::{Device, cpu, cuda, lock};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, Weak};

/// Memory on one device. Its end is padded, so a 16-byte load of its last elements stays inside.
pub(crate) struct Buffer {
    pub device: Device,
    pub address: usize,
    pub capacity: usize,
    /// The nodes that view it, once there has been more than one.
    pub readers: Mutex<Vec<Weak<Node>>>,
}

impl Buffer {
    /// Uninitialised memory.
    #[track_caller]
    pub fn new(device: Device, bytes: usize) -> Arc<Self> {
        let taken = lock(pool(device)).take(device, bytes);
        match taken {
            Ok((address, capacity)) => Arc::new(Self {
                device,
                address,
                capacity,
                readers: Mutex::default(),
            }),
            Err(message) => panic!("{message}"),
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // A GPU has one stream, so work that is still queued ends before any new owner's begins.
        let mut pool = lock(pool(self.device));
        pool.live -= self.capacity;
        pool.pooled += self.capacity;
        pool.free
            .entry(self.capacity)
            .or_default()
            .push(self.address);
    }
}

pub(crate) struct Pool {
    free: BTreeMap<usize, Vec<usize>>,
    live: usize,
    pooled: usize,
    peak: usize,
}

fn pool(device: Device) -> &'static Mutex<Pool> {
    static CPU: Mutex<Pool> = Mutex::new(Pool::new());
    device.gpu().map_or(&CPU, |gpu| &gpu.pool)
}

impl Pool {
    pub const fn new() -> Self {
        Self {
            free: BTreeMap::new(),
            live: 0,
            pooled: 0,
            peak: 0,
        }
    }

    fn take(&mut self, device: Device, bytes: usize) -> Result<(usize, usize), String> {
        let size = size_class(bytes);
        let room = limit()?.map_or(usize::MAX, |limit| limit.saturating_sub(self.live));
        if size > room {
            return Err(self.refusal(
                device,
                bytes,
                &format!("CUPRITE_MEMORY_LIMIT leaves {}", show(room as u64)),
            ));
        }
        let mut close_fits = self.free.range_mut(size..=room.min(size + size / 16));
        let (address, capacity) = match close_fits
            .find_map(|(&capacity, addresses)| Some((addresses.pop()?, capacity)))
        {
            Some(reused) => {
                self.pooled -= reused.1;
                reused
            }
            None => (
                self.allocate(device, size, room).map_err(|free| {
                    self.refusal(device, bytes, &format!("{} is free", show(free as u64)))
                })?,
                size,
            ),
        };
        self.live += capacity;
        self.peak = self.peak.max(self.live);
        Ok((address, capacity))
    }

    /// Asks the device for memory. The error is how much is free.
    fn allocate(&mut self, device: Device, size: usize, room: usize) -> Result<usize, usize> {
        // Sizes that are no longer asked for must not pile up.
        const SLACK: usize = 64 << 20;
        let is_bloated = self.pooled > SLACK
            && self.live + self.pooled + size > self.peak + self.peak / 4 + SLACK;
        if is_bloated || self.pooled + size > room {
            self.release(device);
        }
        let fresh = || {
            device
                .gpu()
                .map_or_else(|| cpu::memory::allocate(size), |gpu| gpu.allocate(size))
        };
        fresh().or_else(|_| {
            self.release(device);
            fresh()
        })
    }

    fn release(&mut self, device: Device) {
        for (capacity, addresses) in std::mem::take(&mut self.free) {
            for address in addresses {
                // SAFETY: the pool allocated this block on this device, and no buffer holds it.
                unsafe {
                    device.gpu().map_or_else(
                        || cpu::memory::free(address, capacity),
                        |gpu| gpu.free(address),
                    )
                }
            }
        }
        self.pooled = 0;
    }

    fn refusal(&self, device: Device, bytes: usize, cause: &str) -> String {
        format!(
            "out of memory on {device}: {} is needed, {cause}, and arrays hold {}.\n\
             Free an array with `drop(name);`. One that is being rebound lives until the cell ends, so drop it first.",
            show(bytes as u64),
            show(self.live as u64),
        )
    }
}

/// Rounds a size up, so that similar sizes share blocks.
fn size_class(bytes: usize) -> usize {
    bytes
        .max(1)
        .next_multiple_of((bytes.next_power_of_two() / 16).clamp(256, 2 << 20))
}

fn limit() -> Result<Option<usize>, String> {
    static LIMIT: OnceLock<Result<Option<usize>, String>> = OnceLock::new();
    let read = || match std::env::var_os("CUPRITE_MEMORY_LIMIT")
        .map(|text| text.to_string_lossy().trim().to_owned())
    {
        Some(text) if !text.is_empty() => parse_size(&text).map(Some).ok_or(format!(
            "CUPRITE_MEMORY_LIMIT is {text:?}; write a size such as 512M or 4G"
        )),
        _ => Ok(None),
    };
    LIMIT.get_or_init(read).clone()
}

fn parse_size(text: &str) -> Option<usize> {
    let text = text.to_uppercase();
    let (number, unit) =
        text.split_at(text.find(|c: char| c.is_alphabetic()).unwrap_or(text.len()));
    let power = ["", "K", "M", "G", "T"].iter().position(|&prefix| {
        unit.strip_prefix(prefix)
            .is_some_and(|rest| ["", "B", "IB"].contains(&rest))
    })?;
    let size = number.trim().parse::<f64>().ok()? * 1024f64.powi(power as i32);
    (size >= 1.0).then_some(size as usize)
}

fn devices_in_use() -> impl Iterator<Item = Device> {
    cuda::opened().map(|gpu| gpu.device()).chain([Device::Cpu])
}

/// Gives the memory that the pools keep for reuse back to the system. An idle notebook does so by itself.
pub fn free_unused_memory() {
    for device in devices_in_use() {
        lock(pool(device)).release(device);
    }
}

/// The bytes that arrays hold on a device now, the most that they have held, and the bytes kept for reuse.
pub fn memory_usage(device: Device) -> MemoryUsage {
    let device = device.resolve();
    let pool = lock(pool(device));
    let mut usage = MemoryUsage::default();
    usage.device = device.to_string();
    usage.live = pool.live as u64;
    usage.peak = pool.peak as u64;
    usage.pooled = pool.pooled as u64;
    usage
}

/// Starts counting the peak in [`memory_usage`] afresh.
pub fn reset_peak_memory() {
    for device in devices_in_use() {
        let mut pool = lock(pool(device));
        pool.peak = pool.live;
    }
}

/// The bytes that further arrays may take on a device.
pub fn available_memory(device: Device) -> usize {
    let device = device.resolve();
    let pool = lock(pool(device));
    let free = device
        .gpu()
        .map_or_else(cpu::memory::available, |gpu| gpu.free_memory())
        .saturating_add(pool.pooled);
    limit()
        .ok()
        .flatten()
        .map_or(free, |limit| free.min(limit.saturating_sub(pool.live)))
}

pub(crate) fn all_usage() -> Vec<MemoryUsage> {
    devices_in_use().map(memory_usage).collect()
}

#[cfg(test)]
mod tests {
    use super::parse_size;

    #[test]
    fn limits_are_read_as_people_write_them() {
        for (text, size) in [
            ("4G", 4 << 30),
            ("4 gb", 4 << 30),
            ("1.5GiB", 3 << 29),
            ("512m", 512 << 20),
            ("1000", 1000),
        ] {
            assert_eq!(parse_size(text), Some(size), "{text}");
        }
        for text in ["lots", "-1G", "0", "4X", "G", "nan"] {
            assert_eq!(parse_size(text), None, "{text}");
        }
    }
}
