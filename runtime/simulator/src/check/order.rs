//! Decides whether one access is sure to happen before another, however the threads are run.
//!
//! Each block has a clock that ticks at every barrier, `__syncwarp` and fence. Synchronizing
//! threads learn that the others' accesses before that tick are behind them.

use crate::registers::{Mask, Row, WARP, each};
use rustc_hash::FxHashMap;
use std::sync::Mutex;

const THREAD_BITS: u32 = 10;
const STRONG: u32 = 1 << THREAD_BITS;

/// Who made an access, and when. The default is no access at all.
#[derive(Clone, Copy, Default)]
pub struct Stamp {
    /// The block's number plus one.
    block: u32,
    time: u32,
    /// The instruction, whether the access is strong, and the thread.
    packed: u32,
}

impl Stamp {
    pub fn block(self) -> u64 {
        self.block.wrapping_sub(1).into()
    }

    #[inline(always)]
    pub fn thread(self) -> usize {
        (self.packed % STRONG) as usize
    }

    pub fn instruction(self) -> usize {
        (self.packed >> (THREAD_BITS + 1)) as usize
    }

    #[inline(always)]
    pub fn is_strong(self) -> bool {
        self.packed & STRONG != 0
    }

    /// From the stamp of a warp's first lane, that of another.
    #[inline(always)]
    pub fn of_lane(self, lane: usize) -> Self {
        let packed = self.packed + if self.block == 0 { 0 } else { lane as u32 };
        Self { packed, ..self }
    }

    #[inline(always)]
    pub fn is_same_thread(self, other: Self) -> bool {
        self.block == other.block && self.thread() == other.thread()
    }
}

/// What each of 32 lanes, or of 32 warps, knows to be behind it of each other's accesses.
#[derive(Default)]
struct Clocks {
    /// When all last met.
    common: u32,
    /// Empty until only some meet.
    known: Vec<Row<u32>>,
}

impl Clocks {
    fn known(&self, observer: usize, other: usize) -> u32 {
        self.known
            .get(observer)
            .map_or(0, |row| row[other])
            .max(self.common)
    }

    fn meet(&mut self, arrived: Mask, observers: Mask, now: u32) {
        self.known.resize(WARP, [0; WARP]);
        let mut merged = [0; WARP];
        for member in each(arrived) {
            merged = std::array::from_fn(|other| merged[other].max(self.known[member][other]));
            merged[member] = now;
        }
        for observer in each(observers) {
            self.known[observer] = merged;
        }
    }
}

/// For each warp of a block, the time before which its accesses lie behind a fence.
type Fenced = Row<u32>;

/// What each block has put behind a fence that the whole device sees.
#[derive(Default)]
pub struct Releases(Mutex<FxHashMap<u32, Fenced>>);

/// The order among one block's accesses. The clock runs on from one block to the next, so nothing
/// needs to be cleared in between.
pub struct Order<'a> {
    block: u32,
    now: u32,
    warps: Clocks,
    /// For each warp.
    lanes: Vec<Clocks>,
    /// By fences of any scope, once there has been one.
    fenced: Option<Fenced>,
    /// Whether a thread has made a strong read, by which it may have learnt of a fence.
    has_acquired: bool,
    releases: &'a Releases,
}

impl<'a> Order<'a> {
    pub fn new(warps: usize, releases: &'a Releases) -> Self {
        Self {
            block: 0,
            now: 0,
            warps: Clocks::default(),
            lanes: (0..warps).map(|_| Clocks::default()).collect(),
            fenced: None,
            has_acquired: false,
            releases,
        }
    }

    pub fn begin_block(&mut self, block: u64) {
        self.block = (block % u64::from(u32::MAX)) as u32 + 1;
        self.fenced = None;
        self.has_acquired = false;
        self.sync_block();
    }

    /// Whether so many ticks have passed that the next block should have a new clock.
    pub fn is_worn(&self) -> bool {
        self.now > u32::MAX / 2
    }

    /// The time of the last barrier of the whole block.
    pub fn epoch(&self) -> u32 {
        self.warps.common
    }

    /// The stamp of a warp's first lane.
    pub fn stamp(&self, warp: usize, instruction: usize, is_strong: bool) -> Stamp {
        let strong = if is_strong { STRONG } else { 0 };
        let packed = (instruction as u32) << (THREAD_BITS + 1) | strong | (warp * WARP) as u32;
        Stamp {
            block: self.block,
            time: self.now,
            packed,
        }
    }

    fn tick(&mut self) -> u32 {
        self.now = self.now.saturating_add(1);
        self.now
    }

    pub fn sync_block(&mut self) {
        self.warps.common = self.tick();
    }

    /// A barrier for some warps, of which only the `waiting` ones learn anything.
    pub fn sync_warps(&mut self, arrived: Mask, waiting: Mask) {
        let now = self.tick();
        self.warps.meet(arrived, waiting, now);
    }

    pub fn sync_lanes(&mut self, warp: usize, lanes: Mask, is_whole_warp: bool) {
        let now = self.tick();
        if is_whole_warp {
            self.lanes[warp].common = now;
        } else {
            self.lanes[warp].meet(lanes, lanes, now);
        }
    }

    pub fn fence(&mut self, warp: usize, is_device_wide: bool) {
        let now = self.tick();
        let extend = |fenced: &mut Fenced| {
            for (other, time) in fenced.iter_mut().enumerate() {
                *time = self.warps.known(warp, other).max(*time);
            }
            fenced[warp] = now;
        };
        extend(self.fenced.get_or_insert_default());
        if is_device_wide {
            extend(
                self.releases
                    .0
                    .lock()
                    .expect("no worker panics")
                    .entry(self.block)
                    .or_default(),
            );
        }
    }

    pub fn acquire(&mut self) {
        self.has_acquired = true;
    }

    /// 0 if an earlier access is plainly before one of this block's. Otherwise 1 if it is from the
    /// same warp, 2 from the same block, and 3 from another.
    #[inline(always)]
    pub fn distance(&self, earlier: Stamp, later: Stamp, is_shared: bool) -> u32 {
        if earlier.block != later.block {
            // In shared memory, another block's stamps are left from before this one began.
            return if is_shared || earlier.block == 0 {
                0
            } else {
                3
            };
        }
        match earlier.thread() ^ later.thread() {
            _ if earlier.time < self.warps.common => 0,
            0 => 0,
            1..WARP => 1,
            _ => 2,
        }
    }

    /// For accesses at a distance, whether `__syncwarp`, a partial barrier or a fence orders them.
    pub fn is_synchronized(&self, earlier: Stamp, later: Stamp) -> bool {
        let warp = earlier.thread() / WARP;
        // Which flag or lock was read is not tracked. Any strong read may follow any fence.
        let is_behind = |fenced: &Fenced| earlier.is_strong() || earlier.time < fenced[warp];
        if earlier.block != later.block {
            let releases = || self.releases.0.lock().expect("no worker panics");
            return self.has_acquired && releases().get(&earlier.block).is_some_and(is_behind);
        }
        let own_warp = later.thread() / WARP;
        let mut known = self.warps.known(own_warp, warp);
        if warp == own_warp {
            known =
                known.max(self.lanes[warp].known(later.thread() % WARP, earlier.thread() % WARP));
        }
        earlier.time < known || self.has_acquired && self.fenced.as_ref().is_some_and(is_behind)
    }
}
