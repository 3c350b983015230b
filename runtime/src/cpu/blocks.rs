//! Moves blocks of consecutive row-major elements between strided memory and registers.

use super::simd::simd;
use crate::core::plan::Access;
use crate::core::pointer::Pointer;
use crate::core::shape::{self, Dims};
use std::ops::Range;

/// Elements in a block: a few registers of this length fit the first-level cache.
pub(super) const BLOCK: usize = 1024;
/// A shorter run is moved faster by a loop than by a call to `memcpy`.
const SHORT_RUN: usize = 8;

/// The most elements of short last axes whose places are listed.
const PATTERN: usize = 64;

/// Some consecutive elements of a plan, or of some of its axes.
#[derive(Clone)]
pub(super) struct Block<'a> {
    shape: &'a [usize],
    /// How many of the plan's axes come before these.
    skipped: usize,
    /// The turn, within a fold.
    pub turn: isize,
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

impl Run {
    /// # Safety
    /// The run must lie within an access that has this start, and `register` must have room for it.
    #[inline(always)]
    pub unsafe fn load<T: Copy>(self, start: Pointer, register: Pointer) {
        // SAFETY: as the caller promises.
        unsafe {
            let from = start.raw::<T>().offset(self.offset);
            let to = register.add::<T>(self.at).slice_mut::<T>(self.length);
            match self.stride {
                0 => to.fill(*from),
                1 if self.length > SHORT_RUN => {
                    to.copy_from_slice(std::slice::from_raw_parts(from, self.length))
                }
                -1 if self.length > SHORT_RUN => {
                    let from = std::slice::from_raw_parts(from.sub(self.length - 1), self.length);
                    simd(
                        #[inline(always)]
                        || {
                            to.iter_mut()
                                .zip(from.iter().rev())
                                .for_each(|(to, from)| *to = *from)
                        },
                    )
                }
                stride => fill_unrolled(to, |i| *from.offset(i as isize * stride)),
            }
        }
    }
}

impl<'a> Block<'a> {
    #[inline]
    pub fn new(shape: &'a [usize], elements: Range<usize>) -> Self {
        Self::along(shape, 0..shape.len(), elements)
    }

    /// Elements along some axes of a shape, at index 0 of the others.
    #[inline]
    pub fn along(shape: &'a [usize], axes: Range<usize>, elements: Range<usize>) -> Self {
        let skipped = axes.start;
        let shape = &shape[axes];
        let mut first = shape::per_axis(shape.len(), |_| 0);
        let mut position = elements.start;
        for axis in (1..shape.len()).rev() {
            if position == 0 {
                break;
            }
            first[axis] = position % shape[axis];
            position /= shape[axis];
        }
        first[0] = position;
        Self {
            shape,
            skipped,
            turn: 0,
            first,
            count: elements.len(),
        }
    }

