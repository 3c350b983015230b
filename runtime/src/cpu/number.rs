//! Scalar functions that Rust lacks or defines differently from NumPy. `cuda/ops.cu` is their twin.

use crate::core::dtype::for_each_type;

/// Arithmetic that wraps for integers and is logical for `bool`.
pub(super) trait Ring: Copy + Default + Send + Sync {
    const UNIT: Self;
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

/// A total order as NumPy sorts: -0.0 equals 0.0, and NaN comes last.
pub(super) trait Ordered: Copy + Send + Sync {
    /// Compares as the value does. Only the value's own number of bytes are used.
    fn key(self) -> u64;
}

pub(super) trait Bounded: Copy + PartialOrd + 'static {
    const LEAST: Self;
    const GREATEST: Self;
}

/// Python's `divmod`.
pub(super) trait FloorDivRem: Sized {
    fn floor_div_rem(self, divisor: Self) -> (Self, Self);
}

pub(super) trait Power {
    fn power(self, exponent: Self) -> Self;
}

pub(super) trait LogAddExp {
    fn log_add_exp(self, other: Self) -> Self;
}

impl Ring for bool {
    const UNIT: Self = true;

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self | other
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self & other
    }
}

impl Ordered for bool {
    #[inline(always)]
    fn key(self) -> u64 {
        self.into()
    }
}

impl Bounded for bool {
    const LEAST: Self = false;
    const GREATEST: Self = true;
}

for_each_type!(int: T => {
    impl Ring for T {
        const UNIT: Self = 1;

        #[inline(always)]
        fn plus(self, other: Self) -> Self {
            self.wrapping_add(other)
        }

        #[inline(always)]
        fn times(self, other: Self) -> Self {
            self.wrapping_mul(other)
        }
    }

    impl Ordered for T {
        #[inline(always)]
        fn key(self) -> u64 {
            (i128::from(self) - i128::from(T::MIN)) as u64
        }
    }

    impl Bounded for T {
        const LEAST: Self = T::MIN;
        const GREATEST: Self = T::MAX;
    }

    impl FloorDivRem for T {
        #[inline(always)]
        fn floor_div_rem(self, divisor: Self) -> (Self, Self) {
            let zero = Self::default();
            if divisor == zero {
                return (0, 0);
            }
            let quotient = self.wrapping_div(divisor);
            let remainder = self.wrapping_rem(divisor);
            if remainder != zero && (remainder < zero) != (divisor < zero) {
                (quotient - 1, remainder + divisor)
            } else {
                (quotient, remainder)
            }
        }
    }

    impl Power for T {
        fn power(mut self, exponent: Self) -> Self {
            // A negative power is truncated, so only 1 and -1 survive it.
            if exponent < Self::default() && self != 1 && self.wrapping_neg() != 1 {
                return 0;
            }
            let mut result: Self = 1;
            let mut bits = i128::from(exponent) as u64;
            while bits != 0 {
                if bits & 1 == 1 {
                    result = result.wrapping_mul(self);
                }
                self = self.wrapping_mul(self);
                bits >>= 1;
            }
            result
        }
    }
});

for_each_type!(inexact: T => {
    impl Ring for T {
        const UNIT: Self = <T as rustfft::num_traits::ConstOne>::ONE;

        #[inline(always)]
        fn plus(self, other: Self) -> Self {
            self + other
        }

        #[inline(always)]
        fn times(self, other: Self) -> Self {
            self * other
        }
    }
});

for_each_type!(float: T => {
    impl Ordered for T {
        #[inline(always)]
        fn key(self) -> u64 {
            // Adding zero turns -0.0 into 0.0.
            let bits = (self + 0.0).to_bits();
            let sign = T::to_bits(-0.0);
            let all_ones = sign | (sign - 1);
            // Negative numbers have all bits flipped, and others only the sign.
            let flipped = (bits.cast_signed() >> sign.trailing_zeros()).cast_unsigned() | sign;
            let key = if self.is_nan() { all_ones } else { bits ^ flipped };
            u128::from(key) as u64
        }
    }

    impl Bounded for T {
        const LEAST: Self = T::NEG_INFINITY;
        const GREATEST: Self = T::INFINITY;
    }

    impl FloorDivRem for T {
        fn floor_div_rem(self, divisor: Self) -> (Self, Self) {
            let mut remainder = self % divisor;
            if divisor == 0.0 {
                return (self / divisor, remainder);
            }
            let mut quotient = (self - remainder) / divisor;
            if remainder == 0.0 {
                remainder = Self::copysign(0.0, divisor);
            } else if (remainder < 0.0) != (divisor < 0.0) {
                quotient -= 1.0;
                remainder += divisor;
            }
            if quotient == 0.0 {
                return (Self::copysign(0.0, self / divisor), remainder);
            }
            (quotient.round_ties_even(), remainder)
        }
    }

    impl LogAddExp for T {
        fn log_add_exp(self, other: Self) -> Self {
            if self == other {
                return self + <T as rustfft::num_traits::FloatConst>::LN_2();
            }
            let gap = (self - other).abs();
            self.max(other) + (-gap).exp().ln_1p()
        }
    }
});
