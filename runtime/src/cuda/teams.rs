//! Shares the results of a reduction out among a GPU's threads and blocks.

use super::Gpu;
use super::arguments::THREADS;

pub(super) const WARP: usize = 32;
/// A team is halved until each member gets this many loads. Down columns it gets twice as many.
const LOADS_EACH: usize = 8;
/// The most neighbouring results in a block that reduces down columns.
const BLOCK_WIDTH: usize = 64;
/// A thread that added more loads one after another would lose accuracy.
const MAX_LOADS_EACH: usize = 1 << 14;
/// The limit of a grid's second axis.
const MAX_SPLITS: usize = 65_535;

/// The threads that share each of `count` results, which take `loads` loads each.
pub(super) fn size(along_rows: bool, lanes: usize, count: usize, loads: usize) -> usize {
    let with_loads_each = |each: usize| 1usize << (loads / each).max(1).ilog2();
    if !along_rows {
        let width = count.next_power_of_two().min(BLOCK_WIDTH);
        return with_loads_each(2 * LOADS_EACH).min(THREADS / width);
    }
    // Loads coalesce only if enough neighbours take them, even at a few loads each.
    let to_coalesce = match lanes {
        1 => with_loads_each(LOADS_EACH / 2).min(WARP / 4),
        _ => with_loads_each(2).min(WARP / lanes.min(4)),
    };
    with_loads_each(LOADS_EACH).max(to_coalesce).min(THREADS)
}

/// How many blocks should share each result, to fill the card.
///
/// The program plays no part, so that fusing keeps the order of a sum.
pub(super) fn splits(
    gpu: &Gpu,
    along_rows: bool,
    blocks: usize,
    team: usize,
    loads: usize,
) -> usize {
    let most_resident = gpu.resident_threads / THREADS;
    // Down columns each lane has its own total, whose registers leave room for fewer blocks.
    let resident = if along_rows {
        most_resident
    } else {
        most_resident * 3 / 4
    };
    // Few blocks are split into one full wave, and more into enough to even out the last wave.
    let to_fill = if 4 * blocks <= resident {
        resident / blocks
    } else {
        (2 * resident).div_ceil(blocks)
    };
    let for_accuracy = loads.div_ceil(team * MAX_LOADS_EACH);
    to_fill
        .min(loads / team / LOADS_EACH)
        .max(for_accuracy)
        .clamp(1, MAX_SPLITS)
}

/// The threads that share a row in several passes, in blocks of `threads`. As far as it goes, that is
/// the team of one pass, so that sums keep their order.
pub(super) fn for_passes(lanes: usize, loads: usize, threads: usize) -> usize {
    let team = size(true, lanes, 1, loads);
    if team == THREADS { threads } else { team }
}
