//! Powers and roots. Whole powers of whole numbers, and their cube roots, come out exactly.

use super::exponentials::{bounded, curvature, ln_2_tail, power_of_two, reduced, scaled};
use super::logarithms::{can_split, split};
use super::real::{
    INVERSE_FACTORIALS, Real, exact_product, exact_sum, only_if, pick, rounder, series, tail,
};

/// The logarithm as a head and a tail, since a power multiplies its error by up to a thousand.
#[inline(always)]
fn wide_log<T: Real>(x: T) -> (T, T) {
    let (exponent, f) = split(x);
    let (two, two_thirds) = (T::of(2.0), T::of(2.0 / 3.0));
    let (divisor, divisor_rest) = exact_sum(two, f);
    let inverse = divisor.recip();
    let s = f * inverse;
    let s_rest = (-s).mul_add(divisor_rest, (-s).mul_add(divisor, f)) * inverse;

    // log(1 + f) = 2s + 2s³/3 + 2s⁵/5 + ...
    let (square, square_rest) = exact_product(s, s);
    let (cube, cube_rest) = exact_product(square, s);
    let cube_rest = square_rest.mul_add(s, cube_rest);
    let (second, second_rest) = exact_product(cube, two_thirds);
    let later = series(square, [5, 11], |k| 2.0 / (2 * k + 5) as f64);
    let later = square.mul_add(later, tail(2.0 / 3.0, 3.700_743_415_417_188e-17));
    let rest = cube.mul_add(later, cube_rest.mul_add(two_thirds, second_rest));
    let rest = s_rest.mul_add(two.mul_add(square.mul_add(square, square), two), rest);

    let (fraction, lost) = exact_sum(s + s, second);
    let (whole, whole_rest) = exact_product(exponent, T::LN_2());
    let (sum, also_lost) = exact_sum(whole, fraction);
    let whole_rest = exponent.mul_add(ln_2_tail(), whole_rest);
    exact_sum(sum, rest + lost + (whole_rest + also_lost))
}

#[inline(always)]
pub(in crate::cpu) fn pow<T: Real>(x: T, y: T) -> T {
    let (log, log_rest) = wide_log(x.abs());
    let (product, product_rest) = exact_product(y, log);
    let (rounded, head, rest) = reduced(product);
    let rest = rest + y.mul_add(log_rest, product_rest);
    let r = head + rest;
    let (near_one, lost) = exact_sum(T::one(), head);
    let size = scaled(
        near_one + ((r * r).mul_add(curvature(r), rest) + lost),
        rounded,
    );

    let half = y * T::of(0.5);
    let value = pick(half.floor() == half, size, size.copysign(x));
    let is_real = (x > T::zero()) | (y.floor() == y);
    let is_in_range = can_split(x.abs()) & (bounded(product) == product);
    only_if(is_real & is_in_range, value)
}

#[inline(always)]
pub(in crate::cpu) fn cbrt<T: Real>(x: T) -> T {
    let (third, three) = (T::of(1.0 / 3.0), T::of(3.0));
    let (exponent, f) = split(x.abs());
    let rounded = exponent.mul_add(third, rounder());
    let spare = (rounder::<T>() - rounded).mul_add(three, exponent);
    let cube = (T::one() + f) * power_of_two(spare + rounder());

    // A guess to three digits, one step of Halley's method, and one of Newton's.
    let log = spare.mul_add(T::LN_2(), f * series(-f, [3, 3], |k| 1.0 / (k + 1) as f64));
    let root = series(log * third, [5, 5], |k| INVERSE_FACTORIALS[k]);
    let cubed = root * root * root;
    let root = root * (cubed + cube + cube) / (cubed + cubed + cube);
    let (square, square_rest) = exact_product(root, root);
    let excess = root.mul_add(square_rest, root.mul_add(square, -cube));
    let root = (root - excess / (three * square)) * power_of_two(rounded);
    let value = only_if(can_split(x.abs()), root.copysign(x));
    pick(x == T::zero(), x, value)
}

#[inline(always)]
pub(in crate::cpu) fn hypot<T: Real>(a: T, b: T) -> T {
    let square = a.mul_add(a, b * b);
    let is_origin = (a == T::zero()) & (b == T::zero());
    let is_in_range = (square >= T::min_positive_value() / T::epsilon()) & can_split(square);
    only_if(is_origin | is_in_range, square.sqrt())
}
