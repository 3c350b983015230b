//! The inner loops of each reduction, for each dtype.

use super::loops::simd;
use super::number::Ring;
use super::{slice, slice_mut};
use crate::dtype::with_real_type;
use crate::plan::Reducer;
use crate::{DType, Scalar};
use num_complex::Complex;

/// A block of values, with their positions if the reducer takes them.
#[derive(Clone, Copy)]
pub(super) struct Values {
    pub values: usize,
    pub positions: usize,
    pub rows: usize,
    pub columns: usize,
}

/// Loops over running totals, given by address. Each total takes `total_size` bytes.
pub(super) struct Loops {
    pub total_size: usize,
    pub result_size: usize,
    pub clear: unsafe fn(usize, usize),
    /// Takes each row into its own total.
    pub rows: unsafe fn(usize, Values),
    /// Takes each column into its own total.
    pub columns: unsafe fn(usize, Values),
    /// Merges the second list of totals into the first.
    pub merge: unsafe fn(usize, usize, usize),
    /// Writes totals as results at the second address.
    pub finish: unsafe fn(usize, usize, usize),
}

pub(super) fn loops(reducer: Reducer, dtype: DType) -> Loops {
    macro_rules! arithmetic {
        ($multiply:expr) => {
            match dtype {
                DType::I64 | DType::U64 => of::<Arithmetic<u64, u64, $multiply>>(),
                DType::F32 => of::<Arithmetic<f32, f64, $multiply>>(),
                DType::F64 => of::<Arithmetic<f64, f64, $multiply>>(),
                DType::C64 => of::<Arithmetic<Complex<f32>, Complex<f64>, $multiply>>(),
                DType::C128 => of::<Arithmetic<Complex<f64>, Complex<f64>, $multiply>>(),
                narrow => unreachable!("{narrow} is widened before it is totalled"),
            }
        };
    }
    match reducer {
        Reducer::Sum => arithmetic!(false),
        Reducer::Prod => arithmetic!(true),
        Reducer::Min => with_real_type!(dtype, T => of::<Extreme<T, false>>()),
        Reducer::Max => with_real_type!(dtype, T => of::<Extreme<T, true>>()),
        Reducer::ArgMin => with_real_type!(dtype, T => of::<Place<T, false>>()),
        Reducer::ArgMax => with_real_type!(dtype, T => of::<Place<T, true>>()),
    }
}

trait Reduction {
    type Value: Copy;
    type Total: Copy;
    type Result;
    fn empty() -> Self::Total;
    fn lift(value: Self::Value, position: i64) -> Self::Total;
    fn merge(a: Self::Total, b: Self::Total) -> Self::Total;
    fn finish(total: Self::Total) -> Self::Result;
    /// Takes a row into a total.
    fn fold(total: Self::Total, values: &[Self::Value], positions: &[i64]) -> Self::Total;
}

// SAFETY, for every block here: the caller of a loop passes addresses of as many items as it states.
fn of<R: Reduction>() -> Loops {
    #[inline(always)]
    unsafe fn rows_of<'a, R: Reduction + 'a>(
        block: Values,
    ) -> impl Iterator<Item = (&'a [R::Value], &'a [i64])> {
        let (values, positions) = unsafe {
            (
                slice(block.values, block.rows * block.columns),
                slice(block.positions, block.rows * block.columns),
            )
        };
        values
            .chunks_exact(block.columns)
            .zip(positions.chunks_exact(block.columns))
    }
    Loops {
        total_size: size_of::<R::Total>(),
        result_size: size_of::<R::Result>(),
        clear: |totals, count| unsafe { slice_mut(totals, count).fill(R::empty()) },
        rows: |totals, block| {
            simd(
                #[inline(always)]
                || unsafe {
                    for (total, (values, positions)) in slice_mut(totals, block.rows)
                        .iter_mut()
                        .zip(rows_of::<R>(block))
                    {
                        *total = R::fold(*total, values, positions);
                    }
                },
            )
        },
        columns: |totals, block| {
            simd(
                #[inline(always)]
                || unsafe {
                    let totals = slice_mut(totals, block.columns);
                    for (values, positions) in rows_of::<R>(block) {
                        for ((total, &value), &position) in
                            totals.iter_mut().zip(values).zip(positions)
                        {
                            *total = R::merge(*total, R::lift(value, position));
                        }
                    }
                },
            )
        },
        merge: |totals, others, count| unsafe {
            slice_mut(totals, count)
                .iter_mut()
                .zip(slice(others, count))
                .for_each(|(total, &other)| *total = R::merge(*total, other));
        },
        finish: |totals, out, count| unsafe {
            slice_mut(out, count)
                .iter_mut()
                .zip(slice(totals, count))
                .for_each(|(out, &total)| *out = R::finish(total));
        },
    }
}

