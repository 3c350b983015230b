//! Runs an elementwise plan on all cores.

use super::blocks::{BLOCK, Block};
use super::interpreter::Interpreter;
use crate::plan::Plan;

/// Element-steps in one task: enough to be worth waking a thread for.
pub(super) const TASK_WORK: usize = 1 << 18;

pub(crate) fn run(plan: &Plan) {
    let (size, row) = (plan.size(), plan.shape[plan.shape.len() - 1]);
    // SAFETY, for both uses: the plan holds its buffers, and tasks cover separate elements.
    if let Some(band) = band_height(plan) {
        return super::share_out((size / row).div_ceil(band), plan.in_place, &|tasks| {
            let mut interpreter = Interpreter::new(plan);
            for first in tasks.map(|task| task * band) {
                for column in (0..row).step_by(TILE_WIDTH) {
                    for start in (first..(first + band).min(size / row)).map(|r| r * row + column) {
                        unsafe {
                            interpreter.run(&Block::new(
                                &plan.shape,
                                start,
                                TILE_WIDTH.min(row - column),
                            ))
                        };
                    }
                }
            }
        });
    }
    let task_size = (TASK_WORK / plan.program.steps.len().min(16))
        .next_multiple_of(BLOCK)
        .max(size / 512 / BLOCK * BLOCK)
        .min(1 << 20);
    super::share_out(size.div_ceil(task_size), plan.in_place, &|tasks| {
        let mut interpreter = Interpreter::new(plan);
        for first in tasks.map(|task| task * task_size) {
            for (start, count) in blocks(first..size.min(first + task_size), row) {
                unsafe { interpreter.run(&Block::new(&plan.shape, start, count)) };
            }
        }
    });
}

const TILE_WIDTH: usize = 256;

/// With a transposed input, a band of rows is done tile by tile, so that each cache line is fetched once.
fn band_height(plan: &Plan) -> Option<usize> {
    let [.., _, row] = plan.shape[..] else {
        return None;
    };
    let is_transposed = |strides: &[isize]| matches!(strides, [.., down, along] if down.abs() == 1 && along.abs() > 16);
    (row > TILE_WIDTH
        && plan
            .inputs
            .iter()
            .any(|input| input.itemsize > 0 && is_transposed(&input.strides)))
    .then_some(64)
}

/// Cuts a range into blocks. Blocks end where long rows do, so that they can be read in place.
pub(super) fn blocks(
    mut range: std::ops::Range<usize>,
    row: usize,
) -> impl Iterator<Item = (usize, usize)> {
    std::iter::from_fn(move || {
        let start = range.start;
        let count = range.len().min(if row >= BLOCK / 8 {
            BLOCK.min(row - start % row)
        } else {
            BLOCK
        });
        range.start += count;
        (count > 0).then_some((start, count))
    })
}
