//! The rules of the primitives that only move elements. A part's gradient is added in place, so a
//! loop over slices takes no longer backwards than forwards.

use super::backward::Step;
use crate::array::{Array, diagonals, where_};
use crate::core::dtype::DType;
use crate::core::layout::{AxisSources, Region};
use crate::core::operation::Op;
use crate::core::primitive::{Reindex, ScatterMode};
use crate::core::shape::Dims;

#[track_caller]
pub(super) fn reindex(step: &mut Step, how: &Reindex, g: Array) {
    let shape = step.shape_of(0);
    match how {
        Reindex::Alias => step.add(0, g),
        Reindex::Rearrange { sources, .. } => step.add(0, put_back(g, sources, &shape)),
        Reindex::Slice { region, sources } => {
            add_to_region(step, region.clone(), put_back(g, sources, &region.shape))
        }
        Reindex::Reshape(_) => step.add(0, g.reshape(&shape[..])),
        Reindex::Diagonal => {
            let length = g.dims()[g.ndim() - 1];
            let square = where_(
                diagonals(&[length; 2], g.device()).eq(0),
                g.expand_dims(-1),
                0,
            );
            let corner = Region::whole(square.dims());
            add_to_region(step, corner, square);
        }
        &Reindex::Windows {
            axis,
            length,
            step: distance,
        } => windows(step, axis, length, distance, &g),
    }
}

/// Undoes a rearrangement of an array of this shape.
#[track_caller]
fn put_back(g: Array, sources: &[Option<usize>], shape: &Dims) -> Array {
    let source = |axis: usize| sources[axis].filter(|&own| shape[own] != 1);
    let (stretched, kept): (Vec<usize>, Vec<usize>) =
        (0..g.ndim()).partition(|&axis| source(axis).is_none() && g.dims()[axis] != 1);
    let place_of = |own: usize| kept.iter().position(|&axis| source(axis) == Some(own));
    let places: AxisSources = (0..shape.len()).map(place_of).collect();
    let sums = if stretched.is_empty() {
        g.clone()
    } else {
        g.sum_axis(stretched)
    };
    sums.rearranged(shape.clone(), places)
}

#[track_caller]
fn add_to_region(step: &mut Step, region: Region, part: Array) {
    if region.is_whole(&step.type_of(0).shape) {
        return step.add(0, part);
    }
    let dtype = part.dtype();
    step.first_total()
        .write_region(region, part, Some((Op::Add, dtype)));
}

#[track_caller]
fn windows(step: &mut Step, axis: usize, length: usize, distance: usize, g: &Array) {
    let count = g.dims()[axis];
    let whole = Region::whole(&step.shape_of(0));
    if length == distance {
        let covered = whole.narrowed(axis, 0, count * length);
        let joined = g.reshape(&covered.shape[..]);
        return add_to_region(step, covered, joined);
    }
    // One addition for each window, or for each place in a window, whichever are fewer.
    for index in 0..count.min(length) {
        if count < length {
            add_to_region(
                step,
                whole.clone().narrowed(axis, index * distance, length),
                g.along(axis, index),
            );
        } else {
            let mut region = whole.clone().narrowed(axis, index, count);
            region.steps[axis] = distance as isize;
            add_to_region(step, region, g.along(axis + 1, index));
        }
    }
}

#[track_caller]
pub(super) fn concat(step: &mut Step, axis: usize, g: &Array) {
    let mut start = 0;
    for input in 0..step.inputs() {
        let end = start + step.type_of(input).shape[axis];
        step.add_with(input, |_| g.along(axis, start..end));
        start = end;
    }
}

#[track_caller]
pub(super) fn write(step: &mut Step, region: &Region, combine: Option<Op>, mut g: Array) {
    step.add_with(1, |_| match combine {
        None | Some(Op::Add) => g.region(region),
        Some(Op::Subtract) => -g.region(region),
        Some(other) => unreachable!("on a tape, {} and the write are apart", other.name()),
    });
    if combine.is_none() && step.wants(0) {
        let zero = Array::filled(&[], 0, g.dtype(), g.device());
        g.write_region(region.clone(), zero, None);
    }
    step.add(0, g);
}

#[track_caller]
pub(super) fn gather(step: &mut Step, g: &Array) {
    let positions = step.input(1);
    step.first_total().scatter(&positions, g, ScatterMode::Add);
}

#[track_caller]
pub(super) fn scatter(step: &mut Step, mode: ScatterMode, mut g: Array) {
    let positions = step.input(1).flatten();
    if step.wants(2) && !g.is_empty() {
        let inside = positions.clip(0, g.size() - 1);
        let mut counts = positions.eq(&inside);
        if mode == ScatterMode::Put {
            // Of the writes to one place, only one lasts.
            let turns = Array::positions(positions.dims(), g.device());
            let mut winners = Array::filled(&[g.size()], -1, DType::I64, g.device());
            winners.scatter(&positions, &turns, ScatterMode::Put);
            counts &= winners.gather(&inside).eq(turns);
        }
        let each = where_(counts, g.gather(&inside), 0);
        let shape = step.shape_of(2);
        let is_one_for_all = shape.iter().product::<usize>() == 1;
        step.add(
            2,
            if is_one_for_all { each.sum() } else { each }.reshape(&shape[..]),
        );
    }
    if mode == ScatterMode::Put && step.wants(0) {
        let zero = Array::filled(&[], 0, g.dtype(), g.device());
        g.scatter(&positions, &zero, mode);
    }
    step.add(0, g);
}
