"""A notebook keeps its work."""

import os
import signal
import time

import pytest
from client import Notebook

STOPS = ['panic!("stop")', '"x".parse::<u8>()?', "return"]


def test_one_runtime_serves_all_cells(nb):
    nb.ok("random::seed(7); let a = random::uniform(4, F32); random::seed(7); struct P(i32); let p = P(3);")
    assert "no effect" in nb.value(':cache 100\n:dep ndarray = "0.16"')
    nb.ok("use ndarray::Array; let theirs = Array::from_vec(vec![1, 2]);")
    assert nb.value("(a.array_equal(random::uniform(4, F32)), theirs.sum(), p.0)") == "(true, 3, 3)"


def test_an_import_does_not_change_a_stored_type(nb):
    nb.ok('let mut a: Array = ones(2); let r: Result<u8, u8> = Ok(1); let s = String::from("s");')
    nb.ok("use std::io::Result; struct Array; struct String;")
    assert nb.value("a += 1; (a.to_vec::<i32>(), r, s.len())") == "([2, 2], Ok(1), 1)"


def test_reassigning_keeps_any_type(nb):
    nb.ok('struct N(i32); let (mut x, mut y, mut s, mut n) = (ones(2), zeros(2), "a".to_string(), N(1));')
    for _ in range(2):
        ran = nb.ok('x = x * 2.0; s = s + "b"; n = (|n: N| N(n.0 + 1))(n); let t = x; x = y; y = t;')
        assert "moved" not in ran.stderr
    assert nb.value("(x.to_vec::<i32>(), y.to_vec::<i32>(), &s, n.0)") == '([2, 2], [0, 0], "abb", 3)'


def test_reassigning_a_field_or_in_a_macro_keeps_the_variable(nb):
    nb.ok("#[derive(Clone)] struct S { a: Array, b: Array } let mut s = S { a: ones(1), b: zeros(1) };")
    nb.ok("macro_rules! double { ($x:expr) => { $x = $x * 2 } }")
    for code in ["s.a = s.a + 1;", "let t = s.a; s.a = s.b; s.b = t;", "double!(s.b);"]:
        assert nb.ok(code).stderr == ""
    nb.error('s.a = s.a + 1; panic!("stop");')
    assert nb.value("(s.a.item::<i32>(), s.b.item::<i32>())") == "(1, 4)"


@pytest.mark.parametrize("stop", STOPS)
def test_a_cell_that_stops_keeps_earlier_variables(nb, stop):
    nb.ok("let a = ones(2); let v = vec![1]; let mut count = 0; let k = 5; let untouched = 1;")
    ran = nb.run(f'count += 1; let a = a * 3; let v = v.into_iter().sum::<i32>(); let k = "k"; let new = 1; {stop};')
    assert ran.reply["status"] == ("ok" if stop == "return" else "error")
    assert nb.value("(a.to_vec::<i32>(), &v, count, k, untouched)") == "([1, 1], [1], 1, 5, 1)"
    assert "cannot find value `new`" in nb.error("new")


def test_a_moved_variable_is_named(nb):
    nb.ok("struct N; let (a, n, d) = (ones(2), N, ones(2));")
    assert "`a` was moved" in nb.ok("let b = a * 2;").stderr
    assert "was moved in cell" in nb.error("a")
    assert "`n` was moved" in nb.run("let m = n; panic!();").stderr
    assert nb.ok("drop(d);").stderr == ""
    assert nb.value(":vars") == "b: cuprite::Array\n"


def test_an_interrupt_keeps_a_loop_consistent(nb):
    nb.ok("let mut x = zeros(1000); let mut s = String::new(); let mut steps = 0;")
    nb.interrupted('println!("go"); loop { x = x + 1.0; s = s + "."; steps += 1; x.eval(); }')
    assert nb.value("(steps > 0, x.max().item::<i32>() == steps)") == "(true, true)"


def test_an_interrupt_stops_one_long_operation(nb):
    nb.ok("let x = linspace(0, 1, 3_000_000);" if nb.value("gpu_available()") == "false" else "let x = ones(30_000);")
    nb.interrupted('println!("go"); loop { (x.expand_dims(1) - &x).sin().sum().item::<f64>(); }')
    assert nb.value("x.ndim()") == "1"


def test_an_interrupt_stops_a_save_and_leaves_no_file(nb, tmp_path):
    nb.ok("let x = linspace(0, 1, 50_000_000);")
    nb.interrupted(f'println!("go"); x.save("{tmp_path}/x.csv")?;')
    assert nb.value("x.ndim()") == "1" and not list(tmp_path.iterdir())


def test_an_interrupt_stops_a_compile_and_a_shell_command(nb):
    nb.ok("let kept = 1;")
    request = nb.client.execute("#[allow(long_running_const_eval)] const N: u8 = loop {}; let n = N;")
    time.sleep(2)
    nb.manager.interrupt_kernel()
    assert nb.collect(request).reply["ename"] == "Interrupted"
    nb.interrupted("!echo go; sleep 1000")
    assert nb.value("kept") == "1"


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ('println!("go"); loop { std::hint::spin_loop() }', "killed"),
        ("unsafe { (8 as *mut u64).write_volatile(1) }", "segmentation fault"),
        (
            "fn deep(n: u64) -> u64 { std::hint::black_box(deep(std::hint::black_box(n))) + 1 } deep(1)",
            "stack overflow",
        ),
        ("std::process::exit(3);", "status 3"),
    ],
)
def test_a_dead_worker_is_explained_and_replaced(nb, code, cause):
    nb.ok("fn two() -> Array { ones(2) } let precious = 1;")
    message = nb.interrupted(code).traceback if cause == "killed" else nb.error(code)
    assert cause in message and "`precious`" in message
    assert nb.value("two().sum().item::<i32>()") == "2"


