//! What the doctor sees, as plain data.

use crate::version::Version;
use serde::{Deserialize, Serialize};

macro_rules! facts {
    ($($item:item)*) => {
        $(#[derive(Clone, Debug, Default, Serialize, Deserialize)] #[non_exhaustive] $item)*
    };
}

facts! {
    /// Everything that a probe found out.
    pub struct Facts {
        /// What files and variables say, with no library loaded.
        pub machine: Machine,
        /// Each driver library that was tried.
        pub drivers: Vec<DriverFile>,
        /// The GPUs that the driver lists.
        pub devices: Vec<DeviceInfo>,
        /// Each NVRTC that was tried.
        pub compilers: Vec<CompilerFile>,
        /// cuBLAS, cuDNN, cuFFT and cuSOLVER, present or not.
        pub libraries: Vec<Library>,
        /// The outcome of compiling, launching and checking a kernel, if the probe came that far.
        pub self_test: Option<SelfTest>,
        /// The step at which the probe hung or crashed.
        pub unfinished: Option<Unfinished>,
        /// The compiler that builds cells. An ordinary Rust program has no need of it.
        pub rust: Option<RustToolchain>,
        /// This notebook's or program's memory and kernel cache.
        pub usage: Option<Usage>,
    }

    /// The machine around the driver.
    pub struct Machine {
        /// Whether this is native Windows.
        pub windows: bool,
        /// Whether this is WSL 2.
        pub wsl: bool,
        /// Whether this is a container.
        pub container: bool,
        /// Whether an NVIDIA display or compute device is on the PCI bus.
        pub nvidia_hardware: bool,
        /// The PCI device number of the newest such card, which tells its generation.
        pub pci_device: Option<u32>,
        /// Whether `/dev/nvidiactl`, or WSL's `/dev/dxg`, exists.
        pub device_node: bool,
        /// Whether the driver's management library is installed.
        pub nvml: bool,
        /// The version of the loaded kernel module.
        pub kernel_module: Option<String>,
        /// `Slurm` or `PBS`, if its commands exist.
        pub scheduler: Option<String>,
        /// Whether this process is inside a scheduler's job.
        pub in_job: bool,
        /// `CUDA_VISIBLE_DEVICES`.
        pub visible_devices: Option<String>,
        /// `CUPRITE_DEVICE`, unless it is `auto` or empty.
        pub device_setting: Option<String>,
        /// What to type in a shell to run the `cuprite` program.
        pub command: Option<String>,
        /// `CUDA_PATH`.
        pub cuda_path: Option<String>,
        /// Whether `CUDA_PATH`, taken whole, exists.
        pub cuda_path_exists: bool,
        /// The toolkits that variables name, the toolkit of `nvcc`, and others installed.
        pub toolkits: Vec<ToolkitInfo>,
    }

    /// A CUDA toolkit's folder.
    pub struct ToolkitInfo {
        /// The folder.
        pub path: String,
        /// `nvcc`, the variable that names it, or `installed`.
        pub origin: String,
        /// Its version, where its files tell.
        pub version: Option<Version>,
    }

    /// One driver library and what it did.
    pub struct DriverFile {
        /// The path as the search met it.
        pub path: String,
        /// The file behind all links.
        pub real_path: String,
        /// The variable or file that put its folder on the library path.
        pub origin: String,
        /// The driver's own version, such as `580.65.06`.
        pub version: Option<String>,
        /// The newest CUDA that it supports. `nvidia-smi` shows this as "CUDA Version".
        pub cuda_ceiling: Option<Version>,
        /// What `cuInit` returned.
        pub status: Option<i32>,
        /// The driver's own name and text for that, if it is an error.
        pub status_words: Option<String>,
        /// Why it did not load.
        pub error: Option<String>,
        /// Whether Cuprite uses it.
        pub in_use: bool,
    }

    /// One GPU.
    pub struct DeviceInfo {
        /// The number in `Device::Gpu(index)`.
        pub index: usize,
        /// The product name.
        pub name: String,
        /// The architecture's version.
        pub compute_capability: Version,
        /// Streaming multiprocessors.
        pub multiprocessors: u32,
        /// Memory in bytes.
        pub memory: u64,
        /// Free memory in bytes, known for the device that ran the self-test.
        pub free_memory: Option<u64>,
        /// Bytes a second, from the memory's clock and width.
        pub peak_bandwidth: f64,
        /// The L2 cache in bytes.
        pub l2_cache: u64,
        /// Threads in a warp.
        pub warp_size: u32,
        /// The most threads in a block.
        pub max_threads_per_block: u32,
        /// The largest block in x, y and z.
        pub max_block: [u32; 3],
        /// The largest grid in x, y and z.
        pub max_grid: [u32; 3],
        /// Static shared memory for a block, in bytes.
        pub shared_memory_per_block: u64,
        /// Static and dynamic shared memory for a block, in bytes.
        pub max_shared_memory_per_block: u64,
        /// How many times slower f64 arithmetic is than f32.
        pub f64_slowdown: u32,
    }

    /// One NVRTC and what it can do.
    pub struct CompilerFile {
        /// The file.
        pub path: String,
        /// The variable or kind of installation that led to it.
        pub origin: String,
        /// Its CUDA version.
        pub version: Option<Version>,
        /// The compute capabilities that it compiles for: 90 is 9.0.
        pub architectures: Vec<u32>,
        /// Whether it fails for want of its companion library.
        pub lacks_builtins: bool,
        /// Why it did not load.
        pub error: Option<String>,
        /// Whether Cuprite uses it.
        pub in_use: bool,
    }

    /// An optional CUDA library.
    pub struct Library {
        /// Such as `cuBLAS`.
        pub name: String,
        /// Whether it was found and is usable.
        pub present: bool,
        /// The file.
        pub path: Option<String>,
        /// Its own version, as far as its file name tells.
        pub version: Option<String>,
        /// Why it did not load.
        pub error: Option<String>,
    }

    /// The outcome of the self-test.
    pub struct SelfTest {
        /// Whether the kernel's results were right.
        pub passed: bool,
        /// What was done, or what went wrong.
        pub detail: String,
        /// The driver's error, if that is what went wrong.
        pub status: Option<i32>,
    }

    /// A step that never ended.
    pub struct Unfinished {
        /// What the probe was doing.
        pub step: String,
        /// The library concerned.
        pub file: Option<String>,
        /// How the probe ended, or `None` if it ran out of time.
        pub crash: Option<String>,
    }

    /// The Rust compiler that builds cells.
    pub struct RustToolchain {
        /// What `rustc -V` prints, or `None` if it does not run.
        pub version: Option<String>,
        /// What installed it.
        pub origin: RustOrigin,
        /// Whether cargo exists.
        pub cargo: bool,
        /// Whether the standard library's sources exist.
        pub rust_src: bool,
        /// Whether the standard library exists as a shared library.
        pub shared_std: bool,
        /// Whether `cc`, which rustc links with, exists.
        pub linker: bool,
        /// The compiler that built the installed runtime, if that is another one.
        pub installed_with: Option<String>,
        /// Whether the runtime is built. Only building it needs `cc` and the library's sources.
        pub runtime_built: bool,
        /// Where Cuprite is installed, unless that is the user's own folder.
        pub prefix: Option<String>,
    }

    /// What installed a Rust compiler.
    pub enum RustOrigin {
        /// rustup, as the toolchain of this name.
        Rustup(String),
        /// pip, with Cuprite.
        Wheels,
        /// Such as the distribution, or conda.
        #[default]
        Other,
    }

    /// What the array runtime holds and has done.
    pub struct Usage {
        /// Memory on each device that has been used.
        pub memory: Vec<MemoryUsage>,
        /// Kernels that NVRTC compiled.
        pub kernels_compiled: u64,
        /// Kernels that were read from the cache on disk.
        pub kernels_from_disk: u64,
        /// Kernels launched, on any device.
        pub launches: u64,
    }

    /// Array memory on one device, in bytes.
    pub struct MemoryUsage {
        /// Such as `gpu:0`.
        pub device: String,
        /// Held by arrays now.
        pub live: u64,
        /// The most that arrays have held.
        pub peak: u64,
        /// Free, and kept for the next array.
        pub pooled: u64,
    }
}

impl Facts {
    /// The driver that Cuprite uses.
    ///
    /// ```
    /// # let report = cuprite_doctor::Report::new(Default::default());
    /// let ceiling = report.driver().and_then(|driver| driver.cuda_ceiling);
    /// ```
    pub fn driver(&self) -> Option<&DriverFile> {
        self.drivers.iter().find(|file| file.in_use)
    }

    /// The NVRTC that Cuprite uses.
    ///
    /// ```
    /// # let report = cuprite_doctor::Report::new(Default::default());
    /// if let Some(nvrtc) = report.nvrtc() {
    ///     println!("{}", nvrtc.path);
    /// }
    /// ```
    pub fn nvrtc(&self) -> Option<&CompilerFile> {
        self.compilers.iter().find(|file| file.in_use)
    }

    /// Whether `cuBLAS`, `cuDNN`, `cuFFT` or `cuSOLVER` is present.
    ///
    /// ```
    /// # let report = cuprite_doctor::Report::new(Default::default());
    /// let has_fast_products = report.has_library("cuBLAS");
    /// ```
    pub fn has_library(&self, name: &str) -> bool {
        self.libraries
            .iter()
            .any(|library| library.present && library.name.eq_ignore_ascii_case(name))
    }

    pub(crate) fn works(&self) -> bool {
        self.self_test.as_ref().is_some_and(|test| test.passed)
    }
}
