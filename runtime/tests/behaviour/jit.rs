//! What `jit` promises beside the plain function's results.

use crate::{assert_has, refusal, turn};
use cuprite::prelude::*;
use std::cell::Cell;

#[test]
fn a_function_runs_once_for_each_set_of_shapes_and_dtypes() {
    let _turn = turn();
    let runs = Cell::new(0);
    let step = jit(|s| {
        runs.set(runs.get() + 1);
        vec![&s[0] + 0.5]
    });
    // The first call changes the dtype.
    assert_eq!(step.repeat(10, &[arange(2)])[0].to_vec::<f64>(), [5.0, 6.0]);
    assert_eq!(runs.get(), 2);
    let strided = arange(6).astype(F64).slice(s![1..;3]);
    assert_eq!(step.call(&[strided])[0].to_vec::<f64>(), [1.5, 4.5]);
    assert_eq!(runs.get(), 2);
    assert_eq!(step.repeat(0, &[ones(3)])[0].to_vec::<f64>(), [1.0; 3]);
    assert_eq!(step.call(&[ones(3)])[0].to_vec::<f64>(), [1.5; 3]);
    assert_eq!(runs.get(), 3);
    assert_has(&format!("{step:?}"), &["(F64 [3]): 1 launch"]);
}

#[test]
fn arguments_captures_and_earlier_results_never_change() {
    let _turn = turn();
    let weights = array([1, 10, 100]).astype(I64);
    let step = jit(|s| {
        let mut own = s[0].clone();
        own.add_slice(s![..1], s[1].slice(s![2..]));
        let mut table = array([1i64, 2, 3]);
        table.add_slice(s![1..], s[0].slice(s![..1]));
        table.scatter_add([0, 0], 1);
        vec![own, table * &weights, weights.clone()]
    });
    // The trace must not take two arguments, or an argument and a capture, for one array.
    let first = step.call(&[weights.clone(), weights.clone(), weights.clone()]);
    let given = [arange(3), arange(3) * 2, arange(3)].map(|array| array.copy());
    let second = step.call(&given);
    let late = step.repeat(300, &second);
    let values = |arrays: &[Array]| arrays.iter().map(Array::to_vec).collect::<Vec<Vec<i64>>>();
    assert_eq!(values(&first), [[101, 10, 100], [3, 30, 400], [1, 10, 100]]);
    assert_eq!(values(&second), [[4, 1, 2], [3, 20, 300], [1, 10, 100]]);
    assert_eq!(values(&given), [[0, 1, 2], [0, 2, 4], [0, 1, 2]]);
    assert_eq!(values(&late)[2], [1, 10, 100]);
}

#[test]
fn draws_go_on_as_in_the_plain_loop() {
    let _turn = turn();
    let walk =
        |s: &[Array]| vec![&s[0] + random::normal(50, F64) * random::choice(&s[0], 1).sign()];
    let step = jit(walk);
    for seed in [1, 2] {
        random::seed(seed);
        let plain = (0..200).fold(vec![ones(50)], |state, _| walk(&state));
        let next = random::uniform(3, F32);
        random::seed(seed);
        assert!(step.repeat(200, &[ones(50)])[0].array_equal(&plain[0]));
        assert!(random::uniform(3, F32).array_equal(next));
    }
}

#[test]
fn a_trace_cannot_read_values() {
    let _turn = turn();
    let readers: [fn(&Array); 8] = [
        |x| _ = x.sum().item::<f64>(),
        |x| _ = x.to_vec::<f64>(),
        |x| _ = x.to_string(),
        |x| _ = x.to(Device::Cpu).as_slice::<f64>(),
        |x| x.to(Device::Cpu).as_slice_mut::<f64>().fill(0.0),
        |x| _ = x.filter(x.gt(0)),
        |x| _ = x.unique(),
        |_| _ = random::uniform(1, F64).item::<f64>(),
    ];
    for read in readers {
        let step = jit(|s| {
            read(&s[0]);
            s.to_vec()
        });
        assert_has(&refusal(|| drop(step.call(&[ones(4)]))), &["jit", "values"]);
    }
    let seeds = jit(|s| {
        random::seed(1);
        s.to_vec()
    });
    assert_has(&refusal(|| drop(seeds.call(&[]))), &["cannot set the seed"]);
    let threads = jit(|s| {
        std::thread::scope(|scope| {
            vec![
                scope
                    .spawn(|| s[0].exp().copy())
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            ]
        })
    });
    assert_has(
        &refusal(|| drop(threads.call(&[ones(4)]))),
        &["another thread"],
    );

    // What does not depend on the arguments is known.
    let mask = array([true, false, true]);
    let step = jit(|s| vec![s[0].filter(&mask).sum() * arange(4).sum().item::<f64>() + &s[0]]);
    assert_eq!(step.repeat(2, &[ones(3)])[0].to_vec::<f64>(), [169.0; 3]);
}

