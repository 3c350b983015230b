//! Buffers, and the pool on each device that recycles them.

use super::QuickLock;
use super::device::Device;
use super::error::out_of_memory;
use super::pointer::Pointer;
use cuprite_doctor::{MemoryUsage, text};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, RefUnwindSafe, catch_unwind, resume_unwind};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

/// The pool may hold this much beyond a quarter over its peak before it gives memory back.
const SLACK: usize = 64 << 20;

/// Where a pool gets its memory.
pub(crate) trait Allocator: Sync + RefUnwindSafe {
    /// Memory that starts at a multiple of 64 bytes, or `None` if the device has too little.
    fn allocate(&self, bytes: usize) -> Option<Block>;

    /// # Safety
    /// The block must come from this allocator.
    unsafe fn free(&self, block: Block);

    /// Waits for queued work, which may still use blocks that are about to be freed. Returns false
    /// if it cannot now.
    fn wait_until_idle(&self) -> bool {
        true
    }

    /// The bytes that could still be allocated.
    fn available(&self) -> usize;
}

/// One allocation, which lives until it is handed back to its allocator.
pub(crate) struct Block {
    start: Pointer<'static>,
    capacity: usize,
}

impl Block {
    /// # Safety
    /// `start` must be of `capacity` bytes that nothing else owns.
    pub unsafe fn new(start: *mut u8, capacity: usize) -> Self {
        // SAFETY: as the caller promises. The pointer is only lent out with the block's lifetime.
        let start = unsafe { Pointer::from_raw(start) };
        Self { start, capacity }
    }

    pub fn start(&self) -> Pointer<'_> {
        self.start
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }
}

/// Memory from a pool. Its end is padded, so a 16-byte load of its last elements stays inside.
pub(crate) struct Buffer {
    block: Block,
    pool: &'static Pool,
    /// Its place in a trace, as `trace` packs it.
    pub(super) tag: AtomicU64,
}

impl Buffer {
    fn new(block: Block, pool: &'static Pool) -> Self {
        let tag = AtomicU64::new(0);
        Self { block, pool, tag }
    }

    pub fn pool(&self) -> &'static Pool {
        self.pool
    }

    pub fn start(&self) -> Pointer<'_> {
        self.block.start()
    }

    pub fn capacity(&self) -> usize {
        self.block.capacity
    }

    pub fn device(&self) -> Device {
        self.pool.device
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let Block { start, capacity } = self.block;
        if self
            .pool
            .with_aside(|aside| aside.push(Block { start, capacity }))
            .is_some()
        {
            return;
        }
        // A GPU has one stream, so work that is still queued ends before any new owner's begins.
        let mut state = self.pool.state.lock();
        state.live -= capacity;
        state.idle += capacity;
        let alike = state.blocks.entry(capacity).or_default();
        alike.push(Block { start, capacity });
    }
}

pub(crate) struct Pool {
    device: Device,
    allocator: &'static dyn Allocator,
    state: QuickLock<State>,
    /// How many threads are setting its blocks aside.
    setting_aside: AtomicUsize,
}

// A panic leaves no state half-changed.
impl RefUnwindSafe for Pool {}

thread_local! {
    /// The device whose blocks this thread sets aside, and those of them that no buffer has.
    static ASIDE: RefCell<Option<(Device, Vec<Block>)>> = const { RefCell::new(None) };
}

/// Why a pool could not give so many bytes.
pub(crate) struct Shortage {
    bytes: usize,
    cause: String,
}

struct State {
    /// The idle blocks, by capacity.
    blocks: BTreeMap<usize, Vec<Block>>,
    idle: usize,
    live: usize,
    peak: usize,
}

impl Pool {
    pub const fn new(device: Device, allocator: &'static dyn Allocator) -> Self {
        let state = State {
            blocks: BTreeMap::new(),
            idle: 0,
            live: 0,
            peak: 0,
        };
        Self {
            device,
            allocator,
            state: QuickLock::new(state),
            setting_aside: AtomicUsize::new(0),
        }
    }

    pub fn device(&self) -> Device {
        self.device
    }

