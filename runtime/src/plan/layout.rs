//! Reorders and merges a plan's axes, so that its innermost loop is long and runs along memory.

use super::Plan;
use crate::shape::{Dims, Strides};
use std::cmp::Reverse;

/// How the axes of a reduction's plan are arranged: two groups, each with at least one axis.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ReduceLayout {
    /// Whether the reduced axes come last. Otherwise the kept ones do.
    pub along_rows: bool,
    /// The number of axes in the first group.
    pub split: usize,
    /// The number of results.
    pub kept: usize,
    /// The number of elements in each result.
    pub reduced: usize,
}

impl Plan {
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
        let transposed = self
            .inputs
            .iter()
            .filter(|input| input.itemsize > 0 && input.strides[last].abs() > 1);
        if let Some(axis) = transposed
            .filter_map(|input| input.strides.iter().position(|stride| stride.abs() == 1))
            .next()
        {
            self.shape.swap(axis, last - 1);
            self.inputs
                .iter_mut()
                .chain(&mut self.outputs)
                .for_each(|access| access.strides.swap(axis, last - 1));
        }
    }

    /// Arranges a reduction over `axes` along its largest input. Kept axes stay in order.
    pub fn arrange_reduction(&mut self, axes: &[usize]) -> ReduceLayout {
        let (mut reduced, kept): (Dims, Dims) =
            (0..self.shape.len()).partition(|axis| axes.contains(axis));
        let is_kept_innermost = |strides: &Strides| {
            let moving =
                (0..strides.len()).filter(|&axis| self.shape[axis] > 1 && strides[axis] != 0);
            moving
                .min_by_key(|&axis| strides[axis].unsigned_abs())
                .is_some_and(|axis| kept.contains(&axis))
        };
        let largest = self.inputs.iter().max_by_key(|input| {
            (
                input.footprint(&self.shape),
                !is_kept_innermost(&input.strides),
            )
        });
        let along_rows = !largest.is_some_and(|input| is_kept_innermost(&input.strides));
        if let Some(input) = largest {
            reduced.sort_by_key(|&axis| Reverse(input.strides[axis].unsigned_abs()));
        }
        let count = |axes: &[usize]| axes.iter().map(|&axis| self.shape[axis]).product();
        let (kept_count, reduced_count) = (count(&kept), count(&reduced));
        let split = self.regroup(&if along_rows {
            [&kept[..], &reduced]
        } else {
            [&reduced[..], &kept]
        });
        ReduceLayout {
            along_rows,
            split,
            kept: kept_count,
            reduced: reduced_count,
        }
    }

    /// Puts the axes in the given order, drops those of size 1, and merges neighbours within each
    /// group. Returns the number of axes before the last group.
    fn regroup(&mut self, groups: &[&[usize]]) -> usize {
        // Each new axis has a size, and the old axis whose strides it takes.
        let mut merged = smallvec::SmallVec::<[(usize, Option<usize>); 4]>::new();
        let mut group_start = 0;
        for group in groups {
            group_start = merged.len();
            for &axis in group.iter().filter(|&&axis| self.shape[axis] != 1) {
                let size = self.shape[axis];
                let continues = |outer: usize| {
                    self.accesses()
                        .all(|access| access.strides[outer] == access.strides[axis] * size as isize)
                };
                match merged[group_start..].last_mut() {
                    Some((total, Some(outer))) if continues(*outer) => {
                        (*total, *outer) = (*total * size, axis)
                    }
                    _ => merged.push((size, Some(axis))),
                }
            }
            if merged.len() == group_start {
                merged.push((1, None));
            }
        }
        self.shape = merged.iter().map(|&(size, _)| size).collect();
        for access in self.inputs.iter_mut().chain(&mut self.outputs) {
            access.strides = merged
                .iter()
                .map(|(_, axis)| axis.map_or(0, |axis| access.strides[axis]))
                .collect();
        }
        group_start
    }
}
