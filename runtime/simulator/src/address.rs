//! The addresses that a kernel sees.
//!
//! Each array lies in the middle of a region of its own, far from any other, so an index that
//! strays in either direction still says which array was meant.

const REGION_BITS: u32 = 40;

/// The regions, by number. Null lies in region 0, which holds nothing.
pub const SHARED: u64 = 1;
pub const LOCAL: u64 = 2;
pub const FUNCTIONS: u64 = 3;
pub const PARAMETERS: u64 = 4;
pub const FIRST_VARIABLE: u64 = 5;
pub const FIRST_BUFFER: u64 = 1 << 20;

pub const fn region(address: u64) -> u64 {
    address >> REGION_BITS
}

/// Where a region's contents begin.
pub const fn start(region: u64) -> u64 {
    (region << REGION_BITS) + (1 << (REGION_BITS - 1))
}

/// PTX may keep a shared address in 32 bits, so shared arrays have smaller regions: slots.
const SLOT_BITS: u32 = 23;

/// Slot 0 stays empty, for null.
pub const MAX_SHARED_ARRAYS: usize = (1 << (32 - SLOT_BITS)) - 1;

pub const fn shared_start(array: usize) -> u32 {
    ((array as u32 + 1) << SLOT_BITS) + (1 << (SLOT_BITS - 1))
}

/// The number of the shared array whose slot holds an address.
pub const fn shared_array(address: u32) -> usize {
    ((address >> SLOT_BITS) as usize).wrapping_sub(1)
}

/// The local address of the first byte of a thread's stack.
pub const STACK_START: u32 = 1 << 30;
