//! `exp`, `log`, `sin` and `cos` without branches or calls, so that loops over them vectorise.
//!
//! Each reduces its argument and sums a Taylor series. They are within 2 ulp.

/// Each function comes with a test for the arguments that it gets wrong, which go to the standard
/// library.
pub(super) trait VectorMath: Copy {
    fn fast_exp(self) -> Self;
    fn fast_log(self) -> Self;
    /// The sine after this many quarter turns.
    fn fast_sine(self, quarter_turns: u8) -> Self;
    fn is_hard_log(self) -> bool;
    fn is_hard_angle(self) -> bool;
    /// Box and Muller's normal value from two uniform ones. It uses only correctly rounded
    /// operations, in the same order as `cuda/random.cu`, so both devices give the same bits.
    fn standard_normal(self, other: Self) -> Self;
}

const INVERSE_FACTORIALS: [f64; 24] = {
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

macro_rules! vector_math {
    ($float:ident, $bits:ty, terms: [$exp:expr, $log:expr, $trig:expr, $wide_trig:expr], exp_limit: $exp_limit:expr,
     angle_limit: $angle_limit:expr, ln_2_tail: $ln_2_tail:expr, half_pi_tails: $half_pi_tails:expr) => {
        const _: () = {
            use std::$float::consts::{FRAC_1_SQRT_2, FRAC_2_PI, FRAC_PI_2, LN_2, LOG2_E, PI};
            const MANTISSA: u32 = $float::MANTISSA_DIGITS - 1;
            /// Adding this rounds to a whole number, and leaves that number in the low bits.
            const ROUNDER: $float = ((3 as $bits) << (MANTISSA - 1)) as $float;

            #[inline(always)]
            fn series(x: $float, terms: usize, coefficient: impl Fn(usize) -> f64) -> $float {
                (0..terms - 1)
                    .rev()
                    .fold(coefficient(terms - 1) as $float, |sum, k| {
                        sum.mul_add(x, coefficient(k) as $float)
                    })
            }

            /// `x` as `2^e * (1 + f)`, with `1 + f` between the square roots of 1/2 and 2.
            #[inline(always)]
            fn split(x: $float) -> ($float, $float) {
                let shifted = x
                    .to_bits()
                    .wrapping_add((1.0 as $float).to_bits() - FRAC_1_SQRT_2.to_bits());
                let exponent = $float::from_bits(ROUNDER.to_bits() + (shifted >> MANTISSA))
                    - (ROUNDER + ($float::MAX_EXP - 1) as $float);
                (
                    exponent,
                    $float::from_bits((shifted & ((1 << MANTISSA) - 1)) + FRAC_1_SQRT_2.to_bits())
                        - 1.0,
                )
            }

            impl VectorMath for $float {
                #[inline(always)]
                fn fast_exp(self) -> Self {
                    let x = self.clamp(-$exp_limit, $exp_limit);
                    let rounded = x.mul_add(LOG2_E, ROUNDER);
                    let n = rounded - ROUNDER;
                    let r = n.mul_add(-$ln_2_tail, n.mul_add(-LN_2, x));
                    // Two factors, so that overflow and gradual underflow come out right.
                    let biased = rounded
                        .to_bits()
                        .wrapping_sub(ROUNDER.to_bits())
                        .wrapping_add(2 * (Self::MAX_EXP as $bits - 1));
                    let first = biased >> 1;
                    let second = biased - (biased >> 1);
                    series(r, $exp, |k| INVERSE_FACTORIALS[k])
                        * Self::from_bits(first << MANTISSA)
                        * Self::from_bits(second << MANTISSA)
                }

                #[inline(always)]
                fn fast_log(self) -> Self {
                    let (exponent, f) = split(self);
                    let s = f / (2.0 + f);
                    let rest = s * s * series(s * s, $log, |k| 2.0 / (2 * k + 3) as f64);
                    exponent.mul_add(LN_2, f + s.mul_add(rest - f, exponent * $ln_2_tail))
                }

                #[inline(always)]
                fn fast_sine(self, quarter_turns: u8) -> Self {
                    let rounded = self.mul_add(FRAC_2_PI, ROUNDER);
                    let n = rounded - ROUNDER;
                    let r = $half_pi_tails
                        .iter()
                        .fold(n.mul_add(-FRAC_PI_2, self), |r, tail: &Self| {
                            n.mul_add(-tail, r)
                        });
                    let minus_square = -(r * r);
                    let sine = (r * minus_square).mul_add(
                        series(minus_square, $trig - 1, |k| INVERSE_FACTORIALS[2 * k + 3]),
                        r,
                    );
                    let cosine = series(minus_square, $trig + 1, |k| INVERSE_FACTORIALS[2 * k]);
                    let quadrant = rounded.to_bits().wrapping_add(quarter_turns.into());
                    let value = if quadrant & 1 == 1 {
                        cosine
                    } else if self == 0.0 {
                        self
                    } else {
                        sine
                    };
                    Self::from_bits(value.to_bits() ^ (quadrant & 2) << (<$bits>::BITS - 2))
                }

                #[inline(always)]
                #[expect(
                    clippy::manual_range_contains,
                    reason = "a branch would stop the loop from vectorising"
                )]
                fn is_hard_log(self) -> bool {
                    !((self >= Self::MIN_POSITIVE) & (self <= Self::MAX))
                }

                #[inline(always)]
                fn is_hard_angle(self) -> bool {
                    self.abs() > $angle_limit
                }

                #[inline(always)]
                fn standard_normal(self, other: Self) -> Self {
                    let (exponent, f) = split(1.0 - self);
                    let s = f / (2.0 + f);
                    let log = exponent.mul_add(
                        LN_2,
                        s * series(s * s, $log + 1, |k| 2.0 / (2 * k + 1) as f64),
                    );
                    let angle = (other - 0.5) * PI;
                    (-2.0 * log).sqrt()
                        * (angle
                            * series(-(angle * angle), $wide_trig, |k| {
                                INVERSE_FACTORIALS[2 * k + 1]
                            }))
                }
            }
        };
    };
}
vector_math!(f32, u32, terms: [8, 4, 5, 7], exp_limit: 110.0, angle_limit: 1e5, ln_2_tail: -1.904_654_2e-9,
             half_pi_tails: [-4.371_139e-8, -1.715_124_5e-15]);
