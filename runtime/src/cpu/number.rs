//! Scalar functions that Rust lacks or defines differently from NumPy. `cuda/ops.cu` and
//! `cuda/complex.cu` are their twins.

use num_complex::Complex;

/// Arithmetic that wraps for integers and is logical for `bool`.
pub(super) trait Ring: Copy + Default + Send + Sync {
    const UNIT: Self;
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

macro_rules! rings {
    ($($($type:ty),+: $unit:expr, $plus:ident, $times:ident;)*) => {$($(
        impl Ring for $type {
            const UNIT: Self = $unit;

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.$plus(other)
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                self.$times(other)
            }
        }
    )+)*};
}
use std::ops::{Add, BitAnd, BitOr, Mul};
rings! {
    bool: true, bitor, bitand;
    u8, i32, u32, i64, u64: 1, wrapping_add, wrapping_mul;
    f32, f64: 1.0, add, mul;
    Complex<f32>, Complex<f64>: Self::ONE, add, mul;
}

/// Python's `divmod`.
pub(super) trait FloorDivRem: Sized {
    fn floor_div_rem(self, divisor: Self) -> (Self, Self);
}

pub(super) trait Power {
    fn power(self, exponent: Self) -> Self;
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl FloorDivRem for $type {
            #[inline(always)]
            fn floor_div_rem(self, divisor: Self) -> (Self, Self) {
                let zero = Self::default();
                if divisor == zero {
                    return (0, 0);
                }
                let (quotient, remainder) = (self.wrapping_div(divisor), self.wrapping_rem(divisor));
                if remainder != zero && (remainder < zero) != (divisor < zero) { (quotient - 1, remainder + divisor) } else { (quotient, remainder) }
            }
        }

        impl Power for $type {
            fn power(mut self, exponent: Self) -> Self {
                // A negative power is truncated, so only 1 and -1 survive it.
                if exponent < Self::default() && self != 1 && self.wrapping_neg() != 1 {
                    return 0;
                }
                let (mut result, mut bits): (Self, u64) = (1, exponent as u64);
                while bits != 0 {
                    result = if bits & 1 == 1 { result.wrapping_mul(self) } else { result };
                    (self, bits) = (self.wrapping_mul(self), bits >> 1);
                }
                result
            }
        }
    )*};
}
integers!(u8, i32, u32, i64, u64);

pub(super) trait LogAddExp {
    fn log_add_exp(self, other: Self) -> Self;
}

/// Complex functions whose textbook forms overflow or take the wrong side of a branch cut.
pub(super) trait ComplexMath {
    fn quotient(self, divisor: Self) -> Self;
    fn root(self) -> Self;
    fn times_i(self) -> Self;
    fn over_i(self) -> Self;
    fn exp_m1(self) -> Self;
    fn hyperbolic_tangent(self) -> Self;
    fn arc_sine(self) -> Self;
    fn arc_cosine(self) -> Self;
    fn area_cosine(self) -> Self;
    fn area_tangent(self) -> Self;
}

