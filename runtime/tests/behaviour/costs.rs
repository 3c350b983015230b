//! No accidental cost, by the launch, compile and byte counters.

use crate::turn;
use cuprite::Counters;
use cuprite::prelude::*;

/// What some code counted, and the most memory that it added.
fn cost<T>(work: impl FnOnce() -> T) -> (Counters, u64) {
    eval_pending();
    reset_peak_memory();
    let before = counters();
    let held = memory_usage(default_device()).live;
    let _result = work();
    eval_pending();
    (
        counters() - before,
        memory_usage(default_device()).peak - held,
    )
}

#[test]
fn a_formula_is_one_launch_with_no_temporary() {
    let _turn = turn();
    let [x, y, z] = [(); 3].map(|()| random::uniform(1 << 20, F32));
    let (counted, peak) = cost(|| (-&x * &x).exp() * y.sin() + 2.0 * &z);
    assert_eq!(
        (counted.launches, counted.bytes, peak),
        (1, 16 << 20, 4 << 20)
    );
    assert_eq!(cost(|| (&x * &x + &y * &y).lt(1.0).sum()).0.launches, 1);
    set_fusion(false);
    assert_eq!(cost(|| (-&x * &x).exp() * y.sin() + 2.0 * &z).0.launches, 7);
}

#[test]
fn a_column_sweep_copies_no_matrix() {
    let _turn = turn();
    let n = 500;
    let mut a = ones((n, n));
    let (counted, peak) = cost(|| {
        (1..n).for_each(|j| a.assign(s![.., j], a.slice(s![.., j - 1]) + a.slice(s![.., j])))
    });
    assert!(
        counted.bytes < 8 * a.nbytes() as u64 && peak < a.nbytes() as u64 / 50,
        "{counted:?} {peak}"
    );
    assert_eq!(
        (a.slice(s![-1, -1]).item::<usize>(), counted.transferred),
        (n, 0)
    );
}

#[test]
fn long_loops_compile_little_and_do_not_grow() {
    let _turn = turn();
    let size = 4096;
    let loops: [&(dyn Fn(f64, Array, Array) -> (Array, Array) + Sync); 4] = [
        &|t, x, v| (&x + 0.01 * &v, v - (x * t).sin() * 0.01),
        &|t, x, v| (x * 0.5 + t, v),
        &|_, x, v| (&x + random::normal(size, F64), v + x.abs().max() * 1e-9),
        &|_, x, v| (0.5 * (x.roll(1, 0) + x.roll(-1, 0)), v + x),
    ];
    for step in loops {
        let run = || {
            cost(|| {
                (0..10_000).fold((linspace(0, 1, size), ones(size)), |(x, v), i| {
                    step(f64::from(i), x, v)
                })
            })
        };
        let (counted, peak) = std::thread::scope(|scope| {
            std::thread::Builder::new()
                .stack_size(512 << 10)
                .spawn_scoped(scope, run)
                .unwrap()
                .join()
                .unwrap()
        });
        assert!(
            counted.compiled + counted.from_disk <= 10 && peak <= 32 * 8 * size,
            "{counted:?} {peak}"
        );
    }
}

#[test]
fn a_loop_stores_its_variables_and_not_its_temporaries() {
    let _turn = turn();
    let c = linspace(-1, 0.2, 1 << 18);
    let (_, peak) = cost(|| {
        let mut x = zeros_like(&c);
        let mut y = zeros_like(&c);
        for _ in 0..200 {
            (x, y) = (
                &x * &x - &y * &y + &c,
                (2.0 * &x * &y + &c).sin() * (&x + &y).cos(),
            );
        }
        (x, y)
    });
    assert_eq!(peak, 4 * c.nbytes() as u64);
}

#[test]
fn an_accumulator_does_not_hoard_its_terms() {
    let _turn = turn();
    let x = ones(1 << 20);
    let (_, peak) = cost(|| (0..50).fold(zeros(1 << 20), |total, _| total + x.cumsum(0)));
    assert!(peak <= 4 * x.nbytes() as u64, "{peak}");
}

