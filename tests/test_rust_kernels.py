"""`#[kernel]` functions: on a card if there is one, and else in the simulator."""

import os
import re

import pytest
from client import Notebook

TOTAL = """#[kernel]
fn total(out: &mut Global<f32>, x: &[f32]) {
    let mut tile = shared!([f32; 256]);
    let (t, i) = (gpu::thread_idx().x, gpu::global_idx().x);
    tile[t] = if i < x.len() { x[i] } else { 0.0 };
    gpu::sync_threads();
    let mut step = 128;
    while step > 0 {
        if t < step { tile[t] += tile[t + step]; }
        gpu::sync_threads();
        step /= 2;
    }
    if t == 0 { out.atomic_add(0, tile[0]); }
}"""
TWICE = """#[kernel]
fn twice(out: &mut Global<f32>, x: &[f32]) {
    let i = gpu::global_idx().x;
    out[i] = 2.0 * x[i];
}"""
ARRAYS = "let x = arange(1000).astype(F32); let mut out = zeros_like(&x);"


def test_a_reduction_with_shared_memory(nb):
    nb.ok(TOTAL)
    ran = nb.ok(f"{ARRAYS} total.launch(4, 256, (&mut out, &x)); out.to_vec::<f32>()[0]")
    assert (ran.text, ran.stderr) == ("499500.0", "")
    assert nb.value("total.analyze(4, 256, (&mut out, &x)).findings.len()") == "0"
    ptx = nb.ok('println!("{}", total.ptx())').stdout
    assert ".entry" in ptx and "ld.shared" in ptx and "ld.global.nc" in ptx and ".version 7.3" in ptx
    assert not re.search(r"\b(ld|st)\.b32\s.*\[%rd", ptx.split(".entry")[1].split("\n}")[0])


def test_a_tiled_product_in_two_dimensions(nb):
    nb.ok("""const TILE: usize = 16;
        type Real = f64;
        #[kernel]
        fn product(c: &mut Global<Real>, a: &[Real], b: &[Real], n: usize) {
            let (mut left, mut right) = (shared!([[Real; TILE]; TILE]), shared!([[Real; TILE]; TILE]));
            let (t, at) = (gpu::thread_idx(), gpu::global_idx());
            let get = |m: &[Real], row: usize, column: usize| if row < n && column < n { m[row * n + column] } else { 0.0 };
            let mut sum = 0.0;
            for start in (0..n).step_by(TILE) {
                left[t.y][t.x] = get(a, at.y, start + t.x);
                right[t.y][t.x] = get(b, start + t.y, at.x);
                gpu::sync_threads();
                sum += (0..TILE).map(|k| left[t.y][k] * right[k][t.x]).sum::<Real>();
                gpu::sync_threads();
            }
            if at.x < n && at.y < n { c[at.y * n + at.x] = sum; }
        }""")
    ran = nb.ok("""let (a, b) = (random::normal((37, 37), F64), random::normal((37, 37), F64));
        let mut c = zeros_like(&a);
        product.launch((3, 3), (16, 16), (&mut c, &a, &b.t(), 37));
        allclose(&c, a.matmul(b.t()))""")
    assert (ran.text, ran.stderr) == ("true", "")


def test_indices_in_three_dimensions(nb):
    nb.ok("""#[kernel] fn number(out: &mut Global<usize>) {
        let (at, size) = (gpu::global_idx(), gpu::global_dim());
        let i = (at.z * size.y + at.y) * size.x + at.x;
        out[i] = i;
    }""")
    code = "let mut out = zeros(720).astype(I64); number.launch((1, 2, 3), (4, 5, 6), &mut out);"
    assert nb.value(code + "out.array_equal(&arange(720))") == "true"


