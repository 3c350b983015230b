"""Times how fast Cuprite answers, as ratios to other programs in the same run.

The yardstick is rustc on an empty file. Given evcxr_jupyter, both kernels also get the same cells, in turn.
Cuprite's is the installed kernel named `cuprite`.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

ROUNDS = 9

# `ROUND` stands for a number that differs each time, so that the cell is compiled each time.
ONE_LINE = "let y = &x * 2.ROUND;"

SOLVER = """
let n = 32;
let line = linspace(0, 1, n);
let (gx, gy) = meshgrid(&line, &line);
let source = ((&gx - 0.5).pow(2) + (&gy - 0.5).pow(2)) * -40.ROUND;
let source = source.exp();
let h = 1.0 / (n as f64 - 1.0);
let mut u = zeros((n, n));
let mut history = Vec::new();
for step in 0..20 {
    let left = u.slice(s![1..-1, ..-2]);
    let right = u.slice(s![1..-1, 2..]);
    let up = u.slice(s![..-2, 1..-1]);
    let down = u.slice(s![2.., 1..-1]);
    let forcing = source.slice(s![1..-1, 1..-1]) * (h * h);
    let next = 0.25 * (left + right + up + down + forcing);
    let change = (&next - u.slice(s![1..-1, 1..-1])).abs().max().item::<f64>();
    u.assign(s![1..-1, 1..-1], next);
    if step % 5 == 0 {
        history.push(change);
    }
}
let peak = u.max().item::<f64>();
let mean = u.mean().item::<f64>();
println!("peak {peak:.4}, mean {mean:.4}, changes {history:?}");
u.slice(s![n / 2, ..4])
"""

REGRESSION = """
fn predict(features: &Array, weights: &Array) -> Array {
    1.0 / (1.0 + (-features.matmul(weights)).exp())
}
random::seed(ROUND);
let samples = 200;
let features = random::normal((samples, 3), F64);
let truth = array([1.5, -2.0, 0.5]);
let labels = features.matmul(&truth).gt(0).astype(F64);
let rate = 0.5;
let mut weights = zeros(3);
let mut losses = Vec::new();
for _ in 0..20 {
    let predicted = predict(&features, &weights);
    let error = &predicted - &labels;
    let gradient = error.matmul(&features) / samples as f64;
    weights = &weights - rate * gradient;
    let loss = -(&labels * predicted.log() + (1.0 - &labels) * (1.0 - &predicted).log()).mean();
    losses.push(loss.item::<f64>());
}
let right = predict(&features, &weights).gt(0.5).astype(F64).eq(&labels);
println!("accuracy {:.3}", right.astype(F64).mean().item::<f64>());
plot(arange(losses.len()), &losses).title("Loss").xlabel("step")
"""

TIMED = """
let start = std::time::Instant::now();
LOOP
println!("{}", start.elapsed().as_secs_f64());
"""

FLOAT_LOOP = """
let mut inside = 0;
for pixel in 0..std::hint::black_box(250_000) {
    let (re, im) = ((pixel % 500) as f64 / 200.0 - 2.0, (pixel / 500) as f64 / 200.0 - 1.25);
    let (mut x, mut y, mut steps) = (0.0, 0.0, 0);
    while x * x + y * y < 4.0 && steps < 200 {
        (x, y, steps) = (x * x - y * y + re, 2.0 * x * y + im, steps + 1);
    }
    inside += steps / 200;
}
std::hint::black_box(inside);
"""

INTEGER_LOOP = """
let mut longest = 0_u32;
for first in 1..std::hint::black_box(300_000_u64) {
    let (mut n, mut steps) = (first, 0);
    while n != 1 {
        n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
        steps += 1;
    }
    longest = longest.max(steps);
}
std::hint::black_box(longest);
"""


@contextmanager
def started(name: str, specs: KernelSpecManager) -> Iterator[tuple[Any, float]]:
    """A client, and the seconds from starting the kernel to its reply to `kernel_info`."""
    manager, start = KernelManager(kernel_name=name, kernel_spec_manager=specs), time.perf_counter()
    manager.start_kernel()
    client = manager.client()
    client.start_channels()
    try:
        client.kernel_info(reply=True, timeout=600)
        yield client, time.perf_counter() - start
    finally:
        client.stop_channels()
        manager.shutdown_kernel()


def seconds(client: Any, code: str) -> float:
    start = time.perf_counter()
    reply = client.execute(code, reply=True, timeout=600)["content"]
    assert reply["status"] == "ok", reply
    return time.perf_counter() - start


def printed(client: Any, code: str) -> str:
    messages: list[Any] = []
    client.execute_interactive(code, output_hook=messages.append, timeout=600)
    return "".join(message["content"]["text"] for message in messages if message["msg_type"] == "stream")


def compile_seconds(source: str, output: Path, *options: str) -> float:
    """The compiler itself is run, and not rustup's slower proxy."""
    sysroot = subprocess.run(["rustc", "--print=sysroot"], capture_output=True, text=True, check=True).stdout
    command = [f"{sysroot.strip()}/bin/rustc", "-", "-O", *options, "-o", str(output)]
    start = time.perf_counter()
    subprocess.run(command, input=source, text=True, check=True)
    return time.perf_counter() - start


