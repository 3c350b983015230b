"""The simulator, with all checks on, beside the C++ emulator of release cffd938.

`simulator.py OURS RELEASED` takes two builds of runtime/examples/course_kernels.rs, and fails if a target is missed.
"""

import subprocess
import sys

ROUNDS = 3
MOST_TIMES_THE_EMULATOR = 3
MOST_SECONDS_FOR_THE_PRODUCT = 2
# The course launches neither of these, so their ratios have no target.
BEYOND_THE_COURSE = {"axpy_large", "tiled_product"}


def main(ours: str, released: str) -> None:
    simulator: dict[str, float] = {}
    emulator: dict[str, float] = {}
    for _ in range(ROUNDS):
        keep_best(simulator, ours)
        keep_best(emulator, released)

    print("| Kernel | Simulator, ms | Emulator, ms | Ratio |\n|---|--:|--:|--:|")
    missed = []
    for name, seconds in simulator.items():
        ratio = seconds / emulator[name]
        print(f"| `{name}` | {seconds * 1e3:.3g} | {emulator[name] * 1e3:.3g} | {ratio:.2f} |")
        if ratio > MOST_TIMES_THE_EMULATOR and name not in BEYOND_THE_COURSE:
            missed.append(name)
    if simulator["tiled_product"] > MOST_SECONDS_FOR_THE_PRODUCT:
        missed.append("tiled_product")
    if missed:
        sys.exit(f"Missed the target: {', '.join(missed)}")


def keep_best(best: dict[str, float], program: str) -> None:
    output = subprocess.run([program], stdout=subprocess.PIPE, text=True, check=True).stdout
    for name, seconds in map(str.split, output.splitlines()):
        best[name] = min(float(seconds), best.get(name, float("inf")))


if __name__ == "__main__":
    main(*sys.argv[1:])