def test_shuffles_and_votes(nb):
    nb.ok("""#[kernel] fn warp(out: &mut Global<f64>) {
        let lane = gpu::lane_idx();
        let mut sum = lane as f64 + 0.5;
        for by in [16, 8, 4, 2, 1] { sum += gpu::shuffle_down(sum, by); }
        let seen = [sum, gpu::shuffle(lane, 7) as f64, gpu::shuffle_xor(-(lane as i32), 5).into(),
            gpu::shuffle(gpu::shuffle_up(lane as f32, 2), 9).into(), gpu::ballot(lane < 3).into(),
            u8::from(gpu::any(lane == 31)).into(), u8::from(gpu::all(lane < 31)).into()];
        if lane == 0 { out.copy_from_slice(&seen); }
    }""")
    ran = nb.ok("let mut out = zeros(7); warp.launch(1, 32, &mut out); out.to_vec::<f64>()")
    assert (ran.text, ran.stderr) == ("[512.0, 7.0, -5.0, 7.0, 7.0, 1.0, 0.0]", "")


def test_atomics(nb):
    nb.ok("""#[kernel] fn all(ints: &mut Global<i64>, floats: &mut Global<f32>) {
        let mut counts = shared!([u32; 2]);
        let i = gpu::thread_idx().x;
        if i < 2 { counts[i] = 0; }
        gpu::sync_threads();
        counts.atomic_add(i % 2, 1);
        let (n, x) = (i as i64 - 20, i as f32 - 20.5);
        ints.atomic_sub(0, 1); ints.atomic_min(1, n); ints.atomic_max(2, n);
        ints.atomic_or(3, 1 << (i % 4)); ints.atomic_xor(4, 3); ints.atomic_cas(5, 0, 9);
        floats.atomic_add(0, x); floats.atomic_min(1, x); floats.atomic_max(2, x);
        floats.atomic_max(3, -x.abs()); floats.atomic_min(4, x.abs()); floats.atomic_swap(5, 2.5);
        gpu::sync_threads();
        if i == 0 { ints[6] = counts[0].into(); }
    }""")
    ran = nb.ok("""let (mut ints, mut floats) = (zeros(7).astype(I64), array([0f32, 0., 0., -99., 99., 0.]));
        all.launch(1, 51, (&mut ints, &mut floats));
        (ints.to_vec::<i64>(), floats.to_vec::<f32>())""")
    assert (ran.text, ran.stderr) == ("([-51, -20, 30, 15, 3, 9, 26], [229.5, -20.5, 29.5, -0.5, 0.5, 2.5])", "")


def test_printing_is_rusts_own(nb):
    prints = r"""
        println!("{i} {x} {y:?} {x:8.3}|{y:<+9.1e}|{x:*^9}|{y:08.2} {:?} é {:#x}", Point { x, near: Some(i) }, 255);
        print!("{:E} {:?}", f32::NAN, [1e-9, f64::INFINITY]); println!();"""
    nb.ok(f"""#[derive(Debug)] struct Point {{ x: f32, near: Option<usize> }}
        fn say(i: usize, x: f32, y: f64) {{ {prints} }}
        #[kernel] fn each(x: f32) {{ say(gpu::block_idx().x, x, -1234.5); }}""")
    assert nb.ok("each.launch(3, 1, 0.1);").stdout == nb.ok("for i in 0..3 { say(i, 0.1, -1234.5); }").stdout
    nb.ok('#[kernel] fn flood() { println!("{:>500}", 1); }')
    text = nb.ok("flood.launch(3, 1024, ());").stdout
    assert text.endswith("the rest is left out)\n") and len(text) < 1 << 20
    assert nb.ok("flood.launch(1, 1, ());").stdout == f"{1:>500}\n"


def test_an_overrun_is_an_error_and_variables_stay(nb):
    nb.ok(TWICE)
    nb.ok(ARRAYS)
    text = nb.error("twice.launch(1, 1001, (&mut out, &x));")
    assert "line 4: thread (1000, 0, 0) of block (0, 0, 0) uses index 1000" in text
    assert "past the end of `x`, which has 1000 elements" in text and "out[i] = 2.0 * x[i];" in text
    assert nb.value("twice.launch(4, 250, (&mut out, &x)); out.sum().item::<f32>()") == "999000.0"


