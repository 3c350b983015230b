//! What the runtime and a function on a GPU say to each other.

// Each side uses only its own half.
#![allow(dead_code)]

/// The most axes that an elementwise launch walks, once neighbours are merged.
pub const WALKED_AXES: usize = 4;
/// The most bytes of a panic's message.
pub const MESSAGE_BYTES: usize = 512;
/// The most bytes that one launch prints.
pub const PRINTED_BYTES: usize = 1 << 20;
/// Encloses a float in text. Its digits take a large stack, so the host works them out. Between
/// two of these are its bits, size, style, sign, width, precision, alignment and fill.
pub const FLOAT_MARK: char = '\u{fdd0}';

/// What a kernel does with a parameter.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Takes it by value.
    Number,
    /// Takes an array as a slice.
    Read,
    /// Takes an array as a `Global`.
    Written,
}

/// The first failure of any thread. The variable `CUPRITE_FAULT` holds it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Fault {
    /// 0 until a thread fails, then one of the constants.
    pub kind: u32,
    /// In the file that has the notebook's items, or 0.
    pub line: u32,
    pub column: u32,
    pub block: [u32; 3],
    pub thread: [u32; 3],
    pub message_length: u32,
    /// An index or the start of a range, the end of the range, and the length.
    pub values: [u64; 3],
    pub message: [u8; MESSAGE_BYTES],
}

impl Fault {
    pub const PANIC: u32 = 1;
    pub const INDEX: u32 = 2;
    pub const RANGE: u32 = 3;
    pub const STACK: u32 = 4;
}

/// What comes before each text in the variable `CUPRITE_PRINTED`, which starts with a `u64` count
/// of the bytes that were asked for. Each is aligned as this is.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Heading {
    pub block: u64,
    pub length: u64,
}

/// The elements of an elementwise launch.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Job {
    /// How many there are.
    pub size: usize,
    /// The innermost axis first. Those that are not walked are 0.
    pub shape: [usize; WALKED_AXES],
}

/// One argument of an elementwise launch.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Input {
    /// Null for a number.
    pub start: *const u8,
    /// In elements, for each axis of the job.
    pub strides: [isize; WALKED_AXES],
    /// The bytes of a number.
    pub number: [u64; 2],
}
