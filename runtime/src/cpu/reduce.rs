//! Runs a plan that reduces on all cores. Its tasks do not depend on their number, so results repeat.

use super::blocks::{self, BLOCK, Block, with_size};
use super::interpreter::Interpreter;
use super::map::TASK_WORK;
use super::reducers::{self, Loops, ProductLoop, Values};
use crate::core::operation::Op;
use crate::core::plan::{Access, Action, Plan, Reduction, Stages, Value};
use crate::core::pointer::Pointer;
use crate::core::primitive::Reducer;
use crate::core::threads::share_out;
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

/// What all tasks of a plan have in common.
struct Job<'a> {
    plan: &'a Plan<'a>,
    reduction: Reduction,
    stages: Stages,
    accumulators: SmallVec<[Accumulator; 2]>,
    /// The bytes of all totals of one result.
    totals_size: usize,
    products: Option<Products<'a>>,
}

/// A pass that only sums the products of two inputs, which lie side by side along rows.
struct Products<'a> {
    factors: [&'a Access; 2],
    take: ProductLoop,
}

impl<'a> Products<'a> {
    fn of(plan: &'a Plan, reduction: Reduction, accumulators: &[Accumulator]) -> Option<Self> {
        let ([only], true, 2) = (accumulators, reduction.along_rows, plan.shape.len()) else {
            return None;
        };
        let program = &plan.program;
        let is_sum = matches!(
            program.steps[only.step].action,
            Action::Reduce {
                reducer: Reducer::Sum,
                ..
            }
        );
        let (
            Action::Apply {
                op: Op::Multiply,
                args,
            },
            true,
        ) = (program.action(only.args[0]), is_sum && !reduction.is_staged)
        else {
            return None;
        };
        let factor = |value: Value| match program.action(value) {
            Action::Load { input } => {
                Some(&plan.inputs[usize::from(input)]).filter(|input| input.strides[1] == 1)
            }
            _ => None,
        };
        Some(Self {
            factors: [factor(args[0])?, factor(args[1])?],
            take: reducers::product_loop(program.dtype(only.args[0]))?,
        })
    }
}

/// One reduction of the program.
struct Accumulator {
    step: usize,
    args: [Value; 2],
    takes_position: bool,
    loops: Loops,
    /// The bytes of the earlier accumulators' totals of one result.
    skipped: usize,
}

/// The totals of some neighbouring results: one accumulator's for all of them, then the next one's.
#[derive(Clone, Copy)]
struct Totals<'a> {
    start: Pointer<'a>,
    results: usize,
    first: usize,
}

impl<'a> Totals<'a> {
    fn at(self, accumulator: &Accumulator, result: usize) -> Pointer<'a> {
        let own = (result - self.first) * accumulator.loops.total_size;
        self.start
            .add_bytes(accumulator.skipped * self.results + own)
    }
}

pub(super) fn run(plan: &Plan, reduction: Reduction) {
    let job = Job::new(plan, reduction);
    let Reduction { kept, reduced, .. } = reduction;
    let (width, depth) = task_shape(plan, reduction);
    let groups = kept.div_ceil(width);
    let splits = reduced.div_ceil(depth);
    let is_split = splits > 1;
    let mut parts = job.room_for(if is_split { splits * kept } else { 0 });
    let parts = Pointer::to_mut(&mut parts);
    let part = |split: usize| Totals {
        start: parts.add_bytes(split * kept * job.totals_size),
        results: kept,
        first: 0,
    };

    share_out(groups * splits, &|tasks| {
        let mut worker = Worker::new(&job);
        let mut own = job.room_for(if is_split { 0 } else { width });
        let start = Pointer::to_mut(&mut own);
        for task in tasks {
            let split = task / groups;
            let first = task % groups * width;
            let results = first..kept.min(first + width);
            let elements = split * depth..reduced.min((split + 1) * depth);
            let own = Totals {
                start,
                results: width,
                first,
            };
            // SAFETY: each task has its own totals and its own results.
            unsafe {
                if reduction.is_staged {
                    worker.stages(results, own);
                } else if is_split {
                    worker.pass(0, results, elements, part(split));
                } else {
                    worker.pass(0, results.clone(), elements, own);
                    worker.conclude(results, own);
                }
            }
        }
    });
    if is_split {
        // SAFETY: every task has filled its part of the totals.
        unsafe {
            for accumulator in &job.accumulators {
                for split in 1..splits {
                    let [all, more] = [0, split].map(|split| part(split).at(accumulator, 0));
                    (accumulator.loops.merge)(all, more, kept);
                }
            }
            Worker::new(&job).conclude(0..kept, part(0));
        }
    }
}