/// Folds in independent lanes, which the compiler turns into vector instructions.
#[inline(always)]
fn fold_lanes<T: Copy>(values: &[T], empty: T, merge: impl Fn(T, T) -> T) -> T {
    const LANES: usize = 32;
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut total = empty;
    if !chunks.is_empty() {
        let mut lanes = [empty; LANES];
        for chunk in chunks {
            for i in 0..LANES {
                lanes[i] = merge(lanes[i], chunk[i]);
            }
        }
        // Passing through memory keeps the compiler from shuffling lanes inside the loop above.
        let lanes = std::hint::black_box(lanes);
        let quarter: [T; 8] = std::array::from_fn(|i| {
            merge(
                merge(lanes[i], lanes[i + 8]),
                merge(lanes[i + 16], lanes[i + 24]),
            )
        });
        total = quarter.into_iter().fold(empty, &merge);
    }
    rest.iter().fold(total, |total, &value| merge(total, value))
}

/// Sums or products of `T`, with totals kept in the wider `W`.
struct Arithmetic<T, W, const MULTIPLY: bool>(T, W);

#[inline(always)]
fn combine<T: Ring, const MULTIPLY: bool>(a: T, b: T) -> T {
    if MULTIPLY { a.times(b) } else { a.plus(b) }
}

impl<T: Ring + crate::Element, W: Ring + crate::Element, const MULTIPLY: bool> Reduction
    for Arithmetic<T, W, MULTIPLY>
{
    type Value = T;
    type Total = W;
    type Result = T;

    fn empty() -> W {
        if MULTIPLY { W::UNIT } else { W::default() }
    }

    #[inline(always)]
    fn lift(value: T, _: i64) -> W {
        Into::<Scalar>::into(value).to()
    }

    #[inline(always)]
    fn merge(a: W, b: W) -> W {
        combine::<W, MULTIPLY>(a, b)
    }

    fn finish(total: W) -> T {
        Into::<Scalar>::into(total).to()
    }

    #[inline(always)]
    fn fold(total: W, values: &[T], _: &[i64]) -> W {
        let own = fold_lanes(
            values,
            if MULTIPLY { T::UNIT } else { T::default() },
            combine::<T, MULTIPLY>,
        );
        Self::merge(total, Self::lift(own, 0))
    }
}

trait Bounded: Copy + PartialOrd {
    const BOUNDS: [Self; 2];
}

macro_rules! bounded {
    ($($($type:ty),+: $bounds:expr;)*) => {$($(
        impl Bounded for $type {
            const BOUNDS: [Self; 2] = $bounds;
        }
    )+)*};
}
bounded! {
    bool: [false, true];
    u8, i32, u32, i64, u64: [Self::MIN, Self::MAX];
    f32, f64: [Self::NEG_INFINITY, Self::INFINITY];
}

#[inline(always)]
fn is_nan<T: PartialOrd>(value: T) -> bool {
    value.partial_cmp(&value).is_none()
}

struct Extreme<T, const MAX: bool>(T);

impl<T: Bounded, const MAX: bool> Reduction for Extreme<T, MAX> {
    type Value = T;
    type Total = T;
    type Result = T;

    fn empty() -> T {
        T::BOUNDS[usize::from(!MAX)]
    }

    #[inline(always)]
    fn lift(value: T, _: i64) -> T {
        value
    }

    #[inline(always)]
    fn merge(a: T, b: T) -> T {
        if (if MAX { b > a } else { b < a }) | is_nan(b) {
            b
        } else {
            a
        }
    }

    fn finish(total: T) -> T {
        total
    }

    #[inline(always)]
    fn fold(total: T, values: &[T], _: &[i64]) -> T {
        Self::merge(total, fold_lanes(values, Self::empty(), Self::merge))
    }
}

/// The first position of the extreme, or of the first NaN.
struct Place<T, const MAX: bool>(T);

impl<T: Bounded, const MAX: bool> Reduction for Place<T, MAX> {
    type Value = T;
    type Total = (T, i64);
    type Result = i64;

    fn empty() -> (T, i64) {
        (Extreme::<T, MAX>::empty(), i64::MAX)
    }

    #[inline(always)]
    fn lift(value: T, position: i64) -> (T, i64) {
        (value, position)
    }

    #[inline(always)]
    fn merge(a: (T, i64), b: (T, i64)) -> (T, i64) {
        let is_tie = a.0 == b.0 || is_nan(a.0) && is_nan(b.0);
        if if is_tie {
            b.1 < a.1
        } else {
            is_nan(b.0) || if MAX { b.0 > a.0 } else { b.0 < a.0 }
        } {
            b
        } else {
            a
        }
    }

    fn finish(total: (T, i64)) -> i64 {
        total.1
    }

    #[inline(always)]
    fn fold(total: (T, i64), values: &[T], positions: &[i64]) -> (T, i64) {
        let best = fold_lanes(values, Extreme::<T, MAX>::empty(), Extreme::<T, MAX>::merge);
        if if MAX { best < total.0 } else { best > total.0 } {
            return total;
        }
        let places = values.iter().zip(positions).map(|(&value, &position)| {
            if (value == best) | is_nan(value) {
                position
            } else {
                i64::MAX
            }
        });
        Self::merge(total, (best, places.fold(i64::MAX, i64::min)))
    }
}
