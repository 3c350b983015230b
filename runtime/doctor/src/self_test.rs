//! Compiles a small kernel, launches it and checks its results.

use crate::discovery::api::{DRIVER_NAME, Driver, Error};
use crate::discovery::libraries::Toolkit;
use crate::discovery::{describe_error_code, nvrtc};
use crate::facts::{DeviceInfo, SelfTest};
use std::ptr::null_mut;

const SOURCE: &str = include_str!("self_test.cu");
const THREADS: u32 = 256;

/// Tests a device, and notes its free memory.
pub fn run(toolkit: &Toolkit, device: &mut DeviceInfo) -> SelfTest {
    let outcome = check(toolkit, device);
    let success = format!("compiled a kernel, launched it and checked {THREADS} results");
    match outcome {
        Ok(()) => SelfTest {
            passed: true,
            detail: success,
            status: None,
        },
        Err(Failure { detail, status }) => SelfTest {
            passed: false,
            detail,
            status,
        },
    }
}

struct Failure {
    detail: String,
    /// The driver's error.
    status: Option<i32>,
}

impl From<String> for Failure {
    fn from(detail: String) -> Self {
        Self {
            detail,
            status: None,
        }
    }
}

fn check(toolkit: &Toolkit, device: &mut DeviceInfo) -> Result<(), Failure> {
    let target = toolkit
        .target(device.compute_capability)
        .ok_or(String::from("NVRTC cannot compile for this card"))?;
    let compiled =
        nvrtc::compile(SOURCE, &[], target, &[]).map_err(|log| format!("compiling: {log}"))?;
    let driver = Driver::open(DRIVER_NAME)?;
    enter_context(&driver, device.index)?;
    device.free_memory = free_memory(&driver);
    for (i, square) in (0..).zip(launch(&driver, &compiled.image)?) {
        if square != i * i {
            return Err(format!("the kernel gave {square} for {i}²").into());
        }
    }
    Ok(())
}

fn enter_context(driver: &Driver, index: usize) -> Result<(), Failure> {
    let mut device = 0;
    let mut context = null_mut();
    // SAFETY: each pointer is to a live local, and each handle came from the driver.
    unsafe {
        let opened = driver.cuDeviceGet(&mut device, index as i32);
        step("opening the device", opened)?;
        let retained = driver.cuDevicePrimaryCtxRetain(&mut context, device);
        step("creating a context", retained)?;
        step("creating a context", driver.cuCtxSetCurrent(context))
    }
}

fn free_memory(driver: &Driver) -> Option<u64> {
    let mut free = 0;
    let mut total = 0;
    // SAFETY: each pointer is to a live local.
    unsafe { driver.cuMemGetInfo_v2(&mut free, &mut total) }.ok()?;
    Some(free as u64)
}

/// Runs the kernel in `image`, which must be compiled from [`SOURCE`].
fn launch(driver: &Driver, image: &[u8]) -> Result<[u32; THREADS as usize], Failure> {
    let mut squares = [0; THREADS as usize];
    let bytes = size_of_val(&squares);
    let mut module = null_mut();
    let mut function = null_mut();
    let mut buffer = 0;
    // SAFETY: the kernel writes one value a thread into a buffer of that size, and its one
    // argument outlives the launch.
    unsafe {
        let loaded = driver.cuModuleLoadData(&mut module, image.as_ptr().cast());
        step("loading the kernel", loaded)?;
        let found = driver.cuModuleGetFunction(&mut function, module, c"self_test".as_ptr());
        step("loading the kernel", found)?;
        step("allocating", driver.cuMemAlloc_v2(&mut buffer, bytes))?;
        let mut arguments = [(&raw mut buffer).cast()];
        let arguments = arguments.as_mut_ptr();
        let stream = null_mut();
        let extra = null_mut();
        let launched = driver.cuLaunchKernel(
            function, 1, 1, 1, THREADS, 1, 1, 0, stream, arguments, extra,
        );
        step("launching", launched)?;
        let copied = driver.cuMemcpyDtoH_v2(squares.as_mut_ptr().cast(), buffer, bytes);
        step("reading the results", copied)?;
        let _ = driver.cuMemFree_v2(buffer);
        let _ = driver.cuModuleUnload(module);
    }
    Ok(squares)
}

/// Names the step at which a call failed.
fn step(name: &str, result: Result<(), Error>) -> Result<(), Failure> {
    result.map_err(|error| match error {
        Error::Code(code) => Failure {
            detail: format!("{name}: {}", describe_error_code(code)),
            status: Some(code),
        },
        Error::Missing(function) => format!("{name}: the driver has no function {function}").into(),
    })
}
