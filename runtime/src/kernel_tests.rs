//! Checks the CUDA back end with no GPU. It chooses, compiles and launches its kernels as ever,
//! and the simulator runs them. They must give the CPU's answers, and draw no finding.

use crate::array::apply;
use crate::core::backend::Backend;
use crate::core::dtype::Kind;
use crate::core::operation::Op;
use crate::core::view::View;
use crate::cpu::Cpu;
use crate::cuda::internals::{EXACT, Family, Frame, SIMULATED, Variant, simulate};
use crate::devices;
use crate::graph::{self, Handle, Lowering};
use crate::prelude::*;
use cuprite_doctor::discovery::nvrtc::{self, Target};

/// Computes `results` from `inputs` on the simulated card and on the CPU, and compares them.
/// `kernels` must be among those that ran.
#[track_caller]
fn check<const N: usize>(
    inputs: [&Array; N],
    kernels: &[&str],
    tolerance: f64,
    results: impl Fn([&Array; N]) -> Vec<Array>,
) {
    let compute_on = |device| {
        with_device(device, || {
            let inputs = inputs.map(|input| input.to(device));
            let results = results(inputs.each_ref());
            let to_cpu = |result: &Array| stored(result.to(Device::Cpu));
            results.iter().map(to_cpu).collect::<Vec<_>>()
        })
    };
    let (on_card, launches) = simulate(|| compute_on(SIMULATED));
    for launch in &launches {
        let problems = launch.problems.join("\n");
        assert!(problems.is_empty(), "{}: {problems}", launch.kernel);
    }
    for kernel in kernels {
        let has_run = launches.iter().any(|launch| launch.kernel == *kernel);
        assert!(has_run, "{kernel} did not run. Is CUPRITE_DEVICE set?");
    }
    for (place, (got, expected)) in on_card.iter().zip(compute_on(Device::Cpu)).enumerate() {
        assert_eq!(got.dtype(), expected.dtype());
        assert_eq!(got.shape(), expected.shape());
        let same = got.eq(&expected)
            | got.isnan() & expected.isnan()
            | got.isclose_tol(&expected, tolerance, tolerance);
        let is_same = same.all().item::<bool>();
        assert!(is_same, "result {place}\n{got:?}\n{expected:?}");
    }
}

fn stored(values: Array) -> Array {
    values.eval().clone()
}

/// Negative values wrap in an unsigned dtype, and a complex one gets imaginary parts too.
fn converted(values: Array, dtype: DType) -> Array {
    let values = match dtype.kind() {
        Kind::Bool | Kind::Int => values.astype(I64),
        Kind::Float => values,
        Kind::Complex => complex(&values, values.flip(0)),
    };
    stored(values.astype(dtype))
}

fn listed(list: [f64; 7], dtype: DType) -> Array {
    with_device(Device::Cpu, || converted(array(list), dtype))
}

/// Whole numbers from -504 to 504 in no order, so that sums are exact however they are grouped.
fn scattered(shape: &[usize], dtype: DType) -> Array {
    let size: usize = shape.iter().product();
    let values = (0..size).map(|index| ((index * index * 31 + index * 7919) % 1009) as f64 - 504.0);
    with_device(Device::Cpu, || {
        converted(array(values.collect::<Vec<_>>()).reshape(shape), dtype)
    })
}

#[test]
fn every_operation_gives_the_cpus_answers() {
    for &dtype in DType::ALL {
        let a = listed([0.0, 0.25, -0.5, 3.0, -7.0, 1.0, 9.5], dtype);
        let b = listed([2.0, 0.0, -3.0, 0.75, 2.0, -1.0, 5.0], dtype);
        let works = |op: &&Op| {
            op.works_in(dtype) && op.rule().dtypes(dtype).0 == dtype && **op != Op::Normal
        };
        let tolerance = match dtype.real() {
            F32 => 1e-5,
            half if half.is_half() => half.finfo().epsilon,
            _ => 1e-13,
        };
        check([&a, &b], &["fused"], tolerance, |[a, b]| {
            let operations = Op::ALL.iter().filter(works);
            let results = operations.map(|&op| apply(op, &[a, b, a].map(Into::into)[..op.arity()]));
            let casts = DType::ALL.iter().map(|&other| (a * b).astype(other));
            in_one_kernel(results.chain(casts).collect())
        });
    }
}

