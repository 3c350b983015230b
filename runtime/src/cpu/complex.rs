//! Complex functions whose textbook forms overflow or take the wrong side of a branch cut.
//! `cuda/complex.cu` is their twin.

use super::number::Power;
use crate::core::dtype::for_each_type;
use libm::Libm;
use num_complex::Complex;

pub(super) trait ComplexMath {
    fn quotient(self, divisor: Self) -> Self;
    fn root(self) -> Self;
    fn times_i(self) -> Self;
    fn over_i(self) -> Self;
    fn exponential(self) -> Self;
    fn exp_m1(self) -> Self;
    fn hyperbolic_sine(self) -> Self;
    fn hyperbolic_cosine(self) -> Self;
    fn hyperbolic_tangent(self) -> Self;
    fn arc_sine(self) -> Self;
    fn arc_cosine(self) -> Self;
    fn area_cosine(self) -> Self;
    fn area_tangent(self) -> Self;
}

for_each_type!(float: T => {
    impl Power for Complex<T> {
        fn power(self, exponent: Self) -> Self {
            if exponent == Self::ZERO {
                return Self::ONE;
            }
            if self == Self::ZERO && exponent.re > 0.0 {
                return self;
            }
            (exponent * self.ln()).exponential()
        }
    }

    /// Zero stays zero, even times a size that has overflowed.
    fn scaled(size: T, part: T) -> T {
        if part == 0.0 && size.is_infinite() { size.signum() * part } else { size * part }
    }

    impl ComplexMath for Complex<T> {
        fn exponential(self) -> Self {
            if self.im == 0.0 { Self::new(self.re.exp(), self.im) } else { self.exp() }
        }

        fn hyperbolic_sine(self) -> Self {
            Self::new(self.re.sinh() * self.im.cos(), scaled(self.re.cosh(), self.im.sin()))
        }

        fn hyperbolic_cosine(self) -> Self {
            Self::new(self.re.cosh() * self.im.cos(), scaled(self.re.sinh(), self.im.sin()))
        }

        fn quotient(self, divisor: Self) -> Self {
            if divisor == Self::ZERO {
                return Self::new(self.re / 0.0, self.im / 0.0);
            }
            // Smith's method divides through by the divisor's larger part.
            let (a, b) = if divisor.re.abs() >= divisor.im.abs() {
                (self, divisor)
            } else {
                (self.over_i(), divisor.over_i())
            };
            let ratio = b.im / b.re;
            Self::new(a.re + a.im * ratio, a.im - a.re * ratio) / (b.re + b.im * ratio)
        }

        fn root(self) -> Self {
            let large = (0.5 * self.re.abs() + 0.5 * self.norm()).sqrt();
            let small = if large == 0.0 { 0.0 } else { self.im.abs() / (2.0 * large) };
            if self.re >= 0.0 {
                Self::new(large, small.copysign(self.im))
            } else {
                Self::new(small, large.copysign(self.im))
            }
        }

        fn times_i(self) -> Self {
            Self::new(-self.im, self.re)
        }

        fn over_i(self) -> Self {
            Self::new(self.im, -self.re)
        }

        fn exp_m1(self) -> Self {
            let half = (0.5 * self.im).sin();
            let real = self.re.exp_m1() * self.im.cos() - 2.0 * half * half;
            Self::new(real, scaled(self.re.exp(), self.im.sin()))
        }

        fn hyperbolic_tangent(self) -> Self {
            let a = self.re.tanh();
            let b = self.im.tan();
            Self::new(a, b).quotient(Self::new(1.0, a * b))
        }

        // The inverse functions are Kahan's, from "Branch Cuts for Complex Elementary Functions".
        fn arc_sine(self) -> Self {
            let p = Self::new(1.0 - self.re, -self.im).root();
            let q = Self::new(1.0 + self.re, self.im).root();
            Self::new(self.re.atan2((p * q).re), Libm::<T>::asinh((p.conj() * q).im))
        }

        fn arc_cosine(self) -> Self {
            let p = Self::new(1.0 - self.re, -self.im).root();
            let q = Self::new(1.0 + self.re, self.im).root();
            Self::new(2.0 * p.re.atan2(q.re), Libm::<T>::asinh((q.conj() * p).im))
        }

        fn area_cosine(self) -> Self {
            let angle = self.arc_cosine();
            Self::new(angle.im.abs(), angle.re.copysign(self.im))
        }

        fn area_tangent(self) -> Self {
            let above = Self::new(1.0 + self.re, self.im).ln();
            let below = Self::new(1.0 - self.re, -self.im).ln();
            (above - below) * 0.5
        }
    }
});
