//! The commonest instructions as loops over a whole warp, which the compiler vectorizes.
//!
//! Each must give what the instruction's [`Formula`](super::Formula) gives.

use super::Compute;
use super::compare::{EQUAL, GREATER, LESS, UNORDERED, outcomes};
use super::rounding::{Exact, Rounding};
use crate::ptx::{Kind, Opcode, Type};
use crate::registers::{Register, blend, row_of};
use crate::simd::vectorized;
use bytemuck::Pod;

/// `None` if the instruction has no such loop, or its registers are wider than its type.
pub fn compute(opcode: &Opcode, results: &[Register], sources: &[Register]) -> Option<Compute> {
    let &[result] = results else {
        return None;
    };
    let on = Operands { result, sources };
    let ty = opcode.last_type()?;
    match opcode.name {
        "mov" => copy(result, *sources.first()?),
        "selp" if ty.is_wide() => on.three(|a: u64, b: u64, c: u32| if c != 0 { a } else { b }),
        "selp" => on.three(|a: u32, b: u32, c: u32| if c != 0 { a } else { b }),
        "setp" => comparison(opcode, ty, on),
        "cvt" => conversion(opcode.text, on),
        _ if ty.format().is_some() => float(opcode.text, on),
        _ => integer(opcode.text, on),
    }
}

pub fn copy(result: Register, source: Register) -> Option<Compute> {
    let on = Operands {
        result,
        sources: &[source],
    };
    match (result.is_wide, source.is_wide) {
        (true, true) => on.one(|a: u64| a),
        (true, false) => on.one(|a: u32| u64::from(a)),
        (false, true) => on.one(|a: u64| a as u32),
        (false, false) => on.one(|a: u32| a),
    }
}