#[test]
fn many_arrays_are_copied_at_once() {
    let bytes = scattered(&[40_000], U8);
    check([&bytes], &["copy_each"], 0.0, |[bytes]| {
        let part = |index: usize| bytes.slice(s![index % 3 * 8..index.pow(3) + 16]);
        let parts: Vec<Array> = (0..30).map(part).collect();
        if default_device() != SIMULATED {
            return parts;
        }
        let card = devices::backend(SIMULATED);
        let views: Vec<View> = parts.iter().map(|part| graph::view(&part.node)).collect();
        let mut copies: Vec<View> = views
            .iter()
            .map(|view| card.allocate(view.shape(), U8))
            .collect();
        card.copy_each(
            views
                .iter()
                .zip(copies.iter_mut().map(View::as_mut))
                .collect(),
        );
        copies
            .into_iter()
            .map(|view| Array {
                node: Handle::from_view(view),
            })
            .collect()
    });
}

/// The card computes all of `results` in one kernel, since compiling hundreds would take minutes.
fn in_one_kernel(results: Vec<Array>) -> Vec<Array> {
    if default_device() != SIMULATED {
        return results;
    }
    let card = devices::backend(SIMULATED);
    let allocate = |like: &Array| card.allocate(like.dims(), like.dtype());
    let mut outputs: Vec<View> = results.iter().map(allocate).collect();
    let mut lowering = Lowering::new(results[0].dims());
    let lower = |result: &Array| lowering.add(&result.node, result.dtype());
    let values: Vec<_> = results.iter().map(lower).collect();
    let mut plan = lowering.plan;
    for (value, output) in values.into_iter().zip(&mut outputs) {
        plan.store(value, output.as_mut());
    }
    plan.arrange();
    card.map(&plan);
    drop(plan);
    let nodes = outputs.into_iter().map(Handle::from_view);
    nodes.map(|node| Array { node }).collect()
}

/// Checks one elementwise result, and returns the kind of kernel that it takes.
fn check_layout(input: &Array, result: impl Fn(&Array) -> Array) -> Variant {
    check([input], &["fused"], 0.0, |[input]| vec![result(input)]);
    let pending = with_device(Device::Cpu, || result(input));
    let mut output = Cpu.allocate(pending.dims(), pending.dtype());
    let (mut plan, value) = graph::lower(&pending.node);
    plan.store(value, output.as_mut());
    plan.arrange();
    Variant::for_map(&plan, false)
}

#[test]
fn every_layout_gives_the_cpus_answers() {
    let v = scattered(&[5003], F32);
    let aligned = check_layout(&v, |v| v * 2.0 + v.abs().sqrt());
    assert_eq!((aligned.lanes, aligned.axes), (4, 1));
    let reversed = check_layout(&v, |v| v.slice(s![1..]) - v.slice(s![..-1;-1]));
    assert_eq!(reversed.lanes, 4);
    check_layout(&v, |v| v.gather(&(5002 - arange(5003))));

    let m = scattered(&[140, 140], F32);
    let broadcast = check_layout(&m, |m| m + m.slice(s![0]) * m.slice(s![.., 3, NewAxis]));
    assert_eq!(broadcast.lanes, 4);
    let transposed = check_layout(&m, |m| m - m.t());
    assert!(matches!(transposed.frame, Frame::Tile { height: 32, .. }));
    let stencil = check_layout(&m, |m| m.slice(s![2.., 1..-1]) + m.slice(s![1..-1, 2..]));
    assert!(matches!(stencil.frame, Frame::Tile { width: 128, .. }));
    let strided = check_layout(&m, |m| {
        m.reshape((20, 140, 7)).slice(s![..;3, ..;-2, 1..4]) + 1
    });
    assert_eq!(strided.axes, 3);
    check([&m], &["fused"], 0.0, |[m]| {
        let part = m.slice(s![1.., ..-3]);
        vec![
            m.roll(3, 1) - m.roll(-1, 0),
            part.roll(5, 1) + part.roll(2, 0),
            m.t().take([7, 0], 0),
        ]
    });
}

#[test]
fn random_numbers_have_the_cpus_bits() {
    check([], &["fused"], 0.0, |[]| {
        random::seed(14);
        vec![
            random::uniform(1001, F32),
            random::normal(1001, F32),
            random::uniform((9, 7), F64).t(),
            random::normal((7, 9), F64),
            random::integers(-5..90, (7, 9)),
            random::integers(0..i64::MAX / 5 * 4, (7, 9)),
        ]
    });
}

