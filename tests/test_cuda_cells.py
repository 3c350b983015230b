"""`%%cuda` in a notebook: what it prints, warns of and survives."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from client import PROGRAM, Notebook

ON_CPU = "let mut x = ones(64).astype(F32).to(Device::Cpu);"

WHOLE_PROGRAM = """%%cuda
#include <stdio.h>
#define N 64
__global__ void scale(float* x, float by, int n) {
    int idle;
    if (threadIdx.x < n) x[threadIdx.x] *= by;
}
int main() {
    float* x;
    cudaMalloc(&x, N * sizeof(float));
    scale<<<1, 64>>>(x, 3.f, 64);
    printf("done");
}"""

RACE = """%%cuda
__global__ void mirror(float* x) {
    __shared__ float tile[64];
    tile[threadIdx.x] = x[threadIdx.x];
    x[threadIdx.x] = tile[63 - threadIdx.x];
}"""


def test_the_launch_that_a_whole_program_shows_runs(nb):
    ran = nb.ok(WHOLE_PROGRAM)
    assert "Host code is skipped: main" in ran.stdout
    assert "line 5: warning" in ran.stderr and "idle" in ran.stderr
    [launch] = [line for line in ran.stdout.splitlines() if ".launch(" in line]
    assert nb.value(f"let mut x = ones(64).astype(F32);\n{launch}\nx.sum().item::<i32>()") == "192"


def test_a_race_is_one_warning_in_each_cell(nb):
    nb.ok(RACE)
    nb.ok(ON_CPU)
    for _ in range(2):
        warnings = nb.ok("for _ in 0..5 { unsafe { mirror.launch(1, 64, &mut x) } }").stderr
        [race] = [line for line in warnings.splitlines() if line.startswith("warning") and "race" in line]
        assert "line 4" in race and "line 5" in race and "__syncthreads" in warnings


def test_a_stray_access_and_an_endless_kernel_leave_the_variables(nb):
    nb.ok(
        "%%cuda\n__global__ void before(float* x) { x[0] = 5; x[-1] = 5; }\n"
        "__global__ void endless(volatile float* x) { x[0] = 5; while (x[1] > 0); }"
    )
    nb.ok(ON_CPU)
    error = nb.error("unsafe { before.launch(1, 1, &mut x) }")
    assert "before the start" in error and "line 2" in error
    nb.interrupted('println!("go"); unsafe { endless.launch(1, 1, &mut x) }')
    assert nb.value("x.sum().item::<i32>()") == "64"


def test_a_launch_of_minutes_is_warned_of(nb):
    nb.ok("%%cuda\n__global__ void vast(float* x) { if (x[threadIdx.x] < 0) __trap(); }")
    nb.ok(ON_CPU)

    def stop_at_the_warning(message):
        if "minutes" in message["content"].get("text", ""):
            nb.manager.interrupt_kernel()

    request = nb.client.execute("unsafe { vast.launch((60_000, 60_000), 64, &x) }")
    ran = nb.collect(request, stop_at_the_warning)
    assert ran.reply["ename"] == "Interrupted" and "will take about" in ran.stderr


def test_a_write_to_a_slice_is_warned_of(nb):
    nb.ok("%%cuda\n__global__ void fill(float* out) { out[threadIdx.x] = 7; }")
    nb.ok("let mut out = zeros(6).astype(F32);")
    assert "slice" in nb.ok("unsafe { fill.launch(1, 2, &mut out.slice(s![2..4])) };").stderr
    ran = nb.ok(
        "let mut part = out.slice(s![2..4]).copy(); unsafe { fill.launch(1, 2, &mut part) };"
        "out.assign(s![2..4], &part); out.to_vec::<i32>()"
    )
    assert (ran.text, ran.stderr) == ("[0, 0, 7, 7, 0, 0]", "")


def test_an_analysis_shows_and_is_kept(nb):
    nb.ok(RACE)
    nb.ok("let report = mirror.analyze(1, 64, &mut ones(64).astype(F32)); let found = report.findings.clone();")
    [shown] = nb.ok("report").displays
    assert "tile[63 - threadIdx.x]" in shown["text/plain"] and "<svg" in shown["text/html"]
    assert nb.value("(report.global_load_sectors, found.is_empty())") == "(8, false)"


def test_a_profile_gives_counts_for_a_simulated_kernel(nb):
    nb.ok("%%cuda\n__global__ void spread(float* x) { x[8 * threadIdx.x] = 1; }")
    nb.ok(ON_CPU)
    shown = nb.ok("%%profile\nunsafe { spread.launch(1, 8, &mut x) };").text
    assert "simulated kernel" in shown and shown.splitlines()[-1].split()[2:4] == ["0", "8"]


def test_with_no_network_install_succeeds_and_the_cell_says_what_to_run(prefix, tmp_path):
    tools = tmp_path / "bin"
    tools.mkdir()
    (tools / "python3").symlink_to(os.path.realpath(sys.executable))
    kept = {"CARGO_HOME": ".cargo", "RUSTUP_HOME": ".rustup"}
    env = {name: os.environ.get(name, str(Path.home() / folder)) for name, folder in kept.items()}
    folders = [tools, Path(env["CARGO_HOME"]) / "bin", "/usr/bin", "/bin"]
    env |= {"HOME": str(tmp_path), "PATH": os.pathsep.join(map(str, folders)), "PIP_NO_INDEX": "1"}
    command = [PROGRAM, "install", "--prefix", prefix]
    said = subprocess.run(command, env=env, check=True, capture_output=True, text=True).stderr
    if "Fetching" not in said:
        pytest.skip("this machine has a CUDA toolkit")
    assert "install --cuda" in said and list((prefix / "share/cuprite/cuda").iterdir()) == []

    # Otherwise the kernel would find the NVRTC beside this Jupyter.
    spec = prefix / "share/jupyter/kernels/cuprite/kernel.json"
    settings = json.loads(spec.read_text())
    spec.write_text(json.dumps(settings | {"argv": ["/usr/bin/env", "-u", "JPY_PARENT_PID", *settings["argv"]]}))
    with Notebook(env=env) as nb:
        error = nb.error("%%cuda\n__global__ void f() {}")
        assert "NVRTC" in error and "install --cuda" in error
        assert nb.value("ones(3).sum().item::<i32>()") == "3"
