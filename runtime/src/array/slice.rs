//! Slices: the `s!` macro, reading through them and writing through them.

use super::{Array, Operand, apply, dispatch_write};
use crate::core::dtype::DType;
use crate::core::layout::{AxisSources, Region};
use crate::core::operation::Op;
use crate::core::primitive::{Primitive, Reindex};
use crate::core::shape::{self, Dims, Int};
use crate::graph::Input;
use smallvec::SmallVec;
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

/// Describes a slice, with one entry for each axis: `s![0, 1..-1, ..;2, NewAxis, Ellipsis]`.
///
/// Negative numbers count from the end, ends are clamped, and missing trailing axes are whole.
/// A negative step reverses the range: `s![2..5;-1]` is 4, 3, 2.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(arange(6).slice(s![1..;2]).to_vec::<i32>(), [1, 3, 5]);
/// ```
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
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let evens = cuprite::SliceItem::from(..).step(2);
    /// assert_eq!(arange(5).slice([evens]).to_vec::<i64>(), [0, 2, 4]);
    /// ```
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
    sources: AxisSources,
}

impl Selection {
    #[track_caller]
    fn new(operation: &str, items: &[SliceItem], shape: &[usize]) -> Self {
        let skipped = axes_in_ellipsis(operation, items, shape);
        let mut region = Region::whole(shape);
        let mut sources = AxisSources::new();
        let mut axis = 0;
        for &item in items {
            match item {
                SliceItem::NewAxis => sources.push(None),
                SliceItem::Ellipsis => {
                    sources.extend((axis..axis + skipped).map(Some));
                    axis += skipped;
                }
                SliceItem::Index(index) => {
                    let size = shape[axis] as i128;
                    assert!(
                        (-size..size).contains(&index),
                        "{operation}: index {index} is out of range for axis {axis} of shape {shape:?}"
                    );
                    region.starts[axis] = (if index < 0 { index + size } else { index }) as usize;
                    region.shape[axis] = 1;
                    axis += 1;
                }
                SliceItem::Range(start, end, step) => {
                    assert!(step != 0, "{operation}: a step cannot be zero");
                    take_range(&mut region, axis, start, end, step);
                    sources.push(Some(axis));
                    axis += 1;
                }
            }
        }
        for whole in axis..shape.len() {
            sources.push(Some(whole));
        }
        Self { region, sources }
    }

    fn shape(&self) -> Dims {
        let size_of = |source: &Option<usize>| source.map_or(1, |axis| self.region.shape[axis]);
        shape::per_axis(self.sources.len(), |axis| size_of(&self.sources[axis]))
    }

    /// A value that broadcasts to the slice, rearranged so that it broadcasts to the region.
    #[track_caller]
    fn align(&self, operation: &str, value: Array) -> Array {
        let given = value.dims();
        if given.is_empty()
            || self.sources.len() == self.region.shape.len()
                && shape::are_equal(given, &self.region.shape)
                && self.sources.iter().all(Option::is_some)
        {
            return value;
        }
        let shape = self.shape();
        let (extra, matched) = given.split_at(given.len().saturating_sub(shape.len()));
        assert!(
            extra.iter().all(|&size| size == 1) && shape::broadcasts_to(matched, &shape),
            "{operation}: a value of shape {given:?} does not broadcast to the slice's shape {shape:?}"
        );
        // The value's axes are matched to the slice's from the right, and those to the array's.
        let mut sources = AxisSources::from_elem(None, self.region.shape.len());
        for (own, &source) in (0..given.len()).rev().zip(self.sources.iter().rev()) {
            if let Some(axis) = source {
                sources[axis] = Some(own);
            }
        }
        let sources: AxisSources = sources.into_iter().skip_while(Option::is_none).collect();
        let size_of = |source: &Option<usize>| source.map_or(1, |axis| given[axis]);
        value.rearranged(sources.iter().map(size_of).collect(), sources)
    }
}

/// The number of axes that the items do not name.
#[track_caller]
fn axes_in_ellipsis(operation: &str, items: &[SliceItem], shape: &[usize]) -> usize {
    let names_axis = |item: &&SliceItem| matches!(item, SliceItem::Index(_) | SliceItem::Range(..));
    let named = items.iter().filter(names_axis).count();
    assert!(
        named <= shape.len(),
        "{operation}: {named} indices are too many for shape {shape:?}"
    );
    let ellipses = items.iter().filter(|item| **item == SliceItem::Ellipsis);
    assert!(
        ellipses.count() < 2,
        "{operation}: a slice can have only one Ellipsis"
    );
    shape.len() - named
}

/// Narrows a whole axis of a region to a range.
fn take_range(
    region: &mut Region,
    axis: usize,
    start: Option<i128>,
    end: Option<i128>,
    step: i128,
) {
    let size = region.shape[axis] as i128;
    let place = |index: i128| {
        let from_start = if index < 0 { index + size } else { index };
        from_start.clamp(0, size)
    };
    let start = start.map_or(0, place);
    let end = end.map_or(size, place);
    let length = (end - start).max(0) as usize;
    let count = match usize::try_from(step.unsigned_abs()) {
        Ok(1) => length,
        Ok(step) => length.div_ceil(step),
        Err(_) => length.min(1),
    };
    let first = if step > 0 { start } else { (end - 1).max(0) };
    region.shape[axis] = count;
    region.starts[axis] = first as usize;
    region.steps[axis] = if count > 1 { step as isize } else { 1 };
}

