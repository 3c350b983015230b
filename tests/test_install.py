"""It starts anywhere, leaves nothing, and comes off again."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from client import PROGRAM, Notebook, until


def is_alive(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().split()[2] != "Z"


def test_kernels_start_together_with_a_bare_environment(prefix, tmp_path):
    home = tmp_path / "hóme folder"
    home.mkdir()
    (home / "Cargo.toml").write_text("[workspace]\n")
    env = {"HOME": str(home), "PATH": "/nonexistent", "CARGO_NET_OFFLINE": "true"}
    with ExitStack() as stack:
        notebooks = [stack.enter_context(Notebook(env=env)) for _ in range(3)]
        for i, nb in enumerate(notebooks):
            ran = nb.ok(
                f"let v = vec![{i}.0]; let h = std::collections::HashMap::from([(1, array(&v))]); h[&1].item::<i32>()"
            )
            assert ran.text == str(i) and "Compiling" not in ran.stderr
        sessions = list((home / ".cache/cuprite/sessions").iterdir())
        assert [folder.stat().st_mode & 0o777 for folder in sessions] == [0o700] * 3
    assert not any(folder.exists() for folder in sessions)


def test_a_killed_kernel_leaves_nothing(tmp_path):
    env = {**os.environ, "XDG_CACHE_HOME": str(tmp_path)}
    with Notebook(env=env) as nb:
        worker = int(nb.value("std::process::id()"))
        [folder] = (tmp_path / "cuprite/sessions").iterdir()
        nb.client.execute("loop { std::hint::spin_loop() }")
        time.sleep(1)
        os.kill(nb.manager.provisioner.pid, signal.SIGKILL)
        until(lambda: not is_alive(worker))
    with Notebook(env=env):
        assert not folder.exists()


def test_a_changed_compiler_rebuilds_the_runtime(prefix):
    [runtime] = (prefix / "share/cuprite/runtime").iterdir()
    runtime.rename(runtime.with_name("built-by-another-compiler"))
    record = prefix / "share/cuprite/toolchain.json"
    record.write_text(json.dumps({**json.loads(record.read_text()), "version": "rustc 1.0.0"}))
    cache = Path(os.environ["XDG_CACHE_HOME"]) / "cuprite"
    shutil.rmtree(cache / "runtime", ignore_errors=True)
    # An earlier release built here too, and left files that would break the build.
    for stale in ["build/build.rs", "build/src/prelude/mod.rs"]:
        (cache / stale).parent.mkdir(parents=True, exist_ok=True)
        (cache / stale).write_text('compile_error!("stale");')
    with Notebook() as nb:
        ran = nb.ok("ones(2).sum().item::<i32>()")
        assert ran.text == "2" and "rust-toolchain" in nb.value("%gpuinfo")


def test_gpuinfo_works_with_a_broken_toolchain(prefix, tmp_path):
    rustc = tmp_path / "broken/bin/rustc"
    rustc.parent.mkdir(parents=True)
    rustc.write_text(f'#!/bin/sh\n[ "$1" = -vV ] && echo "rustc 9.9.9" || echo {tmp_path}/broken\n')
    rustc.chmod(0o755)
    record = prefix / "share/cuprite/toolchain.json"
    record.write_text(json.dumps({**json.loads(record.read_text()), "sysroot": str(tmp_path / "broken")}))
    with Notebook() as nb:
        assert "cargo is missing" in nb.error("1")
        assert "error [rust-toolchain]" in nb.value("%gpuinfo")


def test_lab_offers_notebooks_and_keeps_edits(prefix, tmp_path):
    fake = tmp_path / "bin/jupyter-lab"
    fake.parent.mkdir()
    fake.write_text('#!/bin/sh\nprintf "%s\\n" "$@" "$JUPYTER_PATH"\n')
    fake.chmod(0o755)
    env = {"HOME": str(tmp_path), "PATH": str(fake.parent)}
    command = [prefix / "share/cuprite/bin/cuprite", "lab", "--no-browser"]
    lines = subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout.splitlines()
    notebooks = tmp_path / "cuprite-notebooks"
    assert lines[:3] == ["--notebook-dir", str(notebooks), "--no-browser"] and lines[3].startswith(str(prefix))
    edited, deleted = sorted(notebooks.glob("0*.ipynb"))[:2]
    edited.write_text("mine")
    deleted.unlink()
    subprocess.run(command, env=env, check=True)
    assert edited.read_text() == "mine" and deleted.exists()


def test_uninstall_removes_only_its_own(prefix):
    other = prefix / "share/jupyter/kernels/other/kernel.json"
    other.parent.mkdir()
    other.write_text("{}")
    subprocess.run([PROGRAM, "uninstall", "--prefix", prefix], check=True)
    assert [path for path in prefix.rglob("*") if path.is_file()] == [other]