@pytest.mark.parametrize(
    "body, said",
    [
        ("out[i] = x[i - 1];", "uses index -1, which is out of bounds: it is before the start of `x`"),
        ("let mut s = shared!([f32; 4]); s[i + 4] = 1.0; gpu::sync_threads(); out[0] = s[0];", "end of `s`"),
        ("out.atomic_add(i + 1000, 1.0);", "uses index 1000"),
        ("out[i] = x[i..i + 2000].iter().sum();", "takes the range 0..2000"),
        ('assert!(x[i] > 0.0, "{} at {i} is too small", x[i] - 0.25);', "panics: -0.25 at 0 is too small"),
        ("assert_eq!(x.len(), 3);", "left: 1000"),
        ("out[0] = (7 / i) as f32;", "panics: attempt to divide by zero"),
        ("out[0] = *x.get(5000).unwrap();", "on a `None` value"),
        ('out[0] = *x.get(5000).expect("too far");', "panics: too far"),
    ],
)
def test_a_panic_names_its_line_and_thread(nb, body, said):
    nb.ok(f"#[kernel]\nfn bad(out: &mut Global<f32>, x: &[f32]) {{ let i = gpu::global_idx().x;\n{body} }}")
    text = nb.error(f"{ARRAYS} bad.launch(1, 1, (&mut out, &x));")
    assert "line 3: thread (0, 0, 0) of block (0, 0, 0)" in text and said in text


def test_a_helper_in_another_cell_is_named_and_rebuilt(nb):
    count = nb.ok("fn pick(x: &[f32], i: usize) -> f32 {\n    x[i + 1]\n}").reply["execution_count"]
    nb.ok("#[kernel] fn copy(out: &mut Global<f32>, x: &[f32]) { let i = gpu::global_idx().x; out[i] = pick(x, i); }")
    nb.ok(f"{ARRAYS} fn run(out: &mut Array, x: &Array) {{ copy.launch(1, 1000, (out, x)); }} let old = copy();")
    assert f"line 2 of cell [{count}]" in nb.error("run(&mut out, &x);")
    assert f"[{count}] 2" in nb.value("copy.analyze(1, 32, (&mut out, &x))")
    nb.ok("fn pick(x: &[f32], i: usize) -> f32 { -x[i] }")
    assert nb.value("run(&mut out, &x); out.min().item::<f32>()") == "-999.0"
    assert nb.value("old.launch(1, 1, (&mut out, &x)); out.to_vec::<f32>()[0]") == "1.0"


def test_races_and_counts_point_at_rust_lines(nb):
    nb.ok(TOTAL.replace("        gpu::sync_threads();\n        step", "\n        step"))
    nb.ok(ARRAYS + "let report = total.analyze(1, 256, (&mut out, &x));")
    text = nb.ok('println!("{}", report.findings[0])').stdout
    assert "a race in shared memory: at line 9" in text and "`tile`" in text and "gpu::sync_threads()" in text
    assert "__" not in text
    assert nb.value("(report.global_load_sectors, report.shared_store_conflicts)") == "(32, 0)"
    assert re.search(r"^5 +tile\[t\] = .* 32 sectors, 100%", nb.value("report"), re.MULTILINE)

    nb.ok("#[kernel] fn early() {\nif gpu::thread_idx().x < 5 {\n\ngpu::sync_threads(); } }")
    assert nb.value("early.analyze(1, 64, ()).findings[0].sites[0].location.line") == "4"


def test_the_mend_for_a_race_goes_by_the_order_of_the_lines(nb):
    nb.ok(TOTAL.replace("    gpu::sync_threads();\n    let mut step", "\n    let mut step"))
    nb.ok("""#[kernel] fn back(out: &mut Global<f32>) {
        let (mut tile, t) = (shared!([f32; 64]), gpu::thread_idx().x);
        tile[t] = 1.0;
        out[t] = tile[63 - t];
    }""")
    nb.ok(ARRAYS)
    assert "between line 3 and line 4" in nb.value("back.analyze(1, 64, (&mut out,))")
    report = nb.value("total.analyze(1, 256, (&mut out, &x))")
    assert "between line 5 and line 9" in report and not re.search(r"^1 *$", report, re.MULTILINE)


