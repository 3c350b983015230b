"""Cuprite installs from a git URL and from its package archives, and then needs no checkout."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from client import PREFIX, ROOT, Notebook

# Sharing the build folder and the compilers saves compiling the dependencies again.
BUILDING = ["bash", "-c", 'cd "$0" && . release/environment && cd - && building "$@"', ROOT]
TARGET = ["--target-dir", ROOT / "target"]


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def from_git(checkout):
    run("git", "init", "--quiet", cwd=checkout)
    run("git", "add", "--all", cwd=checkout)
    run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "--message=test", cwd=checkout)
    return ["--locked", "--git", checkout.as_uri(), "cuprite-kernel"]


def from_archives(checkout):
    run("cargo", "package", "--workspace", "--no-verify", "--target-dir", "target", cwd=checkout)
    unpacked = checkout.with_name("unpacked")
    for archive in (checkout / "target/package").glob("*.crate"):
        with tarfile.open(archive) as files:
            files.extractall(unpacked, filter="data")
    shutil.rmtree(checkout)
    unpacked.rename(checkout)
    doctor, kernel, _runtime, _simulator = sorted(checkout.iterdir())
    # The doctor's archive stands in for the published crate, and all else stays as the lock file has it.
    patch = ["--config", f"patch.crates-io.cuprite-doctor.path={json.dumps(str(doctor))}"]
    run("cargo", "update", *patch, "cuprite-doctor", cwd=kernel)
    return ["--locked", "--path", kernel, *patch]


def contents(folder):
    paths = [*folder.glob("*.ipynb"), *folder.glob("data/*")]
    return {path.relative_to(folder): path.read_bytes() for path in paths}


@pytest.mark.parametrize("source", [from_git, from_archives])
def test_lab_works_with_the_checkout_deleted(source, tmp_path, monkeypatch):
    checkout, home = tmp_path / "checkout", tmp_path / "home"
    shutil.copytree(ROOT, checkout, symlinks=True, ignore=shutil.ignore_patterns("target", ".*"))
    run(*BUILDING, "cargo", "install", "--root", tmp_path, *TARGET, *source(checkout), cwd=tmp_path)
    shutil.rmtree(checkout)

    # The runtime is built again only if these sources differ from the checkout's.
    shutil.copytree(PREFIX / "share/cuprite/runtime", home / ".local/share/cuprite/runtime")
    kept = {"CARGO_HOME": ".cargo", "RUSTUP_HOME": ".rustup"}
    env = {name: str(Path.home() / folder) for name, folder in kept.items()} | dict(os.environ)
    env |= {"HOME": str(home), "XDG_DATA_HOME": "", "JUPYTER_DATA_DIR": ""}
    version = run(tmp_path / "bin/cuprite", "lab", "--version", env=env)
    assert version == run(sys.executable, "-m", "jupyterlab", "--version")
    assert contents(home / "cuprite-notebooks") == contents(ROOT / "notebooks")
    monkeypatch.setenv("JUPYTER_PATH", str(home / ".local/share/jupyter"))
    with Notebook(env=env) as nb:
        assert nb.value("let a = ones(3) * 2; a.sum().item::<i32>()") == "6"


@pytest.mark.parametrize("relocate", [shutil.move, shutil.copytree])
def test_the_program_carries_the_sources_where_they_are_now(tmp_path, relocate):
    first, second = tmp_path / "first", tmp_path / "second"
    for file in ["src/lib.rs", "assets/runtime/Cargo.toml.link", "assets/notebooks/a", "assets/kernelspec/a"]:
        (first / file).parent.mkdir(parents=True)
        (first / file).touch()
    (first / "Cargo.toml").write_text('[package]\nname = "a"\nedition = "2024"\n[workspace]\n')
    shutil.copy(ROOT / "kernel/build.rs", first)

    def carries_own_manifest(checkout):
        run("cargo", "check", "--offline", "--target-dir", "target", cwd=checkout)
        [carried] = checkout.glob("target/debug/build/*/out/carried.rs")
        return f'"runtime/Cargo.toml", include_bytes!("{checkout}/' in carried.read_text()

    assert carries_own_manifest(first)
    relocate(first, second)
    assert carries_own_manifest(second)


def test_start_names_every_missing_requirement_before_it_builds(tmp_path):
    for tool in ["bash", "dirname", "uname", "sed", "cut", "sort", "df", "awk"]:
        (tmp_path / tool).symlink_to(shutil.which(tool))

    def complaints():
        env = {"HOME": str(tmp_path), "PATH": str(tmp_path)}
        done = subprocess.run([ROOT / "start"], env=env, capture_output=True, text=True)
        assert done.returncode == 1
        return done.stderr

    assert all(words in complaints() for words in ["rustup.rs", "build-essential", "python3-venv"])
    assert ("--allow-root" in complaints()) == (os.geteuid() == 0)
    for tool in ["rustc", "cargo"]:
        (tmp_path / tool).write_text("#!/bin/sh\necho rustc 1.9.0\n")
        (tmp_path / tool).chmod(0o755)
    assert "Rust is 1.9.0" in complaints()
