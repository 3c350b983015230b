//! Builds a plan, one value at a time.

use super::{Access, Action, Plan, Program, Step, Turns, Value};
use crate::core::dtype::DType;
use crate::core::layout::Layout;
use crate::core::operation::Op;
use crate::core::pool::Buffer;
use crate::core::primitive::Reducer;
use crate::core::scalar::{Raw, Scalar};
use crate::core::shape::{self, Dims, MAX_AXES};
use crate::core::view::{View, ViewMut};
use smallvec::SmallVec;
use std::marker::PhantomData;
use std::sync::Arc;

/// The most that a kernel's parameters may take before CUDA 12.1, and on cards before Volta.
/// Every device keeps to it, so that a program has the same kernels everywhere.
pub(crate) const MAX_ARGUMENT_BYTES: usize = 4096;
/// An upper bound on the arguments that do not grow with a plan, in 8-byte words.
const FIXED_WORDS: usize = 24;

/// For each axis of an array, the outer axis that it follows, or the index that it stays at.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct AxisMap([i8; MAX_AXES]);

impl AxisMap {
    /// Every axis stays at index 0. An index is kept as its complement, which is negative.
    pub const AT_ZERO: Self = Self([!0; MAX_AXES]);

    /// The entry of an axis that follows the turns of a fold.
    const TURN: i8 = i8::MAX;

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

    pub fn follow_turns(&mut self, axis: usize) {
        self.0[axis] = Self::TURN;
    }

    /// The outer axis that an axis follows, if it does.
    pub fn outer(&self, axis: usize) -> Option<usize> {
        let entry = Some(self.0[axis]).filter(|&entry| entry != Self::TURN)?;
        entry.try_into().ok()
    }

