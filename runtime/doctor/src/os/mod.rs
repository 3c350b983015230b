//! Every call that the doctor makes to the operating system's loader, and to Unix.

mod alias;

pub use alias::pin;
pub use libloading::Library;

use std::error::Error;
use std::path::{Path, PathBuf};

/// The files in which Linux gives its own release, and that of NVIDIA's kernel module.
pub const KERNEL_RELEASE_FILE: &str = "/proc/sys/kernel/osrelease";
pub const DRIVER_VERSION_FILE: &str = "/proc/driver/nvidia/version";

/// Loads a library, keeping the loader's own words when that fails.
pub fn open(path: &Path) -> Result<Library, String> {
    // SAFETY: loading runs the library's initialisers. These are NVIDIA's libraries, from
    // folders that the user or the system named.
    let opened = unsafe { Library::new(path) };
    opened.map_err(|error| error.source().unwrap_or(&error).to_string())
}

/// Loads a library for the rest of the process's life.
pub fn load_for_good(path: &Path) -> Result<(), String> {
    open(path).map(std::mem::forget)
}

/// Looks up a function.
///
/// # Safety
/// `F` must be the function's type, and must not be called once `library` is dropped.
pub unsafe fn symbol<F: Copy>(library: &Library, name: &str) -> Option<F> {
    // SAFETY: the caller vouches for the type.
    let found = unsafe { library.get::<F>(name) };
    found.ok().map(|function| *function)
}

/// The file that holds a process's arguments, each ended by a NUL.
pub fn command_line_file(process: &str) -> PathBuf {
    Path::new("/proc").join(process).join("cmdline")
}
