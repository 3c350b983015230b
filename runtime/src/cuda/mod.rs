//! The CUDA back end: opens a GPU, and keeps its one stream, its pool and its kernels.

mod blas;
pub(crate) mod codegen;
pub(crate) mod fft;
mod fused;
mod kernels;
pub(crate) mod module;
pub(crate) mod solver;
pub(crate) mod stacks;
mod stream;
#[cfg(test)]
mod tests;
mod transfer;
pub(crate) mod variant;

pub(crate) use stream::Event;
pub use stream::synchronize;

use crate::discovery::libraries::Toolkit;
use crate::discovery::nvrtc::Target;
use crate::discovery::{Host, driver};
use crate::doctor::{self, DeviceInfo, Facts, Notes, Report};
use crate::memory::Pool;
use crate::{Device, interrupt};
use cudarc::driver::sys::{self, CUresult};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, mpsc};
use std::time::{Duration, Instant};

/// One opened GPU.
pub(crate) struct Gpu {
    pub info: DeviceInfo,
    pub pool: Mutex<Pool>,
    toolkit: Toolkit,
    target: Target,
    /// How many threads the whole card runs at once.
    resident_threads: usize,
    context: Handle<sys::CUctx_st>,
    stream: Handle<sys::CUstream_st>,
    backlog: Mutex<stream::Backlog>,
    fused: Mutex<fused::Cache>,
    kernels: Mutex<kernels::Cache>,
    staging: Mutex<Option<transfer::Staging>>,
    blas: OnceLock<Option<Mutex<blas::Blas>>>,
    fft: OnceLock<Option<Mutex<fft::Plans>>>,
    solver: OnceLock<Option<Mutex<solver::Solver>>>,
}

/// An opaque pointer that CUDA lets any thread use.
pub(crate) struct Handle<T>(pub *mut T);
// SAFETY: the driver's handles are thread-safe, and those of its libraries are kept behind a mutex.
unsafe impl<T> Send for Handle<T> {}
unsafe impl<T> Sync for Handle<T> {}

struct System {
    toolkit: Toolkit,
    devices: Vec<(DeviceInfo, OnceLock<Result<Gpu, String>>)>,
}

static SYSTEM: OnceLock<Result<System, String>> = OnceLock::new();
static POISONED: AtomicBool = AtomicBool::new(false);

/// A GPU by its number, or why it cannot be used.
pub(crate) fn open(index: usize) -> Result<&'static Gpu, &'static str> {
    let system = SYSTEM
        .get_or_init(System::discover)
        .as_ref()
        .map_err(String::as_str)?;
    let (info, gpu) = system
        .devices
        .get(index)
        .ok_or("The driver lists no GPU with that number.")?;
    gpu.get_or_init(|| Gpu::new(info, &system.toolkit))
        .as_ref()
        .map_err(String::as_str)
}

/// The GPUs that have been opened.
pub(crate) fn opened() -> impl Iterator<Item = &'static Gpu> {
    SYSTEM
        .get()
        .into_iter()
        .flatten()
        .flat_map(|system| &system.devices)
        .filter_map(|(_, gpu)| gpu.get()?.as_ref().ok())
}

/// Whether a kernel has faulted. CUDA then fails every call until the process ends.
pub(crate) fn is_poisoned() -> bool {
    POISONED.load(Relaxed)
}

impl System {
    /// Loads CUDA on a thread, so that a hung driver means a fallback and not a hung notebook.
    fn discover() -> Result<Self, String> {
        let (sender, receiver) = mpsc::channel();
        let thread = std::thread::spawn(move || {
            let mut notes = Notes::watched_by(move |facts| drop(sender.send(facts.clone())));
            let toolkit = doctor::open(&Host::this(), &mut notes, false);
            notes.finish();
            toolkit
        });
        let (deadline, mut facts) = (Instant::now() + Duration::from_secs(30), Facts::default());
        let toolkit = loop {
            match receiver.recv_timeout(Duration::from_millis(50)) {
                Ok(later) => facts = later,
                Err(mpsc::RecvTimeoutError::Timeout) if Instant::now() < deadline => {
                    interrupt::check()
                }
                Err(mpsc::RecvTimeoutError::Timeout) => break None,
                Err(mpsc::RecvTimeoutError::Disconnected) => break thread.join().ok().flatten(),
            }
        };
        match toolkit {
            Some(toolkit) => Ok(Self {
                toolkit,
                devices: facts
                    .devices
                    .into_iter()
                    .map(|info| (info, OnceLock::new()))
                    .collect(),
            }),
            None => Err(match Report::new(facts).findings.first() {
                Some(finding) if finding.code == "no-gpu" => {
                    "This machine has no NVIDIA GPU (no-gpu).".into()
                }
                Some(finding) => {
                    format!(
                        "{} Fix: {} ({}; %gpuinfo says more)",
                        finding.message, finding.fix, finding.code
                    )
                }
                None => "CUDA did not load; %gpuinfo says why.".into(),
            }),
        }
    }
}

