"""Times Cuprite beside its peers in one run, checks that their results agree, and prints the ratios.

    arrays.py gpu PROGRAM    beside CuPy, PyTorch and JAX
    arrays.py cpu PROGRAM    beside NumPy and numexpr

PROGRAM is runtime/examples/workloads.rs, built for release. Each library runs in a process of its own.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import peers

Results = dict[str, dict[str, dict[str, Any]]]

# The most that our time may be, over the best peer's.
TABLE = {
    "ones": 1.05, "small exp": 0.65, "tiny product": 0.65, "product": 1.05, "formula": 1.05, "sum": 1.05,
    "count": 1.05, "column sums": 1.05, "row sums": 1.05, "transpose": 1.1, "stencil": 1.1, "softmax": 1.1,
    "uniform": 1.1, "cumsum": 1.1, "sort": 1.0, "matmul": 1.05, "upload": 0.6, "download": 0.6,
}  # fmt: skip
# The least that our speed may be, over CuPy's.
PROGRAMS = {"Black-Scholes": 12, "Mandelbrot": 15, "N-body": 5, "heat": 3.5}
# The most that our time may be over the best peer's, which is compiled JAX's or a library's own kernel.
FUSED = {
    "layer norm": 1.1, **dict.fromkeys(peers.SHORT_ROWS, 1.1), "Jacobi": 1.0, "Jacobi, jit": 0.2,
    "Mandelbrot, jit": 1.1, "map, jit": 1.1, "rolled stencil, jit": 1.1,
}  # fmt: skip
# On the CPU, the least that our speed may be over NumPy's.
VECTOR = dict.fromkeys(["tanh formula", *peers.VECTOR_FUNCTIONS], 1.5)
# Functions beyond the first table's. They have no target.
FUNCTIONS = [
    "rows of 3: row sums", "rows of 3: matmul", "argmax", "row variances", "filter", "take", "histogram",
    "searchsorted", "integer sort", "f64 sort", "normal", "permutation", "convolve", "rfft", "tiny inverses",
    "tiny SVDs", "stack", "Life",
]  # fmt: skip
LISTED = [*TABLE, *PROGRAMS, *FUSED, *VECTOR, *FUNCTIONS, "copy", "first call"]
CLIFFS = [name for name in peers.WORKLOADS if name not in LISTED]
RANDOM = ["uniform", "normal", "permutation"]
TRANSFERS = ["upload", "download"]
FIXED_SIZE = ["small exp", "tiny product", "matmul"]


def workloads_for(on_gpu: bool) -> list[str]:
    others = [*VECTOR] if on_gpu else [*PROGRAMS, *FUSED, *TRANSFERS, "first call"]
    return [name for name in peers.WORKLOADS if name not in others]


def default_size(on_gpu: bool) -> int:
    return 100_000_000 if on_gpu else 10_000_000


def make_inputs(folder: Path, size: int, on_gpu: bool) -> None:
    generator = np.random.default_rng(1)

    def uniform(*shape: int) -> Any:
        return generator.random(shape, dtype=np.float32)

    side, options, matrix = int(size**0.5), size // 2 if on_gpu else 1, 4096 if on_gpu else 1024
    x = uniform(size)
    cr, ci = np.meshgrid(np.linspace(-2, 1, 2048, dtype="f4"), np.linspace(-1.5, 1.5, 2048, dtype="f4"))
    np.savez(
        folder / "inputs.npz",
        x=x, y=uniform(size), z=uniform(size), m=x[: side * side].reshape(side, side), square=uniform(matrix, matrix),
        small=uniform(230_400), a=uniform(400), b=uniform(400), double=x[: size // 2].astype("f8"),
        odd=uniform(side // 2 * 2 - 1, side // 2 * 2 - 1), spot=5 + 25 * uniform(options),
        strike=1 + 99 * uniform(options), years=0.25 + 9.75 * uniform(options), cr=cr, ci=ci,
        position=uniform(16_384, 3), mass=uniform(16_384), plate=uniform(4096, 4096),
        v=x[: size // 4], index=generator.integers(0, size // 4, size // 4), points=uniform(size // 12, 3),
        tiny=uniform(10_000, 4, 4) + 4 * np.eye(4), edges=np.sort(uniform(1001)),
    )  # fmt: skip


def measure(command: list[str], folder: Path, names: list[str], device: str) -> dict[str, dict[str, Any]]:
    caches = {"XDG_CACHE_HOME": "cache", "CUPY_CACHE_DIR": "cupy", "CUDA_CACHE_PATH": "driver"}
    environment = {**os.environ, **{name: str(folder / value) for name, value in caches.items()}}
    environment |= {"CUPRITE_DEVICE": device, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    output = subprocess.run([*command, str(folder), *names], env=environment, stdout=subprocess.PIPE, check=True)
    return {row["name"]: row for row in map(json.loads, output.stdout.splitlines())}


def in_turns(runs: dict[str, tuple[list[str], list[str]]], folder: Path, device: str, rounds: int) -> Results:
    """Runs each library's command on its names, round after round. A row is the first round's, with the best time."""
    results: Results = {library: {} for library in runs}
    for _ in range(rounds):
        for library, (command, names) in runs.items():
            for name, row in measure(command, folder, names, device).items():
                first = results[library].setdefault(name, row)
                first["seconds"] = min(first["seconds"], row["seconds"])
    return results


def disagreements(results: Results) -> list[str]:
    found = []
    for library, rows in results.items():
        for name, row in rows.items():
            ours, theirs = np.array(results["Cuprite"][name]["sample"]), np.array(row["sample"])
            if name in RANDOM:
                agrees = np.allclose([ours.mean(), ours.std()], [theirs.mean(), theirs.std()], 0, 0.2 * theirs.std())
            else:
                close = np.isclose(ours, theirs, rtol=2e-3, atol=1e-5 * np.abs(theirs).max())
                # One rounding decides when a point near the set's edge escapes.
                agrees = close.mean() >= (0.99 if name.startswith("Mandelbrot") else 1)
            if not agrees:
                found.append(f"{name} differs from {library}")
    return found


def table(header: list[str], rows: list[list[str]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |")
    print()


def verdict(target: float, is_met: bool) -> str:
    return f"{target:g}" + ("" if is_met else " **missed**")


def report(results: Results, on_gpu: bool) -> None:
    ours, others = results["Cuprite"], [library for library in results if library != "Cuprite"]
    first = results[others[0]]
    bandwidth = ours["copy"]["bytes"] / ours["copy"]["seconds"]
    print(f"{ours['copy']['device']}; a copy moves {bandwidth / 1e9:.0f} GB/s. Times are in microseconds.\n")

    def times(name: str) -> list[str]:
        values = [rows[name]["seconds"] * 1e6 if name in rows else None for rows in results.values()]
        return [
            "" if value is None else f"{value:,.{0 if value >= 100 else 1 if value >= 2 else 2}f}" for value in values
        ]

    def over(name: str, libraries: list[str]) -> float:
        best = min(results[library][name]["seconds"] for library in libraries if name in results[library])
        return float(ours[name]["seconds"] / best)

    rows = []
    for name in filter(ours.__contains__, TABLE):
        ratio = over(name, others if on_gpu else others[:1])
        target = TABLE[name] if on_gpu else 2 if name in ("sort", "tiny product") else 1.25
        is_met = ratio <= target and (on_gpu or name not in results["numexpr"] or over(name, ["numexpr"]) <= 1)
        share = (
            "" if name in [*TRANSFERS, "matmul"] else f"{ours[name]['bytes'] / ours[name]['seconds'] / bandwidth:.0%}"
        )
        rows.append([name, *times(name), f"{ratio:.2f}", verdict(target, is_met), share])
    table(["Workload", *results, "÷ best peer" if on_gpu else "÷ NumPy", "Target", "Share of copy bandwidth"], rows)
    if rows:
        mean, target = statistics.geometric_mean(1 / over(row[0], others[:1]) for row in rows), 2.2 if on_gpu else 2
        print(f"Geometric mean: {mean:.2f} times {others[0]}'s speed (target {verdict(target, mean >= target)}).\n")

    rows = []
    for name in filter(ours.__contains__, PROGRAMS):
        speed, peaks = 1 / over(name, ["CuPy"]), [ours[name]["peak"], first[name]["peak"]]
        is_met = speed >= PROGRAMS[name] and peaks[0] <= peaks[1]
        memory = [f"{peak / 2**20:,.0f}" for peak in peaks]
        rows.append([name, *times(name), f"{speed:.1f}", verdict(PROGRAMS[name], is_met), *memory])
    if rows:
        table(["Program", *results, "Speed ÷ CuPy's", "Target", "Peak MiB", "CuPy's peak MiB"], rows)

    ratios = {name: over(name, others) for name in FUSED if name in ours}
    rows = [[name, *times(name), f"{r:.2f}", verdict(FUSED[name], r <= FUSED[name])] for name, r in ratios.items()]
    if rows:
        table(["Reductions and loops", *results, "÷ best peer", "Target"], rows)

    speeds = {name: 1 / over(name, others[:1]) for name in VECTOR if name in ours}
    rows = [
        [name, *times(name)[:2], f"{s:.2f}", verdict(VECTOR[name], s >= VECTOR[name])] for name, s in speeds.items()
    ]
    if rows:
        table(["Function", "Cuprite", others[0], f"Speed ÷ {others[0]}'s", "Target"], rows)

    ratios = {name: over(name, others[:1]) for name in CLIFFS if name in ours}
    rows = [
        [name, *times(name)[:2], f"{ratio:.2f}", verdict(1, ratio <= 1) if on_gpu else ""]
        for name, ratio in ratios.items()
    ]
    table(["Other shapes", "Cuprite", others[0], f"÷ {others[0]}", "Target"], rows)
    rows = [[name, *times(name)[:2], f"{over(name, others[:1]):.2f}"] for name in FUNCTIONS if name in ours]
    table(["Other functions", "Cuprite", others[0], f"÷ {others[0]}"], rows)
    if "first call" in ours:
        cold = [library["first call"]["first"] * 1e3 for library in (ours, first)]
        print(f"A new expression's first call, with empty caches: {cold[0]:.0f} ms, and CuPy's {cold[1]:.0f} ms.")


def report_growth(large: dict[str, dict[str, Any]], small: dict[str, dict[str, Any]]) -> None:
    for key, what in [("seconds", "time"), ("peak", "peak memory")]:
        growth = {name: large[name][key] / max(small[name][key], 1e-12) for name in small if large[name][key]}
        most = max(growth, key=growth.__getitem__)
        median = statistics.median(growth.values())
        print(
            f"Ten times the size takes {median:.1f} times the {what} (median); at most {growth[most]:.1f}, for {most}."
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("device", choices=["gpu", "cpu"])
    parser.add_argument("program")
    parser.add_argument("--size", type=float, help="elements in the large arrays (1e8 on a GPU, 1e7 on the CPU)")
    parser.add_argument("--only", nargs="+", choices=peers.WORKLOADS, metavar="WORKLOAD")
    parser.add_argument("--rounds", type=int, default=1, help="on shared cores, the best of several is steadier")
    options = parser.parse_args()
    on_gpu = options.device == "gpu"
    names = [name for name in workloads_for(on_gpu) if name == "copy" or name in (options.only or peers.WORKLOADS)]

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        size = int(options.size or default_size(on_gpu))
        make_inputs(folder, size, on_gpu)
        runs = {"Cuprite": ([options.program], names)}
        for library in ["CuPy", "PyTorch", "JAX"] if on_gpu else ["NumPy", "numexpr"]:
            wanted = [name for name in names if library in ("CuPy", "NumPy") or name in [*TABLE, *PROGRAMS, *FUSED]]
            runs[library] = ([sys.executable, peers.__file__, library], wanted)
        results = in_turns(runs, folder, options.device, options.rounds)
        report(results, on_gpu)
        if on_gpu:
            again = measure([options.program], folder, [name for name in names if name not in TRANSFERS], "gpu")
            print(f"A second process compiled {sum(row['compiled'] for row in again.values())} kernels.")
        if sized := [name for name in names if name in TABLE and name not in FIXED_SIZE]:
            make_inputs(folder, size // 10, on_gpu)
            report_growth(results["Cuprite"], measure([options.program], folder, sized, options.device))
    problems = disagreements(results)
    print("\n".join(problems) or "All results agree.")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
