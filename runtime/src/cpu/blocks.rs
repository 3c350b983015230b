//! Moves blocks of consecutive row-major elements between strided memory and registers.

use crate::core::plan::Access;
use crate::core::pointer::Pointer;
use crate::core::shape::{self, Dims, MAX_AXES};
use std::ops::Range;

/// Elements in a block: a few registers of this length fit the first-level cache.
pub(super) const BLOCK: usize = 1024;
/// A shorter run is moved faster by a loop than by a call to `memcpy`.
const SHORT_RUN: usize = 8;

/// Some consecutive elements of a plan.
pub(super) struct Block<'a> {
    shape: &'a [usize],
    /// The first element's index along each axis.
    first: Dims,
    pub count: usize,
}

/// The part of a block that lies in one row, as an access sees it.
#[derive(Clone, Copy)]
pub(super) struct Run {
    /// Its place in the block.
    pub at: usize,
    pub length: usize,
    /// The distance of its first element from the access's, in elements.
    pub offset: isize,
    pub stride: isize,
}

/// Evaluates `$body` with `$T` standing for a type of `$size` bytes, for code that only moves
/// values.
macro_rules! with_size {
    ($size:expr, $T:ident => $body:expr) => {
        with_size!($size, $T => $body; 1 u8, 2 u16, 4 u32, 8 u64, 16 [u64; 2])
    };
    ($size:expr, $T:ident => $body:expr; $($bytes:literal $type:ty),*) => {
        match $size {
            $($bytes => {
                type $T = $type;
                $body
            })*
            other => unreachable!("no dtype has {other} bytes"),
        }
    };
}
pub(super) use with_size;

/// Cuts a range into blocks. Blocks end where long rows do, so that they can be read in place.
pub(super) fn split(mut range: Range<usize>, row: usize) -> impl Iterator<Item = Range<usize>> {
    let is_long = row >= BLOCK / 8;
    std::iter::from_fn(move || {
        let start = range.start;
        let left_in_row = if is_long { row - start % row } else { BLOCK };
        range.start += range.len().min(BLOCK).min(left_in_row);
        (range.start > start).then_some(start..range.start)
    })
}

/// Sets each element from its index. Several loads to a turn keep more of them in flight.
#[inline(always)]
pub(super) fn fill_unrolled<T>(out: &mut [T], value_at: impl Fn(usize) -> T) {
    const TURN: usize = 4;
    let (turns, rest) = out.as_chunks_mut::<TURN>();
    let mut first = 0;
    for turn in turns {
        *turn = std::array::from_fn(|i| value_at(first + i));
        first += TURN;
    }
    for (i, out) in rest.iter_mut().enumerate() {
        *out = value_at(first + i);
    }
}

impl<'a> Block<'a> {
    #[inline]
    pub fn new(shape: &'a [usize], elements: Range<usize>) -> Self {
        let mut first = shape::per_axis(shape.len(), |_| 0);
        let mut position = elements.start;
        for axis in (1..shape.len()).rev() {
            first[axis] = position % shape[axis];
            position /= shape[axis];
        }
        first[0] = position;
        Self {
            shape,
            first,
            count: elements.len(),
        }
    }

    /// The block's place within `access`, if its elements lie side by side there.
    #[inline]
    pub fn direct<'p>(&self, access: &'p Access) -> Option<Pointer<'p>> {
        let last = self.shape.len() - 1;
        let is_in_one_row = self.first[last] + self.count <= self.shape[last];
        let is_direct = if is_in_one_row {
            access.strides[last] == 1
        } else {
            shape::is_contiguous(self.shape, &access.strides)
        };
        let skipped = || self.offset(access) * access.itemsize as isize;
        is_direct.then(|| access.start().offset_bytes(skipped()))
    }

    fn offset(&self, access: &Access) -> isize {
        let steps = self.first.iter().zip(&access.strides);
        steps.map(|(&index, stride)| index as isize * stride).sum()
    }

    /// Calls `visit` for each row's part of the block.
    #[inline(always)]
    pub fn runs(&self, access: &Access, mut visit: impl FnMut(Run)) {
        let shape = self.shape;
        let strides = &access.strides[..];
        let last = shape.len() - 1;
        // A reduction may add an axis.
        let mut index = [0; MAX_AXES + 1];
        index[..=last].copy_from_slice(&self.first);
        let mut column = index[last];
        let mut offset = self.offset(access);
        let mut done = 0;
        loop {
            let length = (shape[last] - column).min(self.count - done);
            visit(Run {
                at: done,
                length,
                offset,
                stride: strides[last],
            });
            done += length;
            if done == self.count {
                return;
            }
            offset -= column as isize * strides[last];
            column = 0;
            for axis in (0..last).rev() {
                index[axis] += 1;
                offset += strides[axis];
                if index[axis] < shape[axis] {
                    break;
                }
                index[axis] = 0;
                offset -= shape[axis] as isize * strides[axis];
            }
        }
    }

    /// # Safety
    /// `access` must be of the block's plan, and `register` must have room for the block.
    pub unsafe fn load(&self, access: &Access, register: Pointer) {
        let start = access.start();
        // SAFETY: as the caller promises.
        with_size!(access.itemsize, T => self.runs(access, |run| unsafe {
            let from = start.raw::<T>().offset(run.offset);
            let to = register.add::<T>(run.at).slice_mut::<T>(run.length);
            match run.stride {
                0 => to.fill(*from),
                1 if run.length > SHORT_RUN => {
                    to.copy_from_slice(std::slice::from_raw_parts(from, run.length))
                }
                stride => fill_unrolled(to, |i| *from.offset(i as isize * stride)),
            }
        }))
    }

    /// # Safety
    /// `access` must be an output of the block's plan, and `values` must hold the block.
    pub unsafe fn store(&self, access: &Access, values: Pointer) {
        let start = access.start();
        // SAFETY: as the caller promises.
        with_size!(access.itemsize, T => self.runs(access, |run| unsafe {
            let from = values.raw::<T>().add(run.at);
            let to = start.raw::<T>().offset(run.offset);
            match run.stride {
                1 if run.length > SHORT_RUN => std::ptr::copy(from, to, run.length),
                stride => {
                    for i in 0..run.length {
                        *to.offset(i as isize * stride) = *from.add(i);
                    }
                }
            }
        }))
    }
}
