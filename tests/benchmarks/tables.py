"""Times `load_table` beside pandas' `read_csv` on the same files, through the installed kernel named `cuprite`."""

import os
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from arrays import table, verdict
from cells import printed, started
from jupyter_client.kernelspec import KernelSpecManager

ROUNDS = 3
# Prints the seconds, the process's peak in KiB since it was reset, and a column's sum.
LOAD = """{{
    free_unused_memory();
    std::fs::write("/proc/self/clear_refs", "5")?;
    let peak = || std::fs::read_to_string("/proc/self/status").unwrap()
        .split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<i64>().unwrap();
    let (before, start) = (peak(), std::time::Instant::now());
    let t = load_table("{path}")?;
    print!("{{}} {{}} {{}}", start.elapsed().as_secs_f64(), peak() - before, t["x"].nansum().item::<f64>());
}}"""


def frame(kind: str, rows: int) -> Any:
    generator = np.random.default_rng(1)
    if kind == "floats":
        return pd.DataFrame({name: generator.normal(size=rows) for name in "xyzuv"})
    return pd.DataFrame(
        {
            "day": np.datetime64("2000-01-01") + generator.integers(0, 9000, rows),
            "site": generator.choice(["north bay", "south, inner", "river"], rows),
            "count": generator.integers(0, 5000, rows),
            "x": np.where(generator.random(rows) < 0.02, np.nan, generator.normal(20, 5, rows).round(2)),
            "checked": generator.random(rows) < 0.9,
        }
    )


def main() -> None:
    os.environ["CUPRITE_DEVICE"] = "cpu"
    lines = []
    with tempfile.TemporaryDirectory() as folder, started("cuprite", KernelSpecManager()) as (client, _):
        path = Path(folder, "table.csv")
        for kind, rows in [(kind, rows) for kind in ["floats", "mixed"] for rows in [1_000_000, 4_000_000]]:
            frame(kind, rows).to_csv(path, index=False)
            ours, theirs, peaks = [], [], []
            for _ in range(ROUNDS):
                seconds, peak, total = map(float, printed(client, LOAD.format(path=path)).split())
                start = time.perf_counter()
                loaded = pd.read_csv(path, parse_dates=["day"] if kind == "mixed" else None)
                theirs.append(time.perf_counter() - start)
                ours.append(seconds)
                peaks.append(peak * 1024 / path.stat().st_size)
                assert np.isclose(total, loaded["x"].sum())
            ratio = min(ours) / min(theirs)
            times = [f"{min(ours):.2f}", f"{min(theirs):.2f}", f"{ratio:.2f}", verdict(1, ratio <= 1)]
            lines.append([kind, f"{rows:,}", *times, f"{max(peaks):.1f}"])
    print(f"pandas {pd.__version__}")
    table(["Columns", "Rows", "Cuprite, s", "pandas, s", "Ratio", "Target", "Peak ÷ file"], lines)


if __name__ == "__main__":
    main()