def test_the_notebooks_items_work_and_their_host_parts_are_ignored(nb):
    nb.ok("""use std::collections::HashMap; use std::ops::{Add, Mul}; use std::fmt; use plotters::prelude::RED;
        #[derive(Clone, Copy, Debug, Default, PartialEq)] struct V { x: f32, y: f32 }
        impl Add for V { type Output = V; fn add(self, o: V) -> V { V { x: self.x + o.x, y: self.y + o.y } } }
        impl Mul<f32> for V { type Output = V; fn mul(self, k: f32) -> V { V { x: self.x * k, y: self.y * k } } }
        impl fmt::Display for V { fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result { f.write_str(&format!("{self:?}")) } }
        impl From<V> for Array { fn from(v: V) -> Array { array([v.x, v.y]) } }
        impl V { fn norm(self) -> f32 { self.x.hypot(self.y) } fn all(self) -> Vec<f32> { vec![self.x, self.y] } }
        trait Shape { fn area(&self) -> f32; fn name(&self) -> String { "shape".into() } }
        impl Shape for V { fn area(&self) -> f32 { self.x * self.y } fn name(&self) -> String { "V".into() } }
        mod units { pub const TWO: f32 = 2.0; pub fn table() -> std::collections::HashMap<u8, u8> { todo!() } }
        static WEIGHTS: [f32; 2] = [3.0, 4.0];
        macro_rules! square { ($x:expr) => { $x * $x } }
        fn scaled<T: Mul<f32, Output = T>>(value: T) -> T { value * units::TWO }
        fn fib(n: u32) -> u32 { if n < 2 { n } else { fib(n - 1) + fib(n - 2) } }""")
    nb.ok("""#[kernel] fn mixed(out: &mut Global<f32>, n: u32) {
        let v = scaled(V { x: WEIGHTS[0], y: WEIGHTS[n as usize % 3] } + V::default());
        let shape: &dyn Shape = std::hint::black_box(&v);
        out.copy_from_slice(&[v.norm(), shape.area(), square!(v.x), fib(n) as f32, std::f32::consts::PI.cos()]);
    }""")
    code = "let mut out = zeros(5).astype(F32); mixed.launch(1, 1, (&mut out, 10)); out.to_vec::<f32>()"
    assert nb.value(code) == "[10.0, 48.0, 36.0, 55.0, -1.0]"
    text = nb.error("#[kernel] fn bad(out: &mut Global<f32>) { out[0] = V::default().all()[0]; }")
    assert "`Vec` cannot run on a GPU" in text and "fn all(self)" in text


@pytest.mark.parametrize(
    "body, said",
    [
        ("let v: Vec<f32> = Vec::new();", "`Vec` cannot run on a GPU, whose threads cannot allocate memory"),
        ("let v = vec![1.0];", "`vec` cannot run on a GPU"),
        ('let s = String::from("a");', "`String` cannot run on a GPU"),
        ('let s = format!("{}", 1);', "`format` cannot run on a GPU"),
        ("let v = out.to_vec();", "`to_vec` cannot run on a GPU"),
        ('std::fs::write("a", "b");', "`fs` cannot run on a GPU, which has no files"),
        ("let a = ones(3);", "`ones` cannot run on a GPU"),
        ("let a: Option<Array> = None;", "`Array` cannot run on a GPU"),
        ("out[0] = gain;", "pass `gain` as an argument"),
        ("out[0] = 1;", "mismatched types"),
        ("static mut N: f32 = 0.0; unsafe { N += 1.0 };", "`N` is a static that can change"),
    ],
)
def test_what_a_gpu_cannot_run_is_refused_at_its_line(nb, body, said):
    nb.ok("let gain = 2f32;")
    text = nb.error(f"#[kernel]\nfn bad(out: &mut Global<f32>) {{\n    {body}\n}}")
    assert said in text and "line 3" in text and "cuprite_" not in text


