//! Gets host memory for the pool, and refuses what the machine cannot back.

use crate::core::device::Device;
use crate::core::pool::{self, Allocator, Block, Pool};
use crate::os::{self, HUGE_PAGE};
use std::alloc::Layout;

const CACHE_LINE: usize = 64;

pub(super) static POOL: Pool = Pool::new(Device::Cpu, &Heap);

struct Heap;

impl Allocator for Heap {
    fn allocate(&self, bytes: usize) -> Option<Block> {
        if !pool::host_has_room(bytes) {
            return None;
        }
        // SAFETY: the pool never asks for zero bytes.
        let start = unsafe { std::alloc::alloc(layout(bytes)) };
        if start.is_null() {
            return None;
        }
        // SAFETY: the allocation is new, and has that many bytes.
        unsafe {
            os::prefer_huge_pages(std::slice::from_raw_parts_mut(start.cast(), bytes));
            Some(Block::new(start, bytes))
        }
    }

    unsafe fn free(&self, block: Block) {
        // SAFETY: the caller promises that `allocate` made the block, which was with this layout.
        unsafe { std::alloc::dealloc(block.start().raw(), layout(block.capacity())) }
    }

    fn available(&self) -> usize {
        os::available_memory()
    }
}

fn layout(bytes: usize) -> Layout {
    let alignment = if bytes >= 2 * HUGE_PAGE {
        HUGE_PAGE
    } else {
        CACHE_LINE
    };
    Layout::from_size_align(bytes, alignment).expect("shapes are checked for overflow")
}
