//! The steps that make a block's values from its positions, or fetch them from elsewhere.

use super::blocks::{Block, Run, fill_unrolled, with_size};
use super::philox;
use super::simd::simd;
use crate::core::plan::Access;
use crate::core::pointer::Pointer;
use crate::core::view::View;

pub(super) fn positions(block: &Block, access: &Access, out: &mut [i64]) {
    if block.has_short_rows() {
        return block.elements(access, |at, offset| {
            out[at] = (access.offset + offset) as i64
        });
    }
    simd(
        #[inline(always)]
        || {
            block.runs(
                access,
                #[inline(always)]
                |run| {
                    let mut position = (access.offset + run.offset) as i64;
                    for out in &mut out[run.at..run.at + run.length] {
                        *out = position;
                        position += run.stride as i64;
                    }
                },
            );
        },
    );
}

pub(super) fn random(
    block: &Block,
    access: &Access,
    words: &[u64],
    base: Option<&View>,
    bits: &mut [u32],
) {
    let added = base.map_or(&[0, 0][..], View::as_slice::<u64>);
    let key = [0, 1].map(|half| words[half].wrapping_add(added[half]));
    let words_each = bits.len() / block.count;
    block.runs(access, |run: Run| {
        let bits = &mut bits[run.at * words_each..][..run.length * words_each];
        let consecutive = if run.stride == 1 { run.length } else { 1 };
        for (i, piece) in bits.chunks_mut(consecutive * words_each).enumerate() {
            let position = access.offset + run.offset + i as isize * run.stride;
            philox::fill(key, position as u64 * words_each as u64, piece);
        }
    });
}

/// # Safety
/// `to` must have room for an element of the table for each position.
pub(super) unsafe fn gather(table: &View, positions: &[u64], to: Pointer) {
    let last = table.size().checked_sub(1).expect("a table has elements");
    with_size!(table.dtype().itemsize(), T => {
        // SAFETY: a plan's tables are contiguous.
        let table = unsafe { table.start().slice::<T>(last + 1) };
        // SAFETY: as the caller promises.
        let out = unsafe { to.slice_mut::<T>(positions.len()) };
        // SAFETY: `out` is as long as `positions`, and `last` is within the table.
        fill_unrolled(out, |i| unsafe {
            let position = *positions.get_unchecked(i) as usize;
            *table.get_unchecked(position.min(last))
        });
    });
}

/// The place of a rolled block: in its array if it lies side by side there, or else in `to`.
///
/// # Safety
/// The accesses and words must be those of an `Action::Roll`, and `to` must have room for the block.
pub(super) unsafe fn roll<'a>(
    block: &Block,
    [source, index]: [&'a Access; 2],
    words: &[u64],
    to: Pointer<'a>,
) -> Pointer<'a> {
    let [shift, wrapped, shifted] = [0, 1, 2].map(|word| words[word] as isize);
    // SAFETY: each jump leads to the elements' sources, which are within the array.
    let load = |piece: Run| with_size!(source.itemsize, T => unsafe { piece.load::<T>(source.start(), to) });
    // The piece in hand grows for as long as the next one follows on in memory.
    let mut last = Run {
        at: 0,
        length: 0,
        offset: 0,
        stride: 1,
    };
    block.paired_runs(source, index, |run, counted| {
        // The index stays the same along a run, or counts up through it.
        let below = shift - (index.offset + counted.offset);
        let wrapping = match counted.stride {
            0 if below > 0 => run.length,
            _ => below.clamp(0, run.length as isize) as usize,
        };
        for (skipped, length, jump) in [
            (0, wrapping, wrapped),
            (wrapping, run.length - wrapping, shifted),
        ] {
            let offset = run.offset + skipped as isize * run.stride + jump;
            if length == 0
                || last.length > 0 && offset == last.offset + last.length as isize * last.stride
            {
                last.length += length;
                continue;
            }
            if last.length > 0 {
                load(last);
            }
            last = Run {
                at: run.at + skipped,
                length,
                offset,
                stride: run.stride,
            };
        }
    });
    if last.length == block.count && last.stride == 1 {
        return source
            .start()
            .offset_bytes(last.offset * source.itemsize as isize);
    }
    load(last);
    to
}
