//! What a C compiler links into each program, beside glibc's shared libraries.
//!
//! The kernel compiles this file as a crate of its own, on a machine that has no C compiler. Build
//! scripts start here, and crates that call C's functions find those that glibc has only in an archive.

#![no_std]
#![cfg(target_arch = "x86_64")]

use core::ffi::{c_char, c_int, c_long, c_void};

type Address = *const c_void;
type Initialiser = unsafe extern "C" fn(c_int, Address, Address);

const NEWFSTATAT: c_long = 262;
const AT_FDCWD: c_int = -100;
const AT_SYMLINK_NOFOLLOW: c_int = 0x100;
const AT_EMPTY_PATH: c_int = 0x1000;

unsafe extern "C" {
    static __init_array_start: Initialiser;
    static __init_array_end: Initialiser;
    fn __cxa_atexit(function: Address, argument: Address, library: Address) -> c_int;
    fn __register_atfork(a: Address, b: Address, c: Address, library: Address) -> c_int;
    fn syscall(number: c_long, ...) -> c_long;
}

/// Hands the stack that the system has prepared to `__libc_start_main`, as the x86-64 ABI lays down.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn _start() -> ! {
    core::arch::naked_asm!(
        ".weak main",            // a library has none
        "mov r9, rdx",           // the loader's function for the exit
        "mov rsi, [rsp]",        // argc
        "lea rdx, [rsp + 8]",    // argv
        "xor ebp, ebp",
        "sub rsp, 16",
        "mov [rsp], rsp",        // the end of the stack
        "mov rdi, [rip + main@GOTPCREL]",
        "mov rcx, [rip + {initialise}@GOTPCREL]",
        "xor r8d, r8d",
        "call [rip + __libc_start_main@GOTPCREL]",
        "ud2",
        initialise = sym initialise,
    )
}

/// Before 2.34, glibc leaves this to the program.
unsafe extern "C" fn initialise(count: c_int, arguments: Address, variables: Address) {
    let mut next = &raw const __init_array_start;
    while next < &raw const __init_array_end {
        // SAFETY: the linker has put a function at each place between the two symbols.
        unsafe { (*next)(count, arguments, variables) };
        next = next.wrapping_add(1);
    }
}

/// Defines C functions, which are as unsafe as glibc's.
macro_rules! functions {
    ($([$($name:ident),+] $parameters:tt => $body:expr;)*) => {$($(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name $parameters -> c_int {
            // SAFETY: the caller vouches for the arguments.
            unsafe { $body }
        }
    )+)*};
}

// A worker unloads no library, so none is named to glibc.
const NONE: Address = core::ptr::null();

functions! {
    [atexit](function: Address) => __cxa_atexit(function, NONE, NONE);
    [pthread_atfork](a: Address, b: Address, c: Address) => __register_atfork(a, b, c, NONE);
    // These are in the shared library only from 2.33 on.
    [fstatat, fstatat64](folder: c_int, path: *const c_char, out: Address, flags: c_int) =>
        syscall(NEWFSTATAT, folder, path, out, flags) as c_int;
    [stat, stat64](path: *const c_char, out: Address) => fstatat(AT_FDCWD, path, out, 0);
    [lstat, lstat64](path: *const c_char, out: Address) =>
        fstatat(AT_FDCWD, path, out, AT_SYMLINK_NOFOLLOW);
    [fstat, fstat64](file: c_int, out: Address) => fstatat(file, c"".as_ptr(), out, AT_EMPTY_PATH);
}