    /// Calls `work`, whose buffers are reused only by itself. Returns those that it has dropped.
    pub fn set_aside<T>(&'static self, work: impl FnOnce() -> T) -> (T, Vec<Buffer>) {
        self.setting_aside.fetch_add(1, Relaxed);
        ASIDE.set(Some((self.device, Vec::new())));
        let result = catch_unwind(AssertUnwindSafe(work));
        let blocks = ASIDE.take().into_iter().flat_map(|(_, blocks)| blocks);
        let buffers = blocks.map(|block| Buffer::new(block, self)).collect();
        self.setting_aside.fetch_sub(1, Relaxed);
        (result.unwrap_or_else(|panic| resume_unwind(panic)), buffers)
    }

    #[inline]
    fn with_aside<T>(&self, change: impl FnOnce(&mut Vec<Block>) -> T) -> Option<T> {
        if self.setting_aside.load(Relaxed) == 0 {
            return None;
        }
        let own = |aside: &RefCell<Option<(Device, Vec<Block>)>>| match &mut *aside.borrow_mut() {
            Some((device, blocks)) if *device == self.device => Some(change(blocks)),
            _ => None,
        };
        ASIDE.try_with(own).ok()?
    }

    /// Memory whose contents are unspecified.
    pub fn take(&'static self, bytes: usize) -> Result<Buffer, Shortage> {
        let size = size_class(bytes);
        let reused = self.with_aside(|aside| {
            let fits = |block: &Block| (size..=size + size / 16).contains(&block.capacity);
            Some(aside.swap_remove(aside.iter().position(fits)?))
        });
        if let Some(block) = reused.flatten() {
            return Ok(Buffer::new(block, self));
        }
        let limit = match limit() {
            Ok(limit) => limit.unwrap_or(usize::MAX),
            Err(mistake) => panic!("{mistake}"),
        };
        let mut state = self.state.lock();
        let room = limit.saturating_sub(state.live);
        if size > room {
            let cause = format!("CUPRITE_MEMORY_LIMIT leaves {}", show(room));
            return Err(Shortage { bytes, cause });
        }
        let block = match state.take_idle(size, room) {
            Some(block) => block,
            None => {
                let must_release = state.is_bloated(size) || state.idle + size > room;
                // The device may take long, and other threads must be able to drop buffers.
                drop(state);
                if must_release {
                    self.release();
                }
                let block = self.allocate(bytes)?;
                state = self.state.lock();
                block
            }
        };
        state.live += block.capacity;
        state.peak = state.peak.max(state.live);
        Ok(Buffer::new(block, self))
    }

    fn allocate(&self, bytes: usize) -> Result<Block, Shortage> {
        let size = size_class(bytes);
        let block = self.allocator.allocate(size).or_else(|| {
            self.release();
            self.allocator.allocate(size)
        });
        block.ok_or_else(|| Shortage {
            bytes,
            cause: format!("{} is free", show(self.allocator.available())),
        })
    }

    #[track_caller]
    pub fn refuse(&self, shortage: Shortage) -> ! {
        let needed = show(shortage.bytes);
        let cause = shortage.cause;
        let held = show(self.live());
        out_of_memory(
            self.device,
            format_args!(
                "{needed} is needed, {cause}, and arrays hold {held}.\n\
                 Free an array with `drop(name);`. One that is being rebound lives until the cell \
                 ends, so drop it first."
            ),
        )
    }

    /// Gives the idle blocks back to the device. Returns whether there were any.
    pub fn release(&self) -> bool {
        let idle = self.state.lock().idle;
        if idle == 0 || !self.allocator.wait_until_idle() {
            return false;
        }
        let blocks = {
            let mut state = self.state.lock();
            state.idle = 0;
            std::mem::take(&mut state.blocks)
        };
        for block in blocks.into_values().flatten() {
            // SAFETY: all of the pool's blocks come from its allocator.
            unsafe { self.allocator.free(block) };
        }
        true
    }

    /// The bytes in buffers.
    pub fn live(&self) -> usize {
        self.state.lock().live
    }

