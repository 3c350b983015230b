//! The special functions that `libm` lacks.

use std::f64::consts::{FRAC_2_SQRT_PI, PI};

/// Each of Halley's steps triples the digits of a first guess that has two.
const STEPS: usize = 3;

pub(super) fn erfinv(y: f64) -> f64 {
    if y.abs() > 0.5 {
        return erfcinv(1.0 - y.abs()).copysign(y);
    }
    let guess = y / FRAC_2_SQRT_PI * (1.0 + PI / 12.0 * y * y);
    refined(guess, |x| libm::erf(x) - y)
}

pub(super) fn erfcinv(y: f64) -> f64 {
    if y > 1.5 {
        return -erfcinv(2.0 - y);
    } else if y >= 0.5 {
        return erfinv(1.0 - y);
    } else if y == 0.0 {
        return f64::INFINITY;
    }
    // Winitzki's approximation.
    const BEND: f64 = 0.147;
    let log = (y * (2.0 - y)).ln();
    let middle = 2.0 / (PI * BEND) + log / 2.0;
    let mut x = ((middle * middle - log / BEND).sqrt() - middle).sqrt();
    // In the far tail a small error in `x` is a large one in `y`, so the first steps take logarithms.
    for _ in 0..2 {
        let tail = libm::erfc(x).max(f64::from_bits(1));
        x += (tail / y).ln() * (tail.ln() + x * x).exp() / FRAC_2_SQRT_PI;
    }
    if y < f64::MIN_POSITIVE {
        x
    } else {
        refined(x, |x| y - libm::erfc(x))
    }
}

/// Solves `excess(x) = 0`, where that has the slope of `erf`.
fn refined(guess: f64, excess: impl Fn(f64) -> f64) -> f64 {
    (0..STEPS).fold(guess, |x, _| {
        let step = excess(x) / (FRAC_2_SQRT_PI * (-x * x).exp());
        x - step / (1.0 + x * step)
    })
}

/// The derivative of `gammaln` of order `order + 1`. `cuda/kernels/special.cu` has its twin.
pub(super) fn polygamma(mut x: f64, order: f64) -> f64 {
    /// Bernoulli's numbers 2, 4, 6 and so on.
    const BERNOULLI: [f64; 7] = [
        1.0 / 6.0,
        -1.0 / 30.0,
        1.0 / 42.0,
        -1.0 / 30.0,
        5.0 / 66.0,
        -691.0 / 2730.0,
        7.0 / 6.0,
    ];
    /// Further left, the steps to where the series holds would take too long.
    const LEFTMOST: f64 = -1e4;
    let n = order.round();
    let mut reflected = 0.0;
    if n < 0.0 {
        return f64::NAN;
    } else if x == 0.0 {
        return if n % 2.0 == 0.0 {
            f64::NEG_INFINITY
        } else {
            f64::INFINITY
        };
    } else if x < 0.0 && x == x.floor() || x < LEFTMOST && n > 0.0 {
        return f64::NAN;
    } else if x < 0.0 && n == 0.0 {
        reflected = PI / (PI * (x - x.round())).tan();
        x = 1.0 - x;
    }
    let mut sum = 0.0;
    while x < 12.0 + n {
        sum += x.powi(-1 - n as i32);
        x += 1.0;
    }
    let power = x.powi(-n as i32);
    sum += power / (2.0 * x) + if n == 0.0 { -x.ln() } else { power / n };
    let mut factor = power * (n + 1.0) / (2.0 * x * x);
    for (k, number) in (1..).map(f64::from).zip(BERNOULLI) {
        sum += number * factor;
        factor *= (n + 2.0 * k) * (n + 2.0 * k + 1.0) / ((2.0 * k + 1.0) * (2.0 * k + 2.0) * x * x);
    }
    (1..=n as i32).fold(-sum, |product, k| -product * f64::from(k)) - reflected
}
