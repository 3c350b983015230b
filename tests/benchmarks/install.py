"""Times the way from `pip install` to a first chart, in a new environment with no Rust and no C compiler.

The peer is JupyterLab with NumPy and Matplotlib. Both install from a folder, so that the network is no part of it.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BARE = Path(__file__).parent.parent / "bare_machine"
TARGET_SECONDS = 60
ROUNDS = 3

CUPRITE = (["cuprite-kernel[lab]"], "cuprite", "let x = linspace(0, 1, 99); plot(&x, x.sin())")
PEER = (
    ["jupyterlab", "numpy", "matplotlib"],
    "python3",
    "import numpy, matplotlib.pyplot as plt; x = numpy.linspace(0, 1, 99); plt.plot(x, numpy.sin(x));",
)


def first_chart(wheels: Path, packages: list[str], kernel: str, code: str) -> tuple[float, float]:
    """The seconds to install, and then to start the kernel and draw."""
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "PATH": f"{home}/env/bin:/usr/bin:/bin"}
        notebook = Path(home, "chart.ipynb")
        cell: object = dict(cell_type="code", id="a", metadata={}, source=code, outputs=[], execution_count=None)
        notebook.write_text(json.dumps({"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": [cell]}))

        def seconds(*command: str | Path) -> float:
            start = time.perf_counter()
            subprocess.run([BARE, *command], env=env, check=True, capture_output=True)
            return time.perf_counter() - start

        seconds(sys.executable, "-m", "venv", f"{home}/env")
        install = seconds("pip", "install", "--no-index", "--find-links", wheels, *packages)
        chart = seconds("jupyter", "execute", "--inplace", f"--kernel_name={kernel}", notebook)
        assert '"image/' in notebook.read_text()
        return install, chart


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheels", type=Path, help="the folder that `cuprite bundle` wrote")
    wheels = parser.parse_args().wheels
    with tempfile.TemporaryDirectory() as theirs:
        subprocess.run([sys.executable, "-m", "pip", "download", "--quiet", "--dest", theirs, *PEER[0]], check=True)
        rounds = [(first_chart(wheels, *CUPRITE), first_chart(Path(theirs), *PEER)) for _ in range(ROUNDS)]

    print("| Seconds | Install | Start and draw | Together |\n| --- | --- | --- | --- |")
    totals = []
    for name, times in zip(["Cuprite", "NumPy and Matplotlib"], zip(*rounds, strict=True), strict=True):
        install, chart = (statistics.median(column) for column in zip(*times, strict=True))
        totals.append(install + chart)
        print(f"| {name} | {install:.1f} | {chart:.1f} | {install + chart:.1f} |")
    verdict = "within" if totals[0] <= TARGET_SECONDS else "**over**"
    print(f"Cuprite takes {totals[0] / totals[1]:.2f} times as long, which is {verdict} {TARGET_SECONDS} s.")


if __name__ == "__main__":
    main()
