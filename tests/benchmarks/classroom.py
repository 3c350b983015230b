"""Runs one notebook in many kernels at once, and prints the memory that each kernel takes."""

import argparse
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.manager import start_new_kernel

# An idle notebook gives its pooled memory back after 10 seconds.
IDLE = 12


def gpu_mib() -> float:
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return sum(map(float, subprocess.check_output(query).split())) if shutil.which(query[0]) else 0


def host_mib(pid: int) -> float:
    """What a process and its descendants have resident."""
    status = Path(f"/proc/{pid}/status").read_text().splitlines()
    own = sum(int(line.split()[1]) for line in status if line.startswith("VmRSS:")) / 1024
    return own + sum(host_mib(int(child.name)) for child in Path("/proc").glob("[0-9]*") if parent(child) == pid)


def parent(process: Path) -> int | None:
    try:
        return int((process / "stat").read_text().rpartition(")")[2].split()[1])
    except OSError:
        return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebook", type=Path)
    parser.add_argument("--kernels", type=int, default=16)
    options = parser.parse_args()
    cells = [cell for cell in nbformat.read(options.notebook, as_version=4).cells if cell.cell_type == "code"]
    count, before, start = options.kernels, gpu_mib(), time.perf_counter()

    def run(client: Any) -> None:
        for cell in cells:
            reply = client.execute(cell.source, reply=True, timeout=600, stop_on_error=False)["content"]
            assert (reply["status"] == "error") == ("raises-exception" in cell.metadata.get("tags", [])), reply

    kernels: list[Any] = []
    try:
        kernels.extend(start_new_kernel(kernel_name="cuprite") for _ in range(count))
        with ThreadPoolExecutor(count) as pool:
            runs, peak = [pool.submit(run, client) for _, client in kernels], before
            while not all(run.done() for run in runs):
                peak = max(peak, gpu_mib())
                time.sleep(0.5)
        for finished in runs:
            finished.result()
        print(f"{count} kernels ran {options.notebook.name} in {time.perf_counter() - start:.0f} s, with no failure.")
        time.sleep(IDLE)
        host = sum(host_mib(manager.provisioner.pid) for manager, _ in kernels)
        print(f"Each took {(peak - before) / count:,.0f} MiB of GPU memory at the peak.")
        print(
            f"Idle, each holds {(gpu_mib() - before) / count:,.0f} MiB of it, and {host / count:,.0f} MiB on the host."
        )
    finally:
        for manager, client in kernels:
            client.stop_channels()
            manager.shutdown_kernel()


if __name__ == "__main__":
    main()
