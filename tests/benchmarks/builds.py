"""Times two builds of Cuprite in one run, and names the workloads that the newer one slows.

EARLIER and LATER are runtime/examples/workloads.rs, built for release from two commits. They take turns, and each
workload counts with its best round, since other work on the machine only ever adds time. On shared cores, which are
also faster at times, give --median.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import arrays
import peers

# The most that a workload may lose.
ALLOWED = 1.05

Rows = dict[str, dict[str, Any]]


def summary(rounds: list[Rows], by_median: bool) -> Rows:
    """Each workload's first row, with its best or its median time."""
    choose = statistics.median if by_median else min
    return {
        name: {**row, "seconds": choose(rows[name]["seconds"] for rows in rounds if name in rows)}
        for name, row in rounds[0].items()
    }


def ratios(earlier: Rows, later: Rows) -> dict[str, float]:
    return {name: later[name]["seconds"] / earlier[name]["seconds"] for name in earlier}


def report(earlier: Rows, later: Rows) -> None:
    found = ratios(earlier, later)
    rows = [
        [
            name,
            *(f"{build[name]['seconds'] * 1e6:,.2f}" for build in (earlier, later)),
            f"{ratio:.3f}" + (" **slower**" if ratio > ALLOWED else ""),
            *(f"{build[name]['peak'] / 2**20:,.0f}" for build in (earlier, later)),
        ]
        for name, ratio in found.items()
    ]
    arrays.table(["Workload", "Earlier µs", "Later µs", "Ratio", "Earlier peak MiB", "Later peak MiB"], rows)
    worst = max(found, key=found.__getitem__)
    mean = statistics.geometric_mean(found.values())
    print(f"{len(found)} workloads: the geometric mean is {mean:.3f}, and the worst is {worst} at {found[worst]:.3f}.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("device", choices=["gpu", "cpu"])
    parser.add_argument("earlier")
    parser.add_argument("later")
    parser.add_argument("--rounds", type=int, default=2, help="rounds of every workload")
    parser.add_argument("--retries", type=int, default=4, help="further rounds of those that look slower")
    parser.add_argument("--median", action="store_true", help="count the median round, and not the best")
    parser.add_argument("--only", nargs="+", choices=peers.WORKLOADS, metavar="WORKLOAD")
    options = parser.parse_args()
    on_gpu = options.device == "gpu"
    names = options.only or arrays.workloads_for(on_gpu)

    earlier: list[Rows] = []
    later: list[Rows] = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        arrays.make_inputs(folder, arrays.default_size(on_gpu), on_gpu)
        for number in range(options.rounds + options.retries):
            if number >= options.rounds:
                found = ratios(summary(earlier, options.median), summary(later, options.median))
                names = [name for name, ratio in found.items() if ratio > ALLOWED]
            if not names:
                break
            turns = [(options.earlier, earlier), (options.later, later)]
            for program, rounds in reversed(turns) if number % 2 else turns:
                rounds.append(arrays.measure([program], folder, names, options.device))
    report(summary(earlier, options.median), summary(later, options.median))
    problems = arrays.disagreements({"Cuprite": later[0], "the earlier build": earlier[0]})
    print("\n".join(problems) or "All results agree.")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
