//! The descriptors, signals and libraries of the process that runs a notebook's cells.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, FromRawFd, OwnedFd};

pub(crate) use std::os::unix::net::UnixStream as Socket;

/// Has SIGINT call `handler`.
///
/// # Safety
/// The handler must be safe to run in the middle of any code.
pub(crate) unsafe fn on_interrupt(handler: extern "C" fn(i32)) {
    // SAFETY: as the caller promises.
    unsafe { libc::signal(libc::SIGINT, handler as libc::sighandler_t) };
}

/// What a worker's standard input and output were at its start, and its socket to the kernel.
pub(crate) struct WorkerFiles {
    pub input: File,
    pub output: File,
    pub socket: Socket,
}

/// Takes over an inherited socket and two pipes. The pipes become standard output and error, and
/// standard input becomes empty.
///
/// # Safety
/// The three descriptors must be open, and owned by nothing else in this process.
pub(crate) unsafe fn take_worker_files(descriptors: [i32; 3]) -> io::Result<WorkerFiles> {
    unsafe extern "C" {
        static mut stdout: *mut libc::FILE;
    }
    // SAFETY: as the caller promises.
    let [socket, output, errors] =
        descriptors.map(|number| unsafe { OwnedFd::from_raw_fd(number) });
    let files = WorkerFiles {
        input: io::stdin().as_fd().try_clone_to_owned()?.into(),
        output: io::stdout().as_fd().try_clone_to_owned()?.into(),
        // A clone is closed on `exec`, so programs that a cell starts do not inherit it.
        socket: socket.try_clone()?.into(),
    };
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(output)?;
    rustix::stdio::dup2_stderr(errors)?;
    // SAFETY: nothing has used C's stream yet. CUDA's `printf` goes through it.
    unsafe { libc::setvbuf(stdout, std::ptr::null_mut(), libc::_IONBF, 0) };
    Ok(files)
}

/// Loads a library that stays loaded, because its values and threads may outlive any call.
/// With `shares_symbols`, libraries that are loaded later use its symbols in place of their own.
///
/// # Safety
/// The library's initialisers must be safe to run.
pub(crate) unsafe fn load_for_good(
    path: &str,
    shares_symbols: bool,
) -> Result<&'static libloading::Library, libloading::Error> {
    use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY, RTLD_LOCAL};
    let scope = if shares_symbols {
        RTLD_GLOBAL
    } else {
        RTLD_LOCAL
    };
    // SAFETY: as the caller promises.
    let library = unsafe { Library::open(Some(path), RTLD_LAZY | scope)? };
    Ok(Box::leak(Box::new(library.into())))
}

/// The addresses that this thread's calls return to, innermost first.
pub(crate) fn return_addresses() -> Vec<usize> {
    /// Deeper calls are those of a recursion, which repeat.
    const MAX_FRAMES: usize = 256;
    let mut addresses = [std::ptr::null_mut(); MAX_FRAMES];
    // SAFETY: the buffer has room for this many addresses.
    let count = unsafe { libc::backtrace(addresses.as_mut_ptr(), MAX_FRAMES as i32) };
    let filled = addresses.iter().take(count.try_into().unwrap_or(0));
    filled.map(|address| address.addr()).collect()
}

/// The file of the library that an address lies in, and its offset there.
pub(crate) fn place_in_library(address: usize) -> Option<(String, u64)> {
    let mut found = std::mem::MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` does not read the address. If it succeeds, it has filled in the result,
    // whose name lasts as long as the library. A worker unloads none.
    let (name, start) = unsafe {
        if libc::dladdr(std::ptr::without_provenance(address), found.as_mut_ptr()) == 0 {
            return None;
        }
        let found = found.assume_init();
        let name = std::ffi::CStr::from_ptr(found.dli_fname.as_ref()?);
        (name.to_string_lossy().into_owned(), found.dli_fbase.addr())
    };
    Some((name, (address - start) as u64))
}
