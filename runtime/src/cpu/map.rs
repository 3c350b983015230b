//! Runs an elementwise plan on all cores.

use super::blocks::{self, BLOCK, Block};
use super::interpreter::Interpreter;
use crate::core::plan::{Access, Plan, Rest};
use crate::core::threads::share_out;
use std::mem::MaybeUninit;
use std::ops::Range;

/// Element-steps in one task: enough to be worth waking a thread for.
pub(super) const TASK_WORK: usize = 1 << 18;
/// More tasks than this balance the cores no better.
const ENOUGH_TASKS: usize = 512;
/// Element-steps in the longest task, which an interrupt has to wait for.
const LONGEST_TASK: usize = 1 << 24;
/// A tile of a transposed input stays in the cache.
const TILE_WIDTH: usize = 256;
const TILE_HEIGHT: usize = 64;

pub(super) fn run(plan: &Plan) {
    if is_transposed(plan) {
        by_tiles(plan);
    } else {
        by_rows(plan);
    }
    if let Some(rest) = &plan.rest {
        copy_rest(plan, rest);
    }
}

/// Copies the gaps between the rows of a box.
fn copy_rest(plan: &Plan, rest: &Rest) {
    let from = plan.tables.last().expect("the rest has a table").as_bytes();
    let output = &plan.outputs[0];
    let itemsize = output.itemsize;
    let to = output
        .start()
        .offset_bytes(-output.offset * itemsize as isize);
    let copy = |gap: Range<usize>| {
        let bytes = &from[gap.start * itemsize..gap.end * itemsize];
        // SAFETY: the output's buffer is new, and starts with an array of the table's size.
        let place: &mut [MaybeUninit<u8>] =
            unsafe { to.add_bytes(gap.start * itemsize).slice_mut(bytes.len()) };
        place.write_copy_of_slice(bytes);
    };
    let Rest {
        sizes,
        starts,
        lengths,
    } = rest;
    let mut done = 0;
    for plane in starts[0]..starts[0] + lengths[0] {
        for row in starts[1]..starts[1] + lengths[1] {
            let start = (plane * sizes[1] + row) * sizes[2] + starts[2];
            copy(done..start);
            done = start + lengths[2];
        }
    }
    copy(done..sizes.iter().product());
}

fn by_rows(plan: &Plan) {
    let size = plan.size();
    if size <= BLOCK {
        // SAFETY: the block is all of the plan.
        return unsafe { Interpreter::new(plan, None).run(&Block::new(&plan.shape, 0..size)) };
    }
    let work_each = plan.work_each();
    let task_size = (TASK_WORK / work_each)
        .max(size / ENOUGH_TASKS)
        .clamp(1, LONGEST_TASK.div_ceil(work_each))
        .next_multiple_of(BLOCK);
    share_out(size.div_ceil(task_size), &|tasks| {
        let mut interpreter = Interpreter::new(plan, None);
        for first in tasks.map(|task| task * task_size) {
            for elements in blocks::split(first..size.min(first + task_size), plan.row_length()) {
                // SAFETY: tasks cover separate elements of the plan.
                unsafe { interpreter.run(&Block::new(&plan.shape, elements)) };
            }
        }
    });
}

/// Does each band of rows tile by tile, so that each cache line is fetched once.
fn by_tiles(plan: &Plan) {
    let width = plan.row_length();
    let height = plan.size() / width;
    share_out(height.div_ceil(TILE_HEIGHT), &|tasks| {
        let mut interpreter = Interpreter::new(plan, None);
        for top in tasks.map(|task| task * TILE_HEIGHT) {
            for left in (0..width).step_by(TILE_WIDTH) {
                let right = width.min(left + TILE_WIDTH);
                for row in top..height.min(top + TILE_HEIGHT) {
                    let elements = row * width + left..row * width + right;
                    // SAFETY: tasks cover separate elements of the plan.
                    unsafe { interpreter.run(&Block::new(&plan.shape, elements)) };
                }
            }
        }
    });
}

/// Whether rows are long, and some input has a new cache line for each element along them.
fn is_transposed(plan: &Plan) -> bool {
    let runs_down = |input: &Access| match input.strides[..] {
        [.., down, along] => !input.is_counter() && down.abs() == 1 && along.abs() > 16,
        _ => false,
    };
    plan.row_length() > TILE_WIDTH && plan.inputs.iter().any(runs_down)
}
