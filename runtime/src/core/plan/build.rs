//! Builds a plan, one value at a time.

use super::{Access, Action, Plan, Program, Step, Value};
use crate::core::dtype::DType;
use crate::core::layout::Layout;
use crate::core::operation::Op;
use crate::core::pool::Buffer;
use crate::core::scalar::{Raw, Scalar};
use crate::core::shape::{self, MAX_AXES};
use crate::core::view::{View, ViewMut};
use smallvec::SmallVec;
use std::marker::PhantomData;
use std::sync::Arc;

/// The most that a kernel's parameters may take before CUDA 12.1, and on cards before Volta.
/// Every device keeps to it, so that a program has the same kernels everywhere.
pub(crate) const MAX_ARGUMENT_BYTES: usize = 4096;
/// An upper bound on the arguments that do not grow with a plan, in 8-byte words.
const FIXED_WORDS: usize = 10;

/// For each axis of an array, the outer axis that it follows, or the index that it stays at.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct AxisMap([i8; MAX_AXES]);

impl AxisMap {
    /// Every axis stays at index 0. An index is kept as its complement, which is negative.
    pub const AT_ZERO: Self = Self([!0; MAX_AXES]);

    /// Each axis follows the outer axis of its own number.
    pub fn identity(shape: &[usize]) -> Self {
        let mut map = Self::AT_ZERO;
        for axis in (0..shape.len()).filter(|&axis| shape[axis] != 1) {
            map.follow(axis, axis);
        }
        map
    }

    pub fn follow(&mut self, axis: usize, outer: usize) {
        self.0[axis] = outer as i8;
    }

    pub fn stay_at(&mut self, axis: usize, index: usize) {
        self.0[axis] = !i8::try_from(index).expect("only short axes are unrolled");
    }

    /// The map of an operand of this shape that is broadcast to an array with `axes` axes.
    pub fn of_operand(&self, axes: usize, shape: &[usize]) -> Self {
        let mut map = Self::AT_ZERO;
        for axis in (0..shape.len()).filter(|&axis| shape[axis] != 1) {
            map.0[axis] = self.0[axes - shape.len() + axis];
        }
        map
    }

    /// The map of an array whose axes follow this one's as `inner` says.
    pub fn of_source(&self, inner: &Self) -> Self {
        Self(inner.0.map(|entry| match usize::try_from(entry) {
            Ok(axis) => self.0[axis],
            Err(_) => entry,
        }))
    }
}

impl<'a> Plan<'a> {
    #[inline]
    pub fn new(shape: &[usize]) -> Self {
        Self {
            shape: shape::copied(shape),
            program: Program::default(),
            inputs: SmallVec::new(),
            outputs: SmallVec::new(),
            words: SmallVec::new(),
            tables: Vec::new(),
            in_place: false,
            writes: PhantomData,
        }
    }

    /// The elements of a view that broadcasts to the plan's shape.
    pub fn load(&mut self, view: &View) -> Value {
        let map = AxisMap::identity(&self.shape).of_operand(self.shape.len(), view.shape());
        self.load_mapped(view, &map)
    }

    pub fn load_mapped(&mut self, view: &View, map: &AxisMap) -> Value {
        let layout = view.layout();
        let mut access = self.counter(&layout.shape, &layout.strides, map);
        access.buffer = Some(Arc::clone(view.buffer()));
        access.offset += layout.offset;
        access.itemsize = view.dtype().itemsize();
        let input = self.add_input(access);
        self.push(Action::Load { input }, view.dtype())
    }

    /// What an output holds before the plan writes it.
    pub fn load_output(&mut self, output: &ViewMut<'a>) -> Value {
        let input = self.add_input(self.whole(output.buffer(), output.layout(), output.dtype()));
        self.push(Action::Load { input }, output.dtype())
    }

    /// Each element's index along one of the plan's axes.
    pub fn index_along(&mut self, axis: usize) -> Value {
        let mut strides = shape::per_axis(self.shape.len(), |_| 0);
        strides[axis] = 1;
        let shape = self.shape.clone();
        self.position(&shape, &strides, &AxisMap::identity(&shape))
    }

    /// Each element's `I64` position in an array of this shape, counted with these strides.
    pub fn position(&mut self, shape: &[usize], strides: &[isize], map: &AxisMap) -> Value {
        let input = self.add_input(self.counter(shape, strides, map));
        self.push(Action::Position { input }, DType::I64)
    }

    /// The random bits of an array of this shape.
    pub fn random(&mut self, key: Raw, shape: &[usize], dtype: DType, map: &AxisMap) -> Value {
        let input = self.add_input(self.counter(shape, &shape::contiguous(shape), map));
        let word = self.add_words(&key);
        self.push(Action::Random { input, word }, dtype)
    }

    pub fn number(&mut self, value: impl Into<Scalar>, dtype: DType) -> Value {
        self.scalar(value.into().raw(dtype, "a constant"), dtype)
    }

