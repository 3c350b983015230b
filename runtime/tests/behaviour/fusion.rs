//! Random programs give the same bits with fusion on and off, and writes never leak between arrays.

use crate::turn;
use cuprite::prelude::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

const SIDE: usize = 18;

/// An operation, the variables that it reads, the one that it sets, and a number.
type Step = (u8, [usize; 3], i8);

/// Small whole numbers, whose sum is the same in any order.
fn whole(values: &Array) -> Array {
    values.astype(F64).nan_to_num().clip(-99, 99).round()
}

fn start() -> Vec<Array> {
    random::seed(5);
    vec![
        random::normal((SIDE, SIDE), F32),
        random::uniform((SIDE, SIDE), F64),
        random::integers(-9..9, (SIDE, SIDE)),
        ones((SIDE, SIDE)),
    ]
}

/// With `isolate`, every value gets memory of its own, so that no write could reach another.
fn run(steps: &[Step], isolate: bool, mut v: Vec<Array>) -> Vec<Array> {
    set_fusion(!isolate);
    for &(operation, [i, j, k], number) in steps {
        let [a, b] = [i, j].map(|index| {
            if isolate {
                v[index].copy()
            } else {
                v[index].clone()
            }
        });
        let row = i32::from(number) % SIDE as i32;
        let result = match operation {
            0 => a + b,
            1 => a * b - &v[k],
            2 => a / (b.abs() + number),
            3 => where_(a.gt(&b), a.sin(), b),
            4 => a.t(),
            5 => a.flip(0).maximum(b.slice(s![row])),
            6 => a.astype([F32, F64, I32][number.unsigned_abs() as usize % 3]),
            7 => a - b.max_axis(1).expand_dims(1),
            8 => a.roll(number, 1),
            9 => a.slice(s![.., row, NewAxis]).broadcast_to((SIDE, SIDE)),
            10 => a * whole(&b).mean_axis(number % 2).expand_dims(number / 2 % 2),
            11 => a + whole(&b).sum() - whole(&v[k]).min(),
            12 => a + b.argmin_axis(number % 2) * whole(&v[k]).max_axis(1),
            13 => (whole(&a).expand_dims(1) - whole(&b)).sum_axis(2),
            14 => (a.expand_dims(2) + b).max_axis(1),
            15 => a.roll(number, 0) + b.t().take([row], 0),
            16 => a.take_along_axis(b.argmax_axis(1).expand_dims(1), 1) + b,
            24 => a + random::uniform(SIDE, F32),
            25 => whole(&a).cumsum(1) + b.sort(0),
            _ => {
                let (place, value) = match operation {
                    17 => (s![.., 0], a.slice(s![.., row]) * 2),
                    18 => (
                        s![1.., 1..],
                        a.slice(s![1.., ..-1]) + b.slice(s![..-1, 1..]),
                    ),
                    19 => (s![row, ..], a.slice(s![3]) + whole(&b).sum_axis(number % 2)),
                    20 => (
                        s![..;2, 1..],
                        a.slice(s![1..;2, ..-1]) - b.slice(s![..;2, 1..]),
                    ),
                    21 => (s![row, 2], b.slice(s![row]).max() + a.slice(s![row, 2])),
                    22 => (
                        s![2..5, ..],
                        a.slice(s![2..5]) - b.slice(s![2..5]).min_axis(1).expand_dims(1),
                    ),
                    _ => (s![4..9;-1, 3], a.slice(s![4..9, 3]).roll(number, 0)),
                };
                drop((a, b));
                v[k].assign(place, value);
                continue;
            }
        };
        v[k] = if isolate { result.copy() } else { result };
    }
    v
}

fn bits(arrays: &[Array]) -> Vec<Vec<u64>> {
    let bits = |value: f64| if value.is_nan() { 1 } else { value.to_bits() };
    let of_array = |array: &Array| array.to_vec::<f64>().into_iter().map(bits).collect();
    arrays.iter().map(of_array).collect()
}

