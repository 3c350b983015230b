"""The release's wheels install and run on a machine with no Rust and no C compiler."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from client import NO_GPU, ROOT, Notebook

BARE = ROOT / "tests/bare_machine"
CHART = "let x = linspace(0, 1, 9); plot(&x, x.sin())"
OURS = ["cuprite-kernel", "cuprite-runtime", "cuprite-rustc", "cuprite-llvm"]
# What cargo needs to reach a registry from here.
NETWORK = {name: value for name, value in os.environ.items() if "proxy" in name.lower() or name.startswith("SSL_")}


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


class Installation:
    """A Python environment and a new home, both under awkward names."""

    def __init__(self, folder):
        self.folder, self.prefix, self.home = folder, folder / "my énv", folder / "my home"
        self.home.mkdir()
        self.env = {"HOME": str(self.home), "PATH": f"{self.prefix}/bin:/usr/bin:/bin", **NETWORK}

    def pip(self, *arguments):
        return run(BARE, self.prefix / "bin/python", "-m", "pip", "--quiet", *arguments, env=self.env)

    def notebook(self, wrapper=(BARE,), **variables):
        return Notebook(env=self.env | variables, kernels=self.prefix / "share/jupyter/kernels", wrapper=wrapper)


@pytest.fixture(scope="module")
def wheels(namespaces):
    folder = ROOT / "target/tests/wheels"
    run(ROOT / "release/build", folder, "--python", sysconfig.get_python_version())
    return folder


@pytest.fixture(scope="module")
def installed(wheels, tmp_path_factory):
    place = Installation(tmp_path_factory.mktemp("pip"))
    run(sys.executable, "-m", "venv", place.prefix)
    place.pip("install", "--no-compile", "--no-index", "--find-links", wheels, "cuprite-kernel[lab]")
    yield place
    shutil.rmtree(place.folder)


@pytest.fixture
def place(tmp_path):
    yield Installation(tmp_path)
    shutil.rmtree(tmp_path)


def test_wheels_are_small_and_carry_their_licences(wheels):
    ours = sorted(wheels.glob("cuprite_*.whl"))
    assert len(ours) == len(OURS)
    for wheel in ours:
        assert wheel.stat().st_size < 100e6 and "-py3-none-manylinux_2_" in wheel.name
        assert any(name.endswith("/COPYRIGHT.html") for name in zipfile.ZipFile(wheel).namelist())
    kernel = zipfile.ZipFile(ours[0])
    [crates] = [name for name in kernel.namelist() if name.endswith("licenses/LICENSE-THIRD-PARTY")]
    assert all(f"{name} " in kernel.read(crates).decode() for name in ["evcxr", "cudarc", "plotters", "zeromq-src"])


def test_the_install_alone_gives_a_chart_from_a_read_only_prefix(installed):
    notebook = installed.home / "chart.ipynb"
    cell = {"cell_type": "code", "id": "a", "metadata": {}, "source": CHART, "outputs": [], "execution_count": None}
    notebook.write_text(json.dumps({"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": [cell]}))
    command = ["jupyter", "execute", "--inplace", "--kernel_name=cuprite", notebook]
    run(BARE, "--read-only", installed.prefix, *command, env=installed.env)
    *notes, chart = json.loads(notebook.read_text())["cells"][0]["outputs"]
    assert ["".join(note["data"]["text/plain"]) for note in notes] in ([], [NO_GPU])
    assert "image/svg+xml" in chart["data"]


def test_completion_help_and_advice(installed):
    with installed.notebook(PATH="/usr/bin:/bin") as nb:
        nb.ok("let a = ones(3); let v = vec![1];")
        assert "reshape" in nb.client.complete("a.resh", reply=True)["content"]["matches"]
        assert "push" in nb.client.complete("v.pu", reply=True)["content"]["matches"]
        assert "Appends an element" in nb.client.inspect("v.push", reply=True)["content"]["data"]["text/plain"]
        assert "rust-toolchain" not in nb.value("%gpuinfo")
        for program in ["cuprite", '"$CUPRITE_HOME/bin/cuprite"']:
            assert nb.ok(f"!{program} --version").stdout.startswith("cuprite ")
        nb.ok("%%cuda\n#include <cuda_fp16.h>\n__global__ void halve(double* x) { *x = (float)__float2half(0.5f); }")
        assert nb.value("let mut x = ones(1); unsafe { halve.launch(1, 1, &mut x) }; x.item::<f64>()") == "0.5"
        nb.ok("#[kernel] fn grow(x: &mut Global<f64>) { x[0] = x[0].exp2(); }")
        nb.ok("#[elementwise] fn square(x: f64) -> f64 { x * x }")
        assert nb.value("grow.launch(1, 1, &mut x); square(&x).round().item::<f64>()") == "2.0"
        nb.ok("use plotters::prelude::RED;")
        assert nb.value("RED.0") == "255"


def test_crates_build_with_no_c_compiler(installed):
    with installed.notebook() as nb:
        # These have build scripts and a procedural macro, and call C's library.
        nb.ok('let kept = 7;\n:dep rand = "0.8"\n:dep paste = "1"')
        nb.ok("mod dice { paste::paste! { pub fn [<ro ll>]() -> u8 { rand::random::<u8>() % 6 } } }")
        assert nb.value("dice::roll() < 6") == "true"
        assert "the crate lz4-sys has C or C++ code in it" in nb.error(':dep lz4-sys = "1"')
        assert nb.value("kept") == "7"


def test_an_old_glibc_is_enough(installed, tmp_path):
    if not (ROOT / "target/compilers/bin/cc").exists():
        pytest.skip("needs conda-forge's sysroot")
    (tmp_path / "root").mkdir()
    wrapper = [ROOT / "tests/old_machine", tmp_path / "root", installed.folder, "/tmp", "--"]
    with installed.notebook(wrapper) as nb:
        nb.ok('unsafe extern "C" { fn gnu_get_libc_version() -> *const i8; }')
        assert nb.value("unsafe { std::ffi::CStr::from_ptr(gnu_get_libc_version()) }") == '"2.28"'
        assert "image/svg+xml" in nb.ok(CHART).displays[0]
        assert nb.value('std::thread::spawn(|| std::fs::metadata("/").is_ok()).join().unwrap()') == "true"


def test_a_notebook_outlives_an_upgrade_and_an_uninstall(wheels, place):
    uv = [BARE, shutil.which("uv"), "--quiet", "--no-cache"]
    run(*uv, "venv", "--python", sys.executable, place.prefix, env=place.env)
    before = files_in(place.prefix)
    env = place.env | {"VIRTUAL_ENV": str(place.prefix)}
    install = [*uv, "pip", "install", "--no-index", "--find-links", wheels, "--no-deps", *OURS]
    run(*install, env=env)
    with ExitStack() as stack:
        earlier = stack.enter_context(place.notebook())
        earlier.ok("let a = ones(3);")
        run(*install, "--reinstall", env=env)
        assert earlier.value("(&a * 2).sum().item::<i32>()") == "6"
        later = stack.enter_context(place.notebook())
        assert later.value("1 + 1") == "2"
        run(*uv, "pip", "uninstall", *OURS, env=env)
        later.ok(":restart")
        assert "image/svg+xml" in later.ok(CHART).displays[0]
    # The lock is uv's own.
    assert files_in(place.prefix) - {place.prefix / ".lock"} == before - {place.prefix / ".lock"}
    outside_cache = files_in(place.home) - files_in(place.home / ".cache")
    assert outside_cache <= {place.home / ".cargo" / name for name in [".global-cache", ".package-cache"]}


def test_a_conda_environment_with_the_oldest_python(wheels, place):
    conda = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
    if not conda:
        pytest.skip("needs a conda client")
    # conda itself cannot have a space in the path.
    place.prefix = place.folder / "conda"
    channel = ["--override-channels", "--channel", "conda-forge"]
    run(conda, "create", "--quiet", "--yes", "--prefix", place.prefix, *channel, "python=3.9", "pip")
    place.pip("install", "--no-index", "--find-links", wheels, "--no-deps", *OURS)
    with place.notebook() as nb:
        assert "image/svg+xml" in nb.ok(CHART).displays[0]
    place.pip("uninstall", "--yes", *OURS)
    assert not [path for path in files_in(place.prefix) if "cuprite" in str(Path(path).relative_to(place.prefix))]


def test_lab_opens_the_environments_jupyterlab_and_installs_nothing(installed):
    version = run(BARE, "cuprite", "lab", "--version", env=installed.env)
    assert version == run(installed.prefix / "bin/jupyter-lab", "--version")
    assert list((installed.home / "cuprite-notebooks").glob("01-*.ipynb"))
    assert not (installed.home / ".local/share/cuprite").exists()
