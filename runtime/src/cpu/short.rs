//! Reduces a short vector to one number, by the loops that a plan would take but with no plan.

use super::blocks::{BLOCK, Run, with_size};
use super::reducers::{self, Values};
use super::{loops, sources};
use crate::core::device::Device;
use crate::core::dtype::DType;
use crate::core::operation::Op;
use crate::core::pointer::Pointer;
use crate::core::pool::Buffer;
use crate::core::primitive::Reducer;
use crate::core::scalar::Raw;
use crate::core::view::View;
use smallvec::SmallVec;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;

/// A plan costs little beside so many elements. It would still take them in one task, and so in the same order.
const LONGEST: usize = 16 * BLOCK;
const REGISTERS: usize = 6;

type Register = [u64; BLOCK];

/// Some neighbouring elements of the vector. Each step gives `None` if it has no register that suits it.
pub(crate) struct Stretch<'a> {
    elements: Range<usize>,
    length: usize,
    free: &'a mut [MaybeUninit<Register>],
    /// The buffers that are read in place.
    held: &'a mut SmallVec<[Arc<Buffer>; 4]>,
    bytes: &'a mut usize,
}

/// A step's values for a stretch.
#[derive(Clone, Copy)]
pub(crate) struct Step<'a> {
    start: Pointer<'a>,
    dtype: DType,
}

/// Reduces the terms of each stretch, and adds what they read to `bytes`.
pub(crate) fn reduce(
    (reducer, dtype): (Reducer, DType),
    length: usize,
    bytes: &mut usize,
    terms: impl for<'a> Fn(&mut Stretch<'a>) -> Option<Step<'a>>,
) -> Option<Raw> {
    if length > LONGEST || reducer.takes_position() {
        return None;
    }
    let loops = reducers::loops(reducer, dtype);
    let mut registers = [const { MaybeUninit::uninit() }; REGISTERS];
    let mut total = Raw::default();
    let mut result = Raw::default();
    let total = Pointer::to_mut(&mut total);
    // SAFETY, throughout: a total with no position fits a `Raw`, and a step has its stretch's elements.
    unsafe { (loops.clear)(total, 1) };
    for first in (0..length).step_by(BLOCK) {
        let mut stretch = Stretch {
            elements: first..length.min(first + BLOCK),
            length,
            free: &mut registers,
            held: &mut SmallVec::new(),
            bytes,
        };
        let terms = terms(&mut stretch)?;
        let block = Values {
            values: stretch.cast(terms, dtype)?.start,
            positions: Pointer::to(&reducers::NO_POSITIONS),
            rows: 1,
            columns: stretch.elements.len(),
        };
        unsafe { (loops.rows)(total, block) };
    }
    unsafe { (loops.finish)(total, Pointer::to_mut(&mut result), 1) };
    Some(result)
}

/// A half takes casts that only a plan adds.
fn suits_registers(dtype: DType) -> bool {
    !dtype.is_half() && dtype.itemsize() <= size_of::<u64>()
}

// SAFETY, throughout: a register has room for a stretch, and the dtypes are checked.
impl<'a> Stretch<'a> {
    fn register(&mut self, dtype: DType) -> Option<Step<'a>> {
        let register = self.free.split_off_first_mut()?;
        let start = Pointer::to_mut(std::slice::from_mut(register));
        suits_registers(dtype).then_some(Step { start, dtype })
    }

    pub fn fill(&mut self, value: Raw, dtype: DType) -> Option<Step<'a>> {
        let step = self.register(dtype)?;
        with_size!(dtype.itemsize(), T => unsafe {
            let value = MaybeUninit::new(value.as_ptr().cast::<T>().read());
            step.start.slice_mut(self.elements.len()).fill(value);
        });
        Some(step)
    }

    pub fn load(&mut self, vector: &View) -> Option<Step<'a>> {
        assert!(
            vector.device() == Device::Cpu
                && matches!(*vector.shape(), [own] if own == self.length)
        );
        let dtype = vector.dtype();
        let stride = vector.layout().strides[0];
        let run = Run {
            at: 0,
            length: self.elements.len(),
            offset: self.elements.start as isize * stride,
            stride,
        };
        *self.bytes += run.length * dtype.itemsize();
        if stride == 1 && suits_registers(dtype) {
            self.held.push(Arc::clone(vector.buffer()));
            let first = vector
                .start()
                .add_bytes(self.elements.start * dtype.itemsize());
            let start = unsafe { Pointer::from_raw(first.raw::<u8>()) };
            return Some(Step { start, dtype });
        }
        let step = self.register(dtype)?;
        with_size!(dtype.itemsize(), T => unsafe { run.load::<T>(vector.start(), step.start) });
        Some(step)
    }

    pub fn gather(&mut self, table: &View, positions: Step<'a>) -> Option<Step<'a>> {
        assert!(table.device() == Device::Cpu);
        let positions = self.cast(positions, DType::I64)?.start;
        let step = self
            .register(table.dtype())
            .filter(|_| table.layout().is_contiguous())?;
        *self.bytes += self.elements.len() * step.dtype.itemsize();
        unsafe { sources::gather(table, positions.slice(self.elements.len()), step.start) };
        Some(step)
    }

    #[inline]
    pub fn cast(&mut self, from: Step<'a>, dtype: DType) -> Option<Step<'a>> {
        if from.dtype == dtype {
            return Some(from);
        }
        let step = self.register(dtype)?;
        unsafe { loops::cast(from.dtype, dtype)(step.start, [from.start; 3], self.elements.len()) };
        Some(step)
    }

    /// An operation in the dtype `work`, on the operands that `operand` gives by their number.
    pub fn apply(
        &mut self,
        op: Op,
        work: DType,
        operand: impl Fn(&mut Self, usize) -> Option<Step<'a>>,
    ) -> Option<Step<'a>> {
        let mut args = [Pointer::NULL; 3];
        for (index, arg) in args[..op.arity()].iter_mut().enumerate() {
            let given = operand(self, index)?;
            *arg = self.cast(given, op.operand_dtype(index, work))?.start;
        }
        let step = self.register(op.rule().dtypes(work).1)?;
        unsafe { loops::operation(op, work)(step.start, args, self.elements.len()) };
        Some(step)
    }
}
