//! Checks the CUDA source with no GPU: real NVRTC compiles it, and the emulator runs the
//! elementwise kernels.

use crate::array::apply;
use crate::core::backend::Backend;
use crate::core::dtype::Kind;
use crate::core::operation::Op;
use crate::core::plan::Plan;
use crate::core::primitive::{Reducer, SortResult, Total};
use crate::core::view::View;
use crate::cpu::Cpu;
use crate::cuda::internals::{Arguments, EXACT, Family, Frame, Source, Variant};
use crate::custom::emulator::Emulated;
use crate::graph::{self, Handle, Lowering};
use crate::prelude::*;
use cuprite_doctor::discovery::{Version, nvrtc};
use std::sync::LazyLock;

fn compiles(source: &str) {
    static TARGET: LazyLock<Option<nvrtc::Target>> =
        LazyLock::new(|| nvrtc::load_for(Version::new(9, 0)));
    let target = TARGET.expect("this test needs NVRTC, which tests/run installs");
    let compiled = nvrtc::compile(source, &[], target, EXACT).unwrap_or_else(|log| panic!("{log}"));
    assert!(compiled.image.starts_with(b"\x7fELF"));
}

/// Compiles one kernel for all of `results` with NVRTC, and runs it in the emulator.
fn emulate(results: &[Array]) -> (Variant, Vec<Array>) {
    let allocate = |like: &Array| Cpu.allocate(like.dims(), like.dtype());
    let mut outputs: Vec<View> = results.iter().map(allocate).collect();
    let mut lowering = Lowering::new(results[0].dims());
    let values: Vec<_> = results
        .iter()
        .map(|result| lowering.add(&result.node, result.dtype()))
        .collect();
    let mut plan: Plan = lowering.plan;
    for (value, output) in values.into_iter().zip(&mut outputs) {
        plan.store(value, output.as_mut());
    }
    plan.arrange();

    let variant = Variant::for_map(&plan);
    let source = Source::new(&plan.program, &variant).whole();
    compiles(&source);
    let emulated = Emulated::compile(&source, "", &["fused".into()], &[])
        .unwrap_or_else(|log| panic!("{log}"));
    let (config, arguments) = Arguments::for_map(&plan, &variant);
    let argument = arguments.as_words().as_ptr().cast_mut().cast();
    // SAFETY: the kernel was generated for this plan, which holds its buffers.
    let ran = unsafe { emulated.launch(0, config, &[argument]) };
    ran.unwrap_or_else(|fault| panic!("{}", fault.describe(&|_| None)));
    drop(arguments);
    drop(plan);
    let as_array = |view| Array {
        node: Handle::from_view(view),
    };
    (variant, outputs.into_iter().map(as_array).collect())
}

/// Compares the emulated kernel for `results` with the CPU back end.
fn check(results: &[Array], tolerance: f64) -> Variant {
    let (variant, outputs) = emulate(results);
    for (expected, got) in results.iter().zip(outputs) {
        let name = expected
            .explain()
            .lines()
            .take(8)
            .collect::<Vec<_>>()
            .join("\n");
        let same = got.eq(expected)
            | got.isnan() & expected.isnan()
            | got.isclose_tol(expected, tolerance, tolerance);
        assert!(same.all().item::<bool>(), "{name}\n{got:?}\n{expected:?}");
    }
    variant
}

fn stored(values: Array) -> Array {
    values.eval().clone()
}

/// Negative values wrap in an unsigned dtype, and a complex one gets imaginary parts too.
fn sample(list: [f64; 7], dtype: DType) -> Array {
    let list = array(list);
    let values = match dtype.kind() {
        Kind::Bool | Kind::Int => list.astype(I64),
        Kind::Float => list,
        Kind::Complex => complex(&list, list.flip(0)),
    };
    stored(values.astype(dtype))
}

