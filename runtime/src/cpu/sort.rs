//! Sorts on the CPU: long rows are split across cores by sampled bounds, and the pieces are sorted
//! by radix within the cache.

use super::Cpu;
use super::number::Ordered;
use super::simd::widest;
use crate::core::backend::Backend;
use crate::core::dtype::{DType, Native, with_type};
use crate::core::pointer::Pointer;
use crate::core::primitive::SortResult;
use crate::core::view::View;
use crate::core::{interrupt, threads};

/// Rows longer than this are split into pieces first.
const LONG_ROW: usize = 1 << 17;
/// The elements that a piece or a task should have, so that it fits the second-level cache.
const PIECE: usize = LONG_ROW / 4;
/// A piece's number is one byte.
const MAX_PIECES: usize = 256;
/// A long row is dealt into pieces by this many tasks.
const STRIPES: usize = 16;
const SAMPLES: usize = 8192;
/// Fewer items are sorted faster by comparing them.
const LEAST_FOR_RADIX: usize = 256;
const DIGIT_BITS: u32 = 10;
const DIGITS: usize = 1 << DIGIT_BITS;
/// Two digits leave few ties among this many items.
const MOST_FOR_TWO_DIGITS: usize = 1 << 18;

pub(super) fn sort(input: &View, result: SortResult) -> View {
    let mut output = Cpu.allocate(input.shape(), result.dtype(input.dtype()));
    let length = input.shape()[input.shape().len() - 1];
    with_type!(real: input.dtype(), T => match result {
        SortResult::Values => sort_values::<T>(input.as_slice(), output.as_mut().into_slice(), length),
        SortResult::Indices => sort_indices::<T>(input.as_slice(), output.as_mut().into_slice(), length),
    });
    output
}

fn sort_values<T: Ordered + Native>(values: &[T], sorted: &mut [T], length: usize) {
    for_rows(sorted, length, &|start, row| {
        let values = &values[start..][..length];
        sort_row(&|i| values[i], row);
    });
}

fn sort_indices<T: Ordered>(values: &[T], indices: &mut [i64], length: usize) {
    // The pool's memory counts towards the limit, and has been touched before.
    let mut room = Cpu.allocate(&[values.len(), 2], DType::U64);
    let pairs = room.as_mut().start();
    for_rows(indices, length, &|start, row| {
        let values = &values[start..][..length];
        // SAFETY: there is room for a pair for each value, and each row has its own.
        let pairs = unsafe { pairs.add::<Indexed>(start).slice_mut(length) };
        let pair = |i: usize| Indexed {
            key: values[i].key(),
            index: i as i64,
        };
        sort_row(&pair, pairs);
        for (index, pair) in row.iter_mut().zip(pairs) {
            *index = pair.index;
        }
    });
}

/// Calls `work` with each row and its first element's position. A long row takes all cores itself.
fn for_rows<T: Send>(rows: &mut [T], length: usize, work: &(impl Fn(usize, &mut [T]) + Sync)) {
    let step = if length > LONG_ROW {
        rows.len()
    } else {
        (PIECE / length).max(1) * length
    };
    threads::for_chunks(rows, step, &|start, rows| {
        for (i, row) in rows.chunks_mut(length).enumerate() {
            work(start + i * length, row);
        }
    });
}

#[derive(Clone, Copy, Default)]
struct Indexed {
    key: u64,
    index: i64,
}

impl Ordered for Indexed {
    #[inline(always)]
    fn key(self) -> u64 {
        self.key
    }
}

fn sort_row<T: Ordered + Default>(item: &(impl Fn(usize) -> T + Sync), sorted: &mut [T]) {
    if sorted.len() <= LONG_ROW {
        for (i, place) in sorted.iter_mut().enumerate() {
            *place = item(i);
        }
        return radix_sort(sorted, &mut Vec::new());
    }
    let starts = deal_into_pieces(item, sorted);
    let first = Pointer::to_mut(sorted);
    threads::share_out(MAX_PIECES, &|tasks| {
        let mut spare = Vec::new();
        for piece in tasks {
            let length = starts[piece + 1] - starts[piece];
            // SAFETY: pieces lie within the row, and do not overlap.
            let items = unsafe { first.add::<T>(starts[piece]).slice_mut::<T>(length) };
            radix_sort(items, &mut spare);
        }
    });
}

