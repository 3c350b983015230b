//! Devices, and which one new arrays go to.

use crate::cuda::{self, Gpu};
use std::cell::Cell;
use std::sync::{Mutex, Once, OnceLock};

/// Where an array lives and its operations run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// The host's processors.
    Cpu,
    /// A GPU by its number. Without a usable GPU, `Gpu(0)` means the CPU.
    Gpu(usize),
}

impl std::fmt::Display for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Cpu => f.pad("cpu"),
            Self::Gpu(index) => f.pad(&format!("gpu:{index}")),
        }
    }
}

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
/// # Panics
/// If `CUPRITE_DEVICE` is `gpu` and no GPU works, or if it has an unknown value.
#[track_caller]
pub fn default_device() -> Device {
    SCOPED
        .get()
        .or(*crate::lock(&DEFAULT))
        .unwrap_or(Device::Gpu(0))
        .resolve()
}

/// Sends new arrays to `device`. Existing arrays stay where they are.
#[track_caller]
pub fn set_device(device: Device) {
    *crate::lock(&DEFAULT) = Some(device.resolve());
}

/// Calls `work` with this thread's new arrays going to `device`.
#[track_caller]
pub fn with_device<T>(device: Device, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Device>);
    impl Drop for Restore {
        fn drop(&mut self) {
            SCOPED.set(self.0);
        }
    }
    let _restore = Restore(SCOPED.replace(Some(device.resolve())));
    work()
}

/// Whether `Device::Gpu(0)` is a real GPU.
#[track_caller]
pub fn gpu_available() -> bool {
    Device::Gpu(0).resolve() != Device::Cpu
}

/// The default device if that is a GPU, or else the first GPU if there is one.
pub(crate) fn chosen_gpu() -> Option<Device> {
    [default_device(), Device::Gpu(0).resolve()]
        .into_iter()
        .find(|&device| device != Device::Cpu)
}

#[track_caller]
fn choice() -> Choice {
    static VALUE: OnceLock<String> = OnceLock::new();
    match VALUE
        .get_or_init(|| {
            std::env::var_os("CUPRITE_DEVICE")
                .unwrap_or_default()
                .to_string_lossy()
                .trim()
                .to_lowercase()
        })
        .as_str()
    {
        "" | "auto" => Choice::Auto,
        "cpu" => Choice::Cpu,
        "gpu" => Choice::Gpu,
        other => panic!("CUPRITE_DEVICE is {other:?}; it must be auto, cpu or gpu"),
    }
}

impl Device {
    /// The device that this one stands for on this machine.
    #[track_caller]
    pub(crate) fn resolve(self) -> Device {
        let Self::Gpu(index) = self else { return self };
        let choice = choice();
        if choice == Choice::Cpu {
            return Self::Cpu;
        }
        match cuda::open(index) {
            Ok(_) => self,
            Err(reason) if choice == Choice::Gpu && index == 0 => {
                panic!("CUPRITE_DEVICE is gpu, but the GPU is not usable. {reason}")
            }
            Err(reason) if index > 0 => panic!("Device::Gpu({index}) is not usable. {reason}"),
            Err(reason) => {
                static SAID: Once = Once::new();
                SAID.call_once(|| eprintln!("Arrays run on the CPU. {reason}"));
                Self::Cpu
            }
        }
    }

    /// The GPU behind a resolved device.
    pub(crate) fn gpu(self) -> Option<&'static Gpu> {
        match self {
            Self::Cpu => None,
            Self::Gpu(index) => cuda::open(index).ok(),
        }
    }

    /// The product's name, such as `NVIDIA H100 80GB HBM3` or `CPU, 8 threads`.
    pub fn name(self) -> String {
        match self.resolve().gpu() {
            Some(gpu) => gpu.info.name.clone(),
            None => format!(
                "CPU, {}",
                crate::text::count(rayon::current_num_threads(), "thread")
            ),
        }
    }
}
