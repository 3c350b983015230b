//! Exponentials, and the hyperbolic functions.

use super::real::{INVERSE_FACTORIALS, Real, by_width, only_if, pick, rounder, series, tail};
use std::f64::consts::LN_2;

#[inline(always)]
pub(super) fn ln_2_tail<T: Real>() -> T {
    tail(LN_2, 2.319_046_813_846_299_6e-17)
}

/// `x` within the range past which every exponential is zero or infinite. NaN stays.
#[inline(always)]
pub(super) fn bounded<T: Real>(x: T) -> T {
    let limit = T::of(by_width::<T, _>(160.0, 1100.0));
    let x = pick(x > limit, limit, x);
    pick(x < -limit, -limit, x)
}

/// `x` as `n * ln 2 + r`: `n` with the rounder added, and `r` as a head and a tail.
#[inline(always)]
pub(super) fn reduced<T: Real>(x: T) -> (T, T, T) {
    let rounded = x.mul_add(T::LOG2_E(), rounder());
    let n = rounded - rounder();
    (rounded, n.mul_add(-T::LN_2(), x), n * -ln_2_tail::<T>())
}

/// 2 to the power of a number in the normal range, to which the rounder was added.
#[inline(always)]
pub(super) fn power_of_two<T: Real>(rounded: T) -> T {
    T::of_bits((rounded + T::of(T::BIAS.into())).bits() << T::MANTISSA)
}

/// `value` times such a power, of up to twice that range. Overflow and gradual underflow come out
/// right.
#[inline(always)]
pub(super) fn scaled<T: Real>(value: T, rounded: T) -> T {
    let biased = (rounded + T::of(2.0 * f64::from(T::BIAS))).bits();
    let first = biased >> 1;
    value * T::of_bits(first << T::MANTISSA) * T::of_bits((biased - first) << T::MANTISSA)
}

/// `exp(r)`, for a reduced argument.
#[inline(always)]
fn near_one<T: Real>(r: T) -> T {
    series(r, [8, 14], |k| INVERSE_FACTORIALS[k])
}

/// `(exp(r) - 1 - r) / r²`, for a reduced argument.
#[inline(always)]
pub(super) fn curvature<T: Real>(r: T) -> T {
    series(r, [7, 12], |k| INVERSE_FACTORIALS[k + 2])
}

/// The largest argument whose exponential `power_of_two` can scale.
#[inline(always)]
fn finite_limit<T: Real>() -> T {
    T::of(by_width::<T, _>(88.0, 709.0))
}

#[inline(always)]
pub(in crate::cpu) fn exp<T: Real>(x: T) -> T {
    let (rounded, head, _) = reduced(bounded(x));
    let r = (rounded - rounder()).mul_add(-ln_2_tail::<T>(), head);
    scaled(near_one(r), rounded)
}

#[inline(always)]
pub(in crate::cpu) fn exp2<T: Real>(x: T) -> T {
    let x = bounded(x);
    let rounded = x + rounder();
    let r = (x - (rounded - rounder())) * T::LN_2();
    scaled(near_one(r), rounded)
}

/// `exp(x) - 1`, where `exp(x)` is a normal number.
#[inline(always)]
fn growth<T: Real>(x: T) -> T {
    let (rounded, head, rest) = reduced(x);
    let r = head + rest;
    let scale = power_of_two(rounded);
    let small = (r * r).mul_add(curvature(r), rest);
    scale.mul_add(small, scale.mul_add(head, scale - T::one()))
}

#[inline(always)]
pub(in crate::cpu) fn expm1<T: Real>(x: T) -> T {
    let flat = T::of(-40.0);
    let value = growth(pick(x < flat, flat, x));
    only_if(x < finite_limit(), value.copysign(x))
}

#[inline(always)]
pub(in crate::cpu) fn sinh<T: Real>(x: T) -> T {
    let e = growth(x.abs());
    let value = T::of(0.5) * (e + e / (e + T::one()));
    only_if(x.abs() < finite_limit(), value.copysign(x))
}

#[inline(always)]
pub(in crate::cpu) fn cosh<T: Real>(x: T) -> T {
    let (e, half) = (exp(x.abs()), T::of(0.5));
    only_if(x.abs() < finite_limit(), half.mul_add(e, half / e))
}

#[inline(always)]
pub(in crate::cpu) fn tanh<T: Real>(x: T) -> T {
    let (twice, flat) = (x.abs() + x.abs(), T::of(40.0));
    let e = growth(pick(twice > flat, flat, twice));
    (e / (e + T::of(2.0))).copysign(x)
}
