//! The inner loops of each reduction, for each dtype.

use super::blocks::BLOCK;
use super::number::{Bounded, Ring};
use super::simd::simd;
use crate::core::dtype::{DType, with_type};
use crate::core::pointer::Pointer;
use crate::core::primitive::Reducer;
use crate::core::scalar::{Element, Scalar};
use num_complex::Complex;

/// A block of values, with their positions if the reducer takes them.
#[derive(Clone, Copy)]
pub(super) struct Values<'a> {
    pub values: Pointer<'a>,
    pub positions: Pointer<'a>,
    pub rows: usize,
    pub columns: usize,
}

/// The positions for a reducer that takes none.
pub(super) static NO_POSITIONS: [i64; BLOCK] = [0; BLOCK];

/// Loops over running totals, each of which takes `total_size` bytes.
pub(super) struct Loops {
    pub total_size: usize,
    pub clear: unsafe fn(totals: Pointer, count: usize),
    /// Takes each row into its own total.
    pub rows: unsafe fn(totals: Pointer, block: Values),
    /// Takes each column into its own total.
    pub columns: unsafe fn(totals: Pointer, block: Values),
    pub merge: unsafe fn(totals: Pointer, others: Pointer, count: usize),
    pub finish: unsafe fn(totals: Pointer, results: Pointer, count: usize),
}

/// Takes the products of pairs of rows into a total each, as `rows` would take the products. Each
/// factor is its first row, and the distance from one to the next in elements.
pub(super) type ProductLoop =
    unsafe fn(totals: Pointer, factors: [(Pointer, isize); 2], shape: [usize; 2]);

/// The loop for a sum of products, which never stores them.
pub(super) fn product_loop(dtype: DType) -> Option<ProductLoop> {
    unsafe fn take<T: Ring + Into<f64>>(
        totals: Pointer,
        factors: [(Pointer, isize); 2],
        [rows, length]: [usize; 2],
    ) {
        simd(
            #[inline(always)]
            || {
                // SAFETY, for both: the caller passes so many totals of sums, and rows of that length.
                for (row, total) in (0..).zip(unsafe { totals.slice_mut::<f64>(rows) }) {
                    let [a, b] = factors.map(|(first, stride)| unsafe {
                        std::slice::from_raw_parts(first.raw::<T>().offset(row * stride), length)
                    });
                    for (a, b) in a.chunks(BLOCK).zip(b.chunks(BLOCK)) {
                        let ((a, a_rest), (b, b_rest)) = (a.as_chunks(), b.as_chunks());
                        let times = |(a, b): (&[T; LANES], &[T; LANES])| {
                            std::array::from_fn(|i| a[i].times(b[i]))
                        };
                        let rest = a_rest.iter().zip(b_rest).map(|(&a, &b)| a.times(b));
                        let own =
                            fold_chunks(a.iter().zip(b).map(times), rest, T::default(), T::plus);
                        *total += own.into();
                    }
                }
            },
        );
    }
    match dtype {
        DType::F32 => Some(take::<f32>),
        DType::F64 => Some(take::<f64>),
        _ => None,
    }
}

pub(super) fn loops(reducer: Reducer, dtype: DType) -> Loops {
    macro_rules! arithmetic {
        ($multiply:expr) => {
            match dtype {
                DType::I64 | DType::U64 => loops_of::<Arithmetic<u64, u64, $multiply>>(),
                DType::F32 => loops_of::<Arithmetic<f32, f64, $multiply>>(),
                DType::F64 => loops_of::<Arithmetic<f64, f64, $multiply>>(),
                DType::C64 => loops_of::<Arithmetic<Complex<f32>, Complex<f64>, $multiply>>(),
                DType::C128 => loops_of::<Arithmetic<Complex<f64>, Complex<f64>, $multiply>>(),
                narrow => unreachable!("{narrow} is widened before it is totalled"),
            }
        };
    }
    match reducer {
        Reducer::Sum => arithmetic!(false),
        Reducer::Prod => arithmetic!(true),
        Reducer::Min => with_type!(real: dtype, T => loops_of::<Extreme<T, false>>()),
        Reducer::Max => with_type!(real: dtype, T => loops_of::<Extreme<T, true>>()),
        Reducer::ArgMin => with_type!(real: dtype, T => loops_of::<ArgExtreme<T, false>>()),
        Reducer::ArgMax => with_type!(real: dtype, T => loops_of::<ArgExtreme<T, true>>()),
    }
}

trait Accumulator {
    type Value: Copy + 'static;
    type Total: Copy;
    type Result;
    /// Whether short rows are common enough to be worth their own code.
    const UNROLLS: bool = false;
    fn empty() -> Self::Total;
    fn lift(value: Self::Value, position: i64) -> Self::Total;
    fn merge(a: Self::Total, b: Self::Total) -> Self::Total;
    fn finish(total: Self::Total) -> Self::Result;
    /// Takes a row into a total.
    fn fold(total: Self::Total, values: &[Self::Value], positions: &[i64]) -> Self::Total;
}

fn loops_of<R: Accumulator>() -> Loops {
    Loops {
        total_size: size_of::<R::Total>(),
        clear: clear::<R>,
        rows: take_rows::<R>,
        columns: take_columns::<R>,
        merge: merge::<R>,
        finish: finish::<R>,
    }
}

// SAFETY, for the slices in these loops: their callers pass places with as many items as they
// state.

unsafe fn clear<R: Accumulator>(totals: Pointer, count: usize) {
    unsafe { totals.slice_mut(count) }.fill(R::empty());
}

