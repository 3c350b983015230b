//! A block's barriers: `__syncthreads`, its voting forms, and the numbered ones with a count.

use super::block::Block;
use super::collective::tally;
use super::turn::Turn;
use super::warp::{Path, State};
use crate::Mistake;
use crate::check::{Notes, wording};
use crate::program::{Barrier, Operation};
use crate::registers::{Mask, Row, WARP, each, first};

const BARRIERS: usize = 16;

#[derive(Default)]
pub struct Barriers {
    /// The numbers of those that some thread has come to.
    open: Mask,
    all: [Arrivals; BARRIERS],
}

#[derive(Clone, Copy, Default)]
struct Arrivals {
    /// For each warp.
    lanes: Row<Mask>,
    /// The warps whose living lanes have all come.
    warps: Mask,
    /// How many threads are awaited, or 0 for the whole block.
    expected: usize,
    /// How many came, and how many of those with a true predicate.
    threads: u32,
    ayes: u32,
}

impl Barriers {
    pub fn clear(&mut self) {
        for number in each(self.open) {
            self.close(number);
        }
    }

    fn close(&mut self, number: usize) -> Arrivals {
        self.open &= !(1 << number);
        std::mem::take(&mut self.all[number])
    }
}

impl Turn<'_, '_> {
    pub fn arrive_at_barrier(&mut self, barrier: Barrier, path: Path) {
        let reads = &self.instruction(path.at).reads;
        let registers = &self.warp.registers;
        let number = registers.get(reads[0], first(path.lanes)) as usize % BARRIERS;
        self.block.barriers.open |= 1 << number;
        let arrivals = &mut self.block.barriers.all[number];
        arrivals.lanes[self.warp.index] |= path.lanes;
        arrivals.expected = registers.get(reads[1], first(path.lanes)) as usize;
        arrivals.threads += path.lanes.count_ones();
        if let Some(&predicate) = reads.get(2) {
            arrivals.ayes += (registers.true_lanes(predicate) & path.lanes).count_ones();
        }
        let waiting = Path {
            state: State::AtBarrier(number),
            ..path
        };
        self.warp.park(if barrier.waits {
            waiting
        } else {
            path.onward(path.lanes)
        });
    }
}

impl Block<'_> {
    /// Lets threads through each barrier that a warp's turn has completed.
    pub fn settle_barriers(&mut self, warp: usize, notes: &mut Notes) {
        for number in each(self.common.barriers.open) {
            let arrivals = &mut self.common.barriers.all[number];
            if arrivals.lanes[warp] != 0 && self.warps[warp].alive & !arrivals.lanes[warp] == 0 {
                arrivals.warps |= 1 << warp;
            }
            let is_complete = match arrivals.expected {
                0 => self.live & !arrivals.warps == 0,
                threads => arrivals.warps.count_ones() as usize * WARP >= threads,
            };
            if is_complete {
                self.release(number, notes);
            }
        }
    }

    fn release(&mut self, number: usize, notes: &mut Notes) {
        let arrivals = self.common.barriers.close(number);
        if arrivals.expected == 0 {
            self.check_attendance(number, &arrivals, notes);
        }
        let instructions = &self.common.grid.program.instructions;
        let mut waiting: Mask = 0;
        for index in each(arrivals.warps) {
            let warp = &mut self.warps[index];
            for path in warp
                .paths
                .iter_mut()
                .filter(|path| path.state == State::AtBarrier(number))
            {
                let instruction = &instructions[path.at];
                if let Operation::Barrier(Barrier {
                    reduction: Some(vote),
                    ..
                }) = instruction.operation
                {
                    let result = tally(vote, arrivals.ayes, arrivals.threads);
                    for &register in &instruction.writes {
                        warp.registers.write(register, path.lanes, &[result; WARP]);
                    }
                }
                *path = path.onward(path.lanes);
                waiting |= 1 << index;
            }
        }
        if self.live & !waiting == 0 {
            self.common.order.sync_block();
        } else {
            self.common.order.sync_warps(arrivals.warps, waiting);
        }
    }

    /// Warns if threads left without coming to a barrier of the whole block, or came to another.
    fn check_attendance(&self, number: usize, arrivals: &Arrivals, notes: &mut Notes) {
        let block = &self.common;
        let instructions = &block.grid.program.instructions;
        let paths = self
            .warps
            .iter()
            .flat_map(|warp| warp.paths.iter().map(|path| (warp.index, *path)));
        let mut waiting = paths.filter(|(_, path)| path.state == State::AtBarrier(number));
        let Some((warp, path)) = waiting.next() else {
            return;
        };
        let line = instructions[path.at].line;
        let site = || block.site(path.at, warp, first(path.lanes));
        if (arrivals.threads as usize) < block.grid.threads {
            let absent = self
                .warps
                .iter()
                .map(|warp| (warp.index, warp.present & !arrivals.lanes[warp.index]));
            for (warp, lanes) in absent.filter(|&(_, lanes)| lanes != 0).take(1) {
                notes.find(Mistake::DivergentBarrier, [line; 2], block.index, || {
                    wording::barrier_missed(&site(), &block.site(path.at, warp, first(lanes)))
                });
            }
        }
        let is_aligned = matches!(instructions[path.at].operation, Operation::Barrier(barrier) if barrier.is_aligned);
        if is_aligned
            && let Some((warp, other)) =
                waiting.find(|(_, other)| instructions[other.at].line != line)
        {
            notes.find(
                Mistake::DivergentBarrier,
                [line, instructions[other.at].line],
                block.index,
                || {
                    wording::barriers_differ(
                        &site(),
                        &block.site(other.at, warp, first(other.lanes)),
                    )
                },
            );
        }
    }
}