def row(name: str, ours: float, theirs: float, target: float) -> None:
    verdict = "" if ours / theirs <= target else " **missed**"
    print(f"| {name} | {ours * 1e3:,.0f} | {theirs * 1e3:,.0f} | {ours / theirs:.2f} | {target:g}{verdict} |")


def against_rustc(client: Any, folder: Path) -> None:
    """Each cell takes turns with the yardstick, so that a busy moment slows both."""
    seconds(client, "let x = random::uniform(1000, F32);")
    cases = [
        ("`let y = &x * 2.5;`", ONE_LINE, True, 2.9),
        ("a 25-line solver", SOLVER, True, 3.7),
        ("22 lines that fit a model and plot it", REGRESSION, True, 3.7),
        ("the solver again, unchanged", SOLVER, False, 2.2),
    ]
    for name, cell, changes, target in cases:
        ours, theirs = [], []
        for index in range(ROUNDS + 1):
            theirs.append(compile_seconds("", folder / "empty.so", "--crate-type=cdylib", "-Cprefer-dynamic"))
            ours.append(seconds(client, cell.replace("ROUND", str(index + 1 if changes else 1))))
        row(f"{name}, against the yardstick", statistics.median(ours[1:]), statistics.median(theirs[1:]), target)


def scalar_loops(client: Any, folder: Path) -> None:
    """A cell checks for overflow, which `-O` alone does not. That can cost a loop over integers half its speed."""
    for kind, loop, options in [("floats", FLOAT_LOOP, []), ("integers", INTEGER_LOOP, ["-Coverflow-checks"])]:
        cell = TIMED.replace("LOOP", loop)
        compile_seconds(f"fn main() {{ {cell} }}", folder / "loop", *options)
        pairs = [(printed(client, cell), subprocess.check_output([folder / "loop"])) for _ in range(ROUNDS)]
        in_cell, in_program = (min(map(float, column)) for column in zip(*pairs, strict=True))
        row(f"running a loop over {kind}, against `{' '.join(['rustc -O', *options])}`", in_cell, in_program, 1.2)


def by_length(client: Any) -> None:
    """Time in proportion to the lines gives a ratio of at most 4."""
    seconds(client, "let mut total = zeros(10);")
    for name, line in [("`let` lines", "let a{i} = &x * {i}.{run};"), ("assignments", "total = total + {i}.{run};")]:
        long, short = (
            statistics.median(
                seconds(client, "\n".join(line.format(i=i, run=run) for i in range(count))) for run in range(3)
            )
            for count in (400, 100)
        )
        row(f"400 {name}, against 100", long, short, 4)


def first_cell(specs: KernelSpecManager) -> None:
    with started("cuprite", specs) as (client, _):
        time.sleep(10)
        first, *warm = [seconds(client, f"let a = (ones(1000) * {i}.0).exp(); a.sum()") for i in range(ROUNDS + 1)]
    row("the first array cell after 10 idle seconds, against a warm one", first, statistics.median(warm), 2)


def warm_cells(clients: list[Any], variables: int) -> list[float]:
    """Each client's median. They take turns, so that a busy moment slows both."""
    kinds = ["{}_i64", "{}.5_f64", "vec![{}_i32]", "{}.to_string()"]
    for client in clients:
        seconds(
            client, "".join(f"let v{i} = {kinds[i % 4].format(i)};\n" for i in range(variables - 1)) + "let w = 0_i64;"
        )
    cells = ["let w = v0 + {};", "w + v4 + {}", 'println!("{{}}", v2.len() + {});']
    numbers = range(variables, variables + ROUNDS + 1)
    times = [[seconds(client, cell.format(i)) for client in clients] for i in numbers for cell in cells]
    return [statistics.median(column) for column in zip(*times[len(cells) :], strict=True)]


def against_evcxr(peer: Path, specs: KernelSpecManager, folder: Path) -> None:
    spec = {"argv": [str(peer), "--control_file", "{connection_file}"], "display_name": "", "language": "rust"}
    (folder / "peer").mkdir()
    (folder / "peer/kernel.json").write_text(json.dumps(spec))
    specs.kernel_dirs.append(str(folder))
    with started("peer", specs) as (peer_client, peer_ready), started("cuprite", specs) as (client, ready):
        results = [*(warm_cells([client, peer_client], count) for count in (10, 200)), [ready, peer_ready]]
    names = ["a warm cell with 10 variables", "a warm cell with 200 variables", "`kernel_info` after a start"]
    for name, (ours, theirs), target in zip(names, results, [0.6, 0.15, 0.2], strict=True):
        row(f"{name}, against evcxr_jupyter", ours, theirs, target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    source = "from `cargo install --locked evcxr_jupyter@0.22.0`"
    parser.add_argument("evcxr_jupyter", type=Path, nargs="?", help=source)
    peer = parser.parse_args().evcxr_jupyter
    specs = KernelSpecManager()
    print("| Milliseconds | Cuprite | Against | Ratio | Target |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        with started("cuprite", specs) as (client, _):
            against_rustc(client, Path(folder))
            scalar_loops(client, Path(folder))
            by_length(client)
        first_cell(specs)
        if peer:
            against_evcxr(peer.absolute(), specs, Path(folder))


if __name__ == "__main__":
    main()
