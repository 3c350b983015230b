//! Reorders and merges a plan's axes, so that its innermost loop is long and runs along memory.

use super::{Access, AxisMap, Plan, Value};
use crate::core::primitive::Reducer;
use crate::core::shape::{self, Dims, Strides};
use smallvec::SmallVec;
use std::cmp::Reverse;

/// A reduction whose plan has its axes in two groups, each with at least one axis.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reduction {
    pub reducer: Reducer,
    /// Whether the reduced axes come last. Otherwise the kept ones do.
    pub along_rows: bool,
    /// The number of axes in the first group.
    pub split: usize,
    /// The number of results.
    pub kept: usize,
    /// The number of elements in each result.
    pub reduced: usize,
}

/// Neighbouring axes that every access runs through as if they were one.
struct MergedAxis {
    size: usize,
    /// The axis whose strides it takes. A group with no elements to run through has none.
    innermost: Option<usize>,
}

impl Plan<'_> {
    /// Arranges an elementwise plan along its first output.
    pub fn arrange(&mut self) {
        if self.shape.len() == 1 {
            return;
        }
        let mut order: Dims = (0..self.shape.len()).collect();
        order.sort_by_key(|&axis| Reverse(self.outputs[0].strides[axis].unsigned_abs()));
        self.regroup(&[&order]);

        // The back ends tile the last two axes, so a transposed input's innermost axis goes there.
        let last = self.shape.len() - 1;
        let innermost_if_transposed = |input: &Access| {
            let is_transposed = !input.is_counter() && input.strides[last].abs() > 1;
            let innermost = input.strides.iter().position(|stride| stride.abs() == 1);
            innermost.filter(|_| is_transposed)
        };
        if let Some(axis) = self.inputs.iter().find_map(innermost_if_transposed) {
            self.shape.swap(axis, last - 1);
            for access in self.inputs.iter_mut().chain(&mut self.outputs) {
                access.strides.swap(axis, last - 1);
            }
        }
    }

    /// Makes the plan reduce a value over `axes`, along its largest input. Kept axes stay in order.
    pub fn arrange_reduction(
        &mut self,
        value: Value,
        axes: &[usize],
        reducer: Reducer,
    ) -> Reduction {
        self.program.outputs.push(value);
        let (mut reduced, kept): (Dims, Dims) =
            (0..self.shape.len()).partition(|axis| axes.contains(axis));
        if reducer.takes_position() {
            let position = self.position_among(&reduced);
            self.program.outputs.push(position);
        }

        let runs_along_kept_axis = |input: &Access| {
            let moves = |&axis: &usize| self.shape[axis] > 1 && input.strides[axis] != 0;
            let moving = (0..self.shape.len()).filter(moves);
            let innermost = moving.min_by_key(|&axis| input.strides[axis].unsigned_abs());
            innermost.is_some_and(|axis| kept.contains(&axis))
        };
        let rank = |input: &&Access| (input.footprint(&self.shape), !runs_along_kept_axis(input));
        let largest = self.inputs.iter().max_by_key(rank);
        let along_rows = !largest.is_some_and(runs_along_kept_axis);
        if let Some(input) = largest {
            reduced.sort_by_key(|&axis| Reverse(input.strides[axis].unsigned_abs()));
        }

        let kept_count = shape::count(&self.shape, &kept);
        let reduced_count = shape::count(&self.shape, &reduced);
        let split = if along_rows {
            self.regroup(&[&kept, &reduced])
        } else {
            self.regroup(&[&reduced, &kept])
        };
        Reduction {
            reducer,
            along_rows,
            split,
            kept: kept_count,
            reduced: reduced_count,
        }
    }

    /// Each element's row-major position among those that differ from it only along `axes`.
    fn position_among(&mut self, axes: &[usize]) -> Value {
        let shape = self.shape.clone();
        let mut strides = Strides::from_elem(0, shape.len());
        let mut stride = 1;
        for &axis in axes.iter().rev() {
            strides[axis] = stride;
            stride *= shape[axis] as isize;
        }
        self.position(&shape, &strides, &AxisMap::identity(&shape))
    }

    /// Puts the axes in the given order, drops those of size 1, and merges neighbours within each
    /// group. Returns the number of axes before the last group.
    fn regroup(&mut self, groups: &[&[usize]]) -> usize {
        let mut merged = SmallVec::<[MergedAxis; 4]>::new();
        let mut group_start = 0;
        for group in groups {
            group_start = merged.len();
            for &axis in group.iter().filter(|&&axis| self.shape[axis] != 1) {
                let size = self.shape[axis];
                let innermost = Some(axis);
                match merged[group_start..].last_mut() {
                    Some(outer) if self.continues(outer, axis) => {
                        outer.size *= size;
                        outer.innermost = innermost;
                    }
                    _ => merged.push(MergedAxis { size, innermost }),
                }
            }
            if merged.len() == group_start {
                merged.push(MergedAxis {
                    size: 1,
                    innermost: None,
                });
            }
        }
        self.shape = merged.iter().map(|axis| axis.size).collect();
        for access in self.inputs.iter_mut().chain(&mut self.outputs) {
            let stride_of = |axis: &MergedAxis| axis.innermost.map_or(0, |old| access.strides[old]);
            access.strides = merged.iter().map(stride_of).collect();
        }
        group_start
    }

    /// Whether, in every access, the end of `axis` leads on to the next step along `outer`.
    fn continues(&self, outer: &MergedAxis, axis: usize) -> bool {
        let size = self.shape[axis] as isize;
        outer.innermost.is_some_and(|outer| {
            let leads_on = |access: &Access| access.strides[outer] == access.strides[axis] * size;
            self.accesses().all(leads_on)
        })
    }
}