#[test]
fn a_reduction_over_pairs_builds_no_table() {
    let _turn = turn();
    let x = linspace(0, 1, 20_000).astype(F32);
    let points = random::uniform((3000, 3), F32);
    let (_, peak) = cost(|| {
        let d = x.expand_dims(1) - &x;
        let e = points.expand_dims(1) - &points;
        (
            d.abs().sum_axis(1),
            d.max(),
            (&e * &e).sum_axis(2).sqrt().min_axis(0),
        )
    });
    assert!(peak < 8 << 20, "{peak}");
}

#[test]
fn showing_an_array_fetches_only_its_corners() {
    let _turn = turn();
    let a = ones((2000, 2000));
    let (counted, _) = cost(|| a.to_string());
    assert!(
        counted.bytes + counted.transferred <= 3 * 36 * 8,
        "{counted:?}"
    );
}

#[test]
fn operations_stay_on_their_device() {
    let _turn = turn();
    let a = random::uniform((300, 300), F32);
    let v = random::uniform(90_000, F32);
    let (counted, _) = cost(|| {
        (
            a.sort(0),
            v.unique(),
            v.median(),
            v.filter(v.gt(0.5)),
            v.histogram(9),
            a.take(a.argmax_axis(0), 1),
            a.convolve(a.slice(s![..3, ..3]), ConvolveMode::Same),
        )
    });
    assert!(
        counted.transferred < 200,
        "only counts and checks come back: {counted:?}"
    );
}

#[test]
fn timing_forces_results_and_leaves_set_up_out() {
    let _turn = turn();
    let x = random::uniform(1000, F32) * 2.0;
    let timing = timeit_with(3, 2, || (x.exp(), x.sum()));
    assert_eq!(
        (timing.launches, timing.bytes, timing.device),
        (2.0, 12_000.0, default_device())
    );
    assert!(
        timeit_with(1, 1, || drop(x.exp()))
            .to_string()
            .contains("no array was computed")
    );
    let rows = profile(|| (x.exp().sum(), x.exp().sum(), x.sort(0))).rows;
    assert_eq!(
        rows.iter()
            .map(|row| (row.name.as_str(), row.calls))
            .collect::<Vec<_>>(),
        [("exp, sum", 2), ("sort", 1)]
    );
    let fresh = profile(|| x.tanh().cosh().min());
    assert_eq!(
        fresh.set_up.is_zero(),
        !gpu_available(),
        "only a GPU compiles, and that is counted apart"
    );
    assert!(x.exp().explain().contains("v1: F32 = exp(v0)") && x.explain().contains("__global__"));
}

#[test]
fn kept_slices_do_not_keep_their_sources() {
    let _turn = turn();
    let ways: [fn(&Array) -> Array; 5] = [
        |field| field.slice(s![17]),
        |field| field.slice(s![.., 17]),
        |field| field.diagonal(),
        |field| field.slice(s![17]) * 2.0,
        |field| field.flatten().slice(s![..;1000]).broadcast_to((3, 1000)),
    ];
    for (number, keep) in ways.into_iter().enumerate() {
        let held = memory_usage(default_device()).live;
        let mut field = ones((1000, 1000));
        let mut kept = Vec::new();
        let (_, peak) = cost(|| {
            for _ in 0..40 {
                field = &field + 1.0;
                kept.push(keep(&field));
            }
        });
        let added = memory_usage(default_device()).live - held;
        let size = field.nbytes() as u64;
        assert!(
            added < size * 5 / 4 && peak < size * 7 / 2,
            "{number}: {added} {peak}"
        );
        let scale = kept[0].mean().item::<f64>() / 2.0;
        assert_eq!(kept[38].mean().item::<f64>(), 40.0 * scale);
    }
}

#[test]
fn timing_says_why_nothing_ran() {
    let _turn = turn();
    let x = ones(10).copy();
    for timing in [timeit_with(1, 1, || x.clone()), timeit_with(1, 1, || 2 + 2)] {
        assert!(timing.to_string().contains("computed earlier"), "{timing}");
    }
}
