//! Moves blocks of consecutive row-major elements between strided memory and registers.

use crate::plan::Access;
use crate::shape::{Dims, MAX_AXES};

/// Elements in a block: a few registers of this length fit the first-level cache.
pub(super) const BLOCK: usize = 1024;

/// Some consecutive elements of a plan.
pub(super) struct Block<'a> {
    shape: &'a [usize],
    /// The first element's index along each axis.
    first: Dims,
    pub count: usize,
}

/// Evaluates `$body` with `$T` standing for a type of `$size` bytes.
macro_rules! with_size {
    ($size:expr, $T:ident => $body:expr) => {
        match $size {
            1 => {
                type $T = u8;
                $body
            }
            4 => {
                type $T = u32;
                $body
            }
            8 => {
                type $T = u64;
                $body
            }
            _ => {
                type $T = [u64; 2];
                $body
            }
        }
    };
}
pub(super) use with_size;

impl<'a> Block<'a> {
    pub fn new(shape: &'a [usize], mut start: usize, count: usize) -> Self {
        let mut first = Dims::from_elem(0, shape.len());
        for axis in (1..shape.len()).rev() {
            (first[axis], start) = (start % shape[axis], start / shape[axis]);
        }
        first[0] = start;
        Self {
            shape,
            first,
            count,
        }
    }

    /// The address of the block within `access`, if its elements lie side by side there.
    pub fn direct(&self, access: &Access) -> Option<usize> {
        let last = self.shape.len() - 1;
        let in_one_row = self.first[last] + self.count <= self.shape[last];
        let is_direct = if in_one_row {
            access.strides[last] == 1
        } else {
            crate::shape::is_contiguous(self.shape, &access.strides)
        };
        is_direct.then(|| {
            access
                .start
                .wrapping_add_signed(self.offset(access) * access.itemsize as isize)
        })
    }

    fn offset(&self, access: &Access) -> isize {
        self.first
            .iter()
            .zip(&access.strides)
            .map(|(&index, stride)| index as isize * stride)
            .sum()
    }

    /// Calls `run` for each row's part of the block, with its place in the block, its length, and
    /// its offset and stride in `access`.
    #[inline(always)]
    pub fn runs(&self, access: &Access, mut run: impl FnMut(usize, usize, isize, isize)) {
        let (shape, strides, last) = (self.shape, &access.strides[..], self.shape.len() - 1);
        let mut index = [0; MAX_AXES];
        index[..=last].copy_from_slice(&self.first);
        let (mut done, mut offset, mut column) = (0, self.offset(access), index[last]);
        loop {
            let length = (shape[last] - column).min(self.count - done);
            run(done, length, offset, strides[last]);
            done += length;
            if done == self.count {
                return;
            }
            offset -= std::mem::take(&mut column) as isize * strides[last];
            for axis in (0..last).rev() {
                (index[axis], offset) = (index[axis] + 1, offset + strides[axis]);
                if index[axis] < shape[axis] {
                    break;
                }
                (index[axis], offset) = (0, offset - shape[axis] as isize * strides[axis]);
            }
        }
    }

    /// # Safety
    /// `access` must be valid for the plan's shape, and `register` must have room for the block.
    pub unsafe fn load(&self, access: &Access, register: usize) {
        // SAFETY: as the caller promises.
        with_size!(access.itemsize, T => self.runs(access, |at, length, offset, stride| unsafe {
            let (from, to) = ((access.start as *const T).offset(offset), super::slice_mut::<T>(register + at * size_of::<T>(), length));
            match stride {
                0 => to.fill(*from),
                1 if length > 8 => to.copy_from_slice(std::slice::from_raw_parts(from, length)),
                _ => to.iter_mut().enumerate().for_each(|(i, to)| *to = *from.offset(i as isize * stride)),
            }
        }))
    }

    /// # Safety
    /// `access` must be valid for the plan's shape, and `values` must hold the block.
    pub unsafe fn store(&self, access: &Access, values: usize) {
        // SAFETY: as the caller promises.
        with_size!(access.itemsize, T => self.runs(access, |at, length, offset, stride| unsafe {
            let (from, to) = ((values as *const T).add(at), (access.start as *mut T).offset(offset));
            match stride {
                1 if length > 8 => std::ptr::copy(from, to, length),
                _ => (0..length).for_each(|i| *to.offset(i as isize * stride) = *from.add(i)),
            }
        }))
    }
}
