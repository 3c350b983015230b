//! Evaluates a program for one block at a time, each step as a vectorised loop.

use super::blocks::{BLOCK, Block, with_size};
use super::loops::{self, Loop};
use super::registers::Registers;
use super::sources;
use crate::core::interrupt;
use crate::core::plan::{Action, Plan, Program, Stages, Value};
use crate::core::pointer::Pointer;
use crate::core::primitive::Reducer;
use smallvec::SmallVec;

/// One thread's state for running a plan.
pub(super) struct Interpreter<'a> {
    plan: &'a Plan<'a>,
    program: &'a Program,
    pub slots: SmallVec<[Slot<'a>; 12]>,
    bodies: Vec<Interpreter<'a>>,
    /// The slots point into this.
    _registers: Registers,
}

/// What the interpreter keeps for one step.
#[derive(Clone, Copy)]
pub(super) struct Slot<'a> {
    run: Option<Loop>,
    pub register: Pointer<'a>,
    /// A fold's second total, or a row's value repeated for each of its elements.
    pub spare: Pointer<'a>,
    /// Where the step's value is for this block: a register, or an array's own memory.
    pub value: Pointer<'a>,
}

impl<'a> Interpreter<'a> {
    /// A plan that reduces comes with its stages, and the length of its rows.
    #[inline]
    pub fn new(plan: &'a Plan<'a>, stages: Option<(&Stages, usize)>) -> Self {
        Self::of(plan, &plan.program, stages)
    }

    fn of(plan: &'a Plan<'a>, program: &'a Program, stages: Option<(&Stages, usize)>) -> Self {
        let length = plan.size().min(BLOCK);
        let mut places = SmallVec::new();
        let mut registers = Registers::assign(program, stages, length, &mut places);
        // SAFETY: the slots are dropped with the registers.
        let first = unsafe { registers.start() };

        let mut slots = SmallVec::with_capacity(program.steps.len());
        for (step, place) in program.steps.iter().zip(&places) {
            let register = first.add_bytes(place.register);
            let run = match step.action {
                Action::Cast { value } => Some(loops::cast(program.dtype(value), step.dtype)),
                Action::Apply { op, args } => {
                    Some(loops::operation(op, program.dtype(args[op.arity() - 1])))
                }
                Action::Fold { reducer, .. } => {
                    reducer.op().map(|op| loops::operation(op, step.dtype))
                }
                Action::Scalar { word } => {
                    let scalar = plan.words[usize::from(word)..].as_ptr();
                    // SAFETY: the words hold one element, and the register has room for `length`.
                    with_size!(step.dtype.itemsize(), T => unsafe {
                        register.slice_mut(length).fill(scalar.cast::<T>().read());
                    });
                    None
                }
                _ => None,
            };
            slots.push(Slot {
                run,
                register,
                spare: first.add_bytes(place.spare),
                value: register,
            });
        }
        let bodies = program.bodies.iter();
        Self {
            plan,
            program,
            slots,
            bodies: bodies.map(|body| Self::of(plan, body, None)).collect(),
            _registers: registers,
        }
    }

