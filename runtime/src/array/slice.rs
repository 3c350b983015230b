//! Slices: the `s!` macro, reading through them and writing through them.

use super::Operand;
use super::elementwise::Value;
use crate::dtype::Kind;
use crate::graph::{self, Expr, Region};
use crate::plan::Op;
use crate::shape::{self, Dims, Strides};
use crate::{Array, Int};
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

/// Describes a slice, with one entry for each axis: `s![0, 1..-1, ..;2, NewAxis, Ellipsis]`.
///
/// Negative numbers count from the end, ends are clamped, and missing trailing axes are whole.
/// A negative step reverses the range: `s![2..5;-1]` is 4, 3, 2.
#[macro_export]
macro_rules! s {
    ($($item:expr $(; $step:expr)?),* $(,)?) => {{
        #[allow(clippy::reversed_empty_ranges)]
        let items = [$($crate::SliceItem::from($item)$(.step($step))?),*];
        items
    }};
}

/// One entry of [`s!`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SliceItem {
    /// One index. The axis is dropped.
    Index(i128),
    /// A start, an end that is not included, and a step.
    Range(Option<i128>, Option<i128>, i128),
    /// Inserts an axis of size 1.
    NewAxis,
    /// As many whole axes as make the entries match the array.
    Ellipsis,
}

impl SliceItem {
    /// A range with this step.
    #[track_caller]
    #[must_use]
    pub fn step(self, step: impl Int) -> Self {
        let Self::Range(start, end, _) = self else {
            panic!("slice: only a range can have a step")
        };
        Self::Range(start, end, step.value())
    }

    fn through(start: Option<i128>, last: i128) -> Self {
        Self::Range(start, (last != -1).then_some(last + 1), 1)
    }
}

macro_rules! items {
    ($($type:ty: |$item:ident| $value:expr;)*) => {$(
        impl<I: Int> From<$type> for SliceItem {
            fn from($item: $type) -> Self {
                $value
            }
        }
    )*};
}
items! {
    I: |index| Self::Index(index.value());
    Range<I>: |range| Self::Range(Some(range.start.value()), Some(range.end.value()), 1);
    RangeFrom<I>: |range| Self::Range(Some(range.start.value()), None, 1);
    RangeTo<I>: |range| Self::Range(None, Some(range.end.value()), 1);
    RangeInclusive<I>: |range| Self::through(Some(range.start().value()), range.end().value());
    RangeToInclusive<I>: |range| Self::through(None, range.end.value());
}

impl From<RangeFull> for SliceItem {
    fn from(_: RangeFull) -> Self {
        Self::Range(None, None, 1)
    }
}

/// A slice applied to a shape.
struct Selection {
    region: Region,
    /// For each axis of the result, the array's axis that it comes from.
    sources: smallvec::SmallVec<[Option<usize>; 4]>,
}

impl Selection {
    #[track_caller]
    fn new(operation: &str, items: &[SliceItem], shape: &[usize]) -> Self {
        let used = items
            .iter()
            .filter(|item| matches!(item, SliceItem::Index(_) | SliceItem::Range(..)))
            .count();
        assert!(
            used <= shape.len(),
            "{operation}: {used} indices are too many for shape {shape:?}"
        );
        assert!(
            items
                .iter()
                .filter(|item| **item == SliceItem::Ellipsis)
                .count()
                < 2,
            "{operation}: a slice can have only one Ellipsis"
        );
        let (mut region, mut sources, mut axis) =
            (Region::whole(shape), smallvec::SmallVec::new(), 0);
        for &item in items {
            let size = shape.get(axis).map_or(0, |&size| size as i128);
            match item {
                SliceItem::NewAxis => sources.push(None),
                SliceItem::Ellipsis => {
                    sources.extend((axis..axis + shape.len() - used).map(Some));
                    axis += shape.len() - used;
                }
                SliceItem::Index(index) => {
                    assert!(
                        (-size..size).contains(&index),
                        "{operation}: index {index} is out of range for axis {axis} of shape {shape:?}"
                    );
                    (region.starts[axis], region.shape[axis]) =
                        (index.rem_euclid(size) as usize, 1);
                    axis += 1;
                }
                SliceItem::Range(start, end, step) => {
                    assert!(step != 0, "{operation}: a step cannot be zero");
                    let clamp =
                        |index: i128| if index < 0 { index + size } else { index }.clamp(0, size);
                    let (start, end) = (start.map_or(0, clamp), end.map_or(size, clamp));
                    region.shape[axis] =
                        ((end - start).max(0) as u128).div_ceil(step.unsigned_abs()) as usize;
                    region.starts[axis] = if step > 0 { start } else { (end - 1).max(0) } as usize;
                    region.steps[axis] = if region.shape[axis] > 1 {
                        step as isize
                    } else {
                        1
                    };
                    sources.push(Some(axis));
                    axis += 1;
                }
            }
        }
        sources.extend((axis..shape.len()).map(Some));
        Self { region, sources }
    }

    fn shape(&self) -> Dims {
        self.sources
            .iter()
            .map(|source| source.map_or(1, |axis| self.region.shape[axis]))
            .collect()
    }
}