#[test]
fn reductions_give_the_cpus_answers() {
    // Blocks share the one result, and the last to arrive merges their parts.
    let long = scattered(&[70_001], F32);
    check([&long], &["fused"], 0.0, |[x]| vec![x.sum(), x.argmax()]);

    let long_rows = scattered(&[2, 40_000], I32);
    check([&long_rows], &["finish"], 0.0, |[x]| vec![x.sum_axis(1)]);
    let long_columns = scattered(&[3000, 12], C128);
    check([&long_columns], &["finish"], 0.0, |[x]| vec![x.sum_axis(0)]);

    for length in [2, 3, 12, 13] {
        let short_rows = scattered(&[17_000, length], F32);
        check([&short_rows], &["fused"], 0.0, |[x]| vec![x.sum_axis(1)]);
    }

    // Rows of an odd length start between vectors.
    let skewed = scattered(&[40, 99], F64);
    check([&skewed], &["fused"], 0.0, |[x]| vec![x.argmax_axis(1)]);

    let small = scattered(&[40, 48], I64);
    check([&small], &["fused"], 0.0, |[x]| {
        vec![
            (x | 1).prod_axis(0),
            x.gt(-490).min_axis(1),
            x.astype(U8).max_axis(0),
            x.astype(I32).argmin_axis(0),
        ]
    });
}

#[test]
fn reductions_with_what_follows_them_give_the_cpus_answers() {
    let follow = |x: &Array, axes: &[usize]| {
        let [low, high] = [x.min_axis(axes), x.max_axis(axes)];
        (high - low + x.argmax_axis(axes)) * 2 + x.sum_axis(axes)
    };
    let shapes: [(&[usize], &[usize], &str); 5] = [
        (&[70_001], &[0], "fused"),
        (&[2, 40_000], &[1], "finish"),
        (&[3000, 2, 6], &[0], "finish"),
        (&[50, 36], &[0], "fused"),
        (&[7, 9, 33], &[0, 2], "fused"),
    ];
    for (shape, axes, kernel) in shapes {
        check([&scattered(shape, F32)], &[kernel], 0.0, |[x]| {
            vec![follow(x, axes)]
        });
    }
}

#[test]
fn several_passes_over_rows_give_the_cpus_answers() {
    // The last two are large enough to be held in registers, by the smallest and the largest block.
    for shape in [
        [300, 3],
        [37, 50],
        [5, 3000],
        [1, 2500],
        [1025, 1028],
        [64, 16_500],
    ] {
        let x = scattered(&shape, F32);
        let gains = scattered(&[shape[0], 1], F32);
        check([&x, &gains], &["fused"], 1e-4, |[x, gains]| {
            let e = ((x - x.max_axis(1).expand_dims(1)) * (0.01 + 1e-6 * gains)).exp();
            let shares = &e / e.sum_axis(1).expand_dims(1) * shape[1];
            if shape[0] * shape[1] > 1 << 20 {
                return vec![shares];
            }
            vec![shares, x.var_axis(1), x - x.argmin_axis(1).expand_dims(1)]
        });
    }
}

#[test]
fn folds_give_the_cpus_answers() {
    for (points, coordinates) in [(9, 3), (70, 17), (300, 5)] {
        let a = scattered(&[points, coordinates], I32);
        let b = scattered(&[64, coordinates], I32);
        check([&a, &b], &["fused"], 0.0, |[a, b]| {
            let table = || (a.expand_dims(1) - b).abs();
            vec![
                table().sum_axis(2),
                table().max_axis(2).argmin_axis(1),
                table().min_axis(2).sum_axis(0),
                (table() * table().sum_axis(2).expand_dims(2)).sum_axis(1),
            ]
        });
    }
}

#[test]
fn a_kernel_copies_what_it_does_not_write() {
    for shape in [[1, 20, 130], [6, 7, 9]] {
        check([&scattered(&shape, F64)], &["fused"], 0.0, |[x]| {
            let mut x = x.copy();
            x.assign(s![..5, 1..-2, 2..], x.slice(s![..5, 2..-1, ..-2]) * 2);
            x.assign(s![.., 1..], x.slice(s![.., ..-1]).flip(2));
            vec![x]
        });
    }
}

#[test]
fn replays_give_the_cpus_answers() {
    let x = scattered(&[12, 20], I64);
    check([&x], &["graph"], 0.0, |[x]| {
        random::seed(3);
        let step = jit(|s| {
            let mut x = s[0].cumsum(1) % 97 + random::integers(0..9, 20);
            x.assign(
                s![1.., ..],
                x.slice(s![..-1, ..]) + x.take(&s[1] % 12, 0).max(),
            );
            vec![x, s[0].sum_axis(1).abs()]
        });
        let state = step.repeat(60, &[x.clone(), arange(12)]);
        [step.call(&state), state].concat()
    });
    check([&x], &["fused"], 0.0, |[x]| {
        let step = jit(|s| vec![(&s[0] * 3 + &s[1]) % 1001, &s[0] ^ &s[2], s[2].clone()]);
        step.repeat(25, &[x.clone(), x.flip(0), x.slice(s![0])])
    });
}