    /// The map of an array that has `axes` as well. Those stay at index 0.
    pub fn with_axes(&self, axes: &[usize]) -> Self {
        let mut map = Self::AT_ZERO;
        let others = (0..MAX_AXES).filter(|axis| !axes.contains(axis));
        for (axis, entry) in others.zip(self.0) {
            map.0[axis] = entry;
        }
        map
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

/// A plan's own program, while the body of a fold is being built.
pub(crate) struct OpenFold {
    program: Program,
    first_input: usize,
}

impl<'a> Plan<'a> {
    #[inline]
    pub fn new(shape: &[usize]) -> Self {
        Self {
            shape: shape::copied(shape),
            reduced: Dims::new(),
            program: Program::default(),
            inputs: SmallVec::new(),
            outputs: SmallVec::new(),
            words: SmallVec::new(),
            tables: Vec::new(),
            in_place: false,
            rest: None,
            writes: PhantomData,
        }
    }

    /// The elements of a view that broadcasts to the plan's shape.
    pub fn load(&mut self, view: &View) -> Value {
        let map = AxisMap::identity(&self.shape).of_operand(self.shape.len(), view.shape());
        self.load_mapped(view, &map)
    }

    pub fn load_mapped(&mut self, view: &View, map: &AxisMap) -> Value {
        let access = self.mapped(view, map);
        let input = self.add_input(access);
        self.push(Action::Load { input }, view.dtype())
    }

    /// The elements of a view, shifted round along one of its axes by less than its length.
    pub fn roll(&mut self, view: &View, axis: usize, shift: usize, map: &AxisMap) -> Value {
        let mut access = self.mapped(view, map);
        access.is_rolled = true;
        let input = self.add_input(access);
        let along = shape::per_axis(view.shape().len(), |other| isize::from(other == axis));
        self.add_input(self.counter(view.shape(), &along, map));
        let (length, shift) = (view.shape()[axis] as isize, shift as isize);
        let stride = view.layout().strides[axis];
        let words = [shift, (length - shift) * stride, -shift * stride];
        let word = self.add_words(&words.map(|word| word as u64));
        self.push(Action::Roll { input, word }, view.dtype())
    }

    /// Sets the program aside, so that the values that follow make up a fold's body.
    pub fn begin_fold(&mut self) -> OpenFold {
        OpenFold {
            program: std::mem::take(&mut self.program),
            first_input: self.inputs.len(),
        }
    }

    /// Reduces a value of the body over so many turns.
    pub fn end_fold(
        &mut self,
        open: OpenFold,
        reducer: Reducer,
        value: Value,
        turns: usize,
    ) -> Value {
        let mut body = std::mem::replace(&mut self.program, open.program);
        let dtype = body.dtype(value);
        body.outputs.push(value);
        self.program.bodies.push(body);
        for input in &mut self.inputs[open.first_input..] {
            input.fold.get_or_insert(Turns { turns, stride: 0 });
        }
        let action = Action::Fold {
            reducer,
            body: self.program.bodies.len() as u16 - 1,
            word: self.add_words(&[turns as u64]),
        };
        self.push(action, dtype)
    }

    /// Adds an axis to reduce over, along which all that the plan has so far stays the same.
    pub fn add_reduced_axis(&mut self, size: usize) {
        self.reduced.push(self.shape.len());
        self.shape.push(size);
        for access in self.inputs.iter_mut().chain(&mut self.outputs) {
            access.strides.push(0);
        }
    }

    /// A value reduced over the plan's reduced axes. Positions count through those in order.
    pub fn reduce(&mut self, reducer: Reducer, value: Value) -> Value {
        let is_same = |step: &Step| matches!(step.action, Action::Reduce { reducer: other, args } if (other, args[0]) == (reducer, value));
        if let Some(known) = self.program.steps.iter().position(is_same) {
            return known as Value;
        }
        let (position, dtype) = match reducer.takes_position() {
            true => (self.position_in_row(), DType::I64),
            false => (0, self.program.dtype(value)),
        };
        let args = [value, position];
        self.push(Action::Reduce { reducer, args }, dtype)
    }

    fn position_in_row(&mut self) -> Value {
        let shape = self.shape.clone();
        let mut strides = shape::per_axis(shape.len(), |_| 0);
        let mut stride = 1;
        for &axis in self.reduced.iter().rev() {
            strides[axis] = stride;
            stride *= shape[axis] as isize;
        }
        self.position(&shape, &strides, &AxisMap::identity(&shape))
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

    /// The random bits of an array of this shape. `base` has two `U64`s to add to the key.
    pub fn random(
        &mut self,
        key: Raw,
        base: Option<&View>,
        (shape, dtype): (&[usize], DType),
        map: &AxisMap,
    ) -> Value {
        let input = self.add_input(self.counter(shape, &shape::contiguous(shape), map));
        let word = self.add_words(&key);
        let base = base.map(|base| self.add_table(base));
        self.push(Action::Random { input, word, base }, dtype)
    }

    pub fn number(&mut self, value: impl Into<Scalar>, dtype: DType) -> Value {
        self.scalar(value.into().raw(dtype, "a constant"), dtype)
    }

    pub fn scalar(&mut self, value: Raw, dtype: DType) -> Value {
        let word = self.add_words(&value[..dtype.itemsize().div_ceil(8)]);
        self.push(Action::Scalar { word }, dtype)
    }

    /// The elements of a table at row-major `I64` positions. None is read from outside its buffer.
    pub fn gather(&mut self, table: &View, mut index: Value) -> Value {
        let dtype = table.dtype();
        let table = if table.layout().is_contiguous() {
            self.add_table(table)
        } else {
            let span = table.with_layout(table.layout().span());
            index = self.place_in(table.layout(), span.layout().offset, index);
            self.add_table(&span)
        };
        self.push(Action::Gather { index, table }, dtype)
    }

    /// How far from `origin` in a buffer the element at a row-major position lies.
    fn place_in(&mut self, layout: &Layout, origin: isize, mut position: Value) -> Value {
        let mut place = self.number((layout.offset - origin) as i64, DType::I64);
        let with = |plan: &mut Self, op, value, number: i64| {
            let number = plan.number(number, DType::I64);
            plan.apply(op, &[value, number])
        };
        for axis in (0..layout.shape.len()).rev() {
            let mut index = position;
            if axis > 0 {
                position = with(self, Op::FloorDivide, index, layout.shape[axis] as i64);
                let whole = with(self, Op::Multiply, position, layout.shape[axis] as i64);
                index = self.apply(Op::Subtract, &[index, whole]);
            }
            let distance = with(self, Op::Multiply, index, layout.strides[axis] as i64);
            place = self.apply(Op::Add, &[place, distance]);
        }
        place
    }

    #[inline]
    pub fn cast(&mut self, value: Value, dtype: DType) -> Value {
        let own = self.program.dtype(value);
        if own == dtype {
            return value;
        }
        // A back end converts a half to `F32` only, and makes one from that or from `F64`.
        let value = match own {
            _ if own.is_half() && dtype != DType::F32 => self.cast(value, DType::F32),
            DType::F32 | DType::F64 => value,
            _ if dtype.is_half() => self.cast(value, own.promote(DType::F32).real()),
            _ => value,
        };
        self.push(Action::Cast { value }, dtype)
    }

    /// An operation on values that already have the dtype that it works in.
    pub fn apply(&mut self, op: Op, operands: &[Value]) -> Value {
        let mut args = [0; 3];
        assert_eq!(operands.len(), op.arity());
        let work = self.program.dtype(operands[operands.len() - 1]);
        let (_, result) = op.rule().dtypes(work);
        for (arg, &operand) in args.iter_mut().zip(operands) {
            *arg = operand;
        }
        if !work.is_half() {
            return self.push(Action::Apply { op, args }, result);
        }
        // Each result is rounded, so that it is the same whether it is stored or not.
        for arg in &mut args[..operands.len()] {
            *arg = self.cast(*arg, self.program.dtype(*arg).widened());
        }
        let wide = self.push(Action::Apply { op, args }, result.widened());
        self.cast(wide, result)
    }

    /// Writes a value to a view of its dtype. The view has the plan's shape, but for the axes that
    /// were added to reduce over.
    pub fn store(&mut self, value: Value, output: ViewMut<'a>) {
        assert_eq!(self.program.dtype(value), output.dtype());
        self.program.outputs.push(value);
        let access = self.whole(output.buffer(), output.layout(), output.dtype());
        self.outputs.push(access);
    }

    /// Writes a value to a view whose axes run as `map` says, without borrowing it.
    ///
    /// # Safety
    /// The view must repeat no element, and only a reduced axis may have none that follows it.
    /// Nothing else may read or write those elements for as long as it is an output of the plan.
    #[inline]
    pub unsafe fn store_unshared(&mut self, value: Value, output: &View, map: &AxisMap) {
        assert_eq!(self.program.dtype(value), output.dtype());
        self.program.outputs.push(value);
        let access = self.mapped(output, map);
        self.outputs.push(access);
    }

    /// Writes a value to new row-major memory of this shape that does not exist.
    ///
    /// # Safety
    /// The plan may be described, but must not be run.
    pub unsafe fn store_nowhere(&mut self, value: Value, shape: &[usize]) {
        self.program.outputs.push(value);
        let mut access = self.counter(shape, &shape::contiguous(shape), &AxisMap::identity(shape));
        access.itemsize = self.program.dtype(value).itemsize();
        self.outputs.push(access);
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

    /// An access is a start and a stride for each axis and for folds. A reduction may add an axis.
    fn access_bytes(&self) -> usize {
        8 * (self.shape.len() + 2 + usize::from(!self.program.bodies.is_empty()))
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
            fold: None,
            is_rolled: false,
        };
        for ((&size, &stride), &entry) in shape.iter().zip(strides).zip(&map.0) {
            if entry == AxisMap::TURN {
                let turns = size;
                access.fold = Some(Turns { turns, stride });
            } else if let Ok(axis) = usize::try_from(entry) {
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

    #[inline(always)]
    fn mapped(&self, view: &View, map: &AxisMap) -> Access {
        let layout = view.layout();
        let mut access = self.counter(&layout.shape, &layout.strides, map);
        access.buffer = Some(Arc::clone(view.buffer()));
        access.offset += layout.offset;
        access.itemsize = view.dtype().itemsize();
        access
    }

    /// An access to elements that have the plan's own shape, but for added axes.
    #[inline(always)]
    fn whole(&self, buffer: &Arc<Buffer>, layout: &Layout, dtype: DType) -> Access {
        let axes = layout.shape.len();
        assert!(shape::are_equal(&layout.shape, &self.shape[..axes]));
        assert!((axes..self.shape.len()).all(|axis| self.reduced.contains(&axis)));
        let stride = |axis: usize| layout.strides.get(axis).copied().unwrap_or(0);
        Access {
            buffer: Some(Arc::clone(buffer)),
            offset: layout.offset,
            strides: shape::per_axis(self.shape.len(), stride),
            itemsize: dtype.itemsize(),
            fold: None,
            is_rolled: false,
        }
    }

    fn add_table(&mut self, table: &View) -> u16 {
        assert!(table.layout().is_contiguous());
        self.tables.push(table.clone());
        self.tables.len() as u16 - 1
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