impl Gpu {
    fn new(info: &DeviceInfo, toolkit: &Toolkit) -> Result<Self, String> {
        let target = toolkit
            .target(info.compute_capability)
            .ok_or("NVRTC cannot compile for this card (unsupported-arch).")?;
        let (mut device, mut threads, mut context, mut stream) =
            (0, 0, std::ptr::null_mut(), std::ptr::null_mut());
        let step = |result: CUresult| {
            result.result().map_err(|_| {
                format!(
                    "Opening it failed: {}. %gpuinfo says more.",
                    driver::describe_error(result)
                )
            })
        };
        // SAFETY: each call gets handles from the one before, and pointers to live locals.
        unsafe {
            step(sys::cuDeviceGet(&mut device, info.index as i32))?;
            let each = sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR;
            step(sys::cuDeviceGetAttribute(&mut threads, each, device))?;
            step(sys::cuDevicePrimaryCtxRetain(&mut context, device))?;
            step(sys::cuCtxSetCurrent(context))?;
            CURRENT.set(info.index);
            step(sys::cuStreamCreate(
                &mut stream,
                sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32,
            ))?;
        }
        Ok(Self {
            info: info.clone(),
            pool: Mutex::new(Pool::new()),
            toolkit: toolkit.clone(),
            target,
            resident_threads: threads as usize * info.multiprocessors as usize,
            context: Handle(context),
            stream: Handle(stream),
            backlog: Mutex::default(),
            fused: Mutex::default(),
            kernels: Mutex::default(),
            staging: Mutex::default(),
            blas: OnceLock::new(),
            fft: OnceLock::new(),
            solver: OnceLock::new(),
        })
    }

    pub fn device(&self) -> Device {
        Device::Gpu(self.info.index)
    }

    /// Makes this GPU the calling thread's, and returns its stream.
    fn bind(&self) -> sys::CUstream {
        if CURRENT.replace(self.info.index) != self.info.index {
            // SAFETY: the context is never released.
            check(
                unsafe { sys::cuCtxSetCurrent(self.context.0) },
                "selecting the GPU",
            );
        }
        self.stream.0
    }

    /// The error is how many bytes are free.
    pub fn allocate(&self, size: usize) -> Result<usize, usize> {
        self.bind();
        let mut address = 0;
        // SAFETY: the pointer is to a live local.
        match unsafe { sys::cuMemAlloc_v2(&mut address, size) } {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => return Err(self.free_memory()),
            result => check(result, "allocating"),
        }
        Ok(address as usize)
    }

    /// # Safety
    /// The address must come from `allocate` and be unused. The driver waits for queued work.
    pub unsafe fn free(&self, address: usize) {
        self.bind();
        // SAFETY: as the caller promises. A failure here shows again at the next launch.
        unsafe { sys::cuMemFree_v2(address as u64) };
    }

    pub fn free_memory(&self) -> usize {
        self.bind();
        cudarc::driver::result::mem_get_info().map_or(0, |(free, _)| free)
    }

    /// Loads an optional library. When that fails, says once what happens instead.
    fn optional<T>(
        &self,
        library: &crate::discovery::libraries::MathLibrary,
        instead: &str,
        start: impl FnOnce() -> Result<T, String>,
    ) -> Option<Mutex<T>> {
        self.bind();
        let started = crate::activity::set_up(self, || {
            self.toolkit.load_math(library).and_then(|()| start())
        });
        started
            .map_err(|reason| {
                eprintln!("{reason}, so {instead}. `cuprite install --cuda` fetches it.")
            })
            .ok()
            .map(Mutex::new)
    }
}

thread_local!(static CURRENT: Cell<usize> = const { Cell::new(usize::MAX) });

/// Panics with the driver's words if a call failed.
#[track_caller]
fn check(result: CUresult, doing: &str) {
    if result == CUresult::CUDA_SUCCESS {
        return;
    }
    if matches!(result as u32, 214 | 700 | 702 | 709 | 710 | 714..=719 | 999) {
        POISONED.store(true, Relaxed);
        let hint = if result as u32 == 700 {
            " A kernel read or wrote outside its arrays: check its bounds test and the launch's size."
        } else {
            ""
        };
        panic!(
            "a GPU kernel failed: {}.{hint}",
            driver::describe_error(result)
        );
    }
    panic!(
        "CUDA failed while {doing}: {}",
        driver::describe_error(result)
    );
}
