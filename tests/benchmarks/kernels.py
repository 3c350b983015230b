"""Times kernels in Rust, through the installed kernel named `cuprite`.

`gpu` compares each #[kernel] with the same in CUDA C, on a card. `cpu` compares #[elementwise] with a threaded loop.
`start` times defining a kernel and running it first, on the default device.
"""

import argparse
import math
import os
import re
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from cells import compile_seconds, printed, seconds, started
from jupyter_client.kernelspec import KernelSpecManager

SOURCES = Path(__file__).with_name("kernels")
ROUNDS = 5
CPU_ELEMENTS = 10_000_000

# The `n`, the elements of each array, the grid and the block.
LAUNCHES = {
    "formula": (1 << 26, 1 << 26, "1 << 18", "256"),
    "mandelbrot": (4096, 4096**2, "(256, 256)", "(16, 16)"),
    "reduction": (1 << 26, 1 << 26, "1 << 18", "256"),
    "transpose": (8192, 8192**2, "(256, 256)", "(32, 8)"),
    "product": (4096, 4096**2, "(256, 256)", "(16, 16)"),
    "bodies": (1 << 16, 1 << 16, "256", "256"),
}

PAIR = """{{
    let (x, y) = (random::uniform({elements}, F32), random::uniform({elements}, F32));
    let (mut ours, mut theirs) = (zeros_like(&x), zeros_like(&x));
    let in_rust = |out: &mut Array| {name}.launch({grid}, {block}, (out, &x, &y, {n}));
    let in_c = |out: &mut Array| unsafe {{ c_{name}.launch({grid}, {block}, (out, &x, &y, {n})) }};
    in_rust(&mut ours);
    in_c(&mut theirs);
    let difference = ((&ours - &theirs).abs().sum() / theirs.abs().sum()).item::<f64>();
    assert!(difference < 1e-3 && x.device() != Device::Cpu);
    for _ in 0..{rounds} {{
        let pair = [timeit(|| in_rust(&mut ours)), timeit(|| in_c(&mut theirs))];
        println!("{{}} {{}}", pair[0].wall.as_secs_f64(), pair[1].wall.as_secs_f64());
    }}
}}"""

FIRST_RUN = "let mut out = zeros_like(&x); {name}.launch(1, {block}, (&mut out, &x, &x, 32)); out.sum().item::<f32>()"


def main() -> None:
    parts = {"gpu": against_c, "cpu": against_threads, "start": first_runs}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    for part in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["XDG_CACHE_HOME"] = folder
            parts[part](Path(folder))


def heading(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n{'| --- ' * len(columns)}|")


def judged(figure: float, target: float) -> str:
    return f"{figure:.2f} | {target:g}{'' if figure <= target else ' **missed**'}"


def numbers(client: Any, code: str) -> list[float]:
    words = printed(client, code).split()
    assert words, f"this failed: {code}"
    return list(map(float, words))


def against_c(_: Path) -> None:
    heading("Kernel", "Rust, µs", "CUDA C, µs", "Ratio", "Target")
    ratios = []
    with started("cuprite", KernelSpecManager()) as (client, _seconds):
        seconds(client, (SOURCES / "pairs.rs").read_text())
        seconds(client, "%%cuda\n" + (SOURCES / "pairs.cu").read_text())
        for name, (n, elements, grid, block) in LAUNCHES.items():
            times = numbers(
                client, PAIR.format(name=name, n=n, elements=elements, grid=grid, block=block, rounds=ROUNDS)
            )
            ours, theirs = statistics.median(times[::2]), statistics.median(times[1::2])
            ratios.append(ours / theirs)
            print(f"| {name} | {ours * 1e6:,.0f} | {theirs * 1e6:,.0f} | {judged(ratios[-1], 1.3)} |")
    print(f"| Geometric mean | | | {judged(statistics.geometric_mean(ratios), 1.15)} |")


def against_threads(folder: Path) -> None:
    heading("Function", "`#[elementwise]`, ms", "Threaded loop, ms", "Ratio", "Target")
    functions = (SOURCES / "scalar.rs").read_text()
    program = functions.replace("#[elementwise]", "") + (SOURCES / "threads.rs").read_text()
    compile_seconds(program, folder / "threads", "--edition=2024", "-Ctarget-cpu=native")
    with started("cuprite", KernelSpecManager()) as (client, _seconds):
        seconds(client, "set_device(Device::Cpu);" + functions)
        seconds(client, f"let [x, y] = [1000, 997].map(|m| (arange({CPU_ELEMENTS}) % m).astype(F32) / m);")
        for name in re.findall(r"fn (\w+)", functions):
            cell = f"""let best = timeit_with(1, 7, || {name}(&x, &y)).min.as_secs_f64();
                println!("{{best}} {{}}", {name}(&x, &y).astype(F64).sum().item::<f64>());"""
            ours = theirs = math.inf
            for _ in range(ROUNDS):
                time, total = numbers(client, cell)
                peer = subprocess.check_output([folder / "threads", name, str(CPU_ELEMENTS)]).split()
                assert math.isclose(total, float(peer[1]), rel_tol=1e-4)
                ours, theirs = min(ours, time), min(theirs, float(peer[0]))
            print(f"| {name} | {ours * 1e3:.1f} | {theirs * 1e3:.1f} | {judged(ours / theirs, 1.2)} |")


def first_runs(_: Path) -> None:
    """A second notebook finds what the first has left in the cache."""
    definitions = (SOURCES / "pairs.rs").read_text().split("#[kernel]")[1:]
    cells = {
        name: f"#[kernel]{definition}" + FIRST_RUN.format(name=name, block=launch[-1])
        for (name, launch), definition in zip(LAUNCHES.items(), definitions, strict=True)
    }
    heading("Defining and running", "Median, s", "Slowest, s", "Target")
    for state, target in [("New", 1.5), ("Cached", 0.6)]:
        with started("cuprite", KernelSpecManager()) as (client, _seconds):
            seconds(client, "let x = random::uniform(1024, F32); zeros_like(&x).sum().item::<f32>()")
            times = [seconds(client, cell) for cell in cells.values()]
        print(f"| {state} | {statistics.median(times):.2f} | {judged(max(times), target)} |")


if __name__ == "__main__":
    main()