    /// The place of a step's values for the last block.
    #[inline]
    pub fn value(&self, value: Value) -> Pointer<'a> {
        self.slots[usize::from(value)].value
    }

    /// Computes a block of an elementwise plan, and writes it to the outputs.
    ///
    /// # Safety
    /// The block must be of the plan's shape, and no other thread may write it.
    pub unsafe fn run(&mut self, block: &Block) {
        // SAFETY, throughout: as the caller promises.
        for number in 0..self.slots.len() {
            let to = self.direct_output(number, block);
            unsafe { self.step(number, block, to.unwrap_or(self.slots[number].register)) };
        }
        for _ in 1..self.plan.repeats() {
            unsafe { self.run_again(block) };
        }
        for output in 0..self.plan.outputs.len() {
            unsafe { self.store(output, block) };
        }
    }

    /// Feeds the outputs back, and computes all that is not read from memory again.
    unsafe fn run_again(&mut self, block: &Block) {
        let program = self.program;
        for &(load, output) in &program.feedback {
            let from = self.value(program.outputs[usize::from(output)]);
            let bytes = block.count * program.dtype(load).itemsize();
            let slot = &mut self.slots[usize::from(load)];
            // SAFETY: both registers hold the block, and an output is never a load.
            unsafe {
                slot.register
                    .slice_mut::<u8>(bytes)
                    .copy_from_slice(from.slice(bytes))
            };
            slot.value = slot.register;
        }
        for (number, step) in program.steps.iter().enumerate() {
            if !matches!(step.action, Action::Load { .. }) {
                // SAFETY: as the caller of `run` promises.
                unsafe { self.step(number, block, self.slots[number].register) };
            }
        }
    }

    /// Computes one step, other than a reduction, for a block.
    ///
    /// # Safety
    /// The block must be of the plan, and the steps that this one reads must have their values for
    /// it. `to` must have room for it, and overlap none of those.
    #[inline(always)]
    pub unsafe fn step(&mut self, number: usize, block: &Block, to: Pointer<'a>) {
        let plan = self.plan;
        let step = &self.program.steps[number];
        let input = |number: u16| &plan.inputs[usize::from(number)];
        let words = |first: u16| &plan.words[usize::from(first)..];
        let table = |number: u16| &plan.tables[usize::from(number)];
        let mut value = to;
        // SAFETY: as the caller promises.
        unsafe {
            match step.action {
                Action::Scalar { .. } | Action::Reduce { .. } => return,
                Action::Load { input: number } => match block.direct(input(number)) {
                    Some(in_place) => value = in_place,
                    None => block.load(input(number), to),
                },
                Action::Roll {
                    input: number,
                    word,
                } => {
                    value =
                        sources::roll(block, [input(number), input(number + 1)], words(word), to);
                }
                Action::Position { input: number } => {
                    sources::positions(block, input(number), to.slice_mut(block.count));
                }
                Action::Random {
                    input: number,
                    word,
                    base,
                } => {
                    let words_each = step.dtype.itemsize() / size_of::<u32>();
                    let bits = to.slice_mut(block.count * words_each);
                    sources::random(block, input(number), words(word), base.map(table), bits);
                }
                Action::Gather {
                    index,
                    table: number,
                } => {
                    sources::gather(table(number), self.value(index).slice(block.count), to);
                }
                Action::Fold {
                    reducer,
                    body,
                    word,
                } => {
                    let slot = self.slots[number];
                    self.bodies[usize::from(body)].fold(block, reducer, words(word)[0], slot, to);
                }
                Action::Cast { .. } | Action::Apply { .. } => {
                    let mut args = [Pointer::NULL; 3];
                    for (arg, &read) in args.iter_mut().zip(step.action.reads()) {
                        *arg = self.value(read);
                    }
                    let run = self.slots[number].run.expect("operations have loops");
                    run(to, args, block.count);
                }
            }
        }
        self.slots[number].value = value;
    }

    /// Runs this body for each turn, and reduces its output by the loop of the fold's slot.
    unsafe fn fold(
        &mut self,
        block: &Block,
        reducer: Reducer,
        turns: u64,
        slot: Slot,
        to: Pointer,
    ) {
        interrupt::check();
        let merge = slot.run.expect("a fold has a loop");
        let output = self.program.outputs[0];
        let bytes = block.count * self.program.dtype(output).itemsize();
        // A loop cannot write what it reads, so two totals alternate and the last is `to`.
        let total = |turn: u64| {
            if (turns - turn) % 2 == 1 {
                to
            } else {
                slot.spare
            }
        };
        let mut block = block.clone();
        for turn in 0..turns {
            block.turn = turn as isize;
            // SAFETY: as the caller of `step` promises. Both totals have room for the block.
            unsafe {
                for number in 0..self.slots.len() {
                    self.step(number, &block, self.slots[number].register);
                }
                let term = self.value(output);
                let [new, old] = [turn, turn + 1].map(total);
                match (turn, reducer) {
                    // Every sum starts from zero, which matters to the sign of a zero.
                    (0, Reducer::Sum) => old.slice_mut::<u8>(bytes).fill(0),
                    (0, _) => {
                        new.slice_mut::<u8>(bytes)
                            .copy_from_slice(term.slice(bytes));
                        continue;
                    }
                    _ => {}
                }
                merge(new, [old, term, Pointer::NULL], block.count);
            }
        }
    }

    /// Writes an output's values for the last block, unless they were computed in their place.
    ///
    /// # Safety
    /// No other thread may write the block.
    #[inline]
    pub unsafe fn store(&self, output: usize, block: &Block) {
        let access = &self.plan.outputs[output];
        let values = self.value(self.program.outputs[output]);
        if block.direct(access) != Some(values) {
            // SAFETY: as the caller promises.
            unsafe { block.store(access, values) };
        }
    }

    /// The place of a step's block in an output, if the step can write straight to it.
    #[inline]
    pub fn direct_output(&self, number: usize, block: &Block) -> Option<Pointer<'a>> {
        let mut outputs = self.program.outputs.iter();
        let output = outputs.position(|&value| usize::from(value) == number)?;
        let is_final = !self.plan.in_place && self.program.feedback.is_empty();
        block
            .direct(&self.plan.outputs[output])
            .filter(|_| is_final)
    }
}
