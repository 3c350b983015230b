//! What an ordinary launch on CPU arrays makes of the simulator's findings.

use crate::{assert_has, refusal, turn};
use cuprite::prelude::*;
use std::sync::LazyLock;

const SOURCE: &str = "\
__global__ void shift(float* out, const float* x, int by) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = x[i + by];
}
__global__ void small(float* out) {
    __shared__ float tile[128];
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = tile[127 - threadIdx.x % 128];
}
__global__ void unsized(float* out) {
    extern __shared__ float tile[];
    tile[threadIdx.x] = 1;
    __syncthreads();
    out[threadIdx.x] = tile[0];
}
__global__ void early(float* out) {
    if (blockIdx.x == 1 && threadIdx.x == 5) return;
    __syncthreads();
}
__global__ void racy(float* out) { out[0] = 3; out[1] += 1; }
__global__ void positive(float* out) { assert(out[threadIdx.x] > 0); }";

fn kernel(name: &str) -> Kernel {
    static FIRST: LazyLock<Kernel> = LazyLock::new(|| Kernel::compile(SOURCE, "shift").unwrap());
    FIRST.sibling(name)
}

fn on_cpu(size: usize) -> Array {
    arange(size).astype(F32).to(Device::Cpu)
}

// SAFETY, throughout: the arrays are on the CPU, where every access is checked.
#[test]
fn a_stray_access_is_an_error_and_changes_nothing() {
    let _turn = turn();
    let shift = kernel("shift");
    let x = on_cpu(12) + 1;
    let mut out = on_cpu(6);
    let past = refusal(|| unsafe { shift.launch(3, 4, (&mut out, &x, 0)) });
    assert_has(&past, &["line 3", "past the end", "out", "(1, 0, 0)"]);
    let before = refusal(|| unsafe { shift.launch(1, 4, (&mut out, &x, -1)) });
    assert_has(&before, &["line 3", "before the start"]);
    let borrowed = refusal(|| unsafe { shift.launch(1, 4, (&out, &x, 0)) });
    assert_has(&borrowed, &["line 3", "not passed as &mut"]);
    assert!(out.array_equal(on_cpu(6)));
}

#[test]
fn each_error_has_its_line_and_fix() {
    let _turn = turn();
    let cases: [(&str, &[&str]); 4] = [
        ("small", &["line 7", "past the end"]),
        (
            "unsized",
            &["line 13", "`unsized_.shared(bytes).launch(..)`"],
        ),
        ("early", &["line 19", "__syncthreads", "(1, 0, 0)"]),
        ("positive", &["line 22", "assert"]),
    ];
    for (name, parts) in cases {
        let mut data = on_cpu(256);
        let error = refusal(|| unsafe { kernel(name).launch(2, 256, &mut data) });
        assert_has(&error, parts);
    }
}

#[test]
fn what_the_simulator_lacks_is_refused_by_name_and_line() {
    let _turn = turn();
    for (statement, name) in [
        ("*x = tex1Dfetch<float>(*x, 0);", "`tex.1d"),
        ("cooperative_groups::this_grid().sync();", "whole grid"),
    ] {
        let source = format!(
            "#include <cooperative_groups.h>\n__global__ void k(float* x) {{\n{statement}}}"
        );
        let kernel = with_device(Device::Cpu, || Kernel::compile(&source, "k")).unwrap();
        let mut data = on_cpu(1);
        let error = refusal(|| unsafe { kernel.launch(1, 1, &mut data) });
        assert_has(&error, &["line 3", name]);
    }
}

#[test]
fn a_race_lets_the_launch_finish() {
    let _turn = turn();
    let mut out = on_cpu(2);
    unsafe { kernel("racy").launch(2, 64, &mut out) };
    assert_eq!(out.to_vec::<f32>()[0], 3.0);
}

#[test]
fn timings_and_profiles_say_that_they_are_simulated() {
    let _turn = turn();
    let shift = kernel("shift");
    let x = on_cpu(65).copy();
    let mut out = on_cpu(64).copy();
    let mut launch = || unsafe { shift.launch(2, 32, (&mut out, &x, 1)) };
    let timing = timeit_with(1, 1, &mut launch);
    assert!(timing.emulated && timing.launches == 1.0);
    assert_has(&timing.to_string(), &["simulated"]);

    let recorded = profile(|| (launch(), launch()));
    let counts = recorded.rows[0].simulated.unwrap();
    assert_eq!(recorded.rows.len(), 1);
    assert_eq!(counts.global_load_sectors, 2 * 2 * 5);
    assert_has(&format!("{recorded:?}"), &["simulated", "sectors loaded"]);
}
