//! Runs a reduction on all cores. Its tasks do not depend on their number, so results repeat.

use super::blocks::{self, BLOCK, Block};
use super::interpreter::Interpreter;
use super::map::TASK_WORK;
use super::reducers::{self, Loops, Values};
use crate::core::plan::{Plan, Reduction};
use crate::core::pointer::Pointer;
use crate::core::threads::share_out;
use crate::core::view::ViewMut;
use std::ops::Range;

pub(super) fn run(plan: &Plan, reduction: Reduction, output: ViewMut) {
    let Reduction { kept, reduced, .. } = reduction;
    let dtype = plan.program.dtype(plan.program.outputs[0]);
    let loops = reducers::loops(reduction.reducer, dtype);
    assert!(output.size() == kept && output.dtype().itemsize() == loops.result_size);
    let output = output.start();

    let (width, depth) = task_shape(plan, reduction);
    let groups = kept.div_ceil(width);
    let splits = reduced.div_ceil(depth);
    let is_split = splits > 1;
    let room_for = |totals: usize| vec![0u128; (totals * loops.total_size).div_ceil(16)];
    let mut partial = room_for(if is_split { splits * kept } else { 0 });
    let partial = Pointer::to_mut(&mut partial);
    let partial_at =
        |split: usize, result: usize| partial.add_bytes((split * kept + result) * loops.total_size);

    share_out(groups * splits, &|tasks| {
        let mut worker = Worker {
            plan,
            reduction,
            loops: &loops,
            interpreter: Interpreter::new(plan),
        };
        let mut own_totals = room_for(if is_split { 0 } else { width });
        let own_totals = Pointer::to_mut(&mut own_totals);
        for task in tasks {
            let split = task / groups;
            let first = task % groups * width;
            let results = first..kept.min(first + width);
            let count = results.len();
            let elements = split * depth..reduced.min((split + 1) * depth);
            // SAFETY: each task has its own totals and its own results.
            unsafe {
                if is_split {
                    worker.run(results, elements, partial_at(split, first));
                } else {
                    worker.run(results, elements, own_totals);
                    let place = output.add_bytes(first * loops.result_size);
                    (loops.finish)(own_totals, place, count);
                }
            }
        }
    });
    if is_split {
        // SAFETY: every task has filled its part of `partial`, and the output has `kept` results.
        unsafe {
            for split in 1..splits {
                (loops.merge)(partial, partial_at(split, 0), kept);
            }
            (loops.finish)(partial, output, kept);
        }
    }
}

/// How many results a task takes, and through how many of their elements. The program plays no
/// part, so that fusing keeps the order of a sum.
fn task_shape(plan: &Plan, reduction: Reduction) -> (usize, usize) {
    let Reduction { kept, reduced, .. } = reduction;
    let elements = (plan.size() / 256).clamp(TASK_WORK / 4, 1 << 21);
    if reduction.along_rows {
        let width = (elements / reduced).clamp(1, 16 * BLOCK).min(kept);
        (width, (elements / width).clamp(1, reduced))
    } else {
        // A task goes deep enough that merging its totals costs little.
        let width = kept.min(4 * BLOCK);
        (width, (elements / width).max(256).min(reduced))
    }
}

struct Worker<'a> {
    plan: &'a Plan<'a>,
    reduction: Reduction,
    loops: &'a Loops,
    interpreter: Interpreter<'a>,
}

impl Worker<'_> {
    /// # Safety
    /// The ranges must be within the reduction's, and `totals` must have room for `results`.
    unsafe fn run(&mut self, results: Range<usize>, elements: Range<usize>, totals: Pointer) {
        static NO_POSITIONS: [i64; BLOCK] = [0; BLOCK];
        let Self {
            plan,
            reduction,
            loops,
            interpreter,
        } = self;
        // SAFETY: as the caller promises.
        unsafe { (loops.clear)(totals, results.len()) };

        // The plan's elements form a matrix, of which this task has some rows and columns.
        let first_result = results.start;
        let (rows, columns, row_length, accumulate) = if reduction.along_rows {
            (results, elements, reduction.reduced, loops.rows)
        } else {
            (elements, results, reduction.kept, loops.columns)
        };
        let mut take_block = |start: usize, rows: usize, columns: usize| {
            let result = if reduction.along_rows {
                start / row_length
            } else {
                start % row_length
            };
            // SAFETY: the block lies within the task's rows and columns.
            unsafe {
                interpreter.run(&Block::new(&plan.shape, start..start + rows * columns));
                let positions = if reduction.reducer.takes_position() {
                    interpreter.output(1)
                } else {
                    Pointer::to(&NO_POSITIONS)
                };
                let block = Values {
                    values: interpreter.output(0),
                    positions,
                    rows,
                    columns,
                };
                let skipped = (result - first_result) * loops.total_size;
                accumulate(totals.add_bytes(skipped), block);
            }
        };

        if columns.len() == row_length && row_length <= BLOCK / 2 {
            let at_once = BLOCK / row_length;
            for row in rows.clone().step_by(at_once) {
                take_block(row * row_length, at_once.min(rows.end - row), row_length);
            }
            return;
        }
        for start in rows.map(|row| row * row_length) {
            let part = start + columns.start..start + columns.end;
            for block in blocks::split(part, plan.row_length()) {
                take_block(block.start, 1, block.len());
            }
        }
    }
}
