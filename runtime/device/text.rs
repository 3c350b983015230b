//! `println!` and its kin, which write to a buffer that the host reads after the launch.

use crate::gpu::instructions::atomic;
use crate::gpu::interface::{FLOAT_MARK, Heading, PRINTED_BYTES};
use crate::gpu::{block_idx, grid_dim};
use core::fmt::{self, Alignment, Arguments, Formatter, Write};

#[repr(C)]
struct Printed {
    asked: usize,
    bytes: [u8; PRINTED_BYTES],
}

#[unsafe(no_mangle)]
static mut CUPRITE_PRINTED: Printed = Printed {
    asked: 0,
    bytes: [0; PRINTED_BYTES],
};

#[macro_export]
macro_rules! print {
    ($($part:tt)*) => { $crate::text::print(::core::format_args!($($part)*), "") };
}

#[macro_export]
macro_rules! println {
    () => { $crate::print!("\n") };
    ($($part:tt)*) => { $crate::text::print(::core::format_args!($($part)*), "\n") };
}

#[macro_export]
macro_rules! eprint {
    ($($part:tt)*) => { $crate::print!($($part)*) };
}

#[macro_export]
macro_rules! eprintln {
    ($($part:tt)*) => { $crate::println!($($part)*) };
}

#[macro_export]
macro_rules! dbg {
    ($value:expr $(,)?) => {
        match $value {
            value => {
                $crate::println!("{} = {:?}", ::core::stringify!($value), &value);
                value
            }
        }
    };
}

/// Formats twice: to learn the length, and then into room that no other thread has.
#[inline(never)]
pub fn print(text: Arguments, ending: &str) {
    let write = |start, room| {
        let mut writer = Writer::new(start, room);
        let _ = writer.write_fmt(text);
        let _ = writer.write_str(ending);
        writer.length
    };
    let length = write(core::ptr::null_mut(), 0);
    let whole = size_of::<Heading>() + length.next_multiple_of(align_of::<Heading>());
    let printed = &raw mut CUPRITE_PRINTED;
    let start: usize = atomic!("add.u64", reg64, printed, whole);
    if start + whole > PRINTED_BYTES {
        return;
    }
    let block = block_idx();
    let grid = grid_dim();
    let heading = Heading {
        block: ((block.z * grid.y + block.y) * grid.x + block.x) as u64,
        length: length as u64,
    };
    // SAFETY: these bytes are within the buffer, and are this call's alone.
    unsafe {
        let place = (&raw mut (*printed).bytes)
            .byte_add(start)
            .cast::<Heading>();
        place.write(heading);
        write(place.add(1).cast(), length);
    }
}

/// Counts all that it is given, and keeps what it has room for.
pub(crate) struct Writer {
    start: *mut u8,
    room: usize,
    pub length: usize,
}

impl Writer {
    pub fn new(start: *mut u8, room: usize) -> Self {
        Self {
            start,
            room,
            length: 0,
        }
    }
}

impl Write for Writer {
    #[inline(always)]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for &byte in text.as_bytes() {
            if self.length >= self.room {
                self.length += 1;
                continue;
            }
            // SAFETY: it is within the room.
            unsafe { self.start.add(self.length).write_volatile(byte) };
            self.length += 1;
        }
        Ok(())
    }
}

/// `core` calls this in place of working out a float's digits.
#[rustc_std_internal_symbol]
fn cuprite_float(f: &mut Formatter, bits: u64, size: usize, style: char) -> fmt::Result {
    let (alignment, fill) = match f.align() {
        _ if f.sign_aware_zero_pad() => ('0', '0'),
        Some(Alignment::Left) => ('<', f.fill()),
        Some(Alignment::Center) => ('^', f.fill()),
        _ => ('>', f.fill()),
    };
    let fields = [
        bits,
        size as u64,
        style.into(),
        f.sign_plus().into(),
        f.width().unwrap_or(0) as u64,
        f.precision().map_or(u64::MAX, |digits| digits as u64),
        alignment.into(),
        fill.into(),
    ];
    f.write_char(FLOAT_MARK)?;
    for field in fields {
        write!(f, "{field:x} ")?;
    }
    f.write_char(FLOAT_MARK)
}