unsafe fn take_rows<R: Accumulator>(totals: Pointer, block: Values) {
    let totals = unsafe { totals.slice_mut(block.rows) };
    simd(
        #[inline(always)]
        || unsafe {
            // With a constant length, a short row needs no loop of its own.
            match block.columns {
                2 if R::UNROLLS => fold_rows::<R>(totals, block, 2),
                3 if R::UNROLLS => fold_rows::<R>(totals, block, 3),
                4 if R::UNROLLS => fold_rows::<R>(totals, block, 4),
                columns => fold_rows::<R>(totals, block, columns),
            }
        },
    )
}

#[inline(always)]
unsafe fn fold_rows<R: Accumulator>(totals: &mut [R::Total], block: Values, columns: usize) {
    let rows = unsafe { Values { columns, ..block }.rows() };
    for (total, (values, positions)) in totals.iter_mut().zip(rows) {
        *total = R::fold(*total, values, positions);
    }
}

unsafe fn take_columns<R: Accumulator>(totals: Pointer, block: Values) {
    let totals = unsafe { totals.slice_mut(block.columns) };
    let rows = unsafe { block.rows() };
    simd(
        #[inline(always)]
        || {
            for (values, positions) in rows {
                for ((total, &value), &position) in totals.iter_mut().zip(values).zip(positions) {
                    *total = R::merge(*total, R::lift(value, position));
                }
            }
        },
    )
}

unsafe fn merge<R: Accumulator>(totals: Pointer, others: Pointer, count: usize) {
    let totals = unsafe { totals.slice_mut(count) };
    let others = unsafe { others.slice(count) };
    for (total, &other) in totals.iter_mut().zip(others) {
        *total = R::merge(*total, other);
    }
}

unsafe fn finish<R: Accumulator>(totals: Pointer, results: Pointer, count: usize) {
    let totals = unsafe { totals.slice(count) };
    let results = unsafe { results.slice_mut(count) };
    for (result, &total) in results.iter_mut().zip(totals) {
        *result = R::finish(total);
    }
}

impl<'a> Values<'a> {
    /// Each row's values and positions.
    #[inline(always)]
    unsafe fn rows<T: 'a>(self) -> impl Iterator<Item = (&'a [T], &'a [i64])> {
        let count = self.rows * self.columns;
        let values = unsafe { self.values.slice(count) }.chunks_exact(self.columns);
        let positions = unsafe { self.positions.slice(count) }.chunks_exact(self.columns);
        values.zip(positions)
    }
}

const LANES: usize = 32;

/// Folds in independent lanes, which the compiler turns into vector instructions.
#[inline(always)]
fn fold_lanes<T: Copy>(values: &[T], empty: T, merge: impl Fn(T, T) -> T) -> T {
    let (chunks, rest) = values.as_chunks();
    fold_chunks(chunks.iter().copied(), rest.iter().copied(), empty, merge)
}

#[inline(always)]
fn fold_chunks<T: Copy>(
    chunks: impl ExactSizeIterator<Item = [T; LANES]>,
    rest: impl Iterator<Item = T>,
    empty: T,
    merge: impl Fn(T, T) -> T,
) -> T {
    let mut total = empty;
    if chunks.len() > 0 {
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
    rest.fold(total, merge)
}

/// Sums or products of `T`, with totals kept in the wider `W`.
struct Arithmetic<T, W, const MULTIPLY: bool>(T, W);

#[inline(always)]
fn combine<T: Ring, const MULTIPLY: bool>(a: T, b: T) -> T {
    if MULTIPLY { a.times(b) } else { a.plus(b) }
}

impl<T: Ring + Element, W: Ring + Element, const MULTIPLY: bool> Accumulator
    for Arithmetic<T, W, MULTIPLY>
{
    type Value = T;
    type Total = W;
    type Result = T;
    const UNROLLS: bool = !MULTIPLY;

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

/// Whether `a` is further towards the extreme than `b`.
#[inline(always)]
fn beats<T: PartialOrd, const MAX: bool>(a: T, b: T) -> bool {
    if MAX { a > b } else { a < b }
}

#[inline(always)]
fn is_nan<T: PartialOrd>(value: T) -> bool {
    value.partial_cmp(&value).is_none()
}

struct Extreme<T, const MAX: bool>(T);

impl<T: Bounded, const MAX: bool> Accumulator for Extreme<T, MAX> {
    type Value = T;
    type Total = T;
    type Result = T;

    fn empty() -> T {
        if MAX { T::LEAST } else { T::GREATEST }
    }

    #[inline(always)]
    fn lift(value: T, _: i64) -> T {
        value
    }

    #[inline(always)]
    fn merge(a: T, b: T) -> T {
        if beats::<T, MAX>(b, a) | is_nan(b) {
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
struct ArgExtreme<T, const MAX: bool>(T);

impl<T: Bounded, const MAX: bool> Accumulator for ArgExtreme<T, MAX> {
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
        let b_wins = if is_tie {
            b.1 < a.1
        } else {
            is_nan(b.0) || beats::<T, MAX>(b.0, a.0)
        };
        if b_wins { b } else { a }
    }

    fn finish(total: (T, i64)) -> i64 {
        total.1
    }

    #[inline(always)]
    fn fold(total: (T, i64), values: &[T], positions: &[i64]) -> (T, i64) {
        let best = fold_lanes(values, Extreme::<T, MAX>::empty(), Extreme::<T, MAX>::merge);
        if beats::<T, MAX>(total.0, best) {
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
