//! Loads the driver library and asks it about the devices.

use super::search::{self, Found};
use super::{Host, MINIMUM_CUDA, Version, alias, lossy, open, symbol};
use crate::{DeviceInfo, DriverFile, Notes};
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use std::ffi::{CStr, c_char, c_int, c_uint};

/// Tries each driver library until one starts, and points cudarc at it. Returns whether one did.
///
/// Files that are known to fail come last, because a failed driver may stay in the process.
/// With `examine`, those that the loader would have met first are tried even so, as evidence.
pub(crate) fn load(host: &Host, notes: &mut Notes, examine: bool) -> bool {
    let found = search::drivers(host);
    let module = notes.facts.machine.kernel_module.clone();
    let (doubtful, sound): (Vec<usize>, Vec<usize>) =
        (0..found.len()).partition(|&i| is_doubtful(&found[i], module.as_deref()));
    let Some(chosen) = sound
        .iter()
        .chain(&doubtful)
        .copied()
        .find(|&i| attempt(&found[i], notes, true))
    else {
        return false;
    };
    notes.step("listing the devices", None);
    notes.facts.devices = devices();
    if examine && sound.contains(&chosen) {
        for &i in doubtful.iter().filter(|&&i| i < chosen) {
            attempt(&found[i], notes, false);
        }
    }
    true
}

fn is_doubtful(found: &Found, kernel_module: Option<&str>) -> bool {
    let under = |name: &str| found.real.iter().any(|part| part == name);
    let (library, module) = (
        file_version(found).and_then(|text| Version::parse(&text)),
        kernel_module.and_then(Version::parse),
    );
    under("stubs") || under("compat") && (module.is_none() || library < module)
}

/// The driver's version, from a name such as `libcuda.so.580.65.06`.
fn file_version(found: &Found) -> Option<String> {
    let name = found.real.file_name()?.to_string_lossy().into_owned();
    name.strip_prefix("libcuda.so.")
        .filter(|version| version.len() > 4)
        .map(Into::into)
}

fn attempt(found: &Found, notes: &mut Notes, adopt: bool) -> bool {
    let mut file = DriverFile {
        path: lossy(&found.path),
        real_path: lossy(&found.real),
        origin: found.origin.clone(),
        version: file_version(found),
        ..DriverFile::default()
    };
    notes.step("starting the driver (cuInit)", Some(&file.real_path));
    file.error = start(found, &mut file, adopt).err();
    let in_use = file.in_use;
    notes.facts.drivers.push(file);
    in_use
}

fn start(found: &Found, file: &mut DriverFile, adopt: bool) -> Result<(), String> {
    let library = open(&found.path)?;
    // SAFETY: these are the functions' types in cuda.h, and the library outlives the calls.
    // Results are read as plain integers, since a newer driver has codes that cudarc lacks.
    let (status, ceiling, count) = unsafe {
        let status = symbol::<unsafe extern "C" fn(c_uint) -> c_int>(&library, "cuInit")?(0);
        let ask = |name| {
            let mut value = 0;
            let found = symbol::<unsafe extern "C" fn(*mut c_int) -> c_int>(&library, name);
            found
                .is_ok_and(|function| function(&mut value) == 0)
                .then_some(value as u32)
        };
        (status, ask("cuDriverGetVersion"), ask("cuDeviceGetCount"))
    };
    const NO_DEVICE: c_int = 100;
    file.status = Some(if status == 0 && count.unwrap_or(0) == 0 {
        NO_DEVICE
    } else {
        status
    });
    file.cuda_ceiling = ceiling
        .filter(|&number| number > 0)
        .map(|number| Version::new(number / 1000, number % 1000 / 10));
    if file.status == Some(0) {
        // A driver that has started has threads of its own and cannot be unloaded.
        std::mem::forget(library);
        if adopt && file.cuda_ceiling >= Some(MINIMUM_CUDA) {
            alias::pin("libcuda.so", &found.path)?;
            file.in_use = true;
        }
    }
    Ok(())
}

fn devices() -> Vec<DeviceInfo> {
    let count = cudarc::driver::result::device::get_count().unwrap_or(0);
    (0..count)
        .filter_map(|index| {
            Some(describe(
                index as usize,
                cudarc::driver::result::device::get(index).ok()?,
            ))
        })
        .collect()
}

fn describe(index: usize, device: sys::CUdevice) -> DeviceInfo {
    // SAFETY: the device came from the driver, and each pointer is to a live local.
    let ask = |attribute| {
        unsafe { cudarc::driver::result::device::get_attribute(device, attribute) }.unwrap_or(0)
            as u32
    };
    let mut name = [0u8; 257];
    let mut memory = 0;
    // SAFETY: as above. The last byte of `name` stays zero.
    unsafe {
        sys::cuDeviceGetName(name.as_mut_ptr().cast::<c_char>(), 256, device);
        sys::cuDeviceTotalMem_v2(&mut memory, device);
    }
    let kilohertz = f64::from(ask(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE));
    let bus_bits = f64::from(ask(Attribute::CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH));
    DeviceInfo {
        index,
        name: CStr::from_bytes_until_nul(&name)
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
        compute_capability: Version::new(
            ask(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
            ask(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
        ),
        multiprocessors: ask(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        memory: memory as u64,
        free_memory: None,
        // Two transfers a clock.
        peak_bandwidth: 2.0 * kilohertz * 1e3 * bus_bits / 8.0,
        l2_cache: ask(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE).into(),
        warp_size: ask(Attribute::CU_DEVICE_ATTRIBUTE_WARP_SIZE),
        max_threads_per_block: ask(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        max_block: [
            Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X,
            Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y,
            Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z,
        ]
        .map(ask),
        max_grid: [
            Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X,
            Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y,
            Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z,
        ]
        .map(ask),
        shared_memory_per_block: ask(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)
            .into(),
        max_shared_memory_per_block: ask(
            Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
        )
        .into(),
        f64_slowdown: ask(Attribute::CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO),
    }
}

/// Turns a driver call's result into the driver's own words.
pub fn describe_error(result: sys::CUresult) -> String {
    let mut text = std::ptr::null();
    // SAFETY: on success the driver points `text` at a static C string.
    let words = unsafe {
        sys::cuGetErrorString(result, &mut text);
        if text.is_null() {
            "unknown error".into()
        } else {
            CStr::from_ptr(text).to_string_lossy()
        }
    };
    format!("{words} (CUDA error {})", result as u32)
}
