//! The part of a new array that a kernel copies from an old one, while it computes the other part.

use super::Plan;
use crate::core::layout::Region;
use crate::core::view::View;

/// Axes that a region takes whole merge with the one before, and then this many may remain.
const AXES: usize = 3;
/// A GPU counts these elements in 32 bits.
const MOST_ELEMENTS: usize = 1 << 30;

/// All of a row-major array outside a box. A plan reads it from its last table, and writes it to
/// the same places in its output's buffer.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Rest {
    pub sizes: [usize; AXES],
    pub starts: [usize; AXES],
    pub lengths: [usize; AXES],
}

impl Rest {
    fn outside(region: &Region, shape: &[usize]) -> Option<Self> {
        let mut rest = Self {
            sizes: [1; AXES],
            starts: [0; AXES],
            lengths: [1; AXES],
        };
        let mut at = 0;
        for (axis, (&size, &length)) in shape.iter().zip(&region.shape).enumerate() {
            let start = match region.steps[axis] {
                1 => region.starts[axis],
                -1 => region.starts[axis] + 1 - length,
                _ => return None,
            };
            if length < size && rest.sizes[at] > 1 {
                at = Some(at + 1).filter(|&next| next < AXES)?;
            }
            rest.sizes[at] *= size;
            rest.starts[at] = rest.starts[at] * size + start;
            rest.lengths[at] *= length;
        }
        for list in [&mut rest.sizes, &mut rest.starts, &mut rest.lengths] {
            list.rotate_right(AXES - 1 - at);
        }
        Some(rest).filter(|rest| rest.size() < MOST_ELEMENTS)
    }

    pub fn size(&self) -> usize {
        self.sizes.iter().product::<usize>() - self.lengths.iter().product::<usize>()
    }
}

impl Plan<'_> {
    /// Has the plan copy what lies outside a region of `old`. Returns false if it cannot.
    ///
    /// # Safety
    /// The plan's one output must be that region of a row-major array of `old`'s shape and dtype,
    /// which starts its buffer.
    pub unsafe fn copy_rest(&mut self, old: &View, region: &Region) -> bool {
        if self.reduces() || !old.layout().is_contiguous() {
            return false;
        }
        self.rest = Rest::outside(region, old.shape()).map(Box::new);
        if self.rest.is_some() {
            self.tables.push(old.clone());
        }
        self.rest.is_some()
    }
}
