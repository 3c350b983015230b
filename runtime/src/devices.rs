//! Chooses the device that new arrays go to, and finds each device's back end.

use crate::core::backend::Backend;
use crate::core::device::Device;
use crate::core::lock;
use crate::cpu::Cpu;
use crate::cuda;
use std::cell::Cell;
use std::sync::{Mutex, Once, OnceLock};
use std::time::Duration;

#[derive(Clone, Copy, PartialEq)]
enum Choice {
    Auto,
    Cpu,
    Gpu,
}

static DEFAULT: Mutex<Option<Device>> = Mutex::new(None);
thread_local!(static SCOPED: Cell<Option<Device>> = const { Cell::new(None) });

/// The device that new arrays go to.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(zeros(3).device(), default_device());
/// ```
///
/// # Panics
/// If `CUPRITE_DEVICE` is `gpu` and no GPU works, or if it has an unknown value.
#[track_caller]
pub fn default_device() -> Device {
    let chosen = SCOPED.get().or_else(|| *lock(&DEFAULT));
    resolve(chosen.unwrap_or(Device::Gpu(0)))
}

/// Sends new arrays to `device`. Existing arrays stay where they are.
///
/// ```
/// # use cuprite::prelude::*;
/// set_device(Device::Cpu);
/// assert_eq!(zeros(3).device(), Device::Cpu);
/// ```
#[track_caller]
pub fn set_device(device: Device) {
    *lock(&DEFAULT) = Some(resolve(device));
}

/// Calls `work` with this thread's new arrays going to `device`.
///
/// ```
/// # use cuprite::prelude::*;
/// let host = with_device(Device::Cpu, || zeros(3));
/// assert_eq!(host.device(), Device::Cpu);
/// ```
#[track_caller]
pub fn with_device<T>(device: Device, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Device>);
    impl Drop for Restore {
        fn drop(&mut self) {
            SCOPED.set(self.0);
        }
    }
    let _restore = Restore(SCOPED.replace(Some(resolve(device))));
    work()
}

/// Whether `Device::Gpu(0)` is a real GPU.
///
/// ```
/// # use cuprite::prelude::*;
/// let n = if gpu_available() { 100_000_000 } else { 1_000_000 };
/// assert_eq!(ones(n).len(), n);
/// ```
#[track_caller]
pub fn gpu_available() -> bool {
    resolve(Device::Gpu(0)) != Device::Cpu
}

/// The default device if that is a GPU, or else the first GPU if there is one.
pub(crate) fn chosen_gpu() -> Option<Device> {
    [default_device(), resolve(Device::Gpu(0))]
        .into_iter()
        .find(|&device| device != Device::Cpu)
}

/// Waits until every GPU has finished the work that was queued.
#[track_caller]
pub(crate) fn synchronize() {
    for backend in in_use() {
        backend.wait(None);
    }
}

/// As [`synchronize`], but gives up on a device after `limit`. Returns whether all have finished.
pub(crate) fn synchronize_within(limit: Duration) -> bool {
    in_use().all(|backend| backend.wait(Some(limit)))
}

/// The back ends of the GPUs that have been opened, then the CPU's.
pub(crate) fn in_use() -> impl Iterator<Item = &'static dyn Backend> {
    let gpus = cuda::opened().map(|gpu| gpu as &dyn Backend);
    gpus.chain([&Cpu as &dyn Backend])
}

/// The back end of a resolved device.
#[inline]
pub(crate) fn backend(device: Device) -> &'static dyn Backend {
    match device {
        Device::Cpu => &Cpu,
        Device::Gpu(index) => cuda::open(index).expect("a resolved GPU is open"),
    }
}

/// The device that this one stands for on this machine.
#[track_caller]
pub(crate) fn resolve(device: Device) -> Device {
    let Device::Gpu(index) = device else {
        return device;
    };
    let choice = choice();
    if choice == Choice::Cpu {
        return Device::Cpu;
    }
    match cuda::open(index) {
        Ok(_) => device,
        Err(reason) if index > 0 => panic!("Device::Gpu({index}) is not usable. {reason}"),
        Err(reason) if choice == Choice::Gpu => {
            panic!("CUPRITE_DEVICE is gpu, but the GPU is not usable. {reason}")
        }
        Err(reason) => {
            static SAID: Once = Once::new();
            SAID.call_once(|| tell_of_fallback(reason));
            Device::Cpu
        }
    }
}

static SHOW_NOTE: OnceLock<fn(&str)> = OnceLock::new();

/// Has a notebook show that there is no GPU as a note, since nothing is wrong.
pub(crate) fn show_notes_with(show: fn(&str)) {
    SHOW_NOTE.get_or_init(|| show);
}

fn tell_of_fallback(reason: &str) {
    let text = format!("Arrays run on the CPU. {reason}");
    match SHOW_NOTE.get().filter(|_| reason == cuda::NO_GPU) {
        Some(show) => show(&text),
        None => eprintln!("{text}"),
    }
}

#[track_caller]
fn choice() -> Choice {
    static VALUE: OnceLock<String> = OnceLock::new();
    let value = VALUE.get_or_init(|| {
        let value = std::env::var_os("CUPRITE_DEVICE").unwrap_or_default();
        value.to_string_lossy().trim().to_lowercase()
    });
    match value.as_str() {
        "" | "auto" => Choice::Auto,
        "cpu" => Choice::Cpu,
        "gpu" => Choice::Gpu,
        other => panic!("CUPRITE_DEVICE is {other:?}; it must be auto, cpu or gpu"),
    }
}

impl Device {
    /// The product's name, such as `NVIDIA H100 80GB HBM3` or `CPU, 8 threads`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(Device::Cpu.name().starts_with("CPU"));
    /// ```
    pub fn name(self) -> String {
        backend(resolve(self)).name()
    }
}
