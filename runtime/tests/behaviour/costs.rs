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
fn pairs_of_points_build_no_table_for_any_number_of_coordinates() {
    let _turn = turn();
    for coordinates in [2, 5, 9, 33, 100] {
        let points = random::uniform((1000, coordinates), F32).copy();
        let (_, peak) = cost(|| {
            (points.expand_dims(1) - &points)
                .square()
                .sum_axis(2)
                .min_axis(1)
        });
        assert!(peak < 2 * points.nbytes() as u64, "{coordinates}: {peak}");
    }
}

#[test]
fn reductions_share_a_launch_with_what_follows_them_and_with_each_other() {
    let _turn = turn();
    let across = |values: Array| values.expand_dims(-1);
    for shape in [(9000, 3), (300, 1001), (64, 40_000), (1, 500)] {
        let x = random::uniform(shape, F32).copy();
        let programs: [&dyn Fn() -> Vec<Array>; 6] = [
            &|| {
                let e = (&x - across(x.max_axis(1))).exp();
                vec![&e / across(e.sum_axis(1))]
            },
            &|| vec![(&x - across(x.mean_axis(1))) / across(x.var_axis(1) + 1e-5).sqrt() * 2],
            &|| vec![x.exp().sum_axis(1).log() - x.std_axis(1)],
            &|| vec![(x.max() - x.min()) / x.mean()],
            &|| vec![x.mean_axis(0), x.argmax_axis(0)],
            &|| vec![x.max(), x.mean()],
        ];
        for (number, program) in programs.into_iter().enumerate() {
            // One row has no columns to reduce.
            let expected = 1 + u64::from(shape.0 == 1 && number == 4);
            assert_eq!(cost(program).0.launches, expected, "{shape:?}: {number}");
        }
    }
}

#[test]
fn a_reduction_that_is_used_twice_runs_once() {
    let _turn = turn();
    let x = random::uniform((1000, 1000), F32).copy();
    let (counted, _) = cost(|| {
        let scale = x.sum_axis(0) + 1;
        [scale.exp(), &scale * 2, scale.sqrt()].map(|result| result.copy())
    });
    assert!(counted.bytes < x.nbytes() as u64 * 11 / 10, "{counted:?}");
}

#[test]
fn an_assignment_is_one_launch() {
    let _turn = turn();
    let n = 300;
    // Each comes with the most that it may move, in arrays.
    type Write = fn(&mut Array);
    let writes: [(Write, f64); 6] = [
        (
            |u| {
                u.assign(
                    s![1..-1, 1..-1],
                    u.slice(s![2.., 1..-1]) + u.slice(s![1..-1, ..-2]),
                )
            },
            2.1,
        ),
        (
            |u| u.assign(s![.., 7], u.slice(s![.., 6]) + u.slice(s![.., 7])),
            0.02,
        ),
        (
            |u| {
                u.sub_slice(
                    s![9.., 9..],
                    outer(u.slice(s![9.., 8]), u.slice(s![8, 9..])),
                )
            },
            2.0,
        ),
        (|u| u.assign(s![1..;2, ..], u.slice(s![..;2]) * 0.5), 1.0),
        (
            |u| {
                u.assign(
                    s![5, 5],
                    u.slice(s![5, ..5]).dot(u.slice(s![..5, 5])).sqrt(),
                )
            },
            0.01,
        ),
        (
            |u| {
                let length = u.slice(s![4]).square().sum().sqrt();
                u.div_slice(s![4], length);
            },
            0.02,
        ),
    ];
    for (number, (write, most)) in writes.into_iter().enumerate() {
        let mut u = random::uniform((n, n), F64).copy();
        let (counted, _) = cost(|| write(&mut u));
        let moved = counted.bytes as f64 / u.nbytes() as f64;
        assert!(
            counted.launches == 1 && moved <= most,
            "{number}: {counted:?}"
        );
    }
}

#[test]
fn small_results_that_are_pending_make_no_write_copy_the_array() {
    let _turn = turn();
    let mut a = ones((400, 400)).copy();
    let (counted, _) = cost(|| {
        let mut kept = Vec::new();
        for i in 1..100 {
            kept.extend([a.slice(s![i]).sum(), a.take([i], 0), a.t().take([i], 0)]);
            a.assign(s![i], 2);
        }
        assert_eq!(kept[3 * 50].item::<f64>(), 400.0);
        kept
    });
    assert!(counted.bytes < 4 * a.nbytes() as u64, "{counted:?}");
}

#[test]
fn a_costly_operand_is_computed_once_however_far_it_is_broadcast() {
    let _turn = turn();
    let [row, table] =
        [random::uniform(500, F32), random::uniform((500, 500), F32)].map(|x| x.copy());
    let rows = profile(|| &table * row.exp()).rows;
    let names: Vec<_> = rows.iter().map(|row| row.name.as_str()).collect();
    assert!(
        names.contains(&"exp") && names.contains(&"multiply"),
        "{names:?}"
    );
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
        [("sort", 1), ("exp, sum", 2)]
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