#[test]
fn scans_give_the_cpus_answers() {
    // 35 tiles of I64, so that a look back can take more than one warp's width.
    for (dtype, length) in [(F32, 20_001), (I64, 140_001)] {
        let row = scattered(&[length], dtype);
        check([&row], &["scan_tiles"], 0.0, |[x]| vec![x.cumsum(0)]);
        for shape in [[5, 300], [70, 3]] {
            let table = scattered(&shape, dtype);
            check([&table], &["scan_rows", "scan_lines"], 0.0, |[x]| {
                vec![x.cumsum(1), x.cumsum(0)]
            });
        }
    }
    let near_one = stored(scattered(&[2, 2500], C128) * 1e-5 + 1.0);
    check([&near_one], &["scan_tiles"], 1e-12, |[x]| {
        vec![x.cumprod(1)]
    });
}

#[test]
fn sorts_give_the_cpus_answers() {
    let rows: [(&[usize], &str); 2] = [(&[9, 300], "sort_short"), (&[2, 49_001], "move_digits")];
    for (shape, kernel) in rows {
        for dtype in [F32, Bool] {
            let values = scattered(shape, dtype);
            check([&values], &[kernel], 0.0, |[x]| vec![x.sort(1)]);
        }
        // Each value comes many times, so the positions show whether the sort is stable.
        let values = scattered(shape, F64);
        check([&values], &[kernel], 0.0, |[x]| vec![x.argsort(1)]);
    }
}

#[test]
fn searches_and_masks_give_the_cpus_answers() {
    for dtype in [I32, F64] {
        let table = stored(scattered(&[700], dtype).sort(0));
        let values = scattered(&[3000], dtype);
        check([&table, &values], &["search"], 0.0, |[table, values]| {
            vec![table.searchsorted(values), table.searchsorted_right(values)]
        });
    }
    let mask = stored(scattered(&[10_001], I32).gt(100));
    check([&mask], &["count_true", "list_true"], 0.0, |[mask]| {
        vec![mask.flatnonzero()]
    });
}

#[test]
fn scatters_give_the_cpus_answers() {
    let spread = stored(scattered(&[3000], I64).abs());
    let crowded = stored(&spread % 5);
    let distinct = with_device(Device::Cpu, || stored(arange(3000) * 7 % 3000));
    for &dtype in DType::ALL {
        let values = scattered(&[3000], dtype);
        check([&values, &distinct], &["put"], 0.0, |[values, places]| {
            let mut target = values.copy();
            target.assign_at(places, values);
            vec![target]
        });
        let few = if dtype.widened().itemsize() < 4 {
            "add"
        } else {
            "add_to_few"
        };
        for (places, bins, kernel) in [(&spread, 505, "add"), (&crowded, 5, few)] {
            check([&values, places], &[kernel], 0.0, |[values, places]| {
                let mut target = values.slice(s![..bins]).copy();
                target.scatter_add(places, values);
                vec![target]
            });
        }
    }
}

#[test]
fn products_and_convolutions_give_the_cpus_answers() {
    for dtype in [Bool, I32] {
        let matrix = scattered(&[37, 45], dtype);
        check([&matrix], &["matmul"], 0.0, |[m]| vec![m.matmul(m.t())]);
    }
    for dtype in [Bool, I32, F32, C128] {
        let filter = scattered(&[9], dtype);
        for (length, kernel) in [(100, "convolve_points"), (2500, "convolve_spans")] {
            let signal = scattered(&[length], dtype);
            check([&signal, &filter], &[kernel], 0.0, |[signal, filter]| {
                vec![signal.convolve(filter, ConvolveMode::Full)]
            });
        }
    }
}

/// These are launched only beside cuSOLVER, or in place of cuBLAS.
#[test]
fn the_other_kernels_compile() {
    let reflections = [F64, C128].map(|dtype| Family::Reflect.source(dtype));
    for source in reflections.into_iter().chain([Family::Matmul.source(C128)]) {
        nvrtc::load_for(Target::SIMULATED_CARD).expect("tests/run installs NVRTC");
        let compiled = nvrtc::compile(&source, &[], Target::SIMULATED, EXACT);
        let compiled = compiled.unwrap_or_else(|log| panic!("{log}"));
        assert!(compiled.text().contains(".entry"));
    }
}
