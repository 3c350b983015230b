//! Shapes and axes: what callers may pass for them, and their checks.

use smallvec::SmallVec;

/// The most axes that an array may have.
pub const MAX_AXES: usize = 16;

/// Lists for up to this many axes need no allocation.
const INLINE_AXES: usize = 4;

pub(crate) type Dims = SmallVec<[usize; INLINE_AXES]>;
/// Steps between neighbours along each axis, in elements.
pub(crate) type Strides = SmallVec<[isize; INLINE_AXES]>;

/// An integer of any type, for a size, an axis or an index.
#[diagnostic::on_unimplemented(
    message = "a size, axis or index must be an integer, not `{Self}`",
    note = "write `100_000_000` or `1e8 as usize`"
)]
pub trait Int: Copy {
    /// The value.
    ///
    /// ```
    /// assert_eq!(cuprite::Int::value(3_u8), 3);
    /// ```
    fn value(self) -> i128;
}

macro_rules! ints {
    ($($type:ty),*) => {$(
        impl Int for $type {
            fn value(self) -> i128 {
                self as i128
            }
        }
    )*};
}
ints!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

/// One integer or several, for a shape or a list of axes: `5`, `[2, 3]`, `(n, 3)`, a slice or a
/// `Vec`.
#[diagnostic::on_unimplemented(
    message = "a shape or axis must be one or more integers, not `{Self}`",
    note = "write `100_000_000` or `1e8 as usize`; several go in a tuple, as in `(n, 3)`"
)]
pub trait Ints {
    /// The values.
    ///
    /// ```
    /// assert_eq!(cuprite::Ints::values(&(2, 3)), [2, 3]);
    /// ```
    fn values(&self) -> Vec<i128>;
}

macro_rules! single_ints {
    ($($type:ty),*) => {$(
        impl Ints for $type {
            fn values(&self) -> Vec<i128> {
                vec![self.value()]
            }
        }
    )*};
}
single_ints!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

impl<I: Int> Ints for [I] {
    fn values(&self) -> Vec<i128> {
        self.iter().map(|int| int.value()).collect()
    }
}

impl<I: Int, const N: usize> Ints for [I; N] {
    fn values(&self) -> Vec<i128> {
        self[..].values()
    }
}

impl<I: Int> Ints for Vec<I> {
    fn values(&self) -> Vec<i128> {
        self[..].values()
    }
}

impl<T: Ints + ?Sized> Ints for &T {
    fn values(&self) -> Vec<i128> {
        (**self).values()
    }
}

macro_rules! tuple_ints {
    ($(($($name:ident $index:tt),*))*) => {$(
        impl<$($name: Int),*> Ints for ($($name,)*) {
            fn values(&self) -> Vec<i128> {
                vec![$(self.$index.value()),*]
            }
        }
    )*};
}
tuple_ints!(() (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));

/// A value for each axis. A launch makes many such lists, and this is several times faster than
/// `SmallVec`'s own `clone` and `collect`.
#[inline(always)]
pub(crate) fn per_axis<T: Default>(
    axes: usize,
    mut value: impl FnMut(usize) -> T,
) -> SmallVec<[T; INLINE_AXES]> {
    if axes > INLINE_AXES {
        return SmallVec::from_vec((0..axes).map(value).collect());
    }
    let mut padded: [T; INLINE_AXES] = Default::default();
    for (axis, entry) in padded.iter_mut().enumerate() {
        if axis < axes {
            *entry = value(axis);
        }
    }
    SmallVec::from_buf_and_len(padded, axes)
}

#[inline(always)]
pub(crate) fn copied<T: Copy + Default>(values: &[T]) -> SmallVec<[T; INLINE_AXES]> {
    per_axis(values.len(), |axis| values[axis])
}

/// For so few sizes, a loop is faster than the `memcmp` that `==` calls.
#[inline(always)]
pub(crate) fn are_equal(a: &[usize], b: &[usize]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a == b)
}

/// A shape from a caller.
#[track_caller]
pub(crate) fn dims(operation: &str, values: &[i128]) -> Dims {
    assert!(
        values.iter().all(|&size| size >= 0),
        "{operation}: sizes cannot be negative: {values:?}"
    );
    let shape: Dims = values
        .iter()
        .map(|&size| usize::try_from(size).unwrap_or(usize::MAX))
        .collect();
    checked_size(operation, &shape);
    shape
}