macro_rules! updates {
    ($($name:ident: $op:ident, $doc:literal;)*) => {$(
        #[doc = $doc]
        #[track_caller]
        pub fn $name(&mut self, items: impl AsRef<[SliceItem]>, value: impl Into<Operand>) {
            self.write(stringify!($name), items.as_ref(), value.into(), Some(Op::$op));
        }
    )*};
}

impl Array {
    /// Part of the array, as in `a.slice(s![1..-1, ..;2])`. It shares the buffer until either is written.
    #[track_caller]
    pub fn slice(&self, items: impl AsRef<[SliceItem]>) -> Array {
        self.select(&Selection::new("slice", items.as_ref(), self.dims()))
    }

    #[track_caller]
    fn select(&self, selection: &Selection) -> Array {
        let Selection { region, sources } = selection;
        if region.shape == self.node.shape && region.steps.iter().all(|&step| step == 1) {
            return self.rearranged(selection.shape(), sources, 0);
        }
        let shape = selection.shape();
        shape::checked_size("slice", &shape);
        let mut view = region.within(&self.node.view(), self.dtype().itemsize());
        view.strides = sources
            .iter()
            .map(|source| source.map_or(0, |axis| view.strides[axis]))
            .collect::<Strides>();
        Array::hold(self.node.share(shape, view))
    }

    /// Part of the array along one axis.
    #[track_caller]
    pub(crate) fn along(&self, axis: usize, item: impl Into<SliceItem>) -> Array {
        self.slice(on_axis(axis, item.into()))
    }

    /// Writes to part of the array, as NumPy's `a[...] = value`. The value is broadcast and converted.
    #[track_caller]
    pub fn assign(&mut self, items: impl AsRef<[SliceItem]>, value: impl Into<Operand>) {
        self.write("assign", items.as_ref(), value.into(), None);
    }

    updates! {
        add_slice: Add, "Adds to part of the array, as NumPy's `a[...] += value`.";
        sub_slice: Subtract, "Subtracts from part of the array, as NumPy's `a[...] -= value`.";
        mul_slice: Multiply, "Multiplies part of the array, as NumPy's `a[...] *= value`.";
        div_slice: Divide, "Divides part of the array, as NumPy's `a[...] /= value`.";
    }

    #[track_caller]
    fn write(&mut self, operation: &str, items: &[SliceItem], value: Operand, op: Option<Op>) {
        let selection = Selection::new(operation, items, self.dims());
        let value = if op.is_some() {
            value.beside(self, operation)
        } else {
            self.to_store(value, operation)
        };
        let combine = op.map(|op| (op, op.rule().dtypes(self.dtype().promote(value.dtype())).0));
        if let Some((op, work)) = combine {
            self.check_holds(operation, work);
            assert!(op.works_in(work), "{operation}: not defined for {work}");
        }

        // The value's axes are matched to the slice's from the right, and then to the array's.
        let (shape, given) = (selection.shape(), value.dims());
        let sizes = || {
            given
                .iter()
                .rev()
                .zip(shape.iter().rev().chain(std::iter::repeat(&1)))
        };
        assert!(
            sizes().all(|(&given, &wanted)| given == 1 || given == wanted),
            "{operation}: a value of shape {given:?} does not broadcast to the slice's shape {shape:?}"
        );
        let mut sources = vec![None; self.ndim()];
        for (own, axis) in (0..given.len()).rev().zip(selection.sources.iter().rev()) {
            axis.inspect(|&axis| sources[axis] = Some(own));
        }
        let first = sources
            .iter()
            .position(Option::is_some)
            .unwrap_or(sources.len());
        let aligned = sources[first..]
            .iter()
            .map(|source| source.map_or(1, |axis| given[axis]))
            .collect();
        let value = { value }.rearranged(aligned, &sources[first..], 0);

        graph::prepare_operand(&value.node, shape.iter().product());
        if let Some(node) = graph::write(&self.node, &selection.region, &value.node, combine) {
            *self = Array::hold(node);
        }
    }

    /// A value that is about to be written into this array, in its dtype.
    #[track_caller]
    pub(super) fn to_store(&self, value: Operand, operation: &str) -> Array {
        if let Value::Scalar(number) = value.0 {
            return Array::lazy(
                Dims::new(),
                self.dtype(),
                self.device(),
                Expr::Fill(number.raw(self.dtype(), operation)),
            );
        }
        let value = value.beside(self, operation);
        let drops_imaginary =
            value.dtype().kind() == Kind::Complex && self.dtype().kind() != Kind::Complex;
        assert!(
            !drops_imaginary,
            "{operation}: complex values do not fit in {}; take real() or abs() first",
            self.dtype()
        );
        value.astype(self.dtype())
    }
}

/// A slice that takes `item` along one axis, and all of the others.
pub(crate) fn on_axis(axis: usize, item: SliceItem) -> Vec<SliceItem> {
    std::iter::repeat_n(SliceItem::from(..), axis)
        .chain([item])
        .collect()
}
