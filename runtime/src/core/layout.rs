//! Where an array's elements lie in a buffer, and the ways to look at the same elements anew.

use super::shape::{self, Dims, Strides};
use smallvec::SmallVec;

/// For each axis of a result, the input's axis that it comes from, or `None` if it is new.
pub(crate) type AxisSources = SmallVec<[Option<usize>; 4]>;

#[derive(Debug, PartialEq)]
pub(crate) struct Layout {
    pub shape: Dims,
    pub strides: Strides,
    /// The first element's place in the buffer, in elements.
    pub offset: isize,
}

/// A part of an array: evenly spaced indices along each axis.
#[derive(Clone, Debug)]
pub(crate) struct Region {
    pub starts: Dims,
    pub steps: Strides,
    pub shape: Dims,
}

impl Clone for Layout {
    #[inline]
    fn clone(&self) -> Self {
        Self {
            shape: shape::copied(&self.shape),
            strides: shape::copied(&self.strides),
            offset: self.offset,
        }
    }
}

impl Layout {
    #[inline]
    pub fn row_major(shape: &[usize]) -> Self {
        Self {
            shape: shape::copied(shape),
            strides: shape::contiguous(shape),
            offset: 0,
        }
    }

    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    /// The number of elements, not counting the repeats of a broadcast.
    pub fn distinct_size(&self) -> usize {
        shape::distinct_size(&self.shape, &self.strides)
    }

    pub fn is_contiguous(&self) -> bool {
        shape::is_contiguous(&self.shape, &self.strides) || self.size() == 0
    }

    /// The places of its first and last element in the buffer, if it has any.
    #[inline]
    fn ends(&self) -> [isize; 2] {
        let mut lowest = self.offset;
        let mut highest = self.offset;
        for (&size, &stride) in self.shape.iter().zip(&self.strides) {
            let reach = (size as isize - 1) * stride;
            lowest += reach.min(0);
            highest += reach.max(0);
        }
        [lowest, highest]
    }

    /// All places from its first element to its last, of which it must have one.
    pub fn span(&self) -> Self {
        let [lowest, highest] = self.ends();
        Self {
            offset: lowest,
            ..Self::row_major(&[(highest - lowest) as usize + 1])
        }
    }

    /// Whether every element lies among the first `capacity` of a buffer.
    pub fn fits_in(&self, capacity: usize) -> bool {
        let [lowest, highest] = self.ends();
        let is_inside = lowest >= 0 && highest < capacity as isize;
        self.shape.len() == self.strides.len() && (is_inside || self.size() == 0)
    }

    /// The elements of a region.
    pub fn within(&self, region: &Region) -> Self {
        Self {
            shape: shape::copied(&region.shape),
            strides: shape::per_axis(self.strides.len(), |axis| {
                region.steps[axis] * self.strides[axis]
            }),
            offset: self.start_of(region),
        }
    }

    /// The elements of a region, [`rearranged`](Self::rearranged).
    #[inline]
    pub fn sliced(&self, region: &Region, shape: Dims, sources: &[Option<usize>]) -> Self {
        let stride_of = |source: Option<usize>| match source {
            Some(axis) if region.shape[axis] != 1 => region.steps[axis] * self.strides[axis],
            _ => 0,
        };
        Self {
            shape,
            strides: shape::per_axis(sources.len(), |axis| stride_of(sources[axis])),
            offset: self.start_of(region),
        }
    }

    #[inline]
    fn start_of(&self, region: &Region) -> isize {
        let starts = region.starts.iter().zip(&self.strides);
        let skipped: isize = starts.map(|(&start, stride)| start as isize * stride).sum();
        self.offset + if region.size() == 0 { 0 } else { skipped }
    }

    /// The axes in another order. New axes and those of size 1 are stretched to `shape`, and axes
    /// that are not named are taken at index 0.
    pub fn rearranged(&self, shape: &[usize], sources: &[Option<usize>]) -> Self {
        let stride_of = |source: &Option<usize>| match *source {
            Some(axis) if self.shape[axis] != 1 => self.strides[axis],
            _ => 0,
        };
        Self {
            shape: shape::copied(shape),
            strides: shape::per_axis(sources.len(), |axis| stride_of(&sources[axis])),
            offset: self.offset,
        }
    }

