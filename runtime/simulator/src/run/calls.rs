//! Calls and returns, and each thread's stack, which is its local memory.

use super::printf;
use super::turn::{Outcome, Turn};
use super::warp::Path;
use crate::address;
use crate::check::wording;
use crate::program::{Call, Callee, Operation};
use crate::registers::{WARP, each};
use std::ops::Range;

/// The most local memory that a card gives a thread.
const MAX_STACK_BYTES: usize = 512 << 10;

/// A card's stack holds 1 KiB unless more is asked for, so it gives out well before this.
const MAX_CALL_DEPTH: usize = 1024;

const FRAME_ALIGN: usize = 32;

#[derive(Default)]
pub struct Stack {
    pub bytes: Vec<u8>,
    frames: Vec<Frame>,
    /// The registers of calls that a recursive call has put aside.
    saved: Vec<u64>,
}

struct Frame {
    /// The instruction that called.
    call: usize,
    routine: usize,
    start: usize,
    /// The stack's length before the call.
    below: usize,
    is_recursive: bool,
}

impl Stack {
    /// Where a place in the innermost frame lies on the stack.
    fn locate(&self, place: &Range<usize>) -> Range<usize> {
        let start = self.frames.last().map_or(0, |frame| frame.start);
        start + place.start..start + place.end
    }

    fn argument(&self, place: &Range<usize>) -> u64 {
        let bytes = self.bytes[self.locate(place)].iter().rev();
        bytes.fold(0, |value, &byte| value << 8 | u64::from(byte))
    }
}

impl Turn<'_, '_> {
    pub fn reset_stacks(&mut self) -> Outcome {
        let routines = &self.block.grid.program.routines;
        let frame_bytes = routines[0].frame_bytes;
        if frame_bytes > MAX_STACK_BYTES {
            return Err(wording::stack_overflow(&self.site(0, 0)).into());
        }
        self.warp.stacks.resize_with(WARP, Stack::default);
        if frame_bytes > 0 || routines.len() > 1 {
            for stack in &mut self.warp.stacks {
                stack.bytes.resize(frame_bytes, 0);
                stack.frames.clear();
                stack.saved.clear();
            }
        }
        Ok(())
    }

    /// True if the call is already over.
    pub fn call(&mut self, call: &Call, path: Path) -> Outcome<bool> {
        for lane in each(path.lanes) {
            let argument = |index: usize| self.warp.stacks[lane].argument(&call.arguments[index]);
            let routine = match call.callee {
                Callee::Routine(routine) => Some(routine),
                Callee::Pointer(pointer) => self.routine_at(self.warp.registers.get(pointer, lane)),
                Callee::Printf => {
                    self.printf(call, path.at, lane)?;
                    continue;
                }
                Callee::AssertFail => {
                    let condition = printf::string(argument(0), usize::MAX, &|address| {
                        self.peek(path.at, lane, address)
                    })?;
                    return Err(wording::assertion(
                        &self.site(path.at, lane),
                        &String::from_utf8_lossy(&condition),
                    )
                    .into());
                }
            };
            let routine = routine.filter(|&routine| self.fits(call, routine));
            let routine = routine.ok_or_else(|| wording::bad_call(&self.site(path.at, lane)))?;
            self.enter(call, path.at, routine, lane)?;
            let entry = self.block.grid.program.routines[routine].entry;
            self.warp.park(Path {
                depth: path.depth + 1,
                ..path.moved(1 << lane, entry)
            });
        }
        Ok(matches!(call.callee, Callee::Printf))
    }

    fn printf(&mut self, call: &Call, at: usize, lane: usize) -> Outcome {
        let stack = &self.warp.stacks[lane];
        let [format, values] = [0, 1].map(|index| stack.argument(&call.arguments[index]));
        let (text, count) =
            printf::format(format, values, &|address| self.peek(at, lane, address))?;
        self.scratch.notes.print(self.block.index, &text);
        let stack = &mut self.warp.stacks[lane];
        for result in &call.results {
            let place = stack.locate(result);
            for (byte, value) in stack.bytes[place].iter_mut().zip(count.to_le_bytes()) {
                *byte = value;
            }
        }
        Ok(())
    }

    fn routine_at(&self, pointer: u64) -> Option<usize> {
        let function = pointer.wrapping_sub(address::start(address::FUNCTIONS));
        let routines = &self.block.grid.program.routines;
        (1..routines.len()).find(|&index| routines[index].function as u64 == function)
    }

    fn fits(&self, call: &Call, routine: usize) -> bool {
        let routine = &self.block.grid.program.routines[routine];
        let same_sizes = |a: &[Range<usize>], b: &[Range<usize>]| {
            a.iter().map(Range::len).eq(b.iter().map(Range::len))
        };
        same_sizes(&call.arguments, &routine.parameters)
            && (call.results.is_empty() || same_sizes(&call.results, &routine.results))
    }

    fn enter(&mut self, call: &Call, at: usize, index: usize, lane: usize) -> Outcome {
        let routine = &self.block.grid.program.routines[index];
        let stack = &mut self.warp.stacks[lane];
        let below = stack.bytes.len();
        let start = below.next_multiple_of(FRAME_ALIGN);
        if stack.frames.len() >= MAX_CALL_DEPTH || start + routine.frame_bytes > MAX_STACK_BYTES {
            return Err(wording::stack_overflow(&self.site(at, lane)).into());
        }
        stack.bytes.resize(start + routine.frame_bytes, 0);
        for (argument, parameter) in call.arguments.iter().zip(&routine.parameters) {
            let argument = stack.locate(argument);
            stack.bytes.copy_within(argument, start + parameter.start);
        }
        let registers = &mut self.warp.registers;
        let is_recursive = stack.frames.iter().any(|frame| frame.routine == index);
        if is_recursive {
            stack.saved.extend(
                routine
                    .registers
                    .iter()
                    .map(|&register| registers.get(register, lane)),
            );
        }
        stack.frames.push(Frame {
            call: at,
            routine: index,
            start,
            below,
            is_recursive,
        });
        if let Some(frame) = routine.frame {
            registers.set(frame, lane, u64::from(address::STACK_START) + start as u64);
        }
        Ok(())
    }

    pub fn leave_function(&mut self, path: Path) {
        let program = self.block.grid.program;
        for lane in each(path.lanes) {
            let stack = &mut self.warp.stacks[lane];
            let frame = stack.frames.pop().expect("a function was called");
            let routine = &program.routines[frame.routine];
            if let Operation::Call(call) = &program.instructions[frame.call].operation {
                for (wanted, result) in call.results.iter().zip(&routine.results) {
                    let wanted = stack.locate(wanted);
                    stack.bytes.copy_within(
                        frame.start + result.start..frame.start + result.end,
                        wanted.start,
                    );
                }
            }
            stack.bytes.truncate(frame.below);
            if frame.is_recursive {
                let saved = stack
                    .saved
                    .drain(stack.saved.len() - routine.registers.len()..);
                for (&register, value) in routine.registers.iter().zip(saved) {
                    self.warp.registers.set(register, lane, value);
                }
            }
            self.warp.park(Path {
                depth: path.depth - 1,
                ..path.moved(1 << lane, frame.call + 1)
            });
        }
    }
}
