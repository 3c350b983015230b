//! Records a thread's panic for the host and ends the thread, which leaves CUDA's context usable.

use crate::gpu::instructions::{self, atomic};
use crate::gpu::interface::{Fault, MESSAGE_BYTES};
use crate::text::Writer;
use core::arch::asm;
use core::fmt::Write;
use core::panic::{Location, PanicInfo};

#[unsafe(no_mangle)]
// SAFETY: it holds only numbers.
static mut CUPRITE_FAULT: Fault = unsafe { core::mem::zeroed() };

/// A word of the host's memory to set, so that the host need not ask. The simulator has none.
#[unsafe(no_mangle)]
static mut CUPRITE_ALARM: *mut u32 = core::ptr::null_mut();

/// `core` calls this and the next in place of formatting a message, which would slow every kernel.
#[rustc_std_internal_symbol]
fn cuprite_bad_index(index: usize, length: usize, at: &Location) -> ! {
    claim(Fault::INDEX, Some(at)).values = [index as u64, 0, length as u64];
    stop()
}

#[rustc_std_internal_symbol]
fn cuprite_bad_range(start: usize, end: usize, length: usize, at: &Location) -> ! {
    claim(Fault::RANGE, Some(at)).values = [start as u64, end as u64, length as u64];
    stop()
}

/// The runtime adds calls of this to recursive functions.
#[unsafe(no_mangle)]
extern "C" fn cuprite_stack_overflow() {
    claim(Fault::STACK, None);
    stop()
}

/// Unless it `formats`, only a message with no values in it is kept.
#[inline(always)]
pub fn panic(info: &PanicInfo, formats: bool) -> ! {
    let fault = claim(Fault::PANIC, info.location());
    let mut writer = Writer::new(fault.message.as_mut_ptr(), MESSAGE_BYTES);
    let _ = match info.message().as_str() {
        Some(text) => writer.write_str(text),
        None if formats => write!(writer, "{}", info.message()),
        None => Ok(()),
    };
    fault.message_length = writer.length.min(MESSAGE_BYTES) as u32;
    stop()
}

/// The record, for the first thread that fails. The others end here.
#[inline(always)]
fn claim(kind: u32, at: Option<&Location>) -> &'static mut Fault {
    let fault = &raw mut CUPRITE_FAULT;
    let earlier: u32 = atomic!("cas.b32", reg32, fault, 0u32, kind);
    if earlier != 0 {
        // SAFETY: a thread may end anywhere.
        unsafe { asm!("exit;", options(noreturn)) }
    }
    // SAFETY: only one thread comes here.
    let fault = unsafe { &mut *fault };
    // Only the library's files have absolute paths.
    if let Some(at) = at.filter(|at| at.file().as_bytes().first() != Some(&b'/')) {
        fault.line = at.line();
        fault.column = at.column();
    }
    fault.block = instructions::block_idx();
    fault.thread = instructions::thread_idx();
    fault
}

#[inline(always)]
fn stop() -> ! {
    // SAFETY: the host sets the alarm to memory that it never frees. A trap stops the simulator.
    unsafe {
        let alarm = (&raw const CUPRITE_ALARM).read_volatile();
        if alarm.is_null() {
            asm!("trap;", options(noreturn));
        }
        alarm.write_volatile(1);
        asm!("exit;", options(noreturn))
    }
}

/// LLVM calls this to compare slices.
#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(left: *const u8, right: *const u8, length: usize) -> i32 {
    for index in 0..length {
        // SAFETY: as the caller promises. Plain reads would be turned into a call of this.
        let [left, right] = [left, right].map(|side| unsafe { side.add(index).read_volatile() });
        if left != right {
            return i32::from(left) - i32::from(right);
        }
    }
    0
}
