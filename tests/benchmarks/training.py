"""Times steps of training in Cuprite and its peers in one run, checks their answers, and prints the ratios.

    training.py gpu PROGRAM    beside PyTorch and compiled JAX, with TF32 off in all three
    training.py cpu PROGRAM    beside the same step written by hand in NumPy

PROGRAM is runtime/examples/training.rs, built for release.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import training_peers
from arrays import measure, table, verdict

generator = np.random.default_rng(1)


def normal(*shape: int, scale: float = 1) -> Any:
    return generator.standard_normal(shape, np.float32) * np.float32(scale)


def perceptron(batch: int, width: int) -> list[Any]:
    layers = [(784, width), (width, width), (width, 10)]
    params = [part for m, n in layers for part in (normal(m, n, scale=(2 / m) ** 0.5), normal(n, scale=0.1))]
    return [normal(batch, 784), generator.integers(0, 10, batch), *params]


def convolution() -> list[Any]:
    return [normal(64, 64, 56, 56), normal(64, 64, 3, 3)]


def convolutional() -> list[Any]:
    params = [normal(32, 1, 3, 3, scale=0.3), normal(64, 32, 3, 3, scale=0.06), normal(64 * 7 * 7, 10, scale=0.02)]
    return [normal(128, 1, 28, 28), generator.integers(0, 10, 128), *params]


# Each workload's inputs, and the most that our time may be over the best peer's.
WORKLOADS: dict[str, tuple[Callable[[], list[Any]], float | None]] = {
    "small step": (lambda: perceptron(128, 256), 0.5),
    "small step, jit": (lambda: perceptron(128, 256), 1.25),
    "large step": (lambda: perceptron(8192, 2048), 1.1),
    "BF16 product": (lambda: [normal(8192, 8192), normal(8192, 8192)], 1.05),
    "convolution": (convolution, 1.2),
    "convolution, no cuDNN": (convolution, 1.2),
    "convolutional step": (convolutional, None),
    "convolutional step, no cuDNN": (convolutional, None),
    "kinks": (lambda: [generator.integers(-2, 3, (100, 6)).astype("f8")], None),
    "factorisations": (lambda: [generator.standard_normal((12, 20))], None),
    "simulation": (lambda: [normal(512, 512)], None),
}
ON_CPU = {"small step": 1.0}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("device", choices=["gpu", "cpu"])
    parser.add_argument("program")
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, metavar="NAME")
    options = parser.parse_args()
    on_gpu = options.device == "gpu"
    names = options.only or list(WORKLOADS if on_gpu else ON_CPU)
    libraries = ["PyTorch", "JAX"] if on_gpu else ["NumPy"]
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name in names:
            np.savez(folder / name, *WORKLOADS[name][0]())
        ours = measure([options.program], folder, names, options.device)
        theirs = [
            measure([sys.executable, training_peers.__file__, one], folder, names, options.device) for one in libraries
        ]

    rows, problems = [], []
    for name, row in ours.items():
        peers = [results[name] for results in theirs if name in results]
        times = [f"{results[name]['seconds'] * 1e6:,.0f}" if name in results else "" for results in [ours, *theirs]]
        ratio = row["seconds"] / min((peer["seconds"] for peer in peers), default=np.nan)
        target = WORKLOADS[name][1] if on_gpu else ON_CPU.get(name)
        rows.append(
            [name, *times, f"{ratio:.2f}", verdict(target, ratio <= target) if target else "", f"{row['launches']:.0f}"]
        )
        tolerance = 1e-2 if name.startswith("BF16") else 1e-9 if name in ("kinks", "factorisations") else 1e-4
        if not all(
            np.allclose(row["sample"], peer["sample"], 0, tolerance * max(np.abs(row["sample"]))) for peer in peers
        ):
            problems.append(f"{name} differs from a peer")
    print(f"{row['device']}. Times are in microseconds.\n")
    table(["Workload", "Cuprite", *libraries, "÷ best peer", "Target", "Launches"], rows)
    print("\n".join(problems) or "All results agree.")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