impl Array {
    /// Part of the array. It shares the buffer until either is written.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert!(m.slice(s![.., 1..]).array_equal(array([[2, 3], [5, 6]])));
    /// ```
    #[track_caller]
    pub fn slice(&self, items: impl AsRef<[SliceItem]>) -> Array {
        self.select(items.as_ref())
    }

    #[track_caller]
    fn select(&self, items: &[SliceItem]) -> Array {
        let Selection { region, sources } = Selection::new("slice", items, self.dims());
        shape::check_axes("slice", sources.len());
        self.reindexed(Reindex::Slice { region, sources })
    }

    /// Part of the array along one axis.
    #[track_caller]
    pub(crate) fn along(&self, axis: usize, item: impl Into<SliceItem>) -> Array {
        let mut items = SmallVec::<[SliceItem; 4]>::from_elem(SliceItem::from(..), axis);
        items.push(item.into());
        self.select(&items)
    }

    /// Writes to part of the array, as NumPy's `a[...] = value`. The value is broadcast and
    /// converted.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let mut m = array([[1, 2, 3], [4, 5, 6]]);
    /// m.assign(s![.., 0], 0);
    /// assert!(m.array_equal(array([[0, 2, 3], [0, 5, 6]])));
    /// ```
    #[track_caller]
    pub fn assign(&mut self, items: impl AsRef<[SliceItem]>, value: impl Into<Operand>) {
        self.write("assign", items.as_ref(), value.into(), None);
    }

    /// Adds to part of the array, as NumPy's `a[...] += value`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let mut v = array([1.0, 4.0, 9.0]);
    /// v.add_slice(s![1..], 1);
    /// assert_eq!(v.to_vec::<f64>(), [1.0, 5.0, 10.0]);
    /// ```
    #[track_caller]
    pub fn add_slice(&mut self, items: impl AsRef<[SliceItem]>, value: impl Into<Operand>) {
        self.write("add_slice", items.as_ref(), value.into(), Some(Op::Add));
    }

    /// Subtracts from part of the array, as NumPy's `a[...] -= value`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let mut v = array([1.0, 4.0, 9.0]);
    /// v.sub_slice(s![1..], 1);
    /// assert_eq!(v.to_vec::<f64>(), [1.0, 3.0, 8.0]);
    /// ```
    #[track_caller]
    pub fn sub_slice(&mut self, items: impl AsRef<[SliceItem]>, value: impl Into<Operand>) {
        self.write(
            "sub_slice",
            items.as_ref(),
            value.into(),
            Some(Op::Subtract),
        );
    }

    /// Multiplies part of the array, as NumPy's `a[...] *= value`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let mut v = array([1.0, 4.0, 9.0]);
    /// v.mul_slice(s![1..], 2);
    /// assert_eq!(v.to_vec::<f64>(), [1.0, 8.0, 18.0]);
    /// ```
    #[track_caller]
    pub fn mul_slice(&mut self, items: impl AsRef<[SliceItem]>, value: impl Into<Operand>) {
        self.write(
            "mul_slice",
            items.as_ref(),
            value.into(),
            Some(Op::Multiply),
        );
    }

    /// Divides part of the array, as NumPy's `a[...] /= value`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let mut v = array([1.0, 4.0, 9.0]);
    /// v.div_slice(s![1..], 2);
    /// assert_eq!(v.to_vec::<f64>(), [1.0, 2.0, 4.5]);
    /// ```
    #[track_caller]
    pub fn div_slice(&mut self, items: impl AsRef<[SliceItem]>, value: impl Into<Operand>) {
        self.write("div_slice", items.as_ref(), value.into(), Some(Op::Divide));
    }

    #[track_caller]
    fn write(&mut self, operation: &str, items: &[SliceItem], value: Operand, op: Option<Op>) {
        let selection = Selection::new(operation, items, self.dims());
        let (value, combine) = match op {
            None => (value.for_storing_in(self, operation), None),
            Some(op) => {
                let value = value.beside(self, operation);
                let work = self.dtype_to_combine(operation, op, value.dtype());
                (value, Some((op, work)))
            }
        };
        let value = selection.align(operation, value);
        let region = selection.region;
        match combine {
            // A tape then keeps the old values of this part alone.
            Some((op @ (Op::Multiply | Op::Divide), _)) if self.is_taped() || value.is_taped() => {
                let result = apply(op, &[self.region(&region).into(), value.into()]);
                self.write_region(region, result.astype(self.dtype()), None);
            }
            _ => self.write_region(region, value, combine),
        }
    }

    /// The elements of a region, with all axes.
    #[track_caller]
    pub(crate) fn region(&self, region: &Region) -> Array {
        self.reindexed(Reindex::Slice {
            region: region.clone(),
            sources: (0..self.ndim()).map(Some).collect(),
        })
    }

    #[track_caller]
    #[inline]
    pub(crate) fn write_region(
        &mut self,
        region: Region,
        value: Array,
        combine: Option<(Op, DType)>,
    ) {
        let inputs = &mut [
            Input::Target(&mut self.node),
            Input::Given(Some(value.node.into_node())),
        ];
        dispatch_write(Primitive::Write { region, combine }, inputs);
    }

    /// The dtype in which part of this array is combined with a value.
    #[track_caller]
    fn dtype_to_combine(&self, operation: &str, op: Op, value: DType) -> DType {
        let (work, _) = op.rule().dtypes(self.dtype().promote(value));
        self.check_holds(operation, work);
        assert!(op.works_in(work), "{operation}: not defined for {work}");
        work
    }
}