fn integer(text: &str, on: Operands) -> Option<Compute> {
    match text {
        "add.s32" | "add.u32" | "add.s16" => on.two(u32::wrapping_add),
        "add.s64" | "add.u64" => on.two(u64::wrapping_add),
        "sub.s32" | "sub.u32" => on.two(u32::wrapping_sub),
        "sub.s64" => on.two(u64::wrapping_sub),
        "neg.s32" => on.one(u32::wrapping_neg),
        "mul.lo.s32" | "mul.lo.u32" => on.two(u32::wrapping_mul),
        "mul.lo.s64" | "mul.lo.u64" => on.two(u64::wrapping_mul),
        "mul.hi.s32" => on.two(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        "mul.hi.u32" => on.two(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        "mul.wide.s32" => on.two(|a: i32, b: i32| i64::from(a) * i64::from(b)),
        "mul.wide.u32" => on.two(|a: u32, b: u32| u64::from(a) * u64::from(b)),
        "mad.lo.s32" => on.three(|a: u32, b: u32, c: u32| a.wrapping_mul(b).wrapping_add(c)),
        "div.s32" => on.two(|a: i32, b: i32| if b == 0 { -1 } else { a.wrapping_div(b) }),
        "rem.s32" => on.two(|a: i32, b: i32| if b == 0 { -1 } else { a.wrapping_rem(b) }),
        "div.u32" => on.two(|a: u32, b: u32| a.checked_div(b).unwrap_or(u32::MAX)),
        "rem.u32" => on.two(|a: u32, b: u32| a.checked_rem(b).unwrap_or(u32::MAX)),
        "min.s32" => on.two(i32::min),
        "max.s32" => on.two(i32::max),
        "and.b32" | "and.b16" | "and.pred" => on.two(|a: u32, b: u32| a & b),
        "or.b32" | "or.b16" | "or.pred" => on.two(|a: u32, b: u32| a | b),
        "xor.b32" | "xor.b16" | "xor.pred" => on.two(|a: u32, b: u32| a ^ b),
        "and.b64" => on.two(|a: u64, b: u64| a & b),
        "or.b64" => on.two(|a: u64, b: u64| a | b),
        "xor.b64" => on.two(|a: u64, b: u64| a ^ b),
        "not.b32" => on.one(|a: u32| !a),
        "not.pred" => on.one(|a: u32| !a & 1),
        "shl.b32" => on.two(u32::unbounded_shl),
        "shl.b64" => on.two(u64::unbounded_shl),
        "shr.u32" => on.two(u32::unbounded_shr),
        "shr.u64" => on.two(u64::unbounded_shr),
        "shr.s32" => on.two(|a: i32, b: u32| a >> b.min(31)),
        "shr.s64" => on.two(|a: i64, b: u32| a >> b.min(63)),
        _ => None,
    }
}

fn float(text: &str, on: Operands) -> Option<Compute> {
    match text {
        "add.f32" | "add.rn.f32" => on.two(|a: f32, b: f32| a + b),
        "add.f64" | "add.rn.f64" => on.two(|a: f64, b: f64| a + b),
        "sub.f32" | "sub.rn.f32" => on.two(|a: f32, b: f32| a - b),
        "sub.f64" | "sub.rn.f64" => on.two(|a: f64, b: f64| a - b),
        "mul.f32" | "mul.rn.f32" => on.two(|a: f32, b: f32| a * b),
        "mul.f64" | "mul.rn.f64" => on.two(|a: f64, b: f64| a * b),
        "div.rn.f32" | "div.approx.f32" | "div.full.f32" => on.two(|a: f32, b: f32| a / b),
        "div.rn.f64" => on.two(|a: f64, b: f64| a / b),
        "fma.rn.f32" => on.three(f32::mul_add),
        "fma.rn.f64" => on.three(f64::mul_add),
        "fma.rm.f32" => on.three(fused_down),
        "rcp.rn.f32" => on.one(f32::recip),
        "sqrt.rn.f32" | "sqrt.approx.f32" => on.one(f32::sqrt),
        "sqrt.rn.f64" => on.one(f64::sqrt),
        "rsqrt.approx.f32" => on.one(|a: f32| f64::from(a).sqrt().recip() as f32),
        "ex2.approx.f32" => on.one(|a: f32| f64::from(a).exp2() as f32),
        "ex2.approx.ftz.f32" => on.one(|a: f32| {
            if a < -126.0 {
                0.0
            } else {
                f64::from(a).exp2() as f32
            }
        }),
        "neg.f32" => on.one(|a: f32| -a),
        "neg.f64" => on.one(|a: f64| -a),
        "abs.f32" => on.one(f32::abs),
        "abs.f64" => on.one(f64::abs),
        // Of two zeros, the negative one is the less.
        "min.f32" => on.two(|a: f32, b: f32| {
            if a == b {
                a.to_bits() | b.to_bits()
            } else {
                a.min(b).to_bits()
            }
        }),
        "max.f32" => on.two(|a: f32, b: f32| {
            if a == b {
                a.to_bits() & b.to_bits()
            } else {
                a.max(b).to_bits()
            }
        }),
        _ => None,
    }
}

/// `expf` uses this.
#[inline(always)]
fn fused_down(a: f32, b: f32, c: f32) -> f32 {
    let exact = Exact::sum(f64::from(a) * f64::from(b), c.into(), Rounding::Down);
    let nearest = exact.nearest as f32;
    let is_above = (exact.nearest - f64::from(nearest)) + exact.rest < 0.0;
    if is_above {
        nearest.next_down()
    } else {
        nearest
    }
}

fn conversion(text: &str, on: Operands) -> Option<Compute> {
    match text {
        "cvt.s64.s32" => on
            .one(|a: i32| i64::from(a))
            .or_else(|| on.one(|a: i64| a << 32 >> 32)),
        "cvt.u64.u32" => on.one(|a: u32| u64::from(a)),
        "cvt.u32.u64" => on.one(|a: u64| a as u32),
        "cvt.rn.f32.s32" => on.one(|a: i32| a as f32),
        "cvt.rn.f32.u32" => on.one(|a: u32| a as f32),
        "cvt.rn.f64.s32" => on.one(|a: i32| f64::from(a)),
        "cvt.rzi.s32.f32" => on.one(|a: f32| a as i32),
        "cvt.rni.s32.f32" => on.one(|a: f32| a.round_ties_even() as i32),
        "cvt.f64.f32" => on.one(|a: f32| f64::from(a)),
        "cvt.rn.f32.f64" => on.one(|a: f64| a as f32),
        "cvt.sat.f32.f32" => on.one(|a: f32| if a > 0.0 { a.min(1.0) } else { 0.0 }),
        _ => None,
    }
}

fn comparison(opcode: &Opcode, ty: Type, on: Operands) -> Option<Compute> {
    let [name] = opcode.modifiers[..] else {
        return None;
    };
    let wanted = outcomes(name)?;
    match (ty.kind, ty.bits) {
        (Kind::Signed, 32) => compare::<i32>(wanted, on),
        (Kind::Signed, 64) => compare::<i64>(wanted, on),
        (Kind::Unsigned, 32) => compare::<u32>(wanted, on),
        (Kind::Unsigned, 64) => compare::<u64>(wanted, on),
        _ if ty == Type::F32 => compare::<f32>(wanted, on),
        _ if ty == Type::F64 => compare::<f64>(wanted, on),
        _ => None,
    }
}

fn compare<T: Pod + PartialOrd>(wanted: u32, on: Operands) -> Option<Compute> {
    let [less, equal, greater, unordered] =
        [LESS, EQUAL, GREATER, UNORDERED].map(|outcome| u32::from(wanted & outcome != 0));
    on.two(move |a: T, b: T| {
        let otherwise = if a > b { greater } else { unordered };
        let otherwise = if a == b { equal } else { otherwise };
        if a < b { less } else { otherwise }
    })
}

#[derive(Clone, Copy)]
struct Operands<'a> {
    result: Register,
    sources: &'a [Register],
}

impl Operands<'_> {
    fn one<A: Pod, R: Pod>(self, f: impl Fn(A) -> R + Send + Sync + 'static) -> Option<Compute> {
        let [a] = self.sources.try_into().ok()?;
        over_lanes(self.result, [a, a, a], move |a, _: A, _: A| f(a))
    }

    fn two<A: Pod, B: Pod, R: Pod>(
        self,
        f: impl Fn(A, B) -> R + Send + Sync + 'static,
    ) -> Option<Compute> {
        let [a, b] = self.sources.try_into().ok()?;
        over_lanes(self.result, [a, b, b], move |a, b, _: B| f(a, b))
    }

    fn three<A: Pod, B: Pod, C: Pod, R: Pod>(
        self,
        f: impl Fn(A, B, C) -> R + Send + Sync + 'static,
    ) -> Option<Compute> {
        over_lanes(self.result, self.sources.try_into().ok()?, f)
    }
}

fn over_lanes<A: Pod, B: Pod, C: Pod, R: Pod>(
    result: Register,
    [a, b, c]: [Register; 3],
    f: impl Fn(A, B, C) -> R + Send + Sync + 'static,
) -> Option<Compute> {
    let widths = [
        size_of::<R>(),
        size_of::<A>(),
        size_of::<B>(),
        size_of::<C>(),
    ];
    if [result, a, b, c].map(|register| register.is_wide) != widths.map(|bytes| bytes == 8) {
        return None;
    }
    Some(Box::new(move |registers, mask| {
        vectorized(
            #[inline(always)]
            || {
                let a = registers.row(a);
                let b = registers.row(b);
                let c = registers.row(c);
                let values = row_of(|lane| f(a[lane], b[lane], c[lane]));
                blend(registers.row_mut(result), mask, &values);
            },
        );
    }))
}
