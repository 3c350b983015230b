//! Runs a reduction on all cores. Its tasks do not depend on their number, so results repeat.

use super::blocks::{BLOCK, Block};
use super::interpreter::Interpreter;
use super::map::{TASK_WORK, blocks};
use super::reducers::{self, Loops, Values};
use crate::plan::{Plan, ReduceLayout, Reducer};
use std::ops::Range;

pub(crate) fn run(plan: &Plan, layout: ReduceLayout, reducer: Reducer, out: usize) {
    let loops = reducers::loops(reducer, plan.program.dtype(plan.program.outputs[0]));
    let ReduceLayout {
        along_rows,
        kept,
        reduced,
        ..
    } = layout;
    // A task takes `width` results through `depth` of their elements. The program plays no part, so that
    // fusing keeps the order of a sum.
    let work = (TASK_WORK / 4).max((plan.size() / 256).min(1 << 21));
    let width = if along_rows {
        (work / reduced).clamp(1, 16 * BLOCK)
    } else {
        4 * BLOCK
    }
    .min(kept);
    let depth = (work / width)
        .max(if along_rows { 1 } else { 256 })
        .min(reduced);
    let (groups, splits) = (kept.div_ceil(width), reduced.div_ceil(depth));
    let room = |count: usize| vec![0u128; (count * loops.total_size).div_ceil(16)];
    let mut partial = room(if splits > 1 { splits * kept } else { 0 });
    let partial = partial.as_mut_ptr() as usize;

    super::share_out(groups * splits, false, &|tasks| {
        let mut task = Task {
            plan,
            layout,
            loops: &loops,
            interpreter: Interpreter::new(plan),
        };
        let mut own = room(if splits > 1 { 0 } else { width });
        for (split, first) in tasks.map(|task| (task / groups, task % groups * width)) {
            let results = first..kept.min(first + width);
            let totals = if splits > 1 {
                partial + (split * kept + first) * loops.total_size
            } else {
                own.as_mut_ptr() as usize
            };
            // SAFETY: the plan holds its buffers, and each task has its own totals and results.
            unsafe {
                task.run(
                    results.clone(),
                    split * depth..reduced.min((split + 1) * depth),
                    totals,
                );
                if splits == 1 {
                    (loops.finish)(totals, out + first * loops.result_size, results.len());
                }
            }
        }
    });
    if splits > 1 {
        // SAFETY: every task has filled its part of `partial`, and `out` has room for the results.
        unsafe {
            (1..splits).for_each(|split| {
                (loops.merge)(partial, partial + split * kept * loops.total_size, kept)
            });
            (loops.finish)(partial, out, kept);
        }
    }
}

struct Task<'a> {
    plan: &'a Plan,
    layout: ReduceLayout,
    loops: &'a Loops,
    interpreter: Interpreter<'a>,
}

impl Task<'_> {
    /// # Safety
    /// `totals` must have room for one total for each of `results`.
    unsafe fn run(&mut self, results: Range<usize>, elements: Range<usize>, totals: usize) {
        static NO_POSITIONS: [i64; BLOCK] = [0; BLOCK];
        let Self {
            plan,
            layout,
            loops,
            interpreter,
        } = self;
        // The plan's elements form a matrix, of which this task has some rows and columns.
        let (rows, columns, row_length, take) = match layout.along_rows {
            true => (results.clone(), elements, layout.reduced, loops.rows),
            false => (elements, results.clone(), layout.kept, loops.columns),
        };
        let mut step = |start: usize, row_count: usize, column_count: usize| {
            let result = if layout.along_rows {
                start / row_length
            } else {
                start % row_length
            };
            // SAFETY: the block lies within the task's rows and columns.
            unsafe {
                interpreter.run(&Block::new(&plan.shape, start, row_count * column_count));
                let positions = if plan.program.outputs.len() > 1 {
                    interpreter.output(1)
                } else {
                    NO_POSITIONS.as_ptr() as usize
                };
                let block = Values {
                    values: interpreter.output(0),
                    positions,
                    rows: row_count,
                    columns: column_count,
                };
                take(totals + (result - results.start) * loops.total_size, block);
            }
        };
        // SAFETY: as the caller promises.
        unsafe { (loops.clear)(totals, results.len()) };
        if columns.len() == row_length && row_length <= BLOCK / 2 {
            let at_once = BLOCK / row_length;
            rows.clone()
                .step_by(at_once)
                .for_each(|row| step(row * row_length, at_once.min(rows.end - row), row_length));
        } else {
            for start in rows.map(|row| row * row_length) {
                blocks(
                    start + columns.start..start + columns.end,
                    plan.shape[plan.shape.len() - 1],
                )
                .for_each(|(start, count)| step(start, 1, count));
            }
        }
    }
}
