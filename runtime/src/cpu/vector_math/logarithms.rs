//! Logarithms, and the inverse hyperbolic functions.

use super::exponentials::{exp, ln_2_tail};
use super::real::{Real, exact_product, exact_sum, only_if, pick, rounder, series, tail};
use rustfft::num_traits::WrappingAdd;
use std::f64::consts::{LOG2_E, LOG10_2, LOG10_E};

/// A positive normal `x` as `2^e * (1 + f)`, with `1 + f` between the square roots of 1/2 and 2.
#[inline(always)]
pub(super) fn split<T: Real>(x: T) -> (T, T) {
    let least = T::FRAC_1_SQRT_2().bits();
    let shifted = x.bits().wrapping_add(&(T::one().bits() - least));
    let exponent = T::of_bits(rounder::<T>().bits() | shifted >> T::MANTISSA)
        - (rounder::<T>() + T::of(T::BIAS.into()));
    let mantissa = shifted & !T::neg_infinity().bits();
    (exponent, T::of_bits(mantissa + least) - T::one())
}

#[inline(always)]
pub(super) fn can_split<T: Real>(x: T) -> bool {
    (x >= T::min_positive_value()) & (x <= T::max_value())
}

/// `log(1 + f) - f`, for an `f` from `split`.
#[inline(always)]
fn shortfall<T: Real>(f: T) -> T {
    let s = f / (T::of(2.0) + f);
    let rest = series(s * s, [4, 10], |k| 2.0 / (2 * k + 3) as f64);
    s * (s * s).mul_add(rest, -f)
}

/// `log(x) + small`
#[inline(always)]
fn log_plus<T: Real>(x: T, small: T) -> T {
    let (exponent, f) = split(x);
    let rest = shortfall(f) + exponent.mul_add(ln_2_tail(), small);
    only_if(can_split(x), exponent.mul_add(T::LN_2(), f + rest))
}

#[inline(always)]
pub(in crate::cpu) fn log<T: Real>(x: T) -> T {
    log_plus(x, T::zero())
}

#[inline(always)]
pub(in crate::cpu) fn log1p<T: Real>(x: T) -> T {
    let (sum, lost) = exact_sum(T::one(), x);
    log_plus(sum, lost / sum).copysign(x)
}

#[inline(always)]
pub(in crate::cpu) fn log2<T: Real>(x: T) -> T {
    let (exponent, f) = split(x);
    let rest = f * tail(LOG2_E, 2.035_527_374_093_103_3e-17);
    let fraction = f.mul_add(T::LOG2_E(), shortfall(f).mul_add(T::LOG2_E(), rest));
    only_if(can_split(x), exponent + fraction)
}

/// It rounds only once, so that powers of ten give whole numbers.
#[inline(always)]
pub(in crate::cpu) fn log10<T: Real>(x: T) -> T {
    let (exponent, f) = split(x);
    let (whole, whole_rest) = exact_product(exponent, T::LOG10_2());
    let (part, part_rest) = exact_product(f, T::LOG10_E());
    let (sum, lost) = exact_sum(whole, part);
    let rest = exponent.mul_add(tail(LOG10_2, -2.803_728_127_785_170_4e-18), whole_rest)
        + f.mul_add(tail(LOG10_E, 1.098_319_650_216_765e-17), part_rest);
    let value = sum + shortfall(f).mul_add(T::LOG10_E(), rest + lost);
    only_if(can_split(x), value)
}

#[inline(always)]
pub(in crate::cpu) fn logaddexp<T: Real>(a: T, b: T) -> T {
    pick(a > b, a, b) + log1p(exp(-(a - b).abs()))
}

#[inline(always)]
pub(in crate::cpu) fn asinh<T: Real>(x: T) -> T {
    let root = x.mul_add(x, T::one()).sqrt();
    log1p(x.abs() + x * x / (T::one() + root)).copysign(x)
}

#[inline(always)]
pub(in crate::cpu) fn acosh<T: Real>(x: T) -> T {
    let excess = x - T::one();
    let root = excess.mul_add(excess, excess + excess).sqrt();
    only_if(x >= T::one(), log1p(excess + root))
}

#[inline(always)]
pub(in crate::cpu) fn atanh<T: Real>(x: T) -> T {
    let size = x.abs();
    let value = T::of(0.5) * log1p((size + size) / (T::one() - size));
    only_if(size < T::one(), value.copysign(x))
}
