//! Finds CUDA once, and opens each GPU when it is first asked for.

use super::ffi::{self, call};
use super::memory::DeviceMemory;
use super::stream::Stream;
use super::{Gpu, Library};
use crate::core::device::Device;
use crate::core::interrupt;
use crate::core::pool::Pool;
use cudarc::driver::sys::CUdevice_attribute::{
    self, CU_DEVICE_ATTRIBUTE_INTEGRATED, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
};
use cuprite_doctor::discovery::libraries::Toolkit;
use cuprite_doctor::discovery::{Host, driver};
use cuprite_doctor::wire::PROGRAM_VARIABLE;
use cuprite_doctor::{DeviceInfo, Facts, Notes, Report, Trial};
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

/// The one reason for having no GPU that is no fault.
pub(crate) const NO_GPU: &str = "This machine has no NVIDIA GPU (no-gpu).";
/// A driver that has not started by then counts as hung.
const LOAD_LIMIT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(50);

struct System {
    toolkit: Toolkit,
    devices: Vec<Listed>,
}

struct Listed {
    info: DeviceInfo,
    gpu: OnceLock<Result<Gpu, String>>,
}

static SYSTEM: OnceLock<Result<System, String>> = OnceLock::new();

/// A GPU by its number, or why it cannot be used.
#[inline]
pub(crate) fn open(index: usize) -> Result<&'static Gpu, &'static str> {
    #[cfg(test)]
    if let Some(gpu) = super::internals::simulated_gpu(start) {
        return Ok(gpu);
    }
    let system = SYSTEM.get_or_init(discover);
    let system = system.as_ref().map_err(String::as_str)?;
    let listed = system.devices.get(index);
    let Listed { info, gpu } = listed.ok_or("The driver lists no GPU with that number.")?;
    let gpu = gpu.get_or_init(|| start(info, &system.toolkit));
    gpu.as_ref().map_err(String::as_str)
}

/// The GPUs that have been opened.
pub(crate) fn opened() -> impl Iterator<Item = &'static Gpu> {
    let system = SYSTEM.get().and_then(|system| system.as_ref().ok());
    let devices = system.map_or(&[][..], |system| &system.devices);
    devices
        .iter()
        .filter_map(|listed| listed.gpu.get()?.as_ref().ok())
}

/// Loads CUDA on a thread, so that a hung driver means a fallback and not a hung notebook.
fn discover() -> Result<System, String> {
    let (sender, receiver) = mpsc::channel();
    let thread = std::thread::spawn(move || {
        // A notebook would lose its variables to a driver that crashes, so a child tries it first.
        let program = std::env::var_os(PROGRAM_VARIABLE);
        let trial = program.map(|program| Trial::run(program.as_ref()));
        if let Some(Err(facts)) = trial {
            let _ = sender.send(*facts);
            return None;
        }
        let mut notes = Notes::watched_by(move |facts| drop(sender.send(facts.clone())));
        let toolkit = cuprite_doctor::open(&Host::this(), &mut notes, false);
        notes.finish();
        toolkit
    });
    let deadline = Instant::now() + LOAD_LIMIT;
    let mut facts = Facts::default();
    let toolkit = loop {
        match receiver.recv_timeout(POLL) {
            Ok(later) => facts = later,
            Err(RecvTimeoutError::Timeout) if Instant::now() < deadline => interrupt::check(),
            Err(RecvTimeoutError::Timeout) => break None,
            Err(RecvTimeoutError::Disconnected) => break thread.join().ok().flatten(),
        }
    };
    let Some(toolkit) = toolkit else {
        return Err(first_finding(facts));
    };
    let listed = |info| Listed {
        info,
        gpu: OnceLock::new(),
    };
    let devices = facts.devices.into_iter().map(listed).collect();
    Ok(System { toolkit, devices })
}

fn first_finding(facts: Facts) -> String {
    // The caller says what `CUPRITE_DEVICE` makes of it.
    let mut findings = Report::new(facts).findings.into_iter();
    match findings.find(|finding| finding.code != "device-setting") {
        Some(finding) if finding.code == "no-gpu" => NO_GPU.into(),
        Some(finding) => format!(
            "{} Fix: {} ({}; %gpuinfo says more)",
            finding.message, finding.fix, finding.code
        ),
        None => "CUDA did not load; %gpuinfo says why.".into(),
    }
}

fn start(info: &DeviceInfo, toolkit: &Toolkit) -> Result<Gpu, String> {
    let target = toolkit.target(info.compute_capability);
    let target = target.ok_or("NVRTC cannot compile for this card (unsupported-arch).")?;
    let explain = |status| {
        let error = driver::describe_error_code(status);
        format!("Opening it failed: {error}. %gpuinfo says more.")
    };

    let mut device = 0;
    // SAFETY: the pointer is to a live local.
    ffi::ok(unsafe { call!(driver::cuDeviceGet(&mut device, info.index as i32)) })
        .map_err(explain)?;
    let attribute = |attribute: CUdevice_attribute| {
        let mut value = 0;
        // SAFETY: the device came from the driver, and the pointer is to a live local.
        let status = unsafe { call!(driver::cuDeviceGetAttribute(&mut value, attribute, device)) };
        ffi::ok(status).map(|()| value as usize).map_err(explain)
    };
    let threads_each = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?;
    let is_integrated = attribute(CU_DEVICE_ATTRIBUTE_INTEGRATED) == Ok(1);

    let stream = leak(Stream::open(info.index, device).map_err(explain)?);
    let memory = leak(DeviceMemory::new(stream, is_integrated));
    Ok(Gpu {
        info: info.clone(),
        toolkit: toolkit.clone(),
        target,
        resident_threads: threads_each * info.multiprocessors as usize,
        stream,
        pool: leak(Pool::new(Device::Gpu(info.index), memory)),
        pacer: Default::default(),
        staging: Default::default(),
        alarm: Default::default(),
        fused: Default::default(),
        families: Default::default(),
        blas: Library::new(),
        dnn: Library::new(),
        fft: Library::new(),
        solver: Library::new(),
    })
}

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}
