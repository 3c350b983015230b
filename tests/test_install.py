"""It starts anywhere, leaves nothing, and comes off again."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from client import PREFIX, PROGRAM, ROOT, Notebook, until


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


@pytest.mark.parametrize("flock", ["return 0", "errno = ENOSYS; return -1"], ids=["local", "unsupported"])
def test_nodes_that_share_a_home_leave_each_other_alone(namespaces, tmp_path, flock):
    source, library = tmp_path / "flock.c", tmp_path / "flock.so"
    source.write_text(f"#include <errno.h>\nint flock(int file, int operation) {{ {flock}; }}")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    env = {**os.environ, "XDG_CACHE_HOME": str(tmp_path), "LD_PRELOAD": str(library)}

    def on(node):
        named = ["sh", "-c", 'hostname "$0" && exec "$@"', node]
        return Notebook(env=env, wrapper=["unshare", "--map-root-user", "--uts", *named])

    sessions = tmp_path / "cuprite/sessions"
    with on("a") as first:
        first.ok("let a = ones(2);")
        [live] = sessions.iterdir()
        # On another node, this one's processes are as unseen as a dead one.
        host = live.name.split("-")[1]
        unseen = live.with_name(f"cuprite-{host}-{2**30}-0")
        unseen.mkdir()
        with on("b") as second:
            assert second.value("1") == "1" and live.exists() and unseen.exists()
        with on("a") as third:
            assert third.value("1") == "1" and live.exists() and not unseen.exists()
        assert first.value("a.size()") == "2"


def test_a_notebook_outlives_an_install(prefix):
    home = prefix / "share/cuprite"
    [runtime] = (home / "runtime").iterdir()
    with Notebook() as nb:
        nb.ok("let a = ones(2);")
        # To the new program, the runtime in use is an earlier release's.
        in_use = runtime.rename(runtime.with_name("in-use"))
        unused = home / "runtime/unused"
        unused.mkdir()
        shutil.copytree(PREFIX / runtime.relative_to(prefix), runtime)
        subprocess.run([PROGRAM, "install", "--prefix", prefix], check=True)
        assert in_use.exists() and not unused.exists()
        assert nb.value("(&a + 1).sum().item::<i32>()") == "4"
        nb.ok(":restart")
        assert nb.value("ones(5).size()") == "5"


def test_a_rust_that_is_not_rustups_is_not_sent_to_rustup(prefix, tmp_path):
    tools = tmp_path / "usr/bin"
    tools.mkdir(parents=True)
    (tools / "rustc").write_text(f'#!/bin/sh\n[ "$1" = -vV ] && echo "rustc 9.9.9" || echo {tools.parent}\n')
    (tools / "rustup").write_text(f"#!/bin/sh\ntouch {tmp_path}/asked; exit 1\n")
    for tool in tools.iterdir():
        tool.chmod(0o755)
    env = {**os.environ, "PATH": f"{tools}:{os.environ['PATH']}"}
    subprocess.run([PROGRAM, "install", "--prefix", prefix], env=env, check=True)
    assert "9.9.9" not in (prefix / "share/cuprite/toolchain.json").read_text() and not (tmp_path / "asked").exists()


def test_lab_tells_root_what_to_add_before_it_installs(namespaces, tmp_path):
    command = [shutil.which("unshare"), "--map-root-user", PROGRAM, "lab"]
    done = subprocess.run(command, env={"HOME": str(tmp_path), "PATH": ""}, capture_output=True, text=True)
    assert done.returncode == 1 and "add --allow-root" in done.stderr and not list(tmp_path.iterdir())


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
    env = {"HOME": str(tmp_path), "PATH": f"{fake.parent}:{os.environ['PATH']}"}
    command = [prefix / "share/cuprite/bin/cuprite", "lab", "--no-browser"]
    lines = subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout.splitlines()
    notebooks = tmp_path / "cuprite-notebooks"
    start = "--LabApp.default_url=/lab/tree/00-start-here.ipynb"
    assert lines[:4] == ["--notebook-dir", str(notebooks), start, "--no-browser"] and lines[4].startswith(str(prefix))
    assert (notebooks / "00-start-here.ipynb").exists()
    edited, deleted = sorted(notebooks.glob("0*.ipynb"))[:2]
    edited.write_text("mine")
    deleted.unlink()
    subprocess.run(command, env=env, check=True)
    assert edited.read_text() == "mine" and deleted.exists()

    untouched = notebooks / "05-arrays-and-devices.ipynb"
    released = subprocess.run(["git", "show", f"cffd938:notebooks/{untouched.name}"], cwd=ROOT, capture_output=True)
    if released.returncode:
        pytest.skip("the rest needs the last release in git's history")
    untouched.write_bytes(released.stdout)
    subprocess.run(command, env=env, check=True)
    assert untouched.read_bytes() == (ROOT / "notebooks" / untouched.name).read_bytes()


def test_uninstall_removes_only_its_own(prefix):
    other = prefix / "share/jupyter/kernels/other/kernel.json"
    other.parent.mkdir()
    other.write_text("{}")
    subprocess.run([PROGRAM, "uninstall", "--prefix", prefix], check=True)
    assert [path for path in prefix.rglob("*") if path.is_file()] == [other]