/// A length from a caller.
#[track_caller]
pub(crate) fn length(operation: &str, value: impl Int) -> usize {
    #[track_caller]
    fn checked(operation: &str, value: i128) -> usize {
        dims(operation, &[value])[0]
    }
    checked(operation, value.value())
}

/// The number of elements. Every offset in bytes within such an array fits an `isize`.
#[track_caller]
pub(crate) fn checked_size(operation: &str, shape: &[usize]) -> usize {
    check_axes(operation, shape.len());
    let extent = shape.iter().try_fold(16isize, |product, &size| {
        product.checked_mul(size.max(1).try_into().ok()?)
    });
    assert!(
        extent.is_some(),
        "{operation}: the shape {shape:?} has too many elements"
    );
    shape.iter().product()
}

#[track_caller]
pub(crate) fn check_axes(operation: &str, count: usize) {
    assert!(
        count <= MAX_AXES,
        "{operation}: {count} axes are more than the limit of {MAX_AXES}"
    );
}

/// An axis from a caller. Negative ones count from the end.
#[track_caller]
pub(crate) fn axis(operation: &str, axis: i128, shape: &[usize]) -> usize {
    let count = shape.len() as i128;
    assert!(
        (-count..count).contains(&axis),
        "{operation}: axis {axis} is out of range for shape {shape:?}"
    );
    (if axis < 0 { axis + count } else { axis }) as usize
}

/// Distinct axes from a caller.
#[track_caller]
pub(crate) fn axes(operation: &str, values: &[i128], shape: &[usize]) -> Dims {
    let mut all = Dims::new();
    for &value in values {
        let next = axis(operation, value, shape);
        assert!(
            !all.contains(&next),
            "{operation}: axis {value} is repeated in {values:?}"
        );
        all.push(next);
    }
    all
}

/// The shape that two shapes broadcast to.
#[track_caller]
pub(crate) fn broadcast(operation: &str, a: &[usize], b: &[usize]) -> Dims {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = copied(long);
    for (size, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *size == 1 {
            *size = other;
        }
        assert!(
            other == 1 || other == *size,
            "{operation}: shapes {a:?} and {b:?} do not broadcast: from the right, sizes must be equal or 1"
        );
    }
    shape
}

/// Whether broadcasting stretches one shape to exactly the other.
pub(crate) fn broadcasts_to(shape: &[usize], target: &[usize]) -> bool {
    let mut pairs = shape.iter().rev().zip(target.iter().rev());
    shape.len() <= target.len() && pairs.all(|(&size, &wanted)| size == 1 || size == wanted)
}

/// The strides of row-major storage.
#[inline]
pub(crate) fn contiguous(shape: &[usize]) -> Strides {
    let mut strides = per_axis(shape.len(), |_| 1);
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis] * shape[axis].max(1) as isize;
    }
    strides
}

pub(crate) fn is_contiguous(shape: &[usize], strides: &[isize]) -> bool {
    let mut expected = 1;
    for (&size, &stride) in shape.iter().zip(strides).rev() {
        if size != 1 && stride != expected {
            return false;
        }
        expected *= size as isize;
    }
    true
}

/// The sizes before, along and after an axis.
pub(crate) fn around(shape: &[usize], axis: usize) -> [usize; 3] {
    [
        shape[..axis].iter().product(),
        shape[axis],
        shape[axis + 1..].iter().product(),
    ]
}

/// The number of elements, not counting those that a stride of 0 repeats.
#[inline]
pub(crate) fn distinct_size(shape: &[usize], strides: &[isize]) -> usize {
    let counted = |(&size, &stride): (&usize, &isize)| if stride == 0 { size.min(1) } else { size };
    shape.iter().zip(strides).map(counted).product()
}

/// The sizes of the axes that a reduction over `axes` keeps.
pub(crate) fn kept(shape: &[usize], axes: &[usize]) -> Dims {
    let kept_axes = (0..shape.len()).filter(|axis| !axes.contains(axis));
    kept_axes.map(|axis| shape[axis]).collect()
}

/// The number of elements along some axes.
pub(crate) fn count(shape: &[usize], axes: &[usize]) -> usize {
    axes.iter().map(|&axis| shape[axis]).product()
}