vector_math!(f64, u64, terms: [14, 10, 9, 11], exp_limit: 750.0, angle_limit: 1e9, ln_2_tail: 2.319_046_813_846_299_6e-17,
             half_pi_tails: [6.123_233_995_736_766e-17, -1.497_384_904_859_169_8e-33]);

#[cfg(test)]
mod tests {
    use super::VectorMath;

    fn samples(limit: f64) -> impl Iterator<Item = f64> {
        (-200_000..200_000).map(move |i| limit * (f64::from(i) / 200_000.0).powi(5))
    }

    macro_rules! check {
        ($name:ident, $float:ty, $exp_limit:expr, $angle_limit:expr) => {
            #[test]
            fn $name() {
                let close = |name: &str, x: $float, ours: $float, exact: f64| {
                    let exact = exact as $float;
                    assert!(
                        ours == exact || ours.to_bits().abs_diff(exact.to_bits()) <= 2,
                        "{name}({x:e}) = {ours:e}, not {exact:e}"
                    );
                };
                for x in samples($exp_limit).map(|x| x as $float) {
                    close("exp", x, x.fast_exp(), f64::from(x).exp());
                    let y = x.exp();
                    if !y.is_hard_log() {
                        close("log", y, y.fast_log(), f64::from(y).ln());
                    }
                }
                for x in samples($angle_limit).map(|x| x as $float) {
                    close("sin", x, x.fast_sine(0), f64::from(x).sin());
                    close("cos", x, x.fast_sine(1), f64::from(x).cos());
                }
            }
        };
    }
    check!(f32_is_within_two_ulp, f32, 120.0, 1e5);
    check!(f64_is_within_two_ulp, f64, 800.0, 1e9);
}