#[test]
fn a_replay_fails_as_the_plain_function_would() {
    let _turn = turn();
    let table = arange(50);
    let step = jit(|s| vec![table.take(&s[0], 0) + 1]);
    let at = |index: i64| [array([index, -50])];
    assert_has(
        &refusal(|| drop(step.call(&at(-51)))),
        &["index -51 is out of range"],
    );
    assert_eq!(step.repeat(49, &at(1))[0].to_vec::<i64>(), [50, 49]);
    assert_has(
        &refusal(|| drop(step.repeat(50, &at(1)))),
        &["take: index 50 is out of range for axis 0"],
    );

    let solve = jit(|s| vec![linalg::solve(&s[0], ones(2))]);
    assert_eq!(solve.call(&[eye(2) * 2])[0].to_vec::<f64>(), [0.5; 2]);
    assert_has(
        &refusal(|| drop(solve.call(&[zeros((2, 2))]))),
        &["solve", "singular"],
    );
}

#[test]
fn routines_and_other_traced_functions_are_replayed() {
    let _turn = turn();
    let inner = jit(|s| vec![s[0].matmul(s[0].t()).sin()]);
    let function = |s: &[Array]| {
        let x = inner.repeat(2, s).remove(0);
        let smooth = fft::irfft(fft::rfft(&x)) + x.convolve(ones((3, 3)), ConvolveMode::Same) / 9;
        let joined = concat([smooth.slice(s![1..]), ones((1, 6))], 0);
        vec![joined.to(Device::Cpu).to(x.device()) + x.median() + linalg::norm(&x)]
    };
    let start = vec![linspace(0, 1, 36).reshape((6, 6))];
    let plain = (0..5).fold(start.clone(), |state, _| function(&state));
    assert!(jit(function).repeat(5, &start)[0].array_equal(&plain[0]));
}

#[test]
fn a_users_kernel_is_replayed() {
    let _turn = turn();
    let source = "__global__ void add(float* sum, const float* x, int n) {
        if (threadIdx.x < n) sum[threadIdx.x] += x[n - 1 - threadIdx.x];
    }";
    let add = Kernel::compile(source, "add").unwrap();
    let step = jit(|s| {
        let mut sum = s[0].clone();
        unsafe { add.launch(1, 32, (&mut sum, &s[1], 3)) };
        vec![sum, &s[1] + 1]
    });
    let start = [zeros(3), arange(3)].map(|array| array.astype(F32));
    assert_eq!(
        step.repeat(200, &start)[0].to_vec::<f32>(),
        [20_300.0, 20_100.0, 19_900.0]
    );
}

#[test]
fn replays_are_counted_and_profiled_and_hold_little() {
    let _turn = turn();
    let step = jit(|s| vec![(s[0].roll(1, 0) + s[0].sum()).sin().cumsum(0)]);
    let state = step.call(&[ones(4096)]);
    let each = timeit_with(1, 1, || step.call(&state)).launches;
    reset_peak_memory();
    let (before, held) = (counters(), memory_usage(default_device()).live);
    drop(step.repeat(1000, &state));
    assert_eq!((counters() - before).launches as f64, 1000.0 * each);
    assert!(memory_usage(default_device()).peak - held < 10 * state[0].nbytes() as u64);
    let rows = profile(|| step.repeat(300, &state)).rows;
    assert!(
        rows.iter()
            .any(|row| row.name == "cumsum" && row.calls == 300)
    );

    // Where each element follows from itself alone, all steps are one kernel.
    let map = jit(|s| vec![3.9 * &s[0] * (1.0 - &s[0])]);
    assert_eq!(timeit_with(1, 1, || map.repeat(1000, &state)).launches, 1.0);
}
