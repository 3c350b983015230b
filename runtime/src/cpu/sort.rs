//! Sorts on the CPU: long rows are split by sampled bounds across cores, and pieces by radix within the cache.

use super::number::Ordered;
use super::{for_ranges, share_out, slice, slice_mut};
use crate::Device;
use crate::backend::Sort;
use crate::dtype::with_real_type;
use crate::memory::Buffer;

/// Rows longer than this are split into pieces first.
const PIECE: usize = 1 << 17;

/// # Safety
/// The job's addresses must be of live buffers with its dtype and sizes.
pub(crate) unsafe fn sort(job: &Sort) {
    // SAFETY: as the caller promises.
    with_real_type!(job.dtype, T => unsafe { sort_as::<T>(job) })
}

unsafe fn sort_as<T: Ordered + Default>(job: &Sort) {
    let length = job.length;
    let pairs = job
        .positions
        .then(|| Buffer::new(Device::Cpu, job.rows * length * 16));
    let sort_rows = |rows: std::ops::Range<usize>| {
        for start in rows.map(|row| row * length) {
            // SAFETY: each row has its own part of the output and of `pairs`.
            unsafe {
                let input = slice::<T>(job.input + start * size_of::<T>(), length);
                let Some(pairs) = &pairs else {
                    sort_row(
                        &|i| input[i],
                        slice_mut(job.output + start * size_of::<T>(), length),
                    );
                    continue;
                };
                let pairs = slice_mut(pairs.address + start * 16, length);
                sort_row(&|i| Pair(input[i].key(), i as i64), pairs);
                slice_mut(job.output + start * 8, length)
                    .iter_mut()
                    .zip(pairs)
                    .for_each(|(out, pair): (&mut i64, _)| *out = pair.1);
            }
        }
    };
    if length > PIECE {
        sort_rows(0..job.rows)
    } else {
        for_ranges(job.rows, PIECE / 4 / length, &sort_rows)
    }
}

/// A key with its position.
#[derive(Clone, Copy, Default)]
struct Pair(u64, i64);

impl Ordered for Pair {
    #[inline(always)]
    fn key(self) -> u64 {
        self.0
    }
}

fn sort_row<T: Ordered + Default>(item: &(impl Fn(usize) -> T + Sync), out: &mut [T]) {
    let length = out.len();
    if length <= PIECE {
        out.iter_mut()
            .enumerate()
            .for_each(|(i, out)| *out = item(i));
        return radix_sort(out, &mut Vec::new());
    }
    let pieces = Pieces::from_sample(
        (0..8192).map(|i| item(i * length / 8192).key()).collect(),
        (length / (PIECE / 4)).clamp(8, 256),
    );
    let stripe = length.div_ceil(16);
    let stripe_range = |index: usize| index * stripe..length.min((index + 1) * stripe);

    // The items of each stripe that fall in each piece, and from those where they go.
    let counts: Vec<_> = (0..16).map(|_| std::sync::Mutex::new([0; 256])).collect();
    for_ranges(16, 1, &|task| {
        let counts = &mut *crate::lock(&counts[task.start]);
        stripe_range(task.start).for_each(|i| counts[pieces.of(item(i).key())] += 1);
    });
    let (mut starts, mut total) = (Vec::new(), 0);
    for piece in 0..256 {
        starts.push(total);
        for counts in &counts {
            total += std::mem::replace(&mut crate::lock(counts)[piece], total);
        }
    }
    starts.push(total);

    let base = out.as_mut_ptr() as usize;
    for_ranges(16, 1, &|task| {
        let next = &mut *crate::lock(&counts[task.start]);
        for value in stripe_range(task.start).map(item) {
            let next = &mut next[pieces.of(value.key())];
            // SAFETY: the counts give each stripe its own places in `out`.
            unsafe { (base as *mut T).add(*next).write(value) };
            *next += 1;
        }
    });
    share_out(256, false, &|tasks| {
        let mut spare = Vec::new();
        // SAFETY: pieces do not overlap.
        tasks.for_each(|i| {
            radix_sort(
                unsafe {
                    slice_mut::<T>(base + starts[i] * size_of::<T>(), starts[i + 1] - starts[i])
                },
                &mut spare,
            )
        });
    });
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
        let (lowest, highest) = (
            keys[keys.len() / 512],
            keys[keys.len() - 1 - keys.len() / 512],
        );
        let shift = (u64::BITS - (highest - lowest).leading_zeros()).saturating_sub(16);
        let (mut table, mut below) = (Box::new([0; 1 << 16]), 0);
        for (cell, piece) in table.iter_mut().enumerate() {
            while below + 1 < keys.len()
                && keys[below].saturating_sub(lowest) >> shift < cell as u64
            {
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
        self.table[(key.saturating_sub(self.lowest) >> self.shift).min(0xffff) as usize].into()
    }
}

/// A stable sort on the leading bits in which keys differ, after which ties are sorted on the rest.
fn radix_sort<T: Ordered + Default>(items: &mut [T], spare: &mut Vec<T>) {
    const DIGIT: u32 = 10;
    if items.len() < 256 {
        return items.sort_by_key(|item| item.key());
    }
    crate::interrupt::check();
    let (low, high) = super::loops::widest(
        #[inline(always)]
        || {
            items.iter().fold((u64::MAX, 0), |(low, high), item| {
                (low.min(item.key()), high.max(item.key()))
            })
        },
    );
    let bits = u64::BITS - (high - low).leading_zeros();
    let passes = bits
        .div_ceil(DIGIT)
        .min(if items.len() > 1 << 18 { 3 } else { 2 });
    let skipped = bits.saturating_sub(passes * DIGIT);
    let rank = |item: &T| ((item.key() - low) >> skipped) as usize;

    let mut counts = [[0usize; 1 << DIGIT]; 3];
    for rank in items.iter().map(rank) {
        counts[0][rank % (1 << DIGIT)] += 1;
        counts[1][(rank >> DIGIT) % (1 << DIGIT)] += 1;
        if passes > 2 {
            counts[2][(rank >> (2 * DIGIT)) % (1 << DIGIT)] += 1;
        }
    }
    if spare.len() < items.len() {
        spare.resize(items.len(), T::default());
    }
    let (mut from, mut to) = (&mut *items, &mut spare[..]);
    let length = from.len();
    for (pass, next) in counts.iter_mut().enumerate().take(passes as usize) {
        next.iter_mut()
            .fold(0, |total, count| total + std::mem::replace(count, total));
        for item in &from[..length] {
            let next = &mut next[(rank(item) >> (pass as u32 * DIGIT)) % (1 << DIGIT)];
            to[*next] = *item;
            *next += 1;
        }
        (from, to) = (to, from);
    }
    if passes % 2 == 1 {
        to[..length].copy_from_slice(&from[..length]);
    }
    if skipped > 0 {
        items
            .chunk_by_mut(|a, b| rank(a) == rank(b))
            .filter(|ties| ties.len() > 1)
            .for_each(|ties| radix_sort(ties, spare));
    }
}
