//! The routines that find or follow positions: searches, masks and scatters.

use super::Cpu;
use super::number::{Ordered, Ring};
use crate::core::backend::Backend;
use crate::core::dtype::{DType, with_type};
use crate::core::pointer::Pointer;
use crate::core::primitive::{ScatterMode, Side};
use crate::core::threads;
use crate::core::view::{View, ViewMut};

/// Values to search for in one task.
const SEARCHES_PER_TASK: usize = 1 << 14;
/// Searches that advance together, so that none waits for its own last load.
const ABREAST: usize = 16;
/// Flags of a mask in one task.
const FLAGS_PER_TASK: usize = 1 << 17;
/// Flags whose count fits in 16 bits, which vectorises well.
const FLAGS_PER_COUNT: usize = 1 << 10;

pub(super) fn search(table: &View, values: &View, side: Side) -> View {
    let mut output = Cpu.allocate(values.shape(), DType::I64);
    let places = output.as_mut().into_slice();
    with_type!(real: table.dtype(), T => {
        search_all::<T>(table.as_slice(), values.as_slice(), places, side)
    });
    output
}

fn search_all<T: Ordered>(table: &[T], values: &[T], places: &mut [i64], side: Side) {
    threads::for_chunks(places, SEARCHES_PER_TASK, &|start, places| {
        let groups = places.chunks_mut(ABREAST);
        for (places, values) in groups.zip(values[start..].chunks(ABREAST)) {
            match side {
                Side::Left => rank(table, values, places, |entry, key| entry < key),
                Side::Right => rank(table, values, places, |entry, key| entry <= key),
            }
        }
    });
}

/// How many entries go before each value.
#[inline(always)]
fn rank<T: Ordered>(
    table: &[T],
    values: &[T],
    places: &mut [i64],
    goes_before: impl Fn(u64, u64) -> bool,
) {
    let keys: [u64; ABREAST] = std::array::from_fn(|i| values[i.min(values.len() - 1)].key());
    let mut lows = [0; ABREAST];
    let mut size = table.len();
    while size > 0 {
        let half = size.div_ceil(2);
        for (low, &key) in lows.iter_mut().zip(&keys) {
            let is_past = goes_before(table[*low + half - 1].key(), key);
            *low += std::hint::select_unpredictable(is_past, half, 0);
        }
        size -= half;
    }
    for (place, low) in places.iter_mut().zip(lows) {
        *place = low as i64;
    }
}

/// Counts what is true in each task's flags, and then has each task list its own positions.
pub(super) fn nonzero(mask: &[bool]) -> View {
    let parts: Vec<&[bool]> = mask.chunks(FLAGS_PER_TASK).collect();
    let mut ends = vec![0; parts.len() + 1];
    threads::for_chunks(&mut ends[1..], 1, &|task, count| {
        count[0] = count_true(parts[task]);
    });
    for task in 0..parts.len() {
        ends[task + 1] += ends[task];
    }

    let mut output = Cpu.allocate(&[ends[parts.len()]], DType::I64);
    let list = Pointer::to_mut(output.as_mut().into_slice::<i64>());
    threads::share_out(parts.len(), &|tasks| {
        for task in tasks {
            let count = ends[task + 1] - ends[task];
            // SAFETY: the running counts give each task its own part of the list.
            let own = unsafe { list.add::<i64>(ends[task]).slice_mut(count) };
            list_true(parts[task], task * FLAGS_PER_TASK, own);
        }
    });
    output
}

fn count_true(flags: &[bool]) -> usize {
    let count = |flags: &[bool]| flags.iter().map(|&flag| u16::from(flag)).sum::<u16>();
    flags
        .chunks(FLAGS_PER_COUNT)
        .map(count)
        .map(usize::from)
        .sum()
}

fn list_true(flags: &[bool], first: usize, list: &mut [i64]) {
    let mut next = 0;
    // Every position is written and only some are kept, so that no branch depends on a flag.
    for (position, &flag) in (first as i64..).zip(flags) {
        let Some(place) = list.get_mut(next) else {
            break;
        };
        *place = position;
        next += usize::from(flag);
    }
}

pub(super) fn scatter(target: ViewMut, positions: &[i64], values: &View, mode: ScatterMode) {
    with_type!(computed: target.dtype(), T => {
        scatter_as::<T>(target.into_slice(), positions, values.as_slice(), mode)
    })
}

fn scatter_as<T: Ring>(target: &mut [T], positions: &[i64], values: &[T], mode: ScatterMode) {
    for (&position, &value) in positions.iter().zip(values.iter().cycle()) {
        if let Some(element) = target.get_mut(position as usize) {
            *element = match mode {
                ScatterMode::Put => value,
                ScatterMode::Add => element.plus(value),
            };
        }
    }
}
