"""Boils the output of record.py down to recording.txt, which the tests read.

python3 summarise.py RAW
"""

import csv
import json
import re
import struct
import sys
from collections import defaultdict
from pathlib import Path

from launches import COURSE, FORMATS, Launch, checksum, read_launches

# Nsight Compute's metrics, in the order of counts.rs. Those that a `+` joins are added.
TRAFFIC = [
    *(f"l1tex__t_sectors_pipe_lsu_mem_global_op_{op}.sum" for op in ("ld", "st")),
    *(f"l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_{op}.sum" for op in ("ld", "st")),
]
INSTRUCTIONS = [
    *(f"l1tex__t_requests_pipe_lsu_mem_global_op_{op}.sum" for op in ("ld", "st")),
    *(f"smsp__inst_executed_op_shared_{op}.sum" for op in ("ld", "st")),
    "+".join(f"l1tex__t_requests_pipe_lsu_mem_global_op_{op}.sum" for op in ("atom", "red")),
    "smsp__inst_executed_op_shared_atom.sum",
    "smsp__branch_targets_threads_divergent",
]
# A kind of mistake for each of compute-sanitizer's wordings. The first that fits counts.
KINDS = {
    "is misaligned": "misaligned",
    "out of bounds": "out-of-bounds",
    "Race reported": "shared-race",
    "Invalid arguments": "mask",
    "Barrier error": "barrier",
    "Uninitialized": "unwritten",
    "Assertion": "assertion",
}
SANITIZERS = ["memcheck", "racecheck", "synccheck", "initcheck"]


def main(raw: Path) -> None:
    card, *tools = (raw / "versions.txt").read_text().splitlines()
    version = next(line for line in tools if line.startswith("Version")).split()[1]
    lines = [f"# Written by recorder/summarise.py. {card}; Nsight Compute and compute-sanitizer {version}."]
    printed = outputs(raw / "plain")
    reports = [outputs(raw / name) for name in SANITIZERS]
    traffic = read_counts(raw / "optimised", TRAFFIC)
    instructions = read_counts(raw / "unoptimised", INSTRUCTIONS)
    for launch in read_launches():
        kernel = launch.kernel
        lines += ["", f"[{kernel}]"]
        lines += sorted({finding for report in reports for finding in findings(report[kernel])})
        if not launch.is_broken:
            lines += arrays(launch, next(raw.glob(f"plain/*/{kernel}.json")))
            lines += sorted(f"printed {line}" for line in printed[kernel].splitlines())
            lines += [f"traffic {traffic[kernel]}", f"instructions {instructions[kernel]}"]
    (COURSE / "recording.txt").write_text("\n".join(lines) + "\n")


def outputs(folder: Path) -> dict[str, str]:
    """What was printed during each kernel's launch."""
    texts: dict[str, str] = defaultdict(str)
    for log in folder.glob("*/log.txt"):
        for section in re.split(r"^@@ ", log.read_text(), flags=re.MULTILINE)[1:]:
            kernel, _, text = section.partition("\n")
            texts[kernel] += text
    return texts


def findings(text: str) -> list[str]:
    found = []
    for report in re.split(r"^=+ *$", text, flags=re.MULTILINE):
        kind = next((kind for wording, kind in KINDS.items() if wording in report), None)
        if numbers := sorted(set(re.findall(r"kernel\.cu:(\d+)", report)), key=int):
            found.append(f"finding {kind} {' '.join(numbers)}")
    return found


def arrays(launch: Launch, results: Path) -> list[str]:
    """A checksum for each array. One that may differ by rounding is written out, if the kernel changed it."""
    given = [argument for argument in launch.arguments() if argument.element]
    lines = []
    for before, digits in zip(given, json.loads(results.read_text())["arrays"], strict=True):
        after, code = bytes.fromhex(digits), FORMATS[before.element]
        if launch.expectation[0].isdigit() and code in "fd" and after != before.data:
            precision = 9 if code == "f" else 17
            numbers = (f"{number:.{precision}g}" for (number,) in struct.iter_unpack(code, after))
            lines.append(f"array numbers {' '.join(numbers)}")
            continue
        if launch.expectation == "unordered":
            size = struct.calcsize(code)
            after = b"".join(sorted(after[start : start + size] for start in range(0, len(after), size)))
        lines.append(f"array checksum {checksum(after):016x}")
    return lines


def read_counts(folder: Path, metrics: list[str]) -> dict[str, str]:
    def count(row: dict[str, str], metric: str) -> str:
        return str(sum(int(row[part].replace(",", "")) for part in metric.split("+")))

    with (folder / "totals.csv").open(newline="") as file:
        _units, *rows = csv.DictReader(file)
    return {row["Kernel Name"]: " ".join(count(row, metric) for metric in metrics) for row in rows}


if __name__ == "__main__":
    main(Path(sys.argv[1]))
