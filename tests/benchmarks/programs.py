"""Times whole programs in Cuprite and its peers in one run, checks their answers, and prints the ratios.

    programs.py gpu PROGRAM    in F32, beside CuPy, PyTorch and compiled JAX
    programs.py cpu PROGRAM    in F64, beside NumPy

PROGRAM is runtime/examples/programs, built for release. Each library runs in a process of its own. With
`--released OLD`, the same programs built against release cffd938 run too.
"""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import program_peers
from arrays import Results, in_turns, table, verdict

generator = np.random.default_rng(1)


def uniform(*shape: int) -> Any:
    return generator.random(shape)


def squares(count: int) -> Callable[[int], list[Any]]:
    return lambda n: [uniform(n, n) for _ in range(count)]


def dominant(n: int) -> Any:
    a = uniform(n, n)
    return a + a.T + n * np.eye(n)


def indices(n: int, count: int) -> Any:
    return generator.integers(0, n, count)


# Each program's small size, its large sizes on the CPU and on a GPU, and its inputs for a size.
INPUTS: dict[str, tuple[int, int, int, Callable[[int], list[Any]]]] = {
    "jacobi": (128, 1000, 4096, squares(1)),
    "heat_3d": (24, 120, 320, lambda n: [uniform(n, n, n)]),
    "maxwell": (100, 900, 4096, squares(3)),
    "cavity": (61, 700, 3000, squares(3)),
    "reaction": (64, 700, 4096, squares(2)),
    "orbits": (64, 1000, 8192, lambda n: [uniform(n, 3), uniform(n, 3), uniform(n)]),
    "edges": (128, 2000, 8000, lambda n: [uniform(n, n, 3)]),
    "recursive_blur": (100, 1500, 4096, squares(1)),
    "spectral_filter": (16, 4000, 60_000, lambda n: [uniform(n, 1024), uniform(1024), uniform(513)]),
    "lu": (60, 600, 2500, lambda n: [dominant(n)]),
    "cholesky": (60, 900, 2500, lambda n: [dominant(n)]),
    "gram_schmidt": (40, 400, 1500, lambda n: [uniform(2 * n, n) - 0.5]),
    "substitution": (100, 3000, 4000, lambda n: [dominant(n), uniform(n)]),
    "conjugate_gradient": (48, 800, 4096, squares(1)),
    "sparse_rows": (200, 5000, 5000, lambda n: [uniform(40 * n), indices(n, 40 * n), uniform(n)]),
    "page_rank": (1000, 200_000, 4_000_000, lambda n: [indices(n, 8 * n), indices(n, 8 * n), uniform(n)]),
    "shortest_paths": (60, 500, 2048, squares(1)),
    "knapsack": (1000, 500_000, 20_000_000, lambda n: [np.zeros(n)]),
    "viterbi": (16, 700, 4096, lambda n: [uniform(n, n), uniform(200, n)]),
    "levinson": (100, 5000, 5000, lambda n: [uniform(n)]),
    "k_means": (500, 100_000, 2_000_000, lambda n: [uniform(n, 5), uniform(12, 5), np.arange(12)]),
    "nearest": (100, 2000, 16_000, lambda n: [uniform(n, 5), uniform(n, 5)]),
    "option_paths": (200, 100_000, 2_000_000, lambda n: [uniform(n, 64), uniform(9)]),
    "softmax": (64, 3000, 10_000, squares(1)),
    "layer_norm": (32, 2048, 4096, lambda n: [uniform(2 * n, n), uniform(n), uniform(n)]),
    "perceptron": (16, 8192, 131_072, lambda n: [uniform(n, 64), uniform(64, 512), uniform(512, 10)]),
    "attention": (16, 768, 4096, lambda n: [uniform(8, n, 64) for _ in range(3)]),
}
# The least that our speed may be over the first peer's: for each program, and on the CPU for the mean.
LEAST = {"gpu": 1.0, "cpu": 0.7}
LEAST_MEAN_ON_CPU = 1.6
RELEASED = "cffd938"
# On a GPU, the least mean speed over the release's, and the most that first calls may take of its time.
LEAST_GAIN, MOST_FOR_FIRST_CALLS = 1.4, 0.6


