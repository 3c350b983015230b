//! One turn of one warp: the loop that takes instructions until the warp ends, waits or must yield.

use super::block::Common;
use super::warp::{Path, State, Warp};
use super::worker::Scratch;
use crate::check::wording;
use crate::program::{Instruction, Operation};
use crate::registers::{Mask, WARP, each, first};
use crate::simd::vectorized;
use crate::{Finding, Mistake, Site};

/// About how many instructions a warp runs in a turn. A round of a block then takes milliseconds.
const TURN_LENGTH: isize = 16_384;

/// After polling one address this often in vain, lanes yield.
const MAX_IDLE_POLLS: u32 = 8;

/// Lanes that loop for this many turns yield once, in case they wait in a way that was not seen.
const MAX_LONG_TURNS: u32 = 64;

/// An error ends the block.
pub type Outcome<T = ()> = Result<T, Box<Finding>>;

pub struct Turn<'t, 'a> {
    pub block: &'t mut Common<'a>,
    pub warp: &'t mut Warp,
    pub scratch: &'t mut Scratch,
}

impl<'a> Turn<'_, 'a> {
    /// Runs the warp, and says whether it stopped only to wait for memory to change.
    pub fn take(&mut self) -> Outcome<bool> {
        if !self.warp.has_started {
            self.start()?;
        }
        let mut fuel = TURN_LENGTH;
        while fuel > 0
            && let Some((path, meeting)) = self.warp.next_path()
        {
            vectorized(
                #[inline(always)]
                || self.follow(path, meeting, &mut fuel),
            )?;
        }
        if self.warp.alive == 0 {
            self.scratch
                .registers
                .push(std::mem::take(&mut self.warp.registers));
        }
        let mut has_yielded = false;
        for path in self
            .warp
            .paths
            .iter_mut()
            .filter(|path| path.state == State::Yielded)
        {
            path.state = State::Ready;
            has_yielded = true;
        }
        Ok(has_yielded && fuel > 0)
    }

    fn start(&mut self) -> Outcome {
        let grid = self.block.grid;
        self.warp.has_started = true;
        self.warp.registers = self
            .scratch
            .registers
            .pop()
            .unwrap_or_else(|| grid.new_registers());
        grid.place_warp(
            &mut self.warp.registers,
            self.block.position,
            self.warp.index,
        );
        self.reset_stacks()
    }

    /// Runs a path until it splits, waits or ends, or comes to the `meeting` with another.
    #[inline(always)]
    fn follow(&mut self, mut path: Path, meeting: usize, fuel: &mut isize) -> Outcome {
        let grid = self.block.grid;
        let instructions = &grid.program.instructions[..];
        while path.at < meeting {
            let instruction = &instructions[path.at];
            let lanes = match instruction.guard {
                None => path.lanes,
                Some((predicate, false)) => path.lanes & self.warp.registers.true_lanes(predicate),
                Some((predicate, true)) => path.lanes & !self.warp.registers.true_lanes(predicate),
            };
            *fuel -= 1;
            if grid.counts {
                self.count_instruction(instruction, path, lanes);
            }
            if lanes == 0 {
                path.at += 1;
                continue;
            }
            if self.warp.undefined.is_any() {
                self.track_undefined(path.at, lanes);
            }
            match &instruction.operation {
                Operation::Nothing => {}
                Operation::Compute(compute) | Operation::Select(compute) => {
                    compute(&mut self.warp.registers, lanes)
                }
                Operation::Transfer(transfer) => {
                    self.transfer(path.at, instruction, transfer, lanes)?
                }
                &Operation::Branch(target) if lanes == path.lanes => {
                    let is_loop = target <= path.at;
                    path.at = target;
                    if is_loop && (*fuel <= 0 || self.warp.idle_polls >= MAX_IDLE_POLLS) {
                        path.state = self.state_after_looping(fuel);
                        break;
                    }
                    continue;
                }
                _ => {
                    if !self.control(instruction, path, lanes, fuel)? {
                        return Ok(());
                    }
                }
            }
            path.at += 1;
        }
        self.warp.park(path);
        Ok(())
    }

    fn state_after_looping(&mut self, fuel: &mut isize) -> State {
        if self.warp.idle_polls >= MAX_IDLE_POLLS {
            self.warp.idle_polls = 0;
            return State::Yielded;
        }
        self.warp.long_turns = (self.warp.long_turns + 1) % MAX_LONG_TURNS;
        if self.warp.long_turns != 0 {
            return State::Ready;
        }
        // The turn goes on, for the warp's other lanes.
        *fuel = TURN_LENGTH;
        State::Yielded
    }

    /// Takes one of the rarer instructions. True if the whole path goes on to the next one.
    /// Otherwise its lanes have been parked, or have ended.
    #[inline(never)]
    fn control(
        &mut self,
        instruction: &'a Instruction,
        path: Path,
        lanes: Mask,
        fuel: &mut isize,
    ) -> Outcome<bool> {
        let taking = Path { lanes, ..path };
        let mut fill = |value: u64| {
            self.warp
                .registers
                .write(instruction.writes[0], lanes, &[value; WARP])
        };
        let goes_on = match &instruction.operation {
            Operation::ActiveMask => {
                fill(lanes.into());
                true
            }
            Operation::Clock => {
                fill(self.block.grid.started.elapsed().as_nanos() as u64);
                true
            }
            Operation::Sleep => {
                self.warp.idle_polls = MAX_IDLE_POLLS;
                true
            }
            &Operation::Fence { is_device_wide } => {
                self.block.order.fence(self.warp.index, is_device_wide);
                true
            }
            &Operation::Collective(collective) => self.arrive_at_collective(collective, taking),
            &Operation::Barrier(barrier) => {
                self.arrive_at_barrier(barrier, taking);
                if !barrier.waits {
                    // The barrier must be settled before this warp can come to it again.
                    *fuel = 0;
                }
                false
            }
            Operation::Call(call) => self.call(call, taking)?,
            Operation::Trap => return Err(wording::trap(&self.site(path.at, first(lanes))).into()),
            _ => {
                self.jump(instruction, taking)?;
                false
            }
        };
        if !goes_on {
            self.warp.park(path.onward(path.lanes & !lanes));
        }
        Ok(goes_on)
    }

    fn jump(&mut self, instruction: &Instruction, path: Path) -> Outcome {
        match &instruction.operation {
            &Operation::Branch(target) => self.warp.park(path.moved(path.lanes, target)),
            Operation::BranchTable(targets) => {
                for lane in each(path.lanes) {
                    let index = self.warp.registers.get(instruction.reads[0], lane);
                    let target = targets.get(index as usize);
                    let &target = target.ok_or_else(|| wording::trap(&self.site(path.at, lane)))?;
                    self.warp.park(path.moved(1 << lane, target));
                }
            }
            Operation::Return => self.leave_function(path),
            _ => {
                self.warp.alive &= !path.lanes;
                self.excuse_from_collectives(path);
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn count_instruction(&mut self, instruction: &Instruction, path: Path, lanes: Mask) {
        let counts = &mut self.scratch.notes.counts[path.at];
        counts.instructions += u64::from(instruction.is_counted);
        match instruction.operation {
            Operation::Branch(_) if instruction.guard.is_some() => {
                counts.branches += 1;
                counts.divergent_branches += u64::from(lanes != 0 && lanes != path.lanes);
            }
            Operation::BranchTable(_) => {
                let indices = self.warp.registers.narrow(instruction.reads[0]);
                counts.branches += 1;
                counts.divergent_branches +=
                    u64::from(each(lanes).any(|lane| indices[lane] != indices[first(lanes)]));
            }
            _ => {}
        }
    }

    pub fn instruction(&self, at: usize) -> &'a Instruction {
        &self.block.grid.program.instructions[at]
    }

    pub fn site(&self, at: usize, lane: usize) -> Site {
        self.block.site(at, self.warp.index, lane)
    }

    /// Notes a warning about two instructions, or about one that is given twice.
    pub fn warn(
        &mut self,
        mistake: Mistake,
        at: [usize; 2],
        word: impl FnOnce(&Common, usize) -> Finding,
    ) {
        let lines = at.map(|at| self.instruction(at).line);
        let worded = || word(self.block, self.warp.index);
        self.scratch
            .notes
            .find(mistake, lines, self.block.index, worded);
    }
}
