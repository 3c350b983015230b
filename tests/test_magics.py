"""The magics do their jobs."""

import pytest


def test_timeit_forces_every_run(nb):
    nb.ok("let x = random::uniform(1000, F32); let mut calls = 0; let mut u = zeros(4);")
    text = nb.value("%timeit_gpu -n 3 -r2 { calls += 1; (-&x * &x).exp() };")
    assert all(part in text for part in ["2 runs of 3 loops", "first call", "1 launch per call", "GB/s", "spread"])
    assert nb.value("calls") == "7"
    assert "2 launches" in nb.value("%%timeit_gpu -r 1\nlet y = x.exp();\nx.sin();")
    assert "1 launch" in nb.value('%timeit_gpu -r 1 u = u + "1".parse::<f64>()?')
    assert "1 launch" in nb.value("%timeit_gpu -&x // negated")
    assert ("GPU time" in text) == (nb.value("gpu_available()") == "true")


def test_timeit_on_both_devices(nb):
    nb.ok("let x = ones(1000);")
    ran = nb.ok("%timeit_gpu --cpu -r 1 &x + ones(1000)")
    assert "on cpu" in ran.text and "image/svg+xml" in ran.displays[-1]
    assert ("on gpu:0" in ran.text) == (nb.value("gpu_available()") == "true") and "copied" not in ran.text


def test_cuda_cells(nb):
    nb.ok(
        '%%cuda\n__global__ void hello(int n) { printf("\\"%d\\" {}\\n", n); }\n__global__ void loop(float* x) { *x = 2; }'
    )
    assert nb.ok("unsafe { hello.launch(1, 1, (7,)) };").stdout == '"7" {}\n'
    assert nb.value("let mut x = ones(1).astype(F32); unsafe { loop_.launch(1, 1, &mut x) }; x.item::<i32>()") == "2"


def test_profile_keeps_variables(nb):
    ran = nb.ok("%%profile\nlet x = arange(1000).copy();\nfor _ in 0..3 { x.sqrt().sum().eval(); }\nx.size()")
    assert ran.displays[0]["text/plain"] == "1000" and "image/svg+xml" in ran.displays[2]
    assert ran.displays[1]["text/plain"].splitlines()[2].split()[:4:3] == ["sqrt,", "3"]
    assert nb.value("x.ndim()") == "1"


def test_who_and_lsmagic(nb):
    nb.ok("let a = ones((2, 3)).to(Device::Cpu); let v = vec![1u8];")
    shown = nb.ok("%who").displays[0]
    assert [line.split() for line in shown["text/plain"].splitlines()[1:]] == [
        ["a", "Array", "[2,", "3]", "F64", "cpu", "48", "B"],
        ["v", "Vec<u8>"],
    ]
    assert "Vec&lt;u8&gt;" in shown["text/html"] and "%%profile" in nb.value("%lsmagic")


def test_gpuinfo_counts_this_notebook(nb):
    nb.ok("let a = ones(1 << 17).to(Device::Cpu);")
    shown = nb.ok("%gpuinfo").displays[0]
    assert "1.00 MiB live" in shown["text/plain"] and "Kernel cache" in shown["text/html"]
    assert nb.value("gpuinfo().cuda_available") == nb.value("gpu_available()")


def test_a_magic_may_follow_code_with_no_semicolon(nb):
    lines = nb.value("let a = ones(2);\na.size()\n%who").splitlines()
    assert [line.split()[0] for line in lines] == ["2", "name", "a"]
    assert nb.value("let who = 4;\n7\n%who") == "3"


@pytest.mark.parametrize("code", ["%timeit_gpu --help", "%timeit_gpu -h", "%timeit_gpu?", "%%timeit_gpu --help\n1"])
def test_a_magic_explains_itself(running, code):
    assert "-r RUNS   Runs" in running.value(code)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("%timeit_gpu x.sum() --cpu", "write `%timeit_gpu --cpu x.sum()`"),
        ("%timeit_gpu -r 2 x.sum() -n 3 --cpu", "write `%timeit_gpu -r 2 -n 3 --cpu x.sum()`"),
        ("%timeit_gpu -o x.sum()", "no flag -o. The flags are"),
        ("%%timeit_gpu x.sum()", "code goes below it"),
        ("%matplotlib inline", "None is needed"),
        ("%autoreload 2", "no magic %autoreload. %lsmagic"),
        ("%%timeit\n1", "Did you mean %%timeit_gpu?"),
        ("%whos", "Did you mean %who?"),
    ],
)
def test_a_misused_magic_gets_the_right_form(running, code, expected):
    assert expected in running.error(code)


def test_an_import_does_not_hide_a_shell_command(nb):
    nb.ok("use std::env;")
    assert "PATH=" in nb.ok("!env").stdout


def test_timeit_says_why_there_was_no_work(nb):
    nb.ok("let y = ones(10).exp();")
    for code in ["y", "y.t()", "(0..100).sum::<u64>()"]:
        text = nb.value(f"%timeit_gpu -n 1 -r 1 {code}")
        assert "computed earlier" in text and "dropped" not in text
    assert "dropped" in nb.value("%timeit_gpu -n 1 -r 1 drop(y.exp())")
