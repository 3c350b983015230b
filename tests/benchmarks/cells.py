"""Times how fast Cuprite answers, beside evcxr_jupyter in the same run.

Both kernels get the same cells, in turn. Cuprite's is the installed kernel named `cuprite`.
"""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

ROUNDS = 5


@contextmanager
def started(name: str, specs: KernelSpecManager) -> Iterator[tuple[Any, float]]:
    """A client, and the seconds from starting the kernel to its reply to `kernel_info`."""
    manager, start = KernelManager(kernel_name=name, kernel_spec_manager=specs), time.perf_counter()
    manager.start_kernel()
    client = manager.client()
    client.start_channels()
    try:
        client.kernel_info(reply=True, timeout=600)
        yield client, time.perf_counter() - start
    finally:
        client.stop_channels()
        manager.shutdown_kernel()


def seconds(client: Any, code: str) -> float:
    start = time.perf_counter()
    reply = client.execute(code, reply=True, timeout=600)["content"]
    assert reply["status"] == "ok", reply
    return time.perf_counter() - start


def warm_cells(clients: list[Any], variables: int) -> list[float]:
    """Each client's median. They take turns, so that a busy moment slows both."""
    kinds = ["{}_i64", "{}.5_f64", "vec![{}_i32]", "{}.to_string()"]
    for client in clients:
        seconds(
            client, "".join(f"let v{i} = {kinds[i % 4].format(i)};\n" for i in range(variables - 1)) + "let w = 0_i64;"
        )
    cells = ["let w = v0 + {};", "w + v4 + {}", 'println!("{{}}", v2.len() + {});']
    times = [[seconds(client, cell.format(i)) for client in clients] for i in range(ROUNDS + 1) for cell in cells]
    return [statistics.median(column) for column in zip(*times[len(cells) :], strict=True)]


def row(name: str, ours: float, theirs: float, target: float) -> None:
    verdict = "" if ours / theirs <= target else " **missed**"
    print(f"| {name} | {ours * 1e3:,.0f} | {theirs * 1e3:,.0f} | {ours / theirs:.2f} | {target:g}{verdict} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("evcxr_jupyter", type=Path, help="from `cargo install --locked evcxr_jupyter@0.22.0`")
    peer = parser.parse_args().evcxr_jupyter.absolute()
    specs = KernelSpecManager()
    with tempfile.TemporaryDirectory() as folder:
        spec = {"argv": [str(peer), "--control_file", "{connection_file}"], "display_name": "", "language": "rust"}
        Path(folder, "peer").mkdir()
        Path(folder, "peer/kernel.json").write_text(json.dumps(spec))
        specs.kernel_dirs.append(folder)
        with started("peer", specs) as (peer_client, peer_ready), started("cuprite", specs) as (client, ready):
            results = [*(warm_cells([client, peer_client], count) for count in (10, 200)), [ready, peer_ready]]

    with started("cuprite", specs) as (client, _):
        time.sleep(10)
        first, *warm = [seconds(client, f"let a = (ones(1000) * {i}.0).exp(); a.sum()") for i in range(ROUNDS + 1)]

    print("| Milliseconds | Cuprite | Against | Ratio | Target |\n| --- | --- | --- | --- | --- |")
    names = ["a warm cell with 10 variables", "a warm cell with 200 variables", "`kernel_info` after a start"]
    for name, (ours, theirs), target in zip(names, results, [0.6, 0.15, 0.2], strict=True):
        row(f"{name}, against evcxr_jupyter", ours, theirs, target)
    row("the first array cell after 10 idle seconds, against a warm one", first, statistics.median(warm), 2)


if __name__ == "__main__":
    main()
