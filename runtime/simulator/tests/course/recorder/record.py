"""Runs every launch on a card: plainly, under compute-sanitizer's tools, and under Nsight Compute.

    python3 record.py CUBINS RAW

CUBINS comes from build.py. RAW gets the tools' own output, for summarise.py. A step that fails
or runs out of time costs only its own part of the recording.
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from glob import glob
from pathlib import Path

from launches import read_launches

# Seconds from the start. Cards are rented by the minute.
SANITIZERS_END = 50
PROFILES_END = 135
# What a tool needs after the last launch to write its report.
CLOSING_SECONDS = 8
# Each fault costs a new process, so the broken kernels are dealt out among several.
BROKEN_SHARES = 2

SANITIZERS = {
    "memcheck": ["--padding", "1024"],
    "racecheck": ["--racecheck-num-workers", "2"],
    "synccheck": [],
    "initcheck": [],
}
METRICS = [
    *(f"l1tex__t_requests_pipe_lsu_mem_global_op_{op}" for op in ("ld", "st", "atom", "red")),
    *(f"l1tex__t_sectors_pipe_lsu_mem_global_op_{op}" for op in ("ld", "st")),
    *(f"smsp__inst_executed_op_shared_{op}" for op in ("ld", "st", "atom")),
    *(f"l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_{op}" for op in ("ld", "st")),
    *(f"l1tex__data_pipe_lsu_wavefronts_mem_shared_op_{op}" for op in ("ld", "st")),
]
# Counted for each machine instruction, by patching the kernel.
INSTRUCTION_METRICS = [
    "inst_executed",
    "thread_inst_executed_true",
    "memory_type",
    "memory_access_type",
    "memory_access_size_type",
    "memory_l1_wavefronts_shared",
    "memory_l1_wavefronts_shared_ideal",
    "memory_l2_theoretical_sectors_global",
    "memory_l2_theoretical_sectors_global_ideal",
    "branch_inst_executed",
    "smsp__branch_targets_threads_divergent",
]

START = time.monotonic()


def main(cubins, raw):
    cubins, raw = Path(cubins).resolve(), Path(raw).resolve()
    raw.mkdir(parents=True, exist_ok=True)
    launches = read_launches()
    correct = [launch.kernel for launch in launches if not launch.is_broken]
    broken = [launch.kernel for launch in launches if launch.is_broken]
    shares = [correct] + [broken[first::BROKEN_SHARES] for first in range(BROKEN_SHARES)]
    tools = {"plain": []} | {name: sanitizer(name) for name in SANITIZERS}

    with ThreadPoolExecutor(len(tools) * len(shares) + 1) as pool:
        steps = [pool.submit(write_versions, raw / "versions.txt")]
        for name, tool in tools.items():
            for number, kernels in enumerate(shares):
                place = raw / name / str(number)
                steps.append(pool.submit(run_all, tool, cubins / "optimised", place, kernels))
    for error in filter(None, (step.exception() for step in steps)):
        note(f"a step failed: {error!r}")

    # Alone on the card, since another process would disturb the counters.
    profile(cubins / "optimised", raw / "optimised", correct)
    profile(cubins / "unoptimised", raw / "unoptimised", correct[::-1])


def sanitizer(name):
    program = find("compute-sanitizer")
    options = ["--print-limit", "0", "--show-backtrace", "device", "--max-connections", "64"]
    # Only newer versions see reads of unwritten shared memory.
    if name == "initcheck" and "--initcheck-address-space" in help_of(program):
        options += ["--initcheck-address-space", "all"]
    return [program, "--tool", name, *options, *SANITIZERS[name]]


def help_of(program):
    try:
        return subprocess.run([program, "--help"], capture_output=True, text=True, timeout=5).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""


def find(program):
    usual = glob(f"/usr/local/cuda/bin/{program}") + glob(f"/opt/nvidia/nsight-compute/*/{program}")
    return shutil.which(program) or next(iter(usual), program)


def write_versions(log):
    card = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    for command in (card, [find("ncu"), "--version"], [find("compute-sanitizer"), "--version"]):
        execute(command, log, SANITIZERS_END)


def run_all(tool, cubins, place, kernels):
    """Starts a new process after each fault, with the kernels that are left."""
    place.mkdir(parents=True, exist_ok=True)
    log = place / "log.txt"
    failed_starts = 0
    while kernels and failed_starts < 3 and seconds_to(SANITIZERS_END) > 1:
        execute(tool + launcher(cubins, place, kernels, SANITIZERS_END - 2), log, SANITIZERS_END)
        lines = log.read_text(errors="replace").splitlines()
        left = [kernel for kernel in kernels if f"@@ {kernel}" not in lines]
        failed_starts += left == kernels
        kernels = left
    note(f"{place.parent.name} {place.name}: {len(kernels)} kernels not run")


def profile(cubins, place, kernels):
    place.mkdir(parents=True, exist_ok=True)
    totals = ",".join(f"{metric}.sum" for metric in METRICS)
    # A version that refuses one way to ask gets the next.
    requests = [
        ["--metrics", ",".join([totals, *INSTRUCTION_METRICS])],
        ["--metrics", totals, "--section", "SourceCounters"],
        ["--metrics", totals],
    ]
    report = place / "report.ncu-rep"
    tool = [find("ncu"), "--clock-control", "none", "--cache-control", "none", "-f", "-o", report]
    last_launch = PROFILES_END - CLOSING_SECONDS
    for request in requests:
        if seconds_to(last_launch) > 0 and not report.exists():
            command = tool + request + launcher(cubins, place, kernels, last_launch)
            execute(command, place / "log.txt", PROFILES_END)
    export = [find("ncu"), "--import", report, "--page", "raw", "--csv", "--print-units", "base"]
    execute(export, place / "totals.csv", PROFILES_END + CLOSING_SECONDS)
    note(f"{place.name}: {len(list(place.glob('*.json')))} of {len(kernels)} kernels profiled")


def launcher(cubins, place, kernels, end):
    script = Path(__file__).with_name("launch.py")
    return [sys.executable, script, cubins, place, str(seconds_to(end)), *kernels]


def execute(command, log, end):
    """Appends a command's output to `log`, and stops it and its children at `end`."""
    with log.open("ab", buffering=0) as output:
        try:
            process = subprocess.Popen(command, stdout=output, stderr=output, process_group=0)
            process.wait(max(seconds_to(end), 0))
        except OSError as error:
            output.write(f"{error}\n".encode())
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            output.write(b"out of time\n")


def seconds_to(end):
    return START + end - time.monotonic()


def note(text):
    print(f"{time.monotonic() - START:5.1f} s  {text}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