    #[inline(always)]
    fn strides<'p>(&self, access: &'p Access) -> &'p [isize] {
        &access.strides[self.skipped..][..self.shape.len()]
    }

    /// The block's place within `access`, if its elements lie side by side there.
    #[inline]
    pub fn direct<'p>(&self, access: &'p Access) -> Option<Pointer<'p>> {
        let last = self.shape.len() - 1;
        let strides = self.strides(access);
        let is_in_one_row = self.first[last] + self.count <= self.shape[last];
        let is_direct = if is_in_one_row {
            strides[last] == 1 || self.count == 1
        } else {
            shape::is_contiguous(self.shape, strides)
        };
        let skipped = || self.offset(access) * access.itemsize as isize;
        is_direct.then(|| access.start().offset_bytes(skipped()))
    }

    #[inline(always)]
    fn offset(&self, access: &Access) -> isize {
        let steps = self.first.iter().zip(self.strides(access));
        let in_turn: isize = steps.map(|(&index, stride)| index as isize * stride).sum();
        in_turn + self.turn * access.turn_stride()
    }

    /// Calls `visit` for each row's part of the block.
    #[inline(always)]
    pub fn runs(&self, access: &Access, mut visit: impl FnMut(Run)) {
        self.each_run(
            [access],
            #[inline(always)]
            |[run]| visit(run),
        );
    }

    /// Whether going from row to row would cost more than the elements do.
    #[inline]
    pub fn has_short_rows(&self) -> bool {
        matches!(*self.shape, [_, .., last] if last <= SHORT_RUN) && self.count > PATTERN
    }

    /// Calls `visit` with each element's place in the block and its offset, for a block with short
    /// rows. The offsets within the last few axes are worked out once.
    #[inline(always)]
    pub fn elements(&self, access: &Access, mut visit: impl FnMut(usize, isize)) {
        let (shape, strides) = (self.shape, self.strides(access));
        let mut pattern = [0; PATTERN];
        let (mut period, mut phase, mut outer) = (1, 0, shape.len());
        while outer > 1 && period * shape[outer - 1] <= PATTERN {
            outer -= 1;
            for place in period..period * shape[outer] {
                pattern[place] = pattern[place - period] + strides[outer];
            }
            phase += self.first[outer] * period;
            period *= shape[outer];
        }
        let mut index = shape::copied(&self.first[..outer]);
        let mut base = self.offset(access) - pattern[phase];
        let mut at = 0;
        while at < self.count {
            // Whole patterns along the last of the other axes, or else part of one.
            let axis = outer - 1;
            let whole = if phase == 0 {
                ((self.count - at) / period).min(shape[axis] - index[axis])
            } else {
                0
            };
            let part = &pattern[phase..period.min(phase + self.count - at)];
            for _ in 0..whole.max(1) {
                for offset in part {
                    visit(at, base + offset);
                    at += 1;
                }
                base += strides[axis];
            }
            phase = 0;
            index[axis] += whole.max(1);
            for axis in (1..outer).rev() {
                if index[axis] < shape[axis] {
                    break;
                }
                index[axis] = 0;
                index[axis - 1] += 1;
                base += strides[axis - 1] - shape[axis] as isize * strides[axis];
            }
        }
    }

    /// As [`runs`](Self::runs), for two accesses at once.
    #[inline(always)]
    pub fn paired_runs(&self, first: &Access, second: &Access, mut visit: impl FnMut(Run, Run)) {
        self.each_run([first, second], |[first, second]| visit(first, second));
    }

    #[inline(always)]
    fn each_run<const N: usize>(&self, accesses: [&Access; N], mut visit: impl FnMut([Run; N])) {
        let shape = self.shape;
        let strides = accesses.map(|access| self.strides(access));
        let last = shape.len() - 1;
        let mut index = shape::copied(&self.first);
        let index = &mut index[..];
        let mut column = index[last];
        let mut runs: [Run; N] = std::array::from_fn(|which| Run {
            at: 0,
            length: 0,
            offset: self.offset(accesses[which]),
            stride: strides[which][last],
        });
        let advance = |runs: &mut [Run; N], axis: usize, steps: isize| {
            for (run, strides) in runs.iter_mut().zip(strides) {
                run.offset += steps * strides[axis];
            }
        };
        let mut at = 0;
        loop {
            let length = (shape[last] - column).min(self.count - at);
            visit(runs.map(|run| Run { at, length, ..run }));
            at += length;
            if at == self.count {
                return;
            }
            advance(&mut runs, last, -(column as isize));
            column = 0;
            for axis in (0..last).rev() {
                index[axis] += 1;
                advance(&mut runs, axis, 1);
                if index[axis] < shape[axis] {
                    break;
                }
                index[axis] = 0;
                advance(&mut runs, axis, -(shape[axis] as isize));
            }
        }
    }

    /// # Safety
    /// `access` must be of the block's plan, and `register` must have room for the block.
    pub unsafe fn load(&self, access: &Access, register: Pointer) {
        let start = access.start();
        // SAFETY, for both ways: as the caller promises.
        if self.has_short_rows() {
            return with_size!(access.itemsize, T => self.elements(access, |at, offset| unsafe {
                *register.raw::<T>().add(at) = *start.raw::<T>().offset(offset);
            }));
        }
        with_size!(access.itemsize, T => self.runs(access, |run| unsafe {
            run.load::<T>(start, register)
        }))
    }

    /// # Safety
    /// `access` must be an output of the block's plan, and `values` must hold the block.
    pub unsafe fn store(&self, access: &Access, values: Pointer) {
        let start = access.start();
        // SAFETY, for both ways: as the caller promises.
        if self.has_short_rows() {
            return with_size!(access.itemsize, T => self.elements(access, |at, offset| unsafe {
                *start.raw::<T>().offset(offset) = *values.raw::<T>().add(at);
            }));
        }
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
