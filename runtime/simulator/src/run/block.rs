//! A running block, whose warps take turns.

use super::barrier::Barriers;
use super::grid::Grid;
use super::shared::SharedMemory;
use super::turn::Turn;
use super::warp::{State, Warp};
use super::worker::Scratch;
use crate::check::{Order, wording};
use crate::registers::{ALL, Mask, WARP, each, first};
use crate::{Finding, Site};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Busy,
    /// Nothing went on but waiting for memory to change.
    Spinning,
    Done,
    Failed,
}

pub struct Block<'a> {
    pub warps: Vec<Warp>,
    /// The warps that have not ended.
    pub live: Mask,
    pub common: Common<'a>,
}

/// What a block's warps share.
pub struct Common<'a> {
    pub grid: &'a Grid<'a>,
    pub index: u64,
    pub position: [u32; 3],
    pub shared: Vec<SharedMemory>,
    pub order: Order<'a>,
    pub barriers: Barriers,
}

impl Common<'_> {
    pub fn site(&self, instruction: usize, warp: usize, lane: usize) -> Site {
        self.grid.site(instruction, self.index, warp * WARP + lane)
    }
}

impl<'a> Block<'a> {
    pub fn new(grid: &'a Grid<'a>) -> Self {
        let sizes = grid
            .program
            .shared
            .iter()
            .map(|array| array.bytes.unwrap_or(grid.dynamic_shared_bytes));
        Self {
            warps: (0..grid.warps())
                .map(|index| Warp::new(index, grid.threads))
                .collect(),
            live: 0,
            common: Common {
                grid,
                index: 0,
                position: [0; 3],
                shared: sizes.map(SharedMemory::new).collect(),
                order: Order::new(grid.warps(), &grid.releases),
                barriers: Barriers::default(),
            },
        }
    }

    pub fn index(&self) -> u64 {
        self.common.index
    }

    pub fn is_reusable(&self) -> bool {
        !self.common.order.is_worn()
    }

    pub fn begin(&mut self, index: u64) {
        let common = &mut self.common;
        common.index = index;
        common.position = common.grid.position(index);
        common.order.begin_block(index);
        common.barriers.clear();
        common.shared.iter_mut().for_each(SharedMemory::clear);
        self.warps.iter_mut().for_each(Warp::begin);
        self.live = ALL >> (WARP - self.warps.len());
    }

    /// Gives a turn to each warp that can run.
    pub fn round(&mut self, scratch: &mut Scratch) -> Status {
        match self.try_round(scratch) {
            Ok(status) => status,
            Err(error) => {
                scratch
                    .notes
                    .find(error.mistake, Default::default(), self.index(), || *error);
                Status::Failed
            }
        }
    }

    fn try_round(&mut self, scratch: &mut Scratch) -> Result<Status, Box<Finding>> {
        let mut status = None;
        for index in each(self.live) {
            let warp = &mut self.warps[index];
            if !warp.can_run() {
                continue;
            }
            let is_spinning = Turn {
                block: &mut self.common,
                warp,
                scratch,
            }
            .take()?;
            if warp.alive == 0 {
                self.live &= !(1 << index);
            }
            self.settle_barriers(index, &mut scratch.notes);
            if status != Some(Status::Busy) {
                status = Some(if is_spinning {
                    Status::Spinning
                } else {
                    Status::Busy
                });
            }
        }
        match status {
            _ if self.live == 0 => Ok(Status::Done),
            Some(status) => Ok(status),
            None => self.break_deadlock(scratch).map(|()| Status::Busy),
        }
    }

    /// All threads wait. Those at a shuffle or vote go on with a warning; otherwise it is an error.
    fn break_deadlock(&mut self, scratch: &mut Scratch) -> Result<(), Box<Finding>> {
        for warp in &mut self.warps {
            if let Some(&path) = warp
                .paths
                .iter()
                .find(|path| path.state == State::AtCollective)
            {
                Turn {
                    block: &mut self.common,
                    warp,
                    scratch,
                }
                .force_collective(path);
                return Ok(());
            }
        }
        let paths = self
            .warps
            .iter()
            .flat_map(|warp| warp.paths.iter().map(|path| (warp.index, path)));
        let mut sites =
            paths.map(|(warp, path)| self.common.site(path.at, warp, first(path.lanes)));
        let one = sites.next().expect("a live warp has a path");
        let other = sites.find(|other| other.location != one.location);
        Err(wording::deadlock(&one, other.as_ref()).into())
    }
}