#[test]
fn every_operation_compiles_and_gives_the_cpus_answers() {
    with_device(Device::Cpu, || {
        for &dtype in DType::ALL {
            let a = sample([0.0, 0.25, -0.5, 3.0, -7.0, 1.0, 9.5], dtype);
            let b = sample([2.0, 0.0, -3.0, 0.75, 2.0, -1.0, 5.0], dtype);
            let works = |op: &&Op| {
                op.works_in(dtype) && op.rule().dtypes(dtype).0 == dtype && **op != Op::Normal
            };
            let mut results: Vec<Array> = Op::ALL
                .iter()
                .filter(works)
                .map(|&op| apply(op, &[&a, &b, &a].map(Into::into)[..op.arity()]))
                .collect();
            results.extend(DType::ALL.iter().map(|&other| (&a * &b).astype(other)));
            check(&results, if dtype.real() == F32 { 1e-5 } else { 1e-13 });
        }
    });
}

#[test]
fn every_layout_gives_the_cpus_answers() {
    with_device(Device::Cpu, || {
        let v = stored(arange(5003).astype(F32));
        let m = stored(arange(140 * 140).reshape((140, 140)).astype(F32));
        let aligned = check(&[&v * 2.0 + v.sqrt()], 0.0);
        assert_eq!(
            (aligned.lanes, aligned.axes),
            (4, 1),
            "contiguous f32 takes 16-byte loads"
        );
        assert_eq!(
            check(&[v.slice(s![1..]) - v.slice(s![..-1;-1])], 0.0).lanes,
            4
        );
        assert_eq!(
            check(&[&m + m.slice(s![0]) * m.slice(s![.., 3, NewAxis])], 0.0).lanes,
            4
        );
        assert!(matches!(
            check(&[&m - m.t()], 0.0).frame,
            Frame::Tile { height: 32, .. }
        ));
        assert!(matches!(
            check(&[m.slice(s![2.., 1..-1]) + m.slice(s![1..-1, 2..])], 0.0).frame,
            Frame::Tile { width: 128, .. }
        ));
        assert_eq!(
            check(
                &[m.reshape((20, 140, 7)).slice(s![..;3, ..;-2, 1..4]) + 1],
                0.0
            )
            .axes,
            3
        );
        check(&[v.gather(&(5002 - arange(5003)))], 0.0);
    });
}

#[test]
fn random_numbers_have_the_cpus_bits() {
    with_device(Device::Cpu, || {
        check(
            &[random::uniform(1001, F32), random::normal(1001, F32)],
            0.0,
        );
        check(
            &[
                random::uniform((9, 7), F64).t(),
                random::normal((7, 9), F64),
                random::integers(-5..90, (7, 9)),
                random::integers(0..i64::MAX / 5 * 4, (7, 9)),
            ],
            0.0,
        );
    });
}

#[test]
fn reductions_compile() {
    use Reducer::*;
    for (reducer, dtype, axis) in [
        (Sum, F32, 1),
        (Sum, C128, 0),
        (Prod, I64, 0),
        (Min, Bool, 1),
        (Max, U8, 0),
        (ArgMax, F64, 1),
        (ArgMin, I32, 0),
    ] {
        let input = stored(with_device(Device::Cpu, || {
            ones((40, if reducer == ArgMax { 99 } else { 48 })).astype(dtype)
        }));
        let (mut plan, value) = graph::lower(&input.node);
        let reduction = plan.arrange_reduction(value, &[axis], reducer);
        let variant = Variant {
            wide: dtype == F64,
            ..Variant::for_reduction(&plan, reduction)
        };
        assert_eq!(
            matches!(variant.frame, Frame::Reduce { skewed: true, .. }),
            reducer == ArgMax
        );
        compiles(&Source::new(&plan.program, &variant).whole());
    }
}

#[test]
fn the_other_kernels_compile() {
    let families: [(Family, &[DType]); 10] = [
        (Family::Scan(Total::Sum), &[F32, I64]),
        (Family::Scan(Total::Product), &[C128]),
        (Family::Sort(SortResult::Values), &[F32, Bool]),
        (Family::Sort(SortResult::Indices), &[F64]),
        (Family::Scatter, DType::ALL),
        (Family::Search, &[I32, F64]),
        (Family::Mask, &[Bool]),
        (Family::Convolve, &[Bool, I32, F32, C128]),
        (Family::Matmul, &[Bool, I32, C128]),
        (Family::Reflect, &[F64, C128]),
    ];
    for (family, dtypes) in families {
        dtypes
            .iter()
            .for_each(|&dtype| compiles(&family.source(dtype)));
    }
}