def save_inputs(folder: Path, name: str, size: int, on_gpu: bool) -> None:
    inputs = INPUTS[name][-1](size)
    np.savez(folder / name, *(a.astype("f4") if on_gpu and a.dtype.kind == "f" else a for a in inputs))


def disagreements(results: Results, tolerance: float) -> list[str]:
    return [
        f"{name} differs from {library}"
        for library, rows in results.items()
        for name, row in rows.items()
        if not np.allclose(results["Cuprite"][name]["sample"], row["sample"], 0, tolerance * max(np.abs(row["sample"])))
    ]


def report(results: Results, sizes: dict[str, int], least: float) -> list[float]:
    """Prints one size's table, and gives each program's speed over the first peer's."""
    (_, ours), (peer, theirs), *_ = results.items()
    speeds = {name: theirs[name]["seconds"] / ours[name]["seconds"] for name in ours}
    rows = [
        [
            name,
            f"{sizes[name]:,}",
            *(f"{rows[name]['seconds'] * 1e6:,.0f}" if name in rows else "" for rows in results.values()),
            f"{speeds[name]:.2f}" + ("" if speeds[name] >= least else " **missed**"),
            f"{row['first'] * 1e3:,.1f}",
            f"{row['launches']:,.0f}",
            f"{row['peak'] / 2**20:,.1f}",
        ]
        for name, row in ours.items()
    ]
    table(["Program", "Size", *results, f"Speed ÷ {peer}'s", "First call, ms", "Launches", "Peak MiB"], rows)
    return list(speeds.values())


def against_release(runs: list[Results], on_gpu: bool) -> None:
    pairs = [(row, run[RELEASED][name]) for run in runs for name, row in run["Cuprite"].items()]
    gain = statistics.geometric_mean(old["seconds"] / new["seconds"] for new, old in pairs)
    first = sum(new["first"] for new, _ in pairs) / sum(old["first"] for _, old in pairs)
    print(f"Against {RELEASED}: {gain:.2f} times its speed, and first calls take {first:.2f} of its time.")
    if on_gpu:
        verdicts = verdict(LEAST_GAIN, gain >= LEAST_GAIN), verdict(MOST_FOR_FIRST_CALLS, first <= MOST_FOR_FIRST_CALLS)
        print(f"The targets are {' and '.join(verdicts)}.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("device", choices=["gpu", "cpu"])
    parser.add_argument("program")
    parser.add_argument("--released", metavar="OLD")
    parser.add_argument("--only", nargs="+", choices=INPUTS, default=list(INPUTS), metavar="NAME")
    parser.add_argument("--rounds", type=int, default=1, help="on shared cores, the best of several is steadier")
    options = parser.parse_args()
    on_gpu = options.device == "gpu"
    commands = {"Cuprite": [options.program]} | {
        library: [sys.executable, program_peers.__file__, library]
        for library in (["CuPy", "PyTorch", "JAX"] if on_gpu else ["NumPy"])
    }
    if options.released:
        commands[RELEASED] = [options.released]

    speeds, problems = [], []
    runs: list[Results] = []
    print("Times are in microseconds.\n")
    for choice in [0, 2 if on_gpu else 1]:
        sizes = {name: INPUTS[name][:3][choice] for name in options.only}
        with tempfile.TemporaryDirectory() as temporary:
            for name, size in sizes.items():
                save_inputs(Path(temporary), name, size, on_gpu)
            each = {library: (command, options.only) for library, command in commands.items()}
            results = in_turns(each, Path(temporary), options.device, options.rounds)
        runs.append(results)
        speeds += report(results, sizes, LEAST[options.device])
        problems += disagreements(results, 5e-3 if on_gpu else 1e-9)

    mean = statistics.geometric_mean(speeds)
    target = "" if on_gpu else f" (target {verdict(LEAST_MEAN_ON_CPU, mean >= LEAST_MEAN_ON_CPU)})"
    print(f"Geometric mean: {mean:.2f} times {list(commands)[1]}'s speed{target}. The slowest: {min(speeds):.2f}.")
    if options.released:
        against_release(runs, on_gpu)
    print("\n".join(problems) or "All results agree.")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
