//! `analyze`, on the default device's arrays.

use crate::{assert_has, turn};
use cuprite::prelude::*;
use cuprite::simulator::Mistake;
use std::sync::LazyLock;

const SOURCE: &str = r#"__constant__ int stride;
__device__ int launches;
template <int PAD> __global__ void transpose(float* out, const float* x) {
    __shared__ float tile[32][32 + PAD];
    tile[threadIdx.y][threadIdx.x] = x[threadIdx.y * 32 + threadIdx.x];
    __syncthreads();  // <script>alert("&")</script>
    out[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
__global__ void gather(float* out, const float* x) {
    out[threadIdx.x] = x[threadIdx.x * stride];
}
__global__ void tally(int* out) { *out = ++launches; printf("launch %d", launches); }
__global__ void neighbour(float* x) {
    __shared__ float tile[64];
    tile[threadIdx.x] = x[threadIdx.x];
    x[threadIdx.x] = tile[63 - threadIdx.x];
}
__global__ void histogram(int* out) {
    __shared__ int bins[2];
    atomicAdd(&bins[threadIdx.x % 2], 1);
    __syncthreads();
    if (threadIdx.x < 2) out[threadIdx.x] = bins[threadIdx.x];
}"#;

fn kernel(name: &str) -> Kernel {
    static FIRST: LazyLock<Kernel> = LazyLock::new(|| Kernel::compile(SOURCE, "gather").unwrap());
    FIRST.sibling(name)
}

#[test]
fn padding_a_tile_removes_its_conflicts() {
    let _turn = turn();
    let x = arange(1024).astype(F32);
    let mut out = zeros_like(&x);
    let plain = kernel("transpose<0>").analyze(1, (32, 32), (&mut out, &x));
    let padded = kernel("transpose<1>").analyze(1, (32, 32), (&mut out, &x));
    assert_eq!(plain.findings, []);
    assert_eq!(plain.shared_load_conflicts, 32 * 31);
    assert_eq!(padded.shared_load_conflicts, 0);
    assert_eq!(padded.global_load_sectors, 32 * 4);

    let text = plain.to_string();
    let line = text.lines().find(|line| line.starts_with('7')).unwrap();
    assert_has(line, &["tile[threadIdx.x][threadIdx.y]", "992 conflicts"]);
    assert_has(&text, &["with 31 bank conflicts", "pass 8", "of 32 rows"]);
    let html = plain.html();
    assert_has(&html, &["<svg", "currentColor", "&lt;script&gt;"]);
    assert!(!html.contains("<script"));
}

#[test]
fn the_picture_shows_which_words_of_a_sector_are_used() {
    let _turn = turn();
    let gather = kernel("gather");
    gather.set_constant("stride", 4);
    let x = ones(128).astype(F32);
    let report = gather.analyze(1, 32, (&mut zeros(32).astype(F32), &x));
    assert_eq!(report.global_load_sectors, 16);
    let row = "byte 128   8  .  .  .  9  .  .  . 10";
    assert_has(&report.to_string(), &["16 sectors, 25%", "Line 10", row]);
}

#[test]
fn it_changes_neither_arrays_nor_variables() {
    let _turn = turn();
    let tally = kernel("tally");
    let mut out = zeros(1).astype(I32);
    assert_eq!(tally.analyze(1, 1, &mut out).printed, "launch 1");
    assert_eq!((out.item::<i32>(), out.device()), (0, default_device()));
    for expected in 1..=2 {
        // SAFETY: it writes one value.
        unsafe { tally.launch(1, 1, &mut out) };
        assert_eq!(out.item::<i32>(), expected);
    }
}

#[test]
fn mistakes_are_listed_and_their_lines_marked() {
    let _turn = turn();
    let has = |report: &cuprite::Analysis, mistake| {
        let mut findings = report.findings.iter();
        assert!(findings.any(|found| found.mistake == mistake), "{report}");
    };
    let mut data = ones(64).astype(F32);
    let race = kernel("neighbour").analyze(1, 64, &mut data);
    has(&race, Mistake::SharedRace);
    assert_has(&race.to_string(), &["warning: ", "15!", "16!"]);

    let mut data = zeros(2).astype(I32);
    let unzeroed = kernel("histogram").analyze(1, 32, &mut data);
    has(&unzeroed, Mistake::Uninitialized);
    assert_eq!(unzeroed.atomics, 32);

    let mut data = ones(60).astype(F32);
    let stray = kernel("neighbour").analyze(1, 64, &mut data);
    has(&stray, Mistake::PastEnd);
    assert_has(&stray.to_string(), &["error: ", "The launch stopped"]);
}