macro_rules! floats {
    ($($type:ident),*) => {$(
        impl FloorDivRem for $type {
            fn floor_div_rem(self, divisor: Self) -> (Self, Self) {
                let mut remainder = self % divisor;
                if divisor == 0.0 {
                    return (self / divisor, remainder);
                }
                let mut quotient = (self - remainder) / divisor;
                if remainder == 0.0 {
                    remainder = Self::copysign(0.0, divisor);
                } else if (remainder < 0.0) != (divisor < 0.0) {
                    (quotient, remainder) = (quotient - 1.0, remainder + divisor);
                }
                (if quotient == 0.0 { Self::copysign(0.0, self / divisor) } else { quotient.round_ties_even() }, remainder)
            }
        }

        impl LogAddExp for $type {
            fn log_add_exp(self, other: Self) -> Self {
                if self == other { self + std::$type::consts::LN_2 } else { self.max(other) + (-(self - other).abs()).exp().ln_1p() }
            }
        }

        impl Power for Complex<$type> {
            fn power(self, exponent: Self) -> Self {
                match (self == Self::ZERO, exponent == Self::ZERO) {
                    (_, true) => Self::ONE,
                    (true, _) if exponent.re > 0.0 => self,
                    _ => (exponent * self.ln()).exp(),
                }
            }
        }

        impl ComplexMath for Complex<$type> {
            fn quotient(self, by: Self) -> Self {
                if by == Self::ZERO {
                    return Self::new(self.re / 0.0, self.im / 0.0);
                }
                // Smith's method divides through by the divisor's larger part.
                let (a, b) = if by.re.abs() >= by.im.abs() { (self, by) } else { (self.over_i(), by.over_i()) };
                let ratio = b.im / b.re;
                Self::new(a.re + a.im * ratio, a.im - a.re * ratio) / (b.re + b.im * ratio)
            }

            fn root(self) -> Self {
                let large = (0.5 * self.re.abs() + 0.5 * self.norm()).sqrt();
                let small = if large == 0.0 { 0.0 } else { self.im.abs() / (2.0 * large) };
                if self.re >= 0.0 { Self::new(large, small.copysign(self.im)) } else { Self::new(small, large.copysign(self.im)) }
            }

            fn times_i(self) -> Self {
                Self::new(-self.im, self.re)
            }

            fn over_i(self) -> Self {
                Self::new(self.im, -self.re)
            }

            fn exp_m1(self) -> Self {
                let half = (0.5 * self.im).sin();
                Self::new(self.re.exp_m1() * self.im.cos() - 2.0 * half * half, self.re.exp() * self.im.sin())
            }

            fn hyperbolic_tangent(self) -> Self {
                let (a, b) = (self.re.tanh(), self.im.tan());
                Self::new(a, b).quotient(Self::new(1.0, a * b))
            }

            // The inverse functions are Kahan's, from "Branch Cuts for Complex Elementary Functions".
            fn arc_sine(self) -> Self {
                let (p, q) = (Self::new(1.0 - self.re, -self.im).root(), Self::new(1.0 + self.re, self.im).root());
                Self::new(self.re.atan2((p * q).re), libm::Libm::<$type>::asinh((p.conj() * q).im))
            }

            fn arc_cosine(self) -> Self {
                let (p, q) = (Self::new(1.0 - self.re, -self.im).root(), Self::new(1.0 + self.re, self.im).root());
                Self::new(2.0 * p.re.atan2(q.re), libm::Libm::<$type>::asinh((q.conj() * p).im))
            }

            fn area_cosine(self) -> Self {
                let angle = self.arc_cosine();
                Self::new(angle.im.abs(), angle.re.copysign(self.im))
            }

            fn area_tangent(self) -> Self {
                (Self::new(1.0 + self.re, self.im).ln() - Self::new(1.0 - self.re, -self.im).ln()) * 0.5
            }
        }
    )*};
}
floats!(f32, f64);

/// A total order as NumPy sorts: -0.0 equals 0.0, and NaN comes last.
pub(super) trait Ordered: Copy + Send + Sync {
    /// Compares as the value does. Only the value's own number of bytes are used.
    fn key(self) -> u64;
}

macro_rules! ordered {
    ($($type:ty: |$value:ident| $key:expr;)*) => {$(
        impl Ordered for $type {
            #[inline(always)]
            fn key(self) -> u64 {
                let $value = self;
                u64::from($key)
            }
        }
    )*};
}
ordered! {
    bool: |value| value;
    u8: |value| value;
    u32: |value| value;
    u64: |value| value;
    i32: |value| value as u32 ^ 1 << 31;
    i64: |value| value as u64 ^ 1 << 63;
    f32: |value| { let bits = (value + 0.0).to_bits(); if value.is_nan() { u32::MAX } else { bits ^ ((bits as i32 >> 31) as u32 | 1 << 31) } };
    f64: |value| { let bits = (value + 0.0).to_bits(); if value.is_nan() { u64::MAX } else { bits ^ ((bits as i64 >> 63) as u64 | 1 << 63) } };
}
