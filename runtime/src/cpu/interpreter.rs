//! Evaluates a program for one block at a time, each step as a vectorised loop.

use super::blocks::{BLOCK, Block, Run, fill_unrolled, with_size};
use super::loops::{self, Loop};
use super::philox;
use super::simd::simd;
use crate::core::plan::{Access, Action, Plan, Value};
use crate::core::pointer::Pointer;
use crate::core::scalar::Raw;
use crate::core::view::View;
use smallvec::SmallVec;
use std::cell::Cell;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct CacheLine(#[expect(dead_code, reason = "it is used through pointers")] [u8; 64]);

thread_local!(static SCRATCH: Cell<Vec<CacheLine>> = const { Cell::new(Vec::new()) });

/// One thread's state for running a plan.
pub(super) struct Interpreter<'a> {
    plan: &'a Plan<'a>,
    slots: SmallVec<[Slot<'a>; 8]>,
    /// The memory of the registers. It is not touched again until the interpreter is dropped.
    scratch: Vec<CacheLine>,
}

/// What the interpreter keeps for one step.
#[derive(Clone, Copy)]
struct Slot<'a> {
    run: Option<Loop>,
    register: Pointer<'a>,
    /// Where the step's value is for this block: its register, or an array's own memory.
    value: Pointer<'a>,
}

/// Each step's register as an offset in bytes, and the bytes in all.
struct Registers {
    offsets: SmallVec<[usize; 8]>,
    bytes: usize,
}

impl<'a> Interpreter<'a> {
    pub fn new(plan: &'a Plan<'a>) -> Self {
        let program = &plan.program;
        let length = plan.size().min(BLOCK);
        let registers = assign_registers(plan, length);
        let mut scratch = SCRATCH.take();
        let lines = registers.bytes / size_of::<CacheLine>();
        if scratch.len() < lines {
            scratch.resize(lines, CacheLine([0; 64]));
        }
        // SAFETY: the slots are private, and are dropped with the vector.
        let first = unsafe { Pointer::from_raw(scratch.as_mut_ptr()) };

        let mut slots = SmallVec::with_capacity(program.steps.len());
        for (step, &offset) in program.steps.iter().zip(&registers.offsets) {
            let register = first.add_bytes(offset);
            let run = match step.action {
                Action::Cast { value } => Some(loops::cast(program.dtype(value), step.dtype)),
                Action::Apply { op, args } => {
                    Some(loops::operation(op, program.dtype(args[op.arity() - 1])))
                }
                _ => None,
            };
            if let Action::Scalar { word } = step.action {
                let scalar = plan.words[usize::from(word)..].as_ptr();
                // SAFETY: the words hold one element, and the register has room for `length`.
                with_size!(step.dtype.itemsize(), T => unsafe {
                    register.slice_mut(length).fill(scalar.cast::<T>().read());
                });
            }
            slots.push(Slot {
                run,
                register,
                value: register,
            });
        }
        Self {
            plan,
            slots,
            scratch,
        }
    }

    /// The place of an output's values for the last block.
    pub fn output(&self, index: usize) -> Pointer<'_> {
        self.slots[usize::from(self.plan.program.outputs[index])].value
    }

    /// Computes a block, and writes it to the plan's outputs if it has any.
    ///
    /// # Safety
    /// The block must be of the plan's shape, and no other thread may write it.
    pub unsafe fn run(&mut self, block: &Block) {
        let plan = self.plan;
        let slots = &mut self.slots[..];
        let input = |number: u16| &plan.inputs[usize::from(number)];
        for (i, step) in plan.program.steps.iter().enumerate() {
            let to = direct_output(plan, i as Value, block).unwrap_or(slots[i].register);
            let value_of = |value: Value| slots[usize::from(value)].value;
            // SAFETY: `to` has room for the block, and overlaps no value that the step reads.
            unsafe {
                match step.action {
                    Action::Scalar { .. } => continue,
                    Action::Load { input: number } => match block.direct(input(number)) {
                        Some(in_place) => {
                            slots[i].value = in_place;
                            continue;
                        }
                        None => block.load(input(number), to),
                    },
                    Action::Position { input: number } => {
                        positions(block, input(number), to.slice_mut(block.count));
                    }
                    Action::Random {
                        input: number,
                        word,
                    } => {
                        let key = [0, 1].map(|half| plan.words[usize::from(word) + half]);
                        let words_each = step.dtype.itemsize() / size_of::<u32>();
                        let bits = to.slice_mut(block.count * words_each);
                        random(block, input(number), key, bits);
                    }
                    Action::Gather { index, table } => {
                        let table = &plan.tables[usize::from(table)];
                        gather(table, value_of(index).slice(block.count), to);
                    }
                    Action::Cast { .. } | Action::Apply { .. } => {
                        let mut args = [Pointer::NULL; 3];
                        for (arg, &read) in args.iter_mut().zip(step.action.reads()) {
                            *arg = value_of(read);
                        }
                        let run = slots[i].run.expect("operations have loops");
                        run(to, args, block.count);
                    }
                }
            }
            slots[i].value = to;
        }
        for (index, access) in plan.outputs.iter().enumerate() {
            let values = self.output(index);
            if block.direct(access) != Some(values) {
                // SAFETY: as the caller promises.
                unsafe { block.store(access, values) };
            }
        }
    }
}