def test_a_worker_killed_between_cells_costs_no_cell(nb):
    os.kill(int(nb.value("let old = 1; std::process::id()")), signal.SIGKILL)
    ran = nb.ok("2")
    assert ran.text == "2" and "`old`" in ran.stderr


def test_a_poisoned_context_is_replaced(gpu):
    gpu.ok("%%cuda\n__global__ void stray(float* x) { x[1ll << 40] = 1; }")
    gpu.ok("let mut precious = ones(4).astype(F32);")
    message = gpu.error("unsafe { stray.launch(1, 1, &mut precious) };")
    assert "illegal memory access" in message and "`precious`" in message
    assert gpu.value("ones(3).sum().item::<i32>()") == "3"


def test_a_slow_gpu_kernel_is_left_to_end(gpu):
    gpu.ok("%%cuda\n__global__ void stuck() { for (auto start = clock64(); clock64() - start < 1.2e10;); }")
    gpu.ok("let kept = ones(3);")
    assert "still running" in gpu.interrupted('unsafe { stuck.launch(1, 1, ()) }; println!("go");').stderr
    assert gpu.value("kept.sum().item::<i32>()") == "3"


def test_rebinding_most_of_the_card_says_what_to_drop(gpu):
    gpu.ok("let n = available_memory(default_device()) / 8 * 6 / 10; let big = ones(n);")
    assert "drop it first" in gpu.error("let big = ones(n) * 2;")
    assert gpu.value("drop(big); let big = ones(n) * 2; big.max().item::<i32>()") == "2"


def test_redefining_a_type_never_reinterprets_values(nb):
    first = "#[derive(Debug)] struct P { x: f32 }"
    nb.ok(first + " struct Line(P); let p = P { x: 1.5 }; let lines = vec![Line(P { x: 1.0 })]; let n = 1;")
    nb.ok(first)
    nb.error("struct P { x: nonsense }")
    assert nb.value("p") == "P { x: 1.5 }"
    assert "`lines`, `p`" in nb.ok("#[derive(Debug)] struct P { x: u32 } let p = P { x: 2 };").stderr
    assert nb.value("(&p, n)") == "(P { x: 2 }, 1)"
    assert "redefined" in nb.error("lines.len()")


def test_any_cell_runs_again(nb):
    cells = [
        "struct P(i32); let p = P(1);",
        "impl P { fn get(&self) -> i32 { self.0 } }",
        'impl std::fmt::Debug for P { fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { write!(f, "p") } }',
        'unsafe extern "C" { fn abs(x: i32) -> i32; }',
        "let [u, w] = [p.get(), 2];",
    ]
    for cell in cells:
        nb.ok(cell)
        nb.ok(cell)
    nb.ok('impl P { fn get(&self) -> i32 { 7 } fn more(&self) {} } let [u, w] = ["u", "w"];')
    assert nb.value("(p.get(), &p, u)") == '(7, p, "u")'
    assert "already a variable" in nb.error("const u: i32 = 1;")


def test_closures_persist(nb):
    nb.ok("let k = 3.0; let a = ones(2); let plain = |x: f64| x + 1.0; let scaled = |x: &Array| x * k + &a;")
    nb.ok("let twice = |x: &Array| scaled(&scaled(x)); let mut n = 0; let mut next = move || { n += 1; n };")
    nb.ok("next();")
    assert nb.value("(plain(1.0), twice(&a).to_vec::<i32>(), scaled(&a).size(), next())") == "(2.0, [13, 13], 2, 2)"
    nb.ok("let mut bump = || n += 5;")
    assert nb.value("bump(); n") == "5"


def test_await_works(nb):
    assert nb.value("let x = async { 4 }.await; x") == "4"
    nb.error("let x = 5; async { panic!() }.await;")
    assert nb.value("x") == "4"


def test_running_out_of_memory_says_what_to_drop():
    with Notebook(env={**os.environ, "CUPRITE_MEMORY_LIMIT": "100M"}) as nb:
        nb.ok("let mut big = ones(10_000_000);")
        for code in ["let big = ones(10_000_000) * 2;", "big = big * 2;", "big += 1;"]:
            assert "drop it first" in nb.error(code)
            assert nb.value("big.max().item::<i32>()") == "1"
        nb.ok("drop(big); let big = ones(10_000_000) * 2;")
        assert nb.value("big.max().item::<i32>()") == "2"
        assert "skipped: does not fit" in nb.value("compare([10, 50_000_000], |n| move || ones(n))")
        nb.ok("drop(big);")
        time.sleep(11)
        assert nb.value("memory_usage(default_device()).pooled") == "0"
