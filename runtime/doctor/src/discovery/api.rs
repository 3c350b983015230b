//! The C functions of the driver and of NVRTC that the doctor calls.
//!
//! Each result is read as a plain `c_int`. cudarc's bindings return an enum, for which a code from
//! a newer library would be undefined behaviour.

use crate::os::{self, Library};
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::fmt;
use std::path::Path;

/// The bare names that cudarc opens. Discovery pins each to the file that it chose.
pub const DRIVER_NAME: &str = "libcuda.so";
pub const NVRTC_NAME: &str = "libnvrtc.so";

/// The driver's results that Cuprite tells apart, by their names in `cuda.h`.
pub mod status {
    pub const SUCCESS: i32 = 0;
    pub const STUB_LIBRARY: i32 = 34;
    pub const NO_DEVICE: i32 = 100;
    pub const INVALID_DEVICE: i32 = 101;
    pub const SYSTEM_DRIVER_MISMATCH: i32 = 803;
    pub const COMPAT_NOT_SUPPORTED_ON_DEVICE: i32 = 804;
    pub const UNKNOWN: i32 = 999;
}

/// A context, module, function, stream or program.
pub type Handle = *mut c_void;

/// Why a call failed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Error {
    /// The library has no function of this name.
    Missing(&'static str),
    /// What the function returned.
    Code(c_int),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Missing(name) => write!(f, "it has no function {name}"),
            Self::Code(code) => write!(f, "error {code}"),
        }
    }
}

impl From<Error> for String {
    fn from(error: Error) -> Self {
        error.to_string()
    }
}

/// Defines a loaded library, with a method for each of its functions. The methods are as unsafe as
/// the C functions are.
macro_rules! library {
    ($library:ident { $($name:ident($($argument:ident: $type:ty),*);)* }) => {
        pub struct $library(Library);

        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl $library {
            pub fn open(path: impl AsRef<Path>) -> Result<Self, String> {
                os::open(path.as_ref()).map(Self)
            }

            $(pub unsafe fn $name(&self, $($argument: $type),*) -> Result<(), Error> {
                type Function = unsafe extern "C" fn($($type),*) -> c_int;
                let name = stringify!($name);
                // SAFETY: this is the type in NVIDIA's header, and the library outlives the call.
                let function = unsafe { os::symbol::<Function>(&self.0, name) };
                let function = function.ok_or(Error::Missing(name))?;
                // SAFETY: the caller vouches for the arguments.
                match unsafe { function($($argument),*) } {
                    0 => Ok(()),
                    code => Err(Error::Code(code)),
                }
            })*
        }
    };
}

library! {
    Driver {
        cuInit(flags: c_uint);
        cuDriverGetVersion(version: *mut c_int);
        cuGetErrorName(code: c_int, name: *mut *const c_char);
        cuGetErrorString(code: c_int, text: *mut *const c_char);
        cuDeviceGetCount(count: *mut c_int);
        cuDeviceGet(device: *mut c_int, index: c_int);
        cuDeviceGetName(name: *mut c_char, length: c_int, device: c_int);
        cuDeviceGetAttribute(value: *mut c_int, attribute: c_int, device: c_int);
        cuDeviceTotalMem_v2(bytes: *mut usize, device: c_int);
        cuDevicePrimaryCtxRetain(context: *mut Handle, device: c_int);
        cuCtxSetCurrent(context: Handle);
        cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
        cuMemAlloc_v2(address: *mut u64, bytes: usize);
        cuMemFree_v2(address: u64);
        cuMemcpyDtoH_v2(to: *mut c_void, from: u64, bytes: usize);
        cuModuleLoadData(module: *mut Handle, image: *const c_void);
        cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char);
        cuModuleUnload(module: Handle);
        cuLaunchKernel(
            function: Handle,
            grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
            block_x: c_uint, block_y: c_uint, block_z: c_uint,
            shared_bytes: c_uint,
            stream: Handle,
            arguments: *mut *mut c_void,
            extra: *mut *mut c_void
        );
    }
}

library! {
    Nvrtc {
        nvrtcVersion(major: *mut c_int, minor: *mut c_int);
        nvrtcGetNumSupportedArchs(count: *mut c_int);
        nvrtcGetSupportedArchs(list: *mut c_int);
        nvrtcCreateProgram(
            program: *mut Handle,
            source: *const c_char,
            name: *const c_char,
            header_count: c_int,
            headers: *const *const c_char,
            header_names: *const *const c_char
        );
        nvrtcDestroyProgram(program: *mut Handle);
        nvrtcAddNameExpression(program: Handle, name: *const c_char);
        nvrtcCompileProgram(program: Handle, count: c_int, options: *const *const c_char);
        nvrtcGetLoweredName(program: Handle, name: *const c_char, lowered: *mut *const c_char);
        nvrtcGetProgramLogSize(program: Handle, size: *mut usize);
        nvrtcGetProgramLog(program: Handle, log: *mut c_char);
        nvrtcGetCUBINSize(program: Handle, size: *mut usize);
        nvrtcGetCUBIN(program: Handle, image: *mut c_char);
        nvrtcGetPTXSize(program: Handle, size: *mut usize);
        nvrtcGetPTX(program: Handle, image: *mut c_char);
    }
}
