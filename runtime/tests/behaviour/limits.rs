//! Draws from huge ranges, and expressions that would pass the limits of one kernel.

use crate::turn;
use cuprite::prelude::*;

#[test]
fn integers_are_unbiased_over_any_range() {
    let _turn = turn();
    random::seed(3);
    const DRAWS: usize = 200_000;
    const PARTS: usize = 8;
    for share in [0.07, 0.3, 0.4, 0.6, 0.75, 0.99] {
        let count = (share * 2f64.powi(64)) as i128;
        let low = i128::from(i64::MIN);
        let high = (low + count) as i64;
        let values = random::integers(i64::MIN..high, DRAWS).to_vec::<i64>();
        let mut by_size = [0; PARTS];
        let mut by_low_bits = [0; PARTS];
        for value in values {
            by_size[((i128::from(value) - low) * PARTS as i128 / count) as usize] += 1;
            by_low_bits[value.rem_euclid(PARTS as i64) as usize] += 1;
        }
        // Five standard deviations.
        let is_fair = |found: &usize| found.abs_diff(DRAWS / PARTS) < 740;
        assert!(by_size.iter().all(is_fair), "{share}: {by_size:?}");
        assert!(by_low_bits.iter().all(is_fair), "{share}: {by_low_bits:?}");
    }
}

#[test]
fn a_huge_range_leaves_later_draws_as_they_were() {
    let _turn = turn();
    let after = |high: i64| {
        random::seed(9);
        let _ = random::integers(0..high, 5);
        random::uniform(5, F64)
    };
    assert!(after(10).array_equal(after(i64::MAX / 5 * 4)));
}

/// On a GPU, and in the unit tests on any device, a kernel's arguments are checked against the
/// limit.
#[test]
fn many_views_of_many_axes_are_split_into_kernels_that_fit() {
    let _turn = turn();
    let cube = arange(1 << 16).reshape([2; 16]).copy();
    let view = |number: usize| {
        cube.swapaxes(number % 16, (5 * number + 3) % 16)
            .flip(number / 4)
    };
    let views: Vec<Array> = (0..60).map(view).collect();
    let sum = || views.iter().fold(zeros_like(&cube), |sum, view| sum + view);
    let expected = (0..60).fold(zeros_like(&cube), |sum, n| (sum + view(n)).copy());
    assert!(sum().array_equal(&expected));
    assert!(
        sum()
            .sum_axis([0, 7])
            .array_equal(expected.sum_axis([0, 7]))
    );
    assert!(sum().argmax_axis(3).array_equal(expected.argmax_axis(3)));
    let mut target = cube.copy();
    target.add_slice(s![..], sum());
    assert!(target.array_equal(expected + &cube));
}