impl Drop for Interpreter<'_> {
    fn drop(&mut self) {
        SCRATCH.set(std::mem::take(&mut self.scratch));
    }
}

/// Gives each step a register of `length` elements, reusing those that are no longer needed.
fn assign_registers(plan: &Plan, length: usize) -> Registers {
    let steps = &plan.program.steps[..];
    // Scalars are filled once for all blocks, so they share with nothing.
    let is_scalar = |i: usize| matches!(steps[i].action, Action::Scalar { .. });
    let mut last_readers = SmallVec::<[Option<Value>; 16]>::from_elem(None, steps.len());
    for (value, step) in (0..).zip(steps) {
        for &read in step.action.reads() {
            last_readers[usize::from(read)] = Some(value);
        }
    }

    let mut offsets = SmallVec::<[usize; 8]>::with_capacity(steps.len());
    let mut bytes = 0;
    // The steps whose registers can be used again.
    let mut finished = SmallVec::<[usize; 8]>::new();
    for (i, step) in steps.iter().enumerate() {
        let itemsize = step.dtype.itemsize();
        let suits = |&earlier: &usize| !is_scalar(i) && steps[earlier].dtype.itemsize() == itemsize;
        if let Some(found) = finished.iter().rposition(suits) {
            offsets.push(offsets[finished.remove(found)]);
        } else {
            offsets.push(bytes);
            bytes += (length * itemsize).next_multiple_of(size_of::<CacheLine>());
        }
        for &read in step.action.reads() {
            let is_kept = is_scalar(read.into()) || plan.program.outputs.contains(&read);
            let last_reader = &mut last_readers[usize::from(read)];
            if *last_reader == Some(i as Value) && !is_kept {
                *last_reader = None;
                finished.push(read.into());
            }
        }
    }
    Registers { offsets, bytes }
}

/// The place of a value's block in an output, if the step can write straight to it.
fn direct_output<'a>(plan: &'a Plan, value: Value, block: &Block) -> Option<Pointer<'a>> {
    let index = plan
        .program
        .outputs
        .iter()
        .position(|&output| output == value)?;
    let access = plan.outputs.get(index).filter(|_| !plan.in_place)?;
    block.direct(access)
}

fn positions(block: &Block, access: &Access, out: &mut [i64]) {
    simd(
        #[inline(always)]
        || {
            block.runs(
                access,
                #[inline(always)]
                |run| {
                    let mut position = (access.offset + run.offset) as i64;
                    for out in &mut out[run.at..run.at + run.length] {
                        *out = position;
                        position += run.stride as i64;
                    }
                },
            );
        },
    );
}

fn random(block: &Block, access: &Access, key: Raw, bits: &mut [u32]) {
    let words_each = bits.len() / block.count;
    block.runs(access, |run: Run| {
        let bits = &mut bits[run.at * words_each..][..run.length * words_each];
        let consecutive = if run.stride == 1 { run.length } else { 1 };
        for (i, piece) in bits.chunks_mut(consecutive * words_each).enumerate() {
            let position = access.offset + run.offset + i as isize * run.stride;
            philox::fill(key, position as u64 * words_each as u64, piece);
        }
    });
}

/// # Safety
/// `to` must have room for an element of the table for each position.
unsafe fn gather(table: &View, positions: &[u64], to: Pointer) {
    let last = table.size().checked_sub(1).expect("a table has elements");
    with_size!(table.dtype().itemsize(), T => {
        // SAFETY: a plan's tables are contiguous.
        let table = unsafe { table.start().slice::<T>(last + 1) };
        // SAFETY: as the caller promises.
        let out = unsafe { to.slice_mut::<T>(positions.len()) };
        // SAFETY: `out` is as long as `positions`, and `last` is within the table.
        fill_unrolled(out, |i| unsafe {
            let position = *positions.get_unchecked(i) as usize;
            *table.get_unchecked(position.min(last))
        });
    });
}
