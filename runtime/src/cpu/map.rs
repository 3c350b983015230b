//! Runs an elementwise plan on all cores.

use super::blocks::{self, BLOCK, Block};
use super::interpreter::Interpreter;
use crate::core::interrupt::Owner;
use crate::core::plan::{Access, Plan};
use crate::core::threads::share_out;

/// Element-steps in one task: enough to be worth waking a thread for.
pub(super) const TASK_WORK: usize = 1 << 18;
/// More tasks than this balance the cores no better.
const ENOUGH_TASKS: usize = 512;
/// Elements in the longest task, which an interrupt has to wait for.
const LONGEST_TASK: usize = 1 << 20;
/// A tile of a transposed input stays in the cache.
const TILE_WIDTH: usize = 256;
const TILE_HEIGHT: usize = 64;

pub(super) fn run(plan: &Plan) {
    let work = || {
        if is_transposed(plan) {
            by_tiles(plan);
        } else {
            by_rows(plan);
        }
    };
    if plan.in_place {
        // Stopping would leave an existing array half written.
        Owner::Nobody.run(work);
    } else {
        work();
    }
}

fn by_rows(plan: &Plan) {
    let size = plan.size();
    let worth_a_task = TASK_WORK / plan.program.steps.len().min(16);
    let task_size = worth_a_task
        .next_multiple_of(BLOCK)
        .max(size / ENOUGH_TASKS / BLOCK * BLOCK)
        .min(LONGEST_TASK);
    share_out(size.div_ceil(task_size), &|tasks| {
        let mut interpreter = Interpreter::new(plan);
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
        let mut interpreter = Interpreter::new(plan);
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
