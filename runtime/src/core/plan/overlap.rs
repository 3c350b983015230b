//! Tells whether a plan may write over elements that it, or some view, reads.

use super::{Access, Plan};
use crate::core::layout::Layout;
use crate::core::view::View;
use smallvec::SmallVec;
use std::sync::Arc;

/// Some places in a buffer: the lowest, and the steps that lead from it to the others.
pub(crate) struct Lattice {
    lowest: isize,
    /// A positive stride, and how many times at most it is taken.
    steps: SmallVec<[(isize, isize); 4]>,
    is_empty: bool,
}

impl Lattice {
    pub fn of(layout: &Layout) -> Self {
        let axes = layout.shape.iter().zip(&layout.strides);
        Self::new(layout.offset, axes.map(|(&size, &stride)| (size, stride)))
    }

    fn new(offset: isize, axes: impl Iterator<Item = (usize, isize)>) -> Self {
        let mut lattice = Self {
            lowest: offset,
            steps: SmallVec::new(),
            is_empty: false,
        };
        for (size, stride) in axes {
            lattice.is_empty |= size == 0;
            if size > 1 && stride != 0 {
                let times = size as isize - 1;
                lattice.lowest += stride.min(0) * times;
                lattice.steps.push((stride.abs(), times));
            }
        }
        lattice
    }

    /// False is sure. Two sets are apart if their ranges are, or their remainders by some stride,
    /// as those of two columns are by the length of a row.
    pub fn may_meet(&self, other: &Self) -> bool {
        let gap = other.lowest - self.lowest;
        if self.is_empty || other.is_empty || gap > self.reach(None) || -gap > other.reach(None) {
            return false;
        }
        let separates = |&(period, _): &(isize, isize)| {
            let gap = gap.rem_euclid(period);
            gap > self.reach(Some(period)) && period - gap > other.reach(Some(period))
        };
        !self.steps.iter().chain(&other.steps).any(separates)
    }

    /// The distance from the lowest place to the highest, without whole periods.
    fn reach(&self, period: Option<isize>) -> isize {
        let within = |stride: isize| period.map_or(stride, |period| stride % period);
        let reaches = self.steps.iter();
        reaches.map(|&(stride, times)| within(stride) * times).sum()
    }
}

impl Plan<'_> {
    /// Whether writing its value to `output` could change an element before the plan has read it.
    pub fn is_overtaken_by(&self, output: &View) -> bool {
        // One element is written only after all that it is made from has been read.
        if output.size() == 1 || self.shares_of(output) == 0 {
            return false;
        }
        let layout = output.layout();
        let written = Lattice::of(layout);
        let is_in_step = |input: &Access| {
            let stride_written = |axis: usize| layout.strides.get(axis).copied().unwrap_or(0);
            let agrees =
                |axis| self.shape[axis] == 1 || input.strides[axis] == stride_written(axis);
            input.offset == layout.offset
                && input.fold.is_none()
                && (0..self.shape.len()).all(agrees)
        };
        let is_overtaken = |input: &Access| {
            let axes = self
                .shape
                .iter()
                .copied()
                .zip(input.strides.iter().copied());
            let turns = input.fold.map(|fold| (fold.turns, fold.stride));
            let meets = || Lattice::new(input.offset, axes.chain(turns)).may_meet(&written);
            input.is_rolled || !is_in_step(input) && meets()
        };
        let meets = |table: &View| Lattice::of(table.layout()).may_meet(&written);
        self.inputs_in(output).any(is_overtaken) || self.tables_in(output).any(meets)
    }

    /// How many of its inputs and tables hold a view's buffer.
    pub fn shares_of(&self, view: &View) -> usize {
        self.inputs_in(view).count() + self.tables_in(view).count()
    }

    fn inputs_in(&self, view: &View) -> impl Iterator<Item = &Access> {
        let is_in = |buffer: &Arc<_>| Arc::ptr_eq(buffer, view.buffer());
        let inputs = self.inputs.iter();
        inputs.filter(move |input| input.buffer.as_ref().is_some_and(is_in))
    }

    fn tables_in(&self, view: &View) -> impl Iterator<Item = &View> {
        let tables = self.tables.iter();
        tables.filter(|table| table.shares_buffer_with(view))
    }
}

#[cfg(test)]
mod tests {
    use super::Lattice;
    use std::collections::BTreeSet;

    #[test]
    fn sets_that_are_said_to_be_apart_are() {
        let mut lattices = Vec::new();
        for offset in [40, 41, 43, 47] {
            for outer in [(1, 0), (3, 7), (2, -14), (3, 8)] {
                for inner in [(1, 1), (3, 1), (3, -2), (4, 2), (0, 1)] {
                    let place =
                        |i: usize, j: usize| offset + i as isize * outer.1 + j as isize * inner.1;
                    let places = (0..outer.0).flat_map(|i| (0..inner.0).map(move |j| place(i, j)));
                    let places: BTreeSet<isize> = places.collect();
                    lattices.push((Lattice::new(offset, [outer, inner].into_iter()), places));
                }
            }
        }
        let mut apart = 0;
        for (first, first_places) in &lattices {
            for (_, places) in lattices.iter().filter(|(other, _)| !first.may_meet(other)) {
                assert!(first_places.is_disjoint(places));
                apart += 1;
            }
        }
        assert!(apart > lattices.len().pow(2) / 2, "{apart}");
    }
}