    /// The elements repeated to a shape, with axes matched from the right.
    pub fn broadcast_to(&self, shape: &[usize]) -> Self {
        self.rearranged(shape, &broadcast_sources(self.shape.len(), shape.len()))
    }

    /// One of each element that a broadcast repeats.
    pub fn without_repeats(&self) -> Self {
        let mut layout = self.clone();
        for (size, &stride) in layout.shape.iter_mut().zip(&self.strides) {
            if stride == 0 {
                *size = (*size).min(1);
            }
        }
        layout
    }

    pub fn with_axes_swapped(&self, first: usize, second: usize) -> Self {
        let mut layout = self.clone();
        layout.shape.swap(first, second);
        layout.strides.swap(first, second);
        layout
    }

    /// The same elements in row-major order with another shape, if they lie in that order.
    pub fn reshaped(&self, shape: &[usize]) -> Option<Self> {
        self.is_contiguous().then(|| Self {
            offset: self.offset,
            ..Self::row_major(shape)
        })
    }

    /// An axis split in two: the windows that start `step` apart, and the `length` places in each.
    pub fn windows(&self, axis: usize, length: usize, step: usize) -> Self {
        let mut layout = self.clone();
        layout.shape[axis] = (self.shape[axis] - length) / step + 1;
        layout.strides[axis] *= step as isize;
        layout.shape.insert(axis + 1, length);
        layout.strides.insert(axis + 1, self.strides[axis]);
        layout
    }

    /// The main diagonal of each matrix in the last two axes.
    pub fn diagonal(&self) -> Self {
        let mut layout = self.clone();
        let last = self.shape.len() - 1;
        layout.shape[last - 1] = self.shape[last - 1].min(self.shape[last]);
        layout.strides[last - 1] += self.strides[last];
        layout.shape.pop();
        layout.strides.pop();
        layout
    }
}

/// The sources of `to` axes, of which the last `from` are an input's.
pub(crate) fn broadcast_sources(from: usize, to: usize) -> AxisSources {
    (0..to).map(|axis| (axis + from).checked_sub(to)).collect()
}

impl Region {
    pub fn whole(shape: &[usize]) -> Self {
        Self {
            starts: shape::per_axis(shape.len(), |_| 0),
            steps: shape::per_axis(shape.len(), |_| 1),
            shape: shape::copied(shape),
        }
    }

    /// This region with only `length` indices from `start` along one axis.
    pub fn narrowed(mut self, axis: usize, start: usize, length: usize) -> Self {
        self.starts[axis] = start;
        self.shape[axis] = length;
        self
    }

    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn is_whole(&self, shape: &[usize]) -> bool {
        self.shape[..] == *shape && self.steps.iter().all(|&step| step == 1)
    }

    /// Regions that cover at least the rest of an array.
    pub fn complement(&self, shape: &[usize]) -> Vec<Region> {
        let mut rest = Self::whole(shape);
        if self.steps.iter().any(|step| step.abs() != 1) {
            return vec![rest];
        }
        let mut parts = Vec::new();
        for (axis, &length) in self.shape.iter().enumerate() {
            let before = match self.steps[axis] {
                1 => self.starts[axis],
                _ => self.starts[axis] + 1 - length,
            };
            let after = shape[axis] - before - length;
            if before == 1 && after == 1 {
                // A stencil's two borders take one kernel.
                let mut borders = rest.clone().narrowed(axis, 0, 2);
                borders.steps[axis] = length as isize + 1;
                parts.push(borders);
            } else {
                for (start, count) in [(0, before), (before + length, after)] {
                    if count > 0 {
                        parts.push(rest.clone().narrowed(axis, start, count));
                    }
                }
            }
            rest = rest.narrowed(axis, before, length);
        }
        parts
    }
}
