//! Arithmetic on integers.

use super::Formula;
use crate::ptx::{Opcode, Type};

pub fn formula(opcode: &Opcode, ty: Type) -> Option<Formula> {
    opcode.only("lo hi wide sat cc")?;
    let (sources, operation): (usize, fn([i128; 3]) -> i128) = match opcode.name {
        "addc" | "subc" | "madc" => return with_carry(opcode, ty),
        _ if opcode.has("cc") => return with_carry(opcode, ty),
        "mul" | "mad" | "mul24" | "mad24" => return Some(product(opcode, ty)),
        "dp4a" | "dp2a" => return dot_product(opcode),
        "add" => (2, |[a, b, _]| a + b),
        "sub" => (2, |[a, b, _]| a - b),
        // A card does not fault on division by zero. It gives all ones.
        "div" => (2, |[a, b, _]| a.checked_div(b).unwrap_or(-1)),
        "rem" => (2, |[a, b, _]| a.checked_rem(b).unwrap_or(-1)),
        "min" => (2, |[a, b, _]| a.min(b)),
        "max" => (2, |[a, b, _]| a.max(b)),
        "abs" => (1, |[a, ..]| a.abs()),
        "neg" => (1, |[a, ..]| -a),
        "sad" => (3, |[a, b, c]| (a - b).abs() + c),
        _ => return None,
    };
    let saturates = opcode.has("sat");
    Some(Formula::new(&vec![ty; sources], move |[a, b, c, _]| {
        let result = operation([ty.integer(a), ty.integer(b), ty.integer(c)]);
        if saturates {
            ty.saturate(result)
        } else {
            result as u64
        }
    }))
}

fn product(opcode: &Opcode, ty: Type) -> Formula {
    let is_24 = opcode.name.ends_with("24");
    let factor = if is_24 { Type::new(ty.kind, 24) } else { ty };
    let shift = match opcode.has("hi") {
        true if is_24 => 16,
        true => ty.bits,
        false => 0,
    };
    let sum = if opcode.has("wide") {
        Type::new(ty.kind, (ty.bits * 2).min(64))
    } else {
        ty
    };
    let sources = if opcode.name.starts_with("mad") { 3 } else { 2 };
    let saturates = opcode.has("sat");
    Formula::new(&[ty, ty, sum][..sources], move |[a, b, c, _]| {
        let product = factor.integer(a).wrapping_mul(factor.integer(b)) >> shift;
        let result = product.wrapping_add(sum.integer(c));
        if saturates {
            sum.saturate(result)
        } else {
            result as u64
        }
    })
}

/// The carry flag is the last source, and the second result.
fn with_carry(opcode: &Opcode, ty: Type) -> Option<Formula> {
    let name = opcode.name.trim_end_matches('c');
    let takes_carry = name != opcode.name;
    let shift = if opcode.has("hi") { ty.bits } else { 0 };
    let sources = match name {
        "add" | "sub" => vec![ty, ty, Type::PREDICATE],
        "mad" => vec![ty, ty, ty, Type::PREDICATE],
        _ => return None,
    };
    let is_product = name == "mad";
    let sign = if name == "sub" { -1 } else { 1 };
    Some(Formula::several(&sources, move |[a, b, c, d]| {
        let [left, right, carry] = if is_product {
            [
                (ty.integer(a).wrapping_mul(ty.integer(b)) >> shift) as u64,
                c,
                d,
            ]
        } else {
            [a, b, c]
        };
        let carry = i128::from(takes_carry && carry != 0);
        let total = i128::from(ty.truncate(left)) + sign * (i128::from(ty.truncate(right)) + carry);
        [total as u64, (total >> ty.bits != 0).into(), 0, 0]
    }))
}

fn dot_product(opcode: &Opcode) -> Option<Formula> {
    let [left, right] = opcode.types[..] else {
        return None;
    };
    let terms = if opcode.name == "dp4a" { 4 } else { 2 };
    let left = Type::new(left.kind, 32 / terms);
    let right = Type::new(right.kind, 8);
    let skipped = if opcode.has("hi") { 16 } else { 0 };
    Some(Formula::new(&[Type::U32; 3], move |[a, b, c, _]| {
        let term = |i| left.integer(a >> (i * left.bits)) * right.integer(b >> (skipped + i * 8));
        c.wrapping_add((0..terms).map(term).sum::<i128>() as u64)
    }))
}