/// How many results a task takes, and through how many of their elements. The program plays no
/// part in the second, so that fusing keeps the order of a sum.
fn task_shape(plan: &Plan, reduction: Reduction) -> (usize, usize) {
    let Reduction { kept, reduced, .. } = reduction;
    let size = plan.size();
    if size <= BLOCK {
        return (kept, reduced);
    }
    let elements = (size / 256).clamp(TASK_WORK / 4, 1 << 21);
    let worth_a_task = (size / 256).max(TASK_WORK / plan.work_each()).min(elements);
    if reduction.along_rows {
        let width = (worth_a_task / reduced).clamp(1, 16 * BLOCK).min(kept);
        (
            width,
            if reduction.is_staged {
                reduced
            } else {
                elements.min(reduced)
            },
        )
    } else {
        // A task goes deep enough that merging its totals costs little.
        let width = kept.min(4 * BLOCK);
        (width, (elements / width).max(256).min(reduced))
    }
}

impl<'a> Job<'a> {
    fn new(plan: &'a Plan<'a>, reduction: Reduction) -> Self {
        let mut accumulators = SmallVec::new();
        let mut totals_size = 0;
        for (number, step) in plan.program.steps.iter().enumerate() {
            if let Action::Reduce { reducer, args } = step.action {
                let loops = reducers::loops(reducer, plan.program.dtype(args[0]));
                let skipped = totals_size;
                totals_size += loops.total_size.next_multiple_of(size_of::<u64>());
                accumulators.push(Accumulator {
                    step: number,
                    args,
                    takes_position: reducer.takes_position(),
                    loops,
                    skipped,
                });
            }
        }
        Self {
            plan,
            reduction,
            products: Products::of(plan, reduction, &accumulators),
            // Most loads only point at their array, which is in the cache by the second pass.
            stages: reduction.stages(plan, &|step| !matches!(step.action, Action::Load { .. })),
            accumulators,
            totals_size,
        }
    }

    fn room_for(&self, results: usize) -> SmallVec<[u64; 16]> {
        smallvec![0; results * self.totals_size / size_of::<u64>()]
    }

    /// The accumulators that a pass feeds.
    fn accumulators_of(&self, pass: usize) -> impl Iterator<Item = &Accumulator> {
        let is_fed = move |one: &&Accumulator| self.stages.roles[one.step].runs_in_phase(pass + 1);
        self.accumulators.iter().filter(is_fed)
    }
}

/// All methods are unsafe in one way: ranges must be within the reduction's, no other thread may
/// have their results, and the totals must have room for those.
struct Worker<'a> {
    job: &'a Job<'a>,
    interpreter: Interpreter<'a>,
}

impl<'a> Worker<'a> {
    #[inline]
    fn new(job: &'a Job<'a>) -> Self {
        let interpreter = Interpreter::new(job.plan, Some((&job.stages, job.reduction.reduced)));
        Self { job, interpreter }
    }

    /// Takes a few rows at a time through all passes and phases, while they are in the cache.
    unsafe fn stages(&mut self, results: Range<usize>, totals: Totals) {
        let Job {
            stages, reduction, ..
        } = self.job;
        let at_once = (BLOCK / reduction.reduced).max(1);
        for first in results.clone().step_by(at_once) {
            let rows = first..results.end.min(first + at_once);
            for stage in 0..=stages.levels {
                // SAFETY: as the caller promises.
                unsafe {
                    self.phase(stage, rows.clone(), totals);
                    if stage < stages.passes() {
                        self.pass(stage, rows.clone(), 0..reduction.reduced, totals);
                    }
                }
            }
        }
    }

    /// Computes and writes the results of a plan with one pass.
    unsafe fn conclude(&mut self, results: Range<usize>, totals: Totals) {
        for first in results.clone().step_by(BLOCK) {
            // SAFETY: as the caller promises.
            unsafe { self.phase(1, first..results.end.min(first + BLOCK), totals) };
        }
    }

    /// Computes what each of at most a block of rows has one of.
    unsafe fn phase(&mut self, phase: usize, rows: Range<usize>, totals: Totals) {
        let Job {
            plan,
            stages,
            reduction,
            ..
        } = self.job;
        let interpreter = &mut self.interpreter;
        let first = rows.start;
        let block = Block::along(&plan.shape, reduction.kept_axes(plan.shape.len()), rows);
        for (slot, role) in interpreter.slots.iter_mut().zip(&stages.roles) {
            if role.is_per_row {
                slot.value = slot.register;
            }
        }
        // SAFETY, throughout: as the caller promises. Each register has room for the block.
        for accumulator in phase
            .checked_sub(1)
            .into_iter()
            .flat_map(|pass| self.job.accumulators_of(pass))
        {
            let to = interpreter.slots[accumulator.step].register;
            unsafe { (accumulator.loops.finish)(totals.at(accumulator, first), to, block.count) };
        }
        for (number, role) in stages.roles.iter().enumerate() {
            if !role.runs_in_phase(phase) {
                continue;
            }
            let register = interpreter.slots[number].register;
            unsafe { interpreter.step(number, &block, register) };
            if !role.is_per_row {
                continue;
            }
            let slot = interpreter.slots[number];
            let itemsize = plan.program.steps[number].dtype.itemsize();
            if slot.value != register {
                unsafe {
                    register
                        .raw::<u8>()
                        .copy_from(slot.value.raw(), block.count * itemsize)
                };
            }
            if role.is_read_in_a_pass() {
                let length = reduction.reduced.min(BLOCK);
                with_size!(itemsize, T => unsafe {
                    let rows = slot.spare.slice_mut::<T>(block.count * length).chunks_exact_mut(length);
                    for (row, &value) in rows.zip(register.slice::<T>(block.count)) {
                        row.fill(value);
                    }
                });
            }
        }
        for (output, access) in plan.outputs.iter().enumerate() {
            if phase == stages.levels && reduction.is_per_row(access) {
                unsafe { interpreter.store(output, &block) };
            }
        }
    }

