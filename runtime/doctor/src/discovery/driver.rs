//! Loads the driver library and asks it about the devices.

use super::api::{DRIVER_NAME, Driver, Error, status};
use super::host::{Host, lossy};
use super::search::{self, Found};
use crate::facts::{DeviceInfo, DriverFile};
use crate::notes::Notes;
use crate::os;
use crate::version::{MINIMUM_CUDA, Version};
use cudarc::driver::sys::{self, CUdevice_attribute::*};
use std::ffi::{CStr, c_char, c_int};
use std::mem::ManuallyDrop;

/// Tries each driver library until one starts, and pins it. Returns whether one did.
///
/// Files that are known to fail come last, because a failed driver may stay in the process.
/// With `examine`, those that the loader would have met first are tried even so, as evidence.
pub(crate) fn load(host: &Host, notes: &mut Notes, examine: bool) -> bool {
    let found = search::drivers(host);
    let module = notes.facts.machine.kernel_module.as_deref();
    let (doubtful, sound): (Vec<usize>, Vec<usize>) =
        (0..found.len()).partition(|&i| is_doubtful(&found[i], module));
    for &i in sound.iter().chain(&doubtful) {
        if !attempt(&found[i], notes, Purpose::Use) {
            continue;
        }
        if examine && sound.contains(&i) {
            for &earlier in doubtful.iter().filter(|&&other| other < i) {
                attempt(&found[earlier], notes, Purpose::Evidence);
            }
        }
        return true;
    }
    false
}

fn is_doubtful(found: &Found, kernel_module: Option<&str>) -> bool {
    let is_under = |name: &str| found.real.iter().any(|part| part == name);
    let library = file_version(found).and_then(|text| Version::parse(&text));
    let module = kernel_module.and_then(Version::parse);
    let may_be_outdated = module.is_none() || library < module;
    is_under("stubs") || is_under("compat") && may_be_outdated
}

/// The driver's version, from a name such as `libcuda.so.580.65.06`.
fn file_version(found: &Found) -> Option<String> {
    let name = found.real.file_name()?.to_string_lossy();
    let version = name.strip_prefix("libcuda.so.")?;
    // `1` and `1.1` number the interface, not the driver.
    (version.len() > 4).then(|| version.into())
}

/// Why a driver library is tried.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Use,
    Evidence,
}

/// Notes what one library does. Returns whether it is now in use.
fn attempt(found: &Found, notes: &mut Notes, purpose: Purpose) -> bool {
    let mut file = DriverFile {
        path: lossy(&found.path),
        real_path: lossy(&found.real),
        origin: found.origin.clone(),
        version: file_version(found),
        ..DriverFile::default()
    };
    notes.step("starting the driver (cuInit)", Some(&file.real_path));
    match start(found, &mut file, purpose) {
        // A driver that is too old to use can still say which card this is.
        Ok(Some(driver)) if purpose == Purpose::Use => {
            notes.step("listing the devices", None);
            notes.facts.devices = devices(&driver);
        }
        Ok(_) => {}
        Err(error) => file.error = Some(error),
    }
    let in_use = file.in_use;
    notes.facts.drivers.push(file);
    in_use
}

/// Returns the driver if it has started. It then has threads of its own, and cannot be unloaded.
fn start(
    found: &Found,
    file: &mut DriverFile,
    purpose: Purpose,
) -> Result<Option<ManuallyDrop<Driver>>, String> {
    let driver = Driver::open(&found.path)?;
    // SAFETY: this takes no pointers.
    let status = match unsafe { driver.cuInit(0) } {
        Ok(()) if device_count(&driver) == 0 => status::NO_DEVICE,
        Ok(()) => status::SUCCESS,
        Err(Error::Code(code)) => code,
        Err(missing) => return Err(missing.into()),
    };
    file.status = Some(status);
    file.cuda_ceiling = cuda_ceiling(&driver);
    if status != status::SUCCESS {
        let words = [Driver::cuGetErrorName, Driver::cuGetErrorString];
        let words = Vec::from_iter(
            words
                .into_iter()
                .filter_map(|get| ask(&driver, get, status)),
        );
        file.status_words = (!words.is_empty()).then(|| words.join(": "));
        return Ok(None);
    }
    let driver = ManuallyDrop::new(driver);
    if purpose == Purpose::Use && file.cuda_ceiling >= Some(MINIMUM_CUDA) {
        os::pin(DRIVER_NAME, &found.path)?;
        file.in_use = true;
    }
    Ok(Some(driver))
}