@pytest.mark.parametrize(
    "code, said",
    [
        ("#[kernel] fn k(x: &Array) {}", "`Array` cannot run on a GPU"),
        ("#[kernel] fn k(x: &mut [f32]) {}", "`&mut Global<f32>` to write one"),
        ("#[kernel] fn k(x: &[i16]) {}", "not a number that arrays can hold"),
        ("#[kernel] fn k(x: f32) -> f32 { x }", "returns nothing"),
        ("#[kernel] fn k<T>(x: &[T]) {}", "cannot be generic"),
        ("mod m { #[kernel] fn k() {} }", "top level of a cell"),
        ("fn h() -> usize { vec![1].len() }\n#[kernel] fn k(x: &mut Global<usize>) { x[0] = h(); }", "`vec` cannot"),
        ("#[kernel] fn k() {} k(1);", ".launch("),
        ("gpu::thread_idx()", "only in a #[kernel]"),
    ],
)
def test_a_wrong_definition_is_explained(nb, code, said):
    assert said in nb.error(code)


@pytest.mark.parametrize(
    "call, said",
    [
        ("1, 1, &mut out", "it takes 2 arguments (out: &mut Global<f32>, x: &[f32]), and got 1"),
        ("1, 1, (&out, &x)", "parameter 1 (out: &mut Global<f32>) is written, so pass the array with `&mut`"),
        ("1, 1, (&mut out, ones(3))", "needs F32 data, but the array is F64"),
        ("1, 1, (&mut out, 1.0)", "is an array, but the argument is a number"),
        ("1, 2000, (&mut out, &x)", "outside the limits"),
    ],
)
def test_arguments_are_checked(nb, call, said):
    nb.ok(TWICE + ARRAYS)
    assert said in nb.error(f"twice.launch({call});")


def test_too_much_shared_memory_is_refused(nb):
    nb.ok("#[kernel] fn big(out: &mut Global<f64>) { let mut s = shared!([f64; 7000]); s[0] = 1.0; out[0] = s[1]; }")
    assert "a card allows 48" in nb.error("big.launch(1, 1, &mut zeros(1));")


def test_a_kernel_and_a_variable_replace_each_other(nb):
    nb.ok("let twice = 1;")
    nb.ok(TWICE)
    assert nb.value(f"{ARRAYS} twice.launch(1, 2, (&mut out, &x)); out.max().item::<f32>()") == "2.0"
    assert nb.value("let twice = 3; twice") == "3"


def test_magics_and_help(nb):
    nb.ok("/// Doubles.\n" + TWICE + ARRAYS)
    assert "per call" in nb.value("%timeit_gpu -n 2 -r 2 twice.launch(1, 32, (&mut out, &x))")
    assert "twice" in nb.value("%%profile\ntwice.launch(1, 32, (&mut out, &x));")
    assert "launch" in nb.client.complete("twice.lau", reply=True)["content"]["matches"]
    assert "sync_threads" in nb.client.complete("#[kernel] fn k() { gpu::sy", reply=True)["content"]["matches"]


def test_a_second_notebook_takes_the_kernel_from_the_cache(tmp_path):
    def kept():
        with Notebook(env={**os.environ, "XDG_CACHE_HOME": str(tmp_path)}) as nb:
            assert nb.value(f"{TWICE} {ARRAYS} twice.launch(1, 3, (&mut out, &x)); out.sum().item::<f32>()") == "6.0"
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "cuprite/kernels").iterdir()}

    first = kept()
    assert first and kept() == first
    for path in first:
        path.write_bytes(path.read_bytes()[:-9])
    assert kept().keys() == first.keys()