/// Fills `dealt` with pieces whose keys do not overlap, each in the items' order. Returns where
/// each piece starts, and the end.
fn deal_into_pieces<T: Ordered>(
    item: &(impl Fn(usize) -> T + Sync),
    dealt: &mut [T],
) -> Vec<usize> {
    let length = dealt.len();
    let sample = (0..SAMPLES).map(|i| item(i * length / SAMPLES).key());
    let pieces = Pieces::from_sample(sample.collect(), (length / PIECE).clamp(8, MAX_PIECES));
    let stripe_length = length.div_ceil(STRIPES);
    let items_of = |stripe: usize| {
        let first = stripe * stripe_length;
        (first..length.min(first + stripe_length)).map(item)
    };

    // For each stripe and piece, first the number of its items, and then the place of the next.
    let mut places = vec![[0; MAX_PIECES]; STRIPES];
    threads::for_chunks(&mut places, 1, &|stripe, counts| {
        let counts = &mut counts[0];
        items_of(stripe).for_each(|item| counts[pieces.of(item.key())] += 1);
    });
    let mut starts = vec![0];
    let mut total = 0;
    for piece in 0..MAX_PIECES {
        for stripe in &mut places {
            total += std::mem::replace(&mut stripe[piece], total);
        }
        starts.push(total);
    }

    let first = Pointer::to_mut(dealt);
    threads::for_chunks(&mut places, 1, &|stripe, places| {
        let places = &mut places[0];
        for item in items_of(stripe) {
            let next = &mut places[pieces.of(item.key())];
            // SAFETY: the counts give each stripe its own places in the row.
            unsafe { first.raw::<T>().add(*next).write(item) };
            *next += 1;
        }
    });
    starts
}

/// A table that sends keys, in order, to pieces of about equal size.
struct Pieces {
    lowest: u64,
    shift: u32,
    table: Box<[u8; 1 << 16]>,
}

impl Pieces {
    fn from_sample(mut keys: Vec<u64>, count: usize) -> Self {
        keys.sort_unstable();
        // A few outliers must not squeeze all other keys into one cell.
        let outliers = keys.len() / 512;
        let lowest = keys[outliers];
        let highest = keys[keys.len() - 1 - outliers];
        let shift = (u64::BITS - (highest - lowest).leading_zeros()).saturating_sub(16);
        let cell_of = |key: u64| key.saturating_sub(lowest) >> shift;
        let mut table = Box::new([0; 1 << 16]);
        let mut below = 0;
        for (cell, piece) in (0..).zip(table.iter_mut()) {
            while below + 1 < keys.len() && cell_of(keys[below]) < cell {
                below += 1;
            }
            *piece = (below * count / keys.len()) as u8;
        }
        Self {
            lowest,
            shift,
            table,
        }
    }

    #[inline(always)]
    fn of(&self, key: u64) -> usize {
        let cell = (key.saturating_sub(self.lowest) >> self.shift).min(0xffff);
        self.table[cell as usize].into()
    }
}

/// A stable sort on the leading bits in which keys differ, after which ties are sorted on the rest.
fn radix_sort<T: Ordered + Default>(items: &mut [T], spare: &mut Vec<T>) {
    let length = items.len();
    if length < LEAST_FOR_RADIX {
        return items.sort_by_key(|item| item.key());
    }
    interrupt::check();
    let (low, high) = key_range(items);
    let bits = u64::BITS - (high - low).leading_zeros();
    let most_passes = if length > MOST_FOR_TWO_DIGITS { 3 } else { 2 };
    let passes = bits.div_ceil(DIGIT_BITS).min(most_passes);
    let skipped = bits.saturating_sub(passes * DIGIT_BITS);
    let rank = |item: &T| ((item.key() - low) >> skipped) as usize;
    let digit = |rank: usize, pass: usize| (rank >> (pass as u32 * DIGIT_BITS)) % DIGITS;

    let mut counts = [[0usize; DIGITS]; 3];
    for rank in items.iter().map(rank) {
        counts[0][digit(rank, 0)] += 1;
        counts[1][digit(rank, 1)] += 1;
        if passes > 2 {
            counts[2][digit(rank, 2)] += 1;
        }
    }
    if spare.len() < length {
        spare.resize(length, T::default());
    }
    let mut from = &mut *items;
    let mut to = &mut spare[..length];
    for (pass, places) in counts.iter_mut().enumerate().take(passes as usize) {
        let mut total = 0;
        for place in places.iter_mut() {
            total += std::mem::replace(place, total);
        }
        for item in from.iter() {
            let next = &mut places[digit(rank(item), pass)];
            to[*next] = *item;
            *next += 1;
        }
        std::mem::swap(&mut from, &mut to);
    }
    if passes % 2 == 1 {
        to.copy_from_slice(from);
    }
    if skipped > 0 {
        let runs = items.chunk_by_mut(|a, b| rank(a) == rank(b));
        for ties in runs.filter(|ties| ties.len() > 1) {
            radix_sort(ties, spare);
        }
    }
}

/// The least and the greatest key.
fn key_range<T: Ordered>(items: &[T]) -> (u64, u64) {
    widest(
        #[inline(always)]
        || {
            items.iter().fold((u64::MAX, 0), |(low, high), item| {
                (low.min(item.key()), high.max(item.key()))
            })
        },
    )
}