    pub fn scalar(&mut self, value: Raw, dtype: DType) -> Value {
        let word = self.add_words(&value[..dtype.itemsize().div_ceil(8)]);
        self.push(Action::Scalar { word }, dtype)
    }

    /// The elements of a contiguous table at `I64` positions, which are clamped to it.
    pub fn gather(&mut self, table: &View, index: Value) -> Value {
        assert!(table.layout().is_contiguous());
        self.tables.push(table.clone());
        let number = self.tables.len() as u16 - 1;
        let action = Action::Gather {
            index,
            table: number,
        };
        self.push(action, table.dtype())
    }

    #[inline]
    pub fn cast(&mut self, value: Value, dtype: DType) -> Value {
        if self.program.dtype(value) == dtype {
            return value;
        }
        self.push(Action::Cast { value }, dtype)
    }

    /// An operation on values that already have the dtype that it works in.
    pub fn apply(&mut self, op: Op, operands: &[Value]) -> Value {
        let mut args = [0; 3];
        assert_eq!(operands.len(), op.arity());
        for (arg, &operand) in args.iter_mut().zip(operands) {
            *arg = operand;
        }
        let work = self.program.dtype(operands[operands.len() - 1]);
        let (_, result) = op.rule().dtypes(work);
        self.push(Action::Apply { op, args }, result)
    }

    /// Writes a value to a view of the plan's shape and the value's dtype.
    pub fn store(&mut self, value: Value, output: ViewMut<'a>) {
        assert_eq!(self.program.dtype(value), output.dtype());
        self.program.outputs.push(value);
        self.outputs
            .push(self.whole(output.buffer(), output.layout(), output.dtype()));
    }

    /// As [`store`](Self::store), without the borrow.
    ///
    /// # Safety
    /// The view must repeat no element, and nothing else may read or write its buffer for as long
    /// as it is an output of the plan.
    #[inline]
    pub unsafe fn store_unshared(&mut self, value: Value, output: &View) {
        assert_eq!(self.program.dtype(value), output.dtype());
        self.program.outputs.push(value);
        self.outputs
            .push(self.whole(output.buffer(), output.layout(), output.dtype()));
    }

    /// Writes a value to new row-major memory that does not exist.
    ///
    /// # Safety
    /// The plan may be described, but must not be run.
    pub unsafe fn store_nowhere(&mut self, value: Value) {
        self.program.outputs.push(value);
        self.outputs.push(Access {
            buffer: None,
            offset: 0,
            strides: shape::contiguous(&self.shape),
            itemsize: self.program.dtype(value).itemsize(),
        });
    }

    /// An upper bound on the size of the kernel's arguments.
    #[inline]
    pub fn argument_bytes(&self) -> usize {
        // Each axis also has a size and a divisor, and one spare access ends the list.
        let accesses = self.inputs.len() + self.outputs.len() + 3;
        let words = FIXED_WORDS + self.words.len() + 2 * self.tables.len();
        accesses * self.access_bytes() + 8 * words
    }

    /// How many more inputs or outputs the kernel's arguments have room for.
    pub fn spare_accesses(&self) -> usize {
        MAX_ARGUMENT_BYTES.saturating_sub(self.argument_bytes()) / self.access_bytes()
    }

    /// An access is a start and a stride for each axis, and a reduction may add an axis.
    fn access_bytes(&self) -> usize {
        8 * (self.shape.len() + 2)
    }

    #[inline]
    fn push(&mut self, action: Action, dtype: DType) -> Value {
        self.program.steps.push(Step { action, dtype });
        self.program.steps.len() as Value - 1
    }

    /// An access that counts through an array's elements as the plan goes through its own.
    #[inline(always)]
    fn counter(&self, shape: &[usize], strides: &[isize], map: &AxisMap) -> Access {
        let mut access = Access {
            buffer: None,
            offset: 0,
            strides: shape::per_axis(self.shape.len(), |_| 0),
            itemsize: 0,
        };
        for ((&size, &stride), &entry) in shape.iter().zip(strides).zip(&map.0) {
            if let Ok(axis) = usize::try_from(entry) {
                assert_eq!(size, self.shape[axis]);
                access.strides[axis] += stride;
            } else {
                let index = isize::from(!entry);
                assert!(index < size as isize || self.size() == 0);
                access.offset += index * stride;
            }
        }
        access
    }

    /// An access to elements that have the plan's own shape.
    #[inline(always)]
    fn whole(&self, buffer: &Arc<Buffer>, layout: &Layout, dtype: DType) -> Access {
        assert!(shape::are_equal(&layout.shape, &self.shape));
        Access {
            buffer: Some(Arc::clone(buffer)),
            offset: layout.offset,
            strides: shape::copied(&layout.strides),
            itemsize: dtype.itemsize(),
        }
    }

    #[inline(always)]
    fn add_input(&mut self, access: Access) -> u16 {
        self.inputs.push(access);
        self.inputs.len() as u16 - 1
    }

    fn add_words(&mut self, words: &[u64]) -> u16 {
        let first = self.words.len();
        self.words.extend_from_slice(words);
        first as u16
    }
}
