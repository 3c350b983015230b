//! One core's share of a launch. It runs one block at a time, unless blocks wait for later ones.

use super::block::{Block, Status};
use super::grid::Grid;
use super::payload::Payload;
use crate::check::{Conflict, Notes};
use crate::registers::Registers;
use std::ops::Range;
use std::time::{Duration, Instant};

/// How long all of a worker's blocks may spin before it starts another beside them.
const SPIN_PATIENCE: Duration = Duration::from_millis(1);

/// The same for blocks that poll memory and look busy, as when a barrier is inside the wait.
const BUSY_PATIENCE: Duration = Duration::from_millis(100);

/// About as many warps as the largest cards hold at once.
const MAX_RESIDENT_WARPS: usize = 8192;

/// After an error, how long earlier blocks may run on, so that the report is of the first.
const GRACE: Duration = Duration::from_millis(200);

pub struct Worker<'a> {
    grid: &'a Grid<'a>,
    claimed: Range<u64>,
    resident: Vec<Block<'a>>,
    /// A finished block, whose memory the next one reuses.
    spare: Option<Block<'a>>,
    /// When a block last began or ended, once a round has gone by in which none did.
    waiting_since: Option<Instant>,
    stopping_since: Option<Instant>,
    scratch: Scratch,
}

/// What a worker's blocks use in turn.
#[derive(Default)]
pub struct Scratch {
    pub notes: Notes,
    /// Left by warps that have ended. A kernel with no barrier reuses one set, which stays in cache.
    pub registers: Vec<Registers>,
    pub payload: Payload,
    pub conflicts: Vec<Conflict>,
}

impl<'a> Worker<'a> {
    pub fn new(grid: &'a Grid<'a>) -> Self {
        let counted = if grid.counts {
            grid.program.instructions.len()
        } else {
            0
        };
        Self {
            grid,
            claimed: 0..0,
            resident: Vec::new(),
            spare: None,
            waiting_since: None,
            stopping_since: None,
            scratch: Scratch {
                notes: Notes::new(counted),
                ..Scratch::default()
            },
        }
    }

    pub fn into_notes(self) -> Notes {
        self.scratch.notes
    }

    /// Gives each warp one turn. False when there is no more to do.
    pub fn work(&mut self) -> bool {
        if let Some(limit) = self.grid.limit() {
            if self
                .stopping_since
                .get_or_insert_with(Instant::now)
                .elapsed()
                > GRACE
            {
                return false;
            }
            self.resident.retain(|block| block.index() < limit);
        }
        if self.resident.is_empty() && !self.start_block() {
            return false;
        }
        let mut all_spin = true;
        for place in (0..self.resident.len()).rev() {
            let status = self.resident[place].round(&mut self.scratch);
            all_spin &= status == Status::Spinning;
            match status {
                Status::Busy | Status::Spinning => {}
                Status::Failed => self.grid.stop_from(self.resident.remove(place).index()),
                Status::Done => {
                    self.spare = Some(self.resident.remove(place));
                    self.waiting_since = None;
                    self.grid.finish_block();
                }
            }
        }
        if self.grid.has_polls && !self.resident.is_empty() {
            self.relieve_waiting(all_spin);
        }
        true
    }

    fn relieve_waiting(&mut self, all_spin: bool) {
        let patience = if all_spin {
            SPIN_PATIENCE
        } else {
            BUSY_PATIENCE
        };
        let has_room = (self.resident.len() + 1) * self.grid.warps() <= MAX_RESIDENT_WARPS;
        if self
            .waiting_since
            .get_or_insert_with(Instant::now)
            .elapsed()
            > patience
            && has_room
        {
            self.start_block();
        }
        if all_spin {
            std::thread::yield_now();
        }
    }

    fn start_block(&mut self) -> bool {
        if self.claimed.is_empty() {
            self.claimed = self.grid.claim();
        }
        let is_wanted = |&index: &u64| self.grid.limit().is_none_or(|limit| index < limit);
        let Some(index) = self.claimed.next().filter(is_wanted) else {
            return false;
        };
        let spare = self.spare.take().filter(Block::is_reusable);
        let mut block = spare.unwrap_or_else(|| Block::new(self.grid));
        block.begin(index);
        self.resident.push(block);
        self.waiting_since = None;
        true
    }
}