fn cuda_ceiling(driver: &Driver) -> Option<Version> {
    let mut number = 0;
    // SAFETY: the pointer is to a live local.
    unsafe { driver.cuDriverGetVersion(&mut number) }.ok()?;
    (number > 0).then(|| Version::from_cuda_number(number as u32))
}

fn device_count(driver: &Driver) -> c_int {
    let mut count = 0;
    // SAFETY: the pointer is to a live local.
    let asked = unsafe { driver.cuDeviceGetCount(&mut count) };
    asked.map_or(0, |()| count)
}

fn devices(driver: &Driver) -> Vec<DeviceInfo> {
    (0..device_count(driver))
        .filter_map(|index| describe(driver, index))
        .collect()
}

fn describe(driver: &Driver, index: c_int) -> Option<DeviceInfo> {
    const NAME_LIMIT: usize = 256;
    let mut device = 0;
    let mut name = [0u8; NAME_LIMIT + 1];
    let mut memory = 0;
    // SAFETY: each pointer is to a live local. The last byte of `name` stays zero.
    unsafe {
        driver.cuDeviceGet(&mut device, index).ok()?;
        let _ = driver.cuDeviceGetName(name.as_mut_ptr().cast(), NAME_LIMIT as c_int, device);
        let _ = driver.cuDeviceTotalMem_v2(&mut memory, device);
    }
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
    let ask = |attribute: sys::CUdevice_attribute| {
        let mut value = 0;
        // SAFETY: the pointer is to a live local.
        let asked = unsafe { driver.cuDeviceGetAttribute(&mut value, attribute as c_int, device) };
        asked.map_or(0, |()| value as u32)
    };
    let hertz = 1e3 * f64::from(ask(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE));
    let bus_bytes = f64::from(ask(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)) / 8.0;
    let most_shared = ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    Some(DeviceInfo {
        index: index as usize,
        name: name.to_string_lossy().into_owned(),
        compute_capability: Version::new(
            ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
            ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
        ),
        multiprocessors: ask(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        memory: memory as u64,
        free_memory: None,
        // Two transfers a clock.
        peak_bandwidth: 2.0 * hertz * bus_bytes,
        l2_cache: ask(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE).into(),
        warp_size: ask(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
        max_threads_per_block: ask(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        max_block: [
            ask(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
            ask(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
            ask(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z),
        ],
        max_grid: [
            ask(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
            ask(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
            ask(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z),
        ],
        shared_memory_per_block: ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK).into(),
        max_shared_memory_per_block: most_shared.into(),
        f64_slowdown: ask(CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO),
    })
}

/// Turns any code that the driver in use has returned into the driver's own words.
pub fn describe_error_code(code: i32) -> String {
    let driver = Driver::open(DRIVER_NAME).ok();
    let words = driver.and_then(|driver| ask(&driver, Driver::cuGetErrorString, code));
    let words = words.as_deref().unwrap_or("unknown error");
    format!("{words} (CUDA error {code})")
}

type Wording = unsafe fn(&Driver, c_int, *mut *const c_char) -> Result<(), Error>;

/// The name or the text of an error.
fn ask(driver: &Driver, wording: Wording, code: i32) -> Option<String> {
    let mut text = std::ptr::null();
    // SAFETY: the pointer is to a live local.
    unsafe { wording(driver, code, &mut text) }.ok()?;
    if text.is_null() {
        return None;
    }
    // SAFETY: the driver has pointed `text` at a static C string.
    let words = unsafe { CStr::from_ptr(text) };
    Some(words.to_string_lossy().into_owned())
}
