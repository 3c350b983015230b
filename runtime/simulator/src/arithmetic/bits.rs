//! Logic, shifts and bit fields.

use super::Formula;
use crate::ptx::{Opcode, Type};

const U32: Type = Type::U32;

pub fn formula(opcode: &Opcode, ty: Type) -> Option<Formula> {
    opcode.only("l r wrap clamp shiftamt")?;
    let width = u64::from(ty.bits);
    let wraps = opcode.has("wrap");
    let limit = move |count: u64| if wraps { count & 31 } else { count.min(32) };
    Some(match opcode.name {
        "and" => Formula::new(&[ty, ty], |[a, b, ..]| a & b),
        "or" => Formula::new(&[ty, ty], |[a, b, ..]| a | b),
        "xor" => Formula::new(&[ty, ty], |[a, b, ..]| a ^ b),
        "not" => Formula::new(&[ty], move |[a, ..]| ty.truncate(!a)),
        "cnot" => Formula::new(&[ty], move |[a, ..]| (ty.truncate(a) == 0).into()),
        "lop3" => Formula::new(&[ty; 4], |[a, b, c, table]| {
            let side = |bits: u64, wanted: u64| if wanted != 0 { bits } else { !bits };
            let rows = (0..8).filter(|row| table >> row & 1 != 0);
            rows.fold(0, |all, row| {
                all | side(a, row & 4) & side(b, row & 2) & side(c, row & 1)
            })
        }),
        "shl" => Formula::new(&[ty, U32], |[a, b, ..]| a.unbounded_shl(b as u32)),
        "shr" => Formula::new(&[ty, U32], move |[a, b, ..]| {
            (ty.integer(a) >> b.min(64)) as u64
        }),
        "shf" if opcode.has("l") => Formula::new(&[ty; 3], move |[low, high, count, _]| {
            (high << 32 | low) << limit(count) >> 32
        }),
        "shf" => Formula::new(&[ty; 3], move |[low, high, count, _]| {
            (high << 32 | low) >> limit(count)
        }),
        "popc" => Formula::new(&[ty], |[a, ..]| a.count_ones().into()),
        "clz" => Formula::new(&[ty], move |[a, ..]| {
            u64::from(a.leading_zeros()) + width - 64
        }),
        "brev" => Formula::new(&[ty], move |[a, ..]| a.reverse_bits() >> (64 - width)),
        "bfind" => {
            let gives_shift = opcode.has("shiftamt");
            Formula::new(&[ty], move |[a, ..]| {
                let value = ty.integer(a);
                match (value ^ value >> 127).checked_ilog2() {
                    None => u64::MAX,
                    Some(place) if gives_shift => width - 1 - u64::from(place),
                    Some(place) => place.into(),
                }
            })
        }
        "bfe" => Formula::new(&[ty, U32, U32], move |[a, start, length, _]| {
            let shifted = (ty.integer(a) >> (start & 0xff).min(64)) as u64;
            match (length & 0xff).min(width) as u32 {
                0 => 0,
                length => Type::new(ty.kind, length).extend(shifted),
            }
        }),
        "bfi" => Formula::new(&[ty, ty, U32, U32], |[field, base, start, length]| {
            let start = start as u32 & 0xff;
            let place = ones(length & 0xff).unbounded_shl(start);
            base & !place | field.unbounded_shl(start) & place
        }),
        "bmsk" => Formula::new(&[ty, ty], move |[start, length, ..]| {
            ones(limit(length)) << limit(start)
        }),
        "szext" => Formula::new(&[ty, U32], move |[a, length, ..]| {
            match limit(length) as u32 {
                0 => 0,
                length => Type::new(ty.kind, length).extend(a),
            }
        }),
        "prmt" => Formula::new(&[ty; 3], |[low, high, choices, _]| {
            let byte = |place: u64| {
                let choice = choices >> (place * 4);
                let byte = ((high << 32 | low) >> ((choice & 7) * 8)) as i8;
                let byte = if choice & 8 != 0 { byte >> 7 } else { byte };
                u64::from(byte as u8) << (place * 8)
            };
            (0..4).map(byte).sum()
        }),
        "fns" => Formula::new(&[ty; 3], |[mask, base, offset, _]| {
            nth_set_bit(mask, base & 31, offset as i32).unwrap_or(u64::MAX)
        }),
        _ => return None,
    })
}

fn ones(count: u64) -> u64 {
    !u64::MAX.unbounded_shl(count as u32)
}

/// Counts set bits upward from `base`, or downward if `offset` is negative.
fn nth_set_bit(mask: u64, base: u64, offset: i32) -> Option<u64> {
    let is_set = |place: &u64| mask >> place & 1 != 0;
    let skipped = offset.unsigned_abs().saturating_sub(1) as usize;
    match offset {
        0 => Some(base).filter(is_set),
        1.. => (base..32).filter(is_set).nth(skipped),
        _ => (0..=base).rev().filter(is_set).nth(skipped),
    }
}
