//! Comparisons, and choices between two values.

use super::Formula;
use super::float::Finish;
use super::rounding::Rounding;
use crate::ptx::{Kind, Opcode, Type};
use std::cmp::Ordering;

/// The outcomes of a comparison, one to a bit.
pub const LESS: u32 = 1;
pub const EQUAL: u32 = 2;
pub const GREATER: u32 = 4;
pub const UNORDERED: u32 = 8;

/// The outcomes for which a comparison such as `le` holds.
pub fn outcomes(name: &str) -> Option<u32> {
    Some(match name {
        "eq" => EQUAL,
        "ne" => LESS | GREATER,
        "lt" | "lo" => LESS,
        "le" | "ls" => LESS | EQUAL,
        "gt" | "hi" => GREATER,
        "ge" | "hs" => GREATER | EQUAL,
        "num" => LESS | EQUAL | GREATER,
        "nan" => UNORDERED,
        _ => outcomes(name.strip_suffix('u')?)? | UNORDERED,
    })
}

pub fn formula(opcode: &Opcode, ty: Type) -> Option<Formula> {
    let first = *opcode.types.first()?;
    let input = ty.format().map(|format| Finish::of(opcode, format));
    let outcome = move |a: u64, b: u64| {
        let ordering = match input {
            Some(input) => input.read(a).partial_cmp(&input.read(b)),
            None => Some(ty.integer(a).cmp(&ty.integer(b))),
        };
        match ordering {
            Some(Ordering::Less) => LESS,
            Some(Ordering::Equal) => EQUAL,
            Some(Ordering::Greater) => GREATER,
            None => UNORDERED,
        }
    };
    match opcode.name {
        "selp" => Some(Formula::new(&[ty, ty, Type::PREDICATE], |[a, b, c, _]| {
            if c != 0 { a } else { b }
        })),
        "slct" => Some(Formula::new(&[first, first, ty], move |[a, b, c, _]| {
            if outcome(c, 0) & (GREATER | EQUAL) != 0 {
                a
            } else {
                b
            }
        })),
        "testp" => class_test(opcode, ty),
        _ => comparison(opcode, ty, outcome),
    }
}

/// `setp` and `set`.
fn comparison(
    opcode: &Opcode,
    ty: Type,
    outcome: impl Fn(u64, u64) -> u32 + Send + Sync + 'static,
) -> Option<Formula> {
    let wanted = outcomes(opcode.modifiers.first()?)?;
    let logic = opcode.one_of(&["and", "or", "xor"]);
    let combine: fn(bool, bool) -> bool = match logic {
        Some("and") => |a, b| a & b,
        Some("or") => |a, b| a | b,
        Some(_) => |a, b| a ^ b,
        None => |a, _| a,
    };
    let sources = &[ty, ty, Type::PREDICATE][..2 + usize::from(logic.is_some())];
    let is_pair = matches!(ty.kind, Kind::Pair(_));
    // The second result is that of the upper halves of a pair, or else the opposite of the first.
    let both = move |[a, b, c, _]: [u64; 4]| {
        let holds = outcome(a, b) & wanted != 0;
        let second = if is_pair {
            outcome(a >> 16, b >> 16) & wanted != 0
        } else {
            !holds
        };
        [holds, second].map(|result| u64::from(combine(result, c != 0)))
    };
    if opcode.name == "setp" {
        return Some(Formula::several(sources, move |values| {
            let [first, second] = both(values);
            [first, second, 0, 0]
        }));
    }
    let truth = match opcode.types[0].format() {
        Some(format) => format.encode(1.0.into(), Rounding::NearestEven),
        None if is_pair => 0xffff,
        None => u32::MAX.into(),
    };
    Some(Formula::new(sources, move |values| {
        let [low, high] = both(values).map(|holds| holds * truth);
        if is_pair { high << 16 | low } else { low }
    }))
}

fn class_test(opcode: &Opcode, ty: Type) -> Option<Formula> {
    let format = ty.format()?;
    let infinity = format.infinity();
    let normal = 1 << format.fraction_bits;
    let (magnitudes, zero_passes) = match *opcode.modifiers.first()? {
        "finite" => (0..infinity, true),
        "infinite" => (infinity..infinity + 1, false),
        "number" => (0..infinity + 1, true),
        "notanumber" => (infinity + 1..u64::MAX, false),
        "normal" => (normal..infinity, true),
        "subnormal" => (1..normal, false),
        _ => return None,
    };
    Some(Formula::new(&[ty], move |[a, ..]| {
        let magnitude = a & (format.sign_bit() - 1);
        (magnitudes.contains(&magnitude) || magnitude == 0 && zero_passes).into()
    }))
}