    pub fn usage(&self) -> MemoryUsage {
        let state = self.state.lock();
        let mut usage = MemoryUsage::default();
        usage.device = self.device.to_string();
        usage.live = state.live as u64;
        usage.peak = state.peak as u64;
        usage.pooled = state.idle as u64;
        usage
    }

    pub fn reset_peak(&self) {
        let mut state = self.state.lock();
        state.peak = state.live;
    }

    /// The bytes that further buffers may take.
    pub fn available(&self) -> usize {
        let on_device = self.allocator.available();
        let state = self.state.lock();
        let free = on_device.saturating_add(state.idle);
        match limit() {
            Ok(Some(limit)) => free.min(limit.saturating_sub(state.live)),
            _ => free,
        }
    }
}

impl State {
    /// An idle block of `size` bytes, or up to a sixteenth more.
    fn take_idle(&mut self, size: usize, room: usize) -> Option<Block> {
        let exact = self.blocks.get_mut(&size).and_then(Vec::pop);
        let block = exact.or_else(|| {
            let mut close_fits = self.blocks.range_mut(size..=room.min(size + size / 16));
            close_fits.find_map(|(_, alike)| alike.pop())
        })?;
        self.idle -= block.capacity;
        Some(block)
    }

    /// Whether sizes that are no longer asked for have piled up.
    fn is_bloated(&self, wanted: usize) -> bool {
        let total = self.live + self.idle + wanted;
        self.idle > SLACK && total > self.peak + self.peak / 4 + SLACK
    }
}

/// Whether the host can back a new allocation. Linux grants more than it has, and later kills
/// the process that touches it.
pub(crate) fn host_has_room(bytes: usize) -> bool {
    /// Reading the system's files is not worth it for less.
    const WORTH_ASKING: usize = 64 << 20;
    bytes < WORTH_ASKING || bytes <= crate::os::available_memory()
}

fn show(bytes: usize) -> String {
    text::bytes(bytes as u64)
}

/// Rounds a size up, so that similar sizes share blocks.
fn size_class(bytes: usize) -> usize {
    let step = (bytes.next_power_of_two() / 16).clamp(256, 2 << 20);
    bytes.max(1).next_multiple_of(step)
}

/// `CUPRITE_MEMORY_LIMIT` in bytes, if it is set.
fn limit() -> &'static Result<Option<usize>, String> {
    static LIMIT: OnceLock<Result<Option<usize>, String>> = OnceLock::new();
    LIMIT.get_or_init(|| {
        let value = std::env::var_os("CUPRITE_MEMORY_LIMIT").unwrap_or_default();
        let value = value.to_string_lossy();
        match value.trim() {
            "" => Ok(None),
            text => parse_size(text).map(Some).ok_or(format!(
                "CUPRITE_MEMORY_LIMIT is {text:?}; write a size such as 512M or 4G"
            )),
        }
    })
}

fn parse_size(text: &str) -> Option<usize> {
    let text = text.to_uppercase();
    let digits = text.find(char::is_alphabetic).unwrap_or(text.len());
    let (number, unit) = text.split_at(digits);
    let has_prefix = |prefix: &&str| matches!(unit.strip_prefix(prefix), Some("" | "B" | "IB"));
    let power = ["", "K", "M", "G", "T"].iter().position(has_prefix)?;
    let size = number.trim().parse::<f64>().ok()? * 1024f64.powi(power as i32);
    (size >= 1.0).then_some(size as usize)
}

#[cfg(test)]
mod tests {
    use super::parse_size;

    #[test]
    fn limits_are_read_as_people_write_them() {
        for (text, size) in [
            ("4G", 4 << 30),
            ("4 gb", 4 << 30),
            ("1.5GiB", 3 << 29),
            ("512m", 512 << 20),
            ("1000", 1000),
        ] {
            assert_eq!(parse_size(text), Some(size), "{text}");
        }
        for text in ["lots", "-1G", "0", "4X", "G", "nan"] {
            assert_eq!(parse_size(text), None, "{text}");
        }
    }
}
