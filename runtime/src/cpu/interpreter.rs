//! Evaluates a program for one block at a time, each step as a vectorised loop.

use super::blocks::{BLOCK, Block, with_size};
use super::loops::{self, Loop};
use super::{philox, slice, slice_mut};
use crate::plan::{Access, Action, Plan};
use smallvec::SmallVec;
use std::cell::Cell;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct CacheLine(#[expect(dead_code, reason = "it is used through addresses")] [u8; 64]);

thread_local!(static SCRATCH: Cell<Vec<CacheLine>> = const { Cell::new(Vec::new()) });

/// One thread's state for running a plan.
pub(super) struct Interpreter<'a> {
    plan: &'a Plan,
    slots: SmallVec<[Slot; 8]>,
    scratch: Vec<CacheLine>,
}

#[derive(Clone, Copy)]
struct Slot {
    run: Option<Loop>,
    register: usize,
    /// Where the step's value is for this block: its register, or an array's own memory.
    value: usize,
    last_reader: u16,
}

impl<'a> Interpreter<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let program = &plan.program;
        let mut slots = SmallVec::<[Slot; 8]>::with_capacity(program.steps.len());
        for (i, step) in program.steps.iter().enumerate() {
            let run = match step.action {
                Action::Cast { value } => Some(loops::cast(program.dtype(value), step.dtype)),
                Action::Apply { op, args } => {
                    Some(loops::operation(op, program.dtype(args[op.arity() - 1])))
                }
                _ => None,
            };
            step.action
                .reads()
                .iter()
                .for_each(|&read| slots[usize::from(read)].last_reader = i as u16);
            slots.push(Slot {
                run,
                register: 0,
                value: 0,
                last_reader: 0,
            });
        }
        let length = plan.size().min(BLOCK);
        let bytes = Self::assign_registers(plan, &mut slots, length);
        let mut scratch = SCRATCH.take();
        if scratch.len() * 64 < bytes {
            scratch.resize(bytes / 64, CacheLine([0; 64]));
        }
        for (slot, step) in slots.iter_mut().zip(&program.steps) {
            slot.register += scratch.as_mut_ptr() as usize;
            slot.value = slot.register;
            if let Action::Scalar { word } = step.action {
                // SAFETY: the words hold one element, and the register has room for `length`.
                with_size!(step.dtype.itemsize(), T => unsafe {
                    slice_mut::<T>(slot.register, length).fill(plan.words.as_ptr().add(word.into()).cast::<T>().read());
                });
            }
        }
        Self {
            plan,
            slots,
            scratch,
        }
    }

    /// Gives each step an offset, reusing those of values that are no longer needed. Returns the bytes in all.
    fn assign_registers(plan: &Plan, slots: &mut [Slot], length: usize) -> usize {
        let (steps, mut total) = (&plan.program.steps, 0);
        let mut free = SmallVec::<[(usize, usize); 8]>::new();
        // Scalars are filled once for all blocks, so they share with nothing.
        let is_scalar = |i: usize| matches!(steps[i].action, Action::Scalar { .. });
        for (i, step) in steps.iter().enumerate() {
            let itemsize = step.dtype.itemsize();
            slots[i].register = match free
                .iter()
                .rposition(|&(size, _)| size == itemsize && !is_scalar(i))
            {
                Some(found) => free.remove(found).1,
                None => {
                    let start = total;
                    total += (length * itemsize).next_multiple_of(64);
                    start
                }
            };
            for &read in step.action.reads() {
                let slot = &mut slots[usize::from(read)];
                if usize::from(slot.last_reader) == i
                    && !is_scalar(read.into())
                    && !plan.program.outputs.contains(&read)
                {
                    slot.last_reader = 0;
                    free.push((steps[usize::from(read)].dtype.itemsize(), slot.register));
                }
            }
        }
        total
    }

    /// The address of an output's values for the last block.
    pub fn output(&self, index: usize) -> usize {
        self.slots[usize::from(self.plan.program.outputs[index])].value
    }

    /// Computes a block, and writes it to the plan's outputs if it has any.
    ///
    /// # Safety
    /// The plan's addresses must be valid, and no other thread may write this block.
    pub unsafe fn run(&mut self, block: &Block) {
        let plan = self.plan;
        let (count, outputs, slots) = (block.count, &plan.outputs[..], &mut self.slots[..]);
        for (i, step) in plan.program.steps.iter().enumerate() {
            let written = plan
                .program
                .outputs
                .iter()
                .zip(outputs)
                .find(|(output, _)| usize::from(**output) == i && !plan.in_place);
            let to = written
                .and_then(|(_, access)| block.direct(access))
                .unwrap_or(slots[i].register);
            let input = |index: u16| &plan.inputs[usize::from(index)];
            let words = |index: u16| {
                [
                    plan.words[usize::from(index)],
                    plan.words[usize::from(index) + 1],
                ]
            };
            // SAFETY: `to` has room for the block, and overlaps no value that the step reads.
            slots[i].value = unsafe {
                match step.action {
                    Action::Scalar { .. } => continue,
                    Action::Load { input: index } => {
                        block.direct(input(index)).unwrap_or_else(|| {
                            block.load(input(index), to);
                            to
                        })
                    }
                    Action::Position { input: index } => positions(block, input(index), to),
                    Action::Random { input: index, word } => random(
                        block,
                        input(index),
                        words(word),
                        step.dtype.itemsize() / 4,
                        to,
                    ),
                    Action::Gather { index, word } => gather(
                        slice(slots[usize::from(index)].value, count),
                        words(word),
                        step.dtype.itemsize(),
                        to,
                    ),
                    Action::Cast { .. } | Action::Apply { .. } => {
                        let mut args = [0; 3];
                        args.iter_mut()
                            .zip(step.action.reads())
                            .for_each(|(arg, &read)| *arg = slots[usize::from(read)].value);
                        slots[i].run.expect("operations have loops")(to, args, count);
                        to
                    }
                }
            };
        }
        for (index, access) in outputs.iter().enumerate() {
            if block.direct(access) != Some(self.output(index)) {
                // SAFETY: as the caller promises.
                unsafe { block.store(access, self.output(index)) };
            }
        }
    }
}

