//! Calls CUDA's C functions, and turns the driver's errors into panics.

use cuprite_doctor::discovery::driver::describe_error_code;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// What a function of CUDA or one of its libraries returns.
pub(super) type Status = c_int;

pub(super) const SUCCESS: Status = 0;
pub(super) const OUT_OF_MEMORY: Status = 2;
pub(super) const NOT_READY: Status = 600;
const ILLEGAL_ADDRESS: Status = 700;
const LAUNCH_TIMEOUT: Status = 702;

/// The driver's errors after which every call fails until the process ends.
const STICKY_ERRORS: [Status; 12] = {
    const ECC_UNCORRECTABLE: Status = 214;
    const CONTEXT_IS_DESTROYED: Status = 709;
    const ASSERT: Status = 710;
    const HARDWARE_STACK_ERROR: Status = 714;
    const ILLEGAL_INSTRUCTION: Status = 715;
    const MISALIGNED_ADDRESS: Status = 716;
    const INVALID_ADDRESS_SPACE: Status = 717;
    const INVALID_PC: Status = 718;
    const LAUNCH_FAILED: Status = 719;
    const UNKNOWN: Status = 999;
    [
        ECC_UNCORRECTABLE,
        ILLEGAL_ADDRESS,
        LAUNCH_TIMEOUT,
        CONTEXT_IS_DESTROYED,
        ASSERT,
        HARDWARE_STACK_ERROR,
        ILLEGAL_INSTRUCTION,
        MISALIGNED_ADDRESS,
        INVALID_ADDRESS_SPACE,
        INVALID_PC,
        LAUNCH_FAILED,
        UNKNOWN,
    ]
};

static POISONED: AtomicBool = AtomicBool::new(false);

/// Calls a function that cudarc declares, as in `call!(driver::cuStreamQuery(stream))`, and gives
/// its [`Status`]. It must stand in an `unsafe` block.
///
/// cudarc's own wrappers return Rust enums, so a code that a newer library has added would be
/// undefined behaviour. Here they only lend their parameter types.
macro_rules! call {
    ($library:ident::$name:ident($($argument:expr),* $(,)?)) => {{
        use $crate::cuda::ffi::{Binding, Handle};
        static SYMBOL: std::sync::OnceLock<Handle<std::ffi::c_void>> = std::sync::OnceLock::new();
        let find = || {
            let found = cudarc::$library::sys::culib().get(stringify!($name).as_bytes());
            Handle(*found.expect(concat!("CUDA lacks ", stringify!($name))))
        };
        #[cfg(not(test))]
        let symbol = SYMBOL.get_or_init(find);
        #[cfg(test)]
        let simulated = $crate::cuda::internals::simulated_function(stringify!($name));
        #[cfg(test)]
        let symbol = simulated.as_ref().unwrap_or_else(|| SYMBOL.get_or_init(find));
        let binding: unsafe fn($($crate::cuda::ffi::call!(@type $argument)),*) -> _ =
            cudarc::$library::sys::$name;
        binding.with_plain_status(symbol)($($argument),*)
    }};
    (@type $argument:expr) => { _ };
}
pub(super) use call;

/// The type of one of cudarc's wrappers.
pub(super) trait Binding: Sized {
    /// The C function's type, with a [`Status`] as its result.
    type Plain: Copy;

    /// # Safety
    /// The symbol must be the C function that this wraps.
    unsafe fn with_plain_status(self, symbol: &Handle<c_void>) -> Self::Plain {
        // SAFETY: as the caller promises.
        unsafe { std::mem::transmute_copy(&symbol.0) }
    }
}

macro_rules! bindings {
    ($($first:ident $($rest:ident)*)?) => {$(
        impl<Code, $first, $($rest),*> Binding for unsafe fn($first, $($rest),*) -> Code {
            type Plain = unsafe extern "C" fn($first, $($rest),*) -> Status;
        }
        bindings!($($rest)*);
    )?};
}
bindings!(A B C D E F G H I J K L M N O P Q R S T U V W);

/// An opaque pointer that CUDA lets any thread use.
pub(super) struct Handle<T>(pub *mut T);

// SAFETY: the driver's handles are thread-safe, and its libraries' are kept behind a mutex.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<T> {}

/// Whether a kernel has faulted. CUDA then fails every call until the process ends.
pub(crate) fn is_poisoned() -> bool {
    POISONED.load(Relaxed)
}

/// Panics with the driver's words if one of its calls failed.
#[track_caller]
#[inline]
pub(super) fn check(status: Status, doing: &str) {
    if status != SUCCESS {
        fail(status, doing);
    }
}

#[track_caller]
#[cold]
fn fail(status: Status, doing: &str) -> ! {
    let error = describe_error_code(status);
    if !STICKY_ERRORS.contains(&status) {
        panic!("CUDA failed while {doing}: {error}");
    }
    POISONED.store(true, Relaxed);
    let hint = match status {
        ILLEGAL_ADDRESS => {
            " A kernel read or wrote outside its arrays: check its bounds test and the launch's size."
        }
        LAUNCH_TIMEOUT => {
            " This card drives a display, so a watchdog stops any kernel that runs for more than a \
             few seconds. Split the work into shorter launches, or use a card with no display."
        }
        _ => "",
    };
    panic!("a GPU kernel failed: {error}.{hint}");
}

/// A status as a `Result`.
pub(super) fn ok(status: Status) -> Result<(), Status> {
    if status == SUCCESS {
        Ok(())
    } else {
        Err(status)
    }
}
