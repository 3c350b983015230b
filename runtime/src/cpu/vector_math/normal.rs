//! The normal distribution: its draws and the error function.

use super::exponentials::exp;
use super::logarithms::split;
use super::real::{INVERSE_FACTORIALS, Real, by_width, fitted, pick, series};

/// Box and Muller's normal value from two uniform ones. It uses only correctly rounded operations,
/// in the same order as `cuda/kernels/random.cu`, so both devices give the same bits.
#[inline(always)]
pub(in crate::cpu) fn standard_normal<T: Real>(first: T, second: T) -> T {
    let (exponent, f) = split(T::one() - first);
    let s = f / (T::of(2.0) + f);
    let fraction = s * series(s * s, [5, 11], |k| 2.0 / (2 * k + 1) as f64);
    let log = exponent.mul_add(T::LN_2(), fraction);
    let angle = (second - T::of(0.5)) * T::PI();
    let sine = angle * series(-(angle * angle), [7, 11], |k| INVERSE_FACTORIALS[2 * k + 1]);
    (T::of(-2.0) * log).sqrt() * sine
}

#[inline(always)]
pub(in crate::cpu) fn erf<T: Real>(x: T) -> T {
    let (size, flat) = (x.abs(), T::of(by_width::<T, _>(4.0, 6.0)));
    let near = size.mul_add(fitted(x * x, &NEAR_F32, &NEAR_F64), size);
    let excess = pick(size > flat, flat, size) - T::one();
    let far = T::one() - exp(fitted(excess, &FAR_F32, &FAR_F64));
    pick(size < T::one(), near, far).copysign(x)
}

/// `erf(x) / x - 1` in `x²`, up to 1.
const NEAR_F32: [f64; 7] = [
    1.28379166e-01,
    -3.76126289e-01,
    1.12836182e-01,
    -2.68551242e-02,
    5.19072590e-03,
    -8.03065428e-04,
    7.91990169e-05,
];
const NEAR_F64: [f64; 12] = [
    0.12837916709551256,
    -0.3761263890318347,
    0.11283791670943219,
    -0.026866170643026575,
    0.005223977605729029,
    -0.000854832591965114,
    0.0001205529346521502,
    -1.4924712509522804e-05,
    1.6447154868122808e-06,
    -1.6206608356867929e-07,
    1.3712628814674872e-08,
    -7.783072047256754e-10,
];

/// `log(1 - erf(x))` in `x - 1`, weighted by `1 - erf(x)`.
const FAR_F32: [f64; 7] = [
    -1.84960556e+00,
    -2.63896537e+00,
    -8.43130350e-01,
    -4.14617173e-02,
    9.83395986e-03,
    -1.78881921e-03,
    1.76699672e-04,
];
const FAR_F64: [f64; 18] = [
    -1.8496055099332482,
    -2.638967514234781,
    -0.8431072563592646,
    -0.04156109802694058,
    0.010033825191798334,
    -0.001977901267500007,
    0.00023731656731880178,
    2.6296112038726018e-05,
    -2.719876824820636e-05,
    9.671310795348565e-06,
    -2.1320383690842724e-06,
    2.0497697575646158e-07,
    5.788551050840831e-08,
    -3.333190060018436e-08,
    8.500724807930974e-09,
    -1.3156454027335417e-09,
    1.1894621842058206e-10,
    -4.84682515465115e-12,
];