impl Drop for Interpreter<'_> {
    fn drop(&mut self) {
        SCRATCH.set(std::mem::take(&mut self.scratch));
    }
}

// SAFETY, for these three: `to` must have room for the block. Each returns it.
unsafe fn positions(block: &Block, access: &Access, to: usize) -> usize {
    let out = unsafe { slice_mut::<i64>(to, block.count) };
    loops::simd(
        #[inline(always)]
        || {
            block.runs(
                access,
                #[inline(always)]
                |at, length, offset, stride| {
                    let mut position = (access.start as isize + offset) as i64;
                    for out in &mut out[at..at + length] {
                        *out = position;
                        position += stride as i64;
                    }
                },
            );
        },
    );
    to
}

unsafe fn random(block: &Block, access: &Access, key: [u64; 2], words: usize, to: usize) -> usize {
    let out = unsafe { slice_mut::<u32>(to, block.count * words) };
    block.runs(access, |at, length, offset, stride| {
        let pieces = out[at * words..][..length * words].chunks_mut(if stride == 1 {
            length * words
        } else {
            words
        });
        for (i, piece) in pieces.enumerate() {
            philox::fill(
                key,
                access
                    .start
                    .wrapping_add_signed(offset + i as isize * stride) as u64
                    * words as u64,
                piece,
            );
        }
    });
    to
}

unsafe fn gather(positions: &[u64], [table, last]: [u64; 2], itemsize: usize, to: usize) -> usize {
    with_size!(itemsize, T => {
        let (table, out) = unsafe { (slice::<T>(table as usize, last as usize + 1), slice_mut::<T>(to, positions.len())) };
        out.iter_mut().zip(positions).for_each(|(out, &position)| *out = table[position.min(last) as usize]);
    });
    to
}
