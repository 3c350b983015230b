//! The trigonometric functions and their inverses.

use super::real::{
    INVERSE_FACTORIALS, Real, by_width, fitted, only_if, pick, rounder, series, tail,
};
use rustfft::num_traits::{WrappingAdd, Zero};
use std::f64::consts::FRAC_PI_2;

const HALF_PI_REST: f64 = 6.123_233_995_736_766e-17;

/// An angle as whole quarter turns, and the sine and cosine of the rest.
struct Turn<T: Real> {
    /// Only the low bits count.
    quarters: T::Bits,
    sine: T,
    cosine: T,
    is_accurate: bool,
}

impl<T: Real> Turn<T> {
    #[inline(always)]
    fn new(angle: T) -> Self {
        let rounded = angle.mul_add(T::FRAC_2_PI(), rounder());
        let n = rounder::<T>() - rounded;
        let second_tail = by_width::<T, _>(-1.715_124_5e-15, -1.497_384_904_859_169_8e-33);
        let r = n.mul_add(T::FRAC_PI_2(), angle);
        let r = n.mul_add(tail(FRAC_PI_2, HALF_PI_REST), r);
        let r = n.mul_add(T::of(second_tail), r);
        let minus_square = -(r * r);
        let rest = series(minus_square, [4, 8], |k| INVERSE_FACTORIALS[2 * k + 3]);
        let sine = (r * minus_square).mul_add(rest, r);
        Self {
            quarters: rounded.bits(),
            sine: pick(angle == T::zero(), angle, sine),
            cosine: series(minus_square, [6, 9], |k| INVERSE_FACTORIALS[2 * k]),
            is_accurate: angle.abs() <= T::of(by_width::<T, _>(1e5, 1e9)),
        }
    }

    /// The sine after so many more quarter turns.
    #[inline(always)]
    fn sine_after(self, more: u16) -> T {
        let quarters = self.quarters.wrapping_add(&more.into());
        let value = pick((quarters & 1.into()).is_zero(), self.sine, self.cosine);
        let sign = (quarters & 2.into()) << (8 * size_of::<T>() - 2);
        only_if(self.is_accurate, T::of_bits(value.bits() ^ sign))
    }
}

#[inline(always)]
pub(in crate::cpu) fn sin<T: Real>(x: T) -> T {
    Turn::new(x).sine_after(0)
}

#[inline(always)]
pub(in crate::cpu) fn cos<T: Real>(x: T) -> T {
    Turn::new(x).sine_after(1)
}

#[inline(always)]
pub(in crate::cpu) fn tan<T: Real>(x: T) -> T {
    let turn = Turn::new(x);
    let is_even = (turn.quarters & 1.into()).is_zero();
    let rise = pick(is_even, turn.sine, -turn.cosine);
    let run = pick(is_even, turn.cosine, turn.sine);
    only_if(turn.is_accurate, rise / run)
}

/// So many quarter turns, 1 or 2, less an angle.
#[inline(always)]
fn short_of<T: Real>(quarters: f64, angle: T) -> T {
    let rest = tail::<T>(quarters * FRAC_PI_2, quarters * HALF_PI_REST);
    T::of(quarters * FRAC_PI_2) - (angle - rest)
}

/// The inverse sine of `|x|` if that is at most 1/2, which the flag says. Else half its inverse
/// cosine.
#[inline(always)]
fn small_arc<T: Real>(x: T) -> (bool, T) {
    let (size, half) = (x.abs(), T::of(0.5));
    let is_small = size <= half;
    let square = pick(is_small, x * x, size.mul_add(-half, half));
    let sine = pick(is_small, size, square.sqrt());
    let rest = fitted(square, &ASIN_F32, &ASIN_F64);
    (is_small, (sine * square).mul_add(rest, sine))
}

#[inline(always)]
pub(in crate::cpu) fn asin<T: Real>(x: T) -> T {
    let (is_small, arc) = small_arc(x);
    pick(is_small, arc, short_of(1.0, arc + arc)).copysign(x)
}

#[inline(always)]
pub(in crate::cpu) fn acos<T: Real>(x: T) -> T {
    let (is_small, arc) = small_arc(x);
    let near_an_end = pick(x > T::zero(), arc + arc, short_of(2.0, arc + arc));
    pick(is_small, short_of(1.0, arc.copysign(x)), near_an_end)
}

/// The angle of a point with no negative coordinate.
#[inline(always)]
fn first_quadrant<T: Real>(y: T, x: T) -> T {
    let is_steep = y > x;
    let slope = pick(is_steep, x, y) / pick(is_steep, y, x);
    let square = slope * slope;
    let angle = (slope * square).mul_add(fitted(square, &ATAN_F32, &ATAN_F64), slope);
    pick(is_steep, short_of(1.0, angle), angle)
}

#[inline(always)]
pub(in crate::cpu) fn atan<T: Real>(x: T) -> T {
    first_quadrant(x.abs(), T::one()).copysign(x)
}

#[inline(always)]
pub(in crate::cpu) fn atan2<T: Real>(y: T, x: T) -> T {
    let angle = first_quadrant(y.abs(), x.abs());
    pick(x < T::zero(), short_of(2.0, angle), angle).copysign(y)
}

/// `(asin(x) - x) / x³` in `x²`, up to 1/4.
const ASIN_F32: [f64; 5] = [
    1.66667536e-01,
    7.49527663e-02,
    4.54714522e-02,
    2.41787955e-02,
    4.21625003e-02,
];
const ASIN_F64: [f64; 12] = [
    0.16666666666665406,
    0.07500000000335101,
    0.04464285683105815,
    0.03038195899692208,
    0.0223717618113127,
    0.01735964424884176,
    0.013885856581683516,
    0.01216504090053214,
    0.006546235643823274,
    0.019478022070293,
    -0.016145358394133603,
    0.03185833708891584,
];

/// `(atan(x) - x) / x³` in `x²`, up to 1.
const ATAN_F32: [f64; 8] = [
    -3.33331436e-01,
    1.99935660e-01,
    -1.42093986e-01,
    1.06595658e-01,
    -7.53864646e-02,
    4.30533662e-02,
    -1.62714031e-02,
    2.89678201e-03,
];
const ATAN_F64: [f64; 20] = [
    -0.3333333333333305,
    0.19999999999948692,
    -0.14285714282430603,
    0.11111111003070195,
    -0.09090906936789253,
    0.07692279100140803,
    -0.06666398235336478,
    0.05880494215121533,
    -0.05253372740204917,
    0.047218377827638054,
    -0.042179326019381215,
    0.036616927426597876,
    -0.029864802868332926,
    0.02193745271999353,
    -0.013856385748353765,
    0.007165514589975707,
    -0.0028690958167492484,
    0.00082577409857579,
    -0.0001509669088532969,
    1.3106194468563715e-05,
];