/// Tries programs of up to so many steps. On a GPU it tries few, since each compiles its own kernels.
fn for_programs(cases: u32, longest: usize, agrees: impl Fn(&[Step]) -> bool) {
    let _turn = turn();
    let mut runner = TestRunner::new(Config {
        cases: if gpu_available() { 16 } else { cases },
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    });
    let step = (0..26u8, [0..4usize, 0..4, 0..4], any::<i8>());
    let outcome = runner.run(&prop::collection::vec(step, 1..longest), |steps| {
        prop_assert!(agrees(&steps));
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn fused_programs_equal_unfused_ones() {
    for_programs(1500, 40, |steps| {
        bits(&run(steps, false, start())) == bits(&run(steps, true, start()))
    });
}

#[test]
fn replayed_programs_equal_unfused_ones() {
    for_programs(500, 12, |steps| {
        let plain = |times: usize, v| (0..times).fold(v, |v, _| run(steps, true, v));
        let early = plain(4, start());
        let expected = [bits(&plain(40, early.clone())), bits(&early)];
        let step = jit(|v| run(steps, false, v.to_vec()));
        let early = step.call(&step.repeat(3, &start()));
        [bits(&step.repeat(40, &early)), bits(&early)] == expected
    });
}

#[test]
fn a_fused_sum_equals_the_sum_of_the_stored_values() {
    let _turn = turn();
    random::seed(1);
    for dtype in [F32, F64] {
        let [x, y, z] = [(); 3].map(|()| random::normal((1200, 2000), dtype).copy());
        let formula = || {
            (0..4).fold((&x * &y).sin(), |value, _| {
                (value + &z).abs().sqrt() * 0.3 - &x
            })
        };
        for axes in [&[0][..], &[1], &[0, 1]] {
            assert!(
                (&x * &y)
                    .sum_axis(axes)
                    .array_equal((&x * &y).copy().sum_axis(axes))
            );
            assert!(
                formula()
                    .sum_axis(axes)
                    .array_equal(formula().copy().sum_axis(axes)),
                "{dtype} over {axes:?}"
            );
        }
    }
}

#[test]
fn passes_over_rows_equal_a_kernel_for_each() {
    let _turn = turn();
    random::seed(2);
    for shape in [(5000, 4), (700, 100), (300, 4096), (90, 12_000), (1, 2000)] {
        let x = random::normal(shape, F32).copy();
        let [fused, unfused] = [true, false].map(|on| {
            set_fusion(on);
            let centred = &x - x.mean_axis(1).expand_dims(1);
            let e = (&centred / centred.std_axis(1).expand_dims(1)).exp();
            (&e / e.sum_axis(1).expand_dims(1)).copy()
        });
        assert!(fused.array_equal(unfused), "{shape:?}");
    }
}

#[test]
fn totals_that_a_write_needs_equal_those_of_a_kernel() {
    let _turn = turn();
    type Total = fn(&Array, &Array) -> Array;
    let totals: [Total; 6] = [
        |x, y| (x.slice(s![1]) - x.dot(y)) / y.slice(s![0]),
        |x, y| x.flip(0).dot(y) * x.max(),
        |x, y| x.take(arange(x.size()).floor_divide(2).copy(), 0).dot(y),
        |x, y| (x - x.mean()).square().sum() + y.gt(0).sum(),
        |x, y| where_(x.lt(y), 1.5, x.slice(s![..1])).sum() + x.argmin(),
        |x, y| (0..5).fold(x.clone(), |x, _| (x + y) * 2).min(),
    ];
    random::seed(3);
    for (length, dtype) in [
        (2, F64),
        (45, F32),
        (45, I32),
        (45, F16),
        (5000, F32),
        (20_000, F64),
    ] {
        let table = (random::normal((2, length), F64) * 2).astype(dtype).copy();
        let [x, y] = [0, 1].map(|row| table.slice(s![row]));
        for (number, total) in totals.iter().enumerate() {
            let (mut written, kept) = (zeros(5).copy(), total(&x, &y));
            written.assign(s![0], &kept);
            written.add_slice(s![1], total(&x, &y));
            written.assign(s![2..4], ones(2) * total(&x, &y));
            written.assign(s![4], kept);
            let expected = total(&x, &y).copy().astype(F64).broadcast_to(5);
            assert_eq!(
                bits(&[written]),
                bits(&[expected]),
                "{number}: {length} of {dtype}"
            );
        }
    }
}