    /// Goes through some elements of some results.
    unsafe fn pass(
        &mut self,
        pass: usize,
        results: Range<usize>,
        elements: Range<usize>,
        totals: Totals,
    ) {
        let Job {
            plan,
            stages,
            reduction,
            ..
        } = self.job;
        for accumulator in self.job.accumulators_of(pass) {
            // SAFETY: as the caller promises.
            unsafe {
                (accumulator.loops.clear)(totals.at(accumulator, results.start), results.len())
            };
        }
        if let Some(Products { factors, take }) = &self.job.products {
            let factors = factors.map(|factor| {
                let skipped = results.start as isize * factor.strides[0] + elements.start as isize;
                let first = factor
                    .start()
                    .offset_bytes(skipped * factor.itemsize as isize);
                (first, factor.strides[0])
            });
            let totals = totals.at(&self.job.accumulators[0], results.start);
            // SAFETY: as the caller promises.
            return unsafe { take(totals, factors, [results.len(), elements.len()]) };
        }
        for (slot, role) in self.interpreter.slots.iter_mut().zip(&stages.roles) {
            if role.is_per_row {
                slot.value = slot.spare;
            }
        }

        // The plan's elements form a matrix, of which this task has some rows and columns.
        let (rows, columns, row_length) = if reduction.along_rows {
            (results, elements, reduction.reduced)
        } else {
            (elements, results, reduction.kept)
        };
        let mut take = |row: usize, column: usize, shape: [usize; 2]| {
            let start = row * row_length + column;
            let block = Block::new(&plan.shape, start..start + shape[0] * shape[1]);
            // SAFETY: the block lies within the task's rows and columns.
            unsafe {
                self.compute(pass, &block, column);
                let result = if reduction.along_rows { row } else { column };
                self.accumulate(pass, shape, totals, result);
            }
        };
        if columns.len() == row_length && row_length <= BLOCK / 2 {
            let at_once = BLOCK / row_length;
            for row in rows.clone().step_by(at_once) {
                take(row, 0, [at_once.min(rows.end - row), row_length]);
            }
            return;
        }
        for row in rows {
            let start = row * row_length;
            for block in blocks::split(
                start + columns.start..start + columns.end,
                plan.row_length(),
            ) {
                take(row, block.start - start, [1, block.len()]);
            }
        }
    }

    /// Computes a pass's steps for a block that starts in this column, and writes it in the last.
    #[inline]
    unsafe fn compute(&mut self, pass: usize, block: &Block, column: usize) {
        let Job {
            plan,
            stages,
            reduction,
            ..
        } = self.job;
        let interpreter = &mut self.interpreter;
        let writes = pass == stages.levels;
        for (number, role) in stages.roles.iter().enumerate() {
            let mut to = interpreter.slots[number].register;
            if role.is_held() {
                to = to.add_bytes(column * plan.program.steps[number].dtype.itemsize());
                interpreter.slots[number].value = to;
            }
            if !role.runs_in_pass(pass) {
                continue;
            }
            let direct = writes.then(|| interpreter.direct_output(number, block));
            // SAFETY: as the caller promises. A held register has room for a row.
            unsafe { interpreter.step(number, block, direct.flatten().unwrap_or(to)) };
            let value = interpreter.slots[number].value;
            if role.is_held() && value != to {
                let bytes = block.count * plan.program.steps[number].dtype.itemsize();
                // SAFETY: as above.
                unsafe { to.raw::<u8>().copy_from(value.raw(), bytes) };
            }
        }
        for (output, access) in plan.outputs.iter().enumerate().filter(|_| writes) {
            if !reduction.is_per_row(access) {
                // SAFETY: as the caller promises.
                unsafe { interpreter.store(output, block) };
            }
        }
    }

    /// Takes the last block, of this shape, into the totals from this result on.
    #[inline]
    unsafe fn accumulate(
        &self,
        pass: usize,
        [rows, columns]: [usize; 2],
        totals: Totals,
        result: usize,
    ) {
        for accumulator in self.job.accumulators_of(pass) {
            let Accumulator { args, loops, .. } = accumulator;
            let positions = match accumulator.takes_position {
                true => self.interpreter.value(args[1]),
                false => Pointer::to(&reducers::NO_POSITIONS),
            };
            let block = Values {
                values: self.interpreter.value(args[0]),
                positions,
                rows,
                columns,
            };
            let take = if self.job.reduction.along_rows {
                loops.rows
            } else {
                loops.columns
            };
            // SAFETY: as the caller promises.
            unsafe { take(totals.at(accumulator, result), block) };
        }
    }
}
