//! Reorders and merges a plan's axes, so that its innermost loop is long and runs along memory.

use super::{Access, Choices, Plan, Stages, Step};
use crate::core::shape::{self, Dims};
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::ops::Range;

/// A reduction whose plan has its axes in two groups, each with at least one axis.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reduction {
    /// Whether the kernel makes several passes over each row.
    pub is_staged: bool,
    /// Whether the reduced axes come last, as they do if it is staged. Otherwise the kept ones do.
    pub along_rows: bool,
    /// The number of axes in the first group.
    pub split: usize,
    /// The number of results.
    pub kept: usize,
    /// The number of elements in each result.
    pub reduced: usize,
}

impl Reduction {
    /// The kept axes of its plan, which has this many.
    pub fn kept_axes(&self, axes: usize) -> Range<usize> {
        if self.along_rows {
            0..self.split
        } else {
            self.split..axes
        }
    }

    /// Whether an access of its plan stays in one place for all the elements of a result.
    pub fn is_per_row(&self, access: &Access) -> bool {
        let (first, second) = access.strides.split_at(self.split);
        let reduced = if self.along_rows { second } else { first };
        reduced.iter().all(|&stride| stride == 0)
    }

    pub fn stages(&self, plan: &Plan, holds: &dyn Fn(&Step) -> bool) -> Stages {
        let choices = Choices {
            is_staged: self.is_staged,
            is_row_input: &|input| self.is_per_row(&plan.inputs[input]),
            is_row_output: &|output| self.is_per_row(&plan.outputs[output]),
            holds,
        };
        Stages::new(&plan.program, &choices)
    }
}

/// Neighbouring axes that every access runs through as if they were one.
struct MergedAxis {
    size: usize,
    /// The axis whose strides it takes. A group with no elements to run through has none.
    innermost: Option<usize>,
}

impl Plan<'_> {
    /// Arranges a plan that has its outputs, and describes its reduction if it has one.
    #[inline]
    pub fn arrange(&mut self) -> Option<Reduction> {
        if self.reduces() {
            return Some(self.arrange_reduction());
        }
        self.arrange_map();
        None
    }

    /// Arranges an elementwise plan along its first output.
    fn arrange_map(&mut self) {
        if self.shape.len() == 1 {
            return;
        }
        let mut order: Dims = (0..self.shape.len()).collect();
        order.sort_by_key(|&axis| Reverse(self.outputs[0].strides[axis].unsigned_abs()));
        self.regroup(&[&order]);

        // The back ends tile the last two axes, so a transposed input's innermost axis goes there.
        let last = self.shape.len() - 1;
        let innermost_if_transposed = |input: &Access| {
            let is_plain = !input.is_counter() && input.fold.is_none();
            let is_transposed = is_plain && input.strides[last].abs() > 1;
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

    /// Whether the input that moves the most bytes runs along a reduced axis in memory.
    pub fn runs_along_rows(&self) -> bool {
        !self
            .largest_input()
            .is_some_and(|input| self.runs_along_kept_axis(input))
    }

    fn largest_input(&self) -> Option<&Access> {
        let rank = |input: &&Access| {
            (
                input.footprint(&self.shape),
                !self.runs_along_kept_axis(input),
            )
        };
        self.inputs.iter().max_by_key(rank)
    }

    fn runs_along_kept_axis(&self, input: &Access) -> bool {
        let moves = |&axis: &usize| self.shape[axis] > 1 && input.strides[axis] != 0;
        let moving = (0..self.shape.len()).filter(moves);
        let innermost = moving.min_by_key(|&axis| input.strides[axis].unsigned_abs());
        innermost.is_some_and(|axis| !self.reduced.contains(&axis))
    }

    /// Arranges a reducing plan along its largest input. Kept axes stay in order.
    fn arrange_reduction(&mut self) -> Reduction {
        let mut reduced = shape::copied(&self.reduced);
        let fills_rows = |output: &Access| reduced.iter().any(|&axis| output.strides[axis] != 0);
        let is_staged = self.outputs.iter().any(fills_rows) || self.program.levels() > 1;
        let kept: Dims = (0..self.shape.len())
            .filter(|axis| !reduced.contains(axis))
            .collect();
        let kept_count = shape::count(&self.shape, &kept);
        let reduced_count = shape::count(&self.shape, &reduced);
        let along_rows = is_staged || kept_count == 1 || self.runs_along_rows();
        if reduced.len() > 1
            && let Some(input) = self.largest_input()
        {
            reduced.sort_by_key(|&axis| Reverse(input.strides[axis].unsigned_abs()));
        }

        let split = if along_rows {
            self.regroup(&[&kept, &reduced])
        } else {
            self.regroup(&[&reduced, &kept])
        };
        self.reduced = if along_rows {
            split..self.shape.len()
        } else {
            0..split
        }
        .collect();
        Reduction {
            is_staged,
            along_rows,
            split,
            kept: kept_count,
            reduced: reduced_count,
        }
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
        let merged = &merged[..];
        self.shape = shape::per_axis(merged.len(), |axis| merged[axis].size);
        for access in self.inputs.iter_mut().chain(&mut self.outputs) {
            let stride_of = |axis: &MergedAxis| axis.innermost.map_or(0, |old| access.strides[old]);
            access.strides = shape::per_axis(merged.len(), |axis| stride_of(&merged[axis]));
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
