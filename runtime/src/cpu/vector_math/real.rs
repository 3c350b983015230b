//! What the vector functions need of `f32` and `f64`.

use rustfft::num_traits::{Float, FloatConst, PrimInt, WrappingAdd, WrappingSub};

pub(in crate::cpu) trait Real: Float + FloatConst {
    type Bits: PrimInt + WrappingAdd + WrappingSub + From<u16>;
    /// The stored bits of the mantissa.
    const MANTISSA: usize;
    /// What is added to an exponent to store it.
    const BIAS: u16;
    fn of(value: f64) -> Self;
    fn widened(self) -> f64;
    fn bits(self) -> Self::Bits;
    fn of_bits(bits: Self::Bits) -> Self;
}

macro_rules! real {
    ($($float:ty, $bits:ty;)*) => {$(
        impl Real for $float {
            type Bits = $bits;
            const MANTISSA: usize = Self::MANTISSA_DIGITS as usize - 1;
            const BIAS: u16 = Self::MAX_EXP as u16 - 1;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn widened(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn bits(self) -> $bits {
                self.to_bits()
            }

            #[inline(always)]
            fn of_bits(bits: $bits) -> Self {
                Self::from_bits(bits)
            }
        }
    )*};
}
real!(f32, u32; f64, u64;);

pub(super) const INVERSE_FACTORIALS: [f64; 24] = {
    let mut table = [1.0; 24];
    let mut factorial = 1.0;
    let mut n = 1;
    while n < 24 {
        factorial *= n as f64;
        table[n] = 1.0 / factorial;
        n += 1;
    }
    table
};

/// The first choice for `f32`, and the second for `f64`.
#[inline(always)]
pub(super) fn by_width<T: Real, V>(single: V, double: V) -> V {
    if size_of::<T>() == 4 { single } else { double }
}

#[inline(always)]
pub(super) fn pick<T>(condition: bool, yes: T, no: T) -> T {
    std::hint::select_unpredictable(condition, yes, no)
}

/// The value if the condition holds, and else NaN.
#[inline(always)]
pub(super) fn only_if<T: Real>(condition: bool, value: T) -> T {
    pick(condition, value, T::nan())
}

/// What `T` leaves out of a constant, given the nearest `f64` and what that leaves out.
#[inline(always)]
pub(super) fn tail<T: Real>(head: f64, rest: f64) -> T {
    T::of(head - T::of(head).widened() + rest)
}

/// Adding this rounds to a whole number, and leaves that number in the low bits.
#[inline(always)]
pub(super) fn rounder<T: Real>() -> T {
    T::of((3u64 << (T::MANTISSA - 1)) as f64)
}

/// A polynomial with so many terms for `f32`, and so many for `f64`.
#[inline(always)]
pub(super) fn series<T: Real>(x: T, terms: [usize; 2], coefficient: impl Fn(usize) -> f64) -> T {
    let last = by_width::<T, _>(terms[0], terms[1]) - 1;
    let mut sum = T::of(coefficient(last));
    for k in (0..last).rev() {
        sum = sum.mul_add(x, T::of(coefficient(k)));
    }
    sum
}

/// A polynomial with coefficients for each type, from the constant up. They are least-squares fits
/// at Chebyshev points, rounded one at a time with the rest fitted anew.
#[inline(always)]
pub(super) fn fitted<T: Real>(x: T, single: &[f64], double: &[f64]) -> T {
    let coefficients = by_width::<T, _>(single, double);
    series(x, [single.len(), double.len()], |k| coefficients[k])
}

/// A sum and what rounding took from it. `large` is zero, or has at least `small`'s exponent.
#[inline(always)]
pub(super) fn exact_sum<T: Real>(large: T, small: T) -> (T, T) {
    let sum = large + small;
    (sum, large - sum + small)
}

/// A product and what rounding took from it.
#[inline(always)]
pub(super) fn exact_product<T: Real>(a: T, b: T) -> (T, T) {
    let product = a * b;
    (product, a.mul_add(b, -product))
}
