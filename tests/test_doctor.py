"""The doctor names loader faults, against fake libraries. runtime/doctor/tests has the described machines."""

import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from client import PROGRAM, Notebook

SOURCE = Path(__file__).with_name("fake_cuda.c")
NVIDIA_WHEELS = dict.fromkeys(["cuda_nvrtc", "cuda_runtime", "cuda_cccl", "cuda_crt", "cublas"], "13.0")
NVIDIA_WHEELS |= {"curand": "10.0", "cufft": "12.0", "cusolver": "12.0"}


def write_wheel(folder, name, version, library):
    stem = f"nvidia_{name}-{version}"
    with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: nvidia_{name}\nVersion: {version}")
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")
        if library:
            wheel.write(library, f"nvidia/cu13/lib/{library.name}")


class Machine:
    def __init__(self, root):
        self.root = root
        self.env = {"HOME": str(root), "PATH": "", "LD_LIBRARY_PATH": str(root / "driver")}

    def library(self, path, **options):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(
            ["cc", "-w", "-shared", "-fPIC", *(f"-D{k}={v}" for k, v in options.items()), SOURCE, "-o", file],
            check=True,
        )
        return file

    def driver(self, path="driver/libcuda.so.1", init="return 0", ceiling=13000, card=90, square="i", launch=0):
        return self.library(path, DRIVER=1, INIT=init, CEILING=ceiling, CARD=card, SQUARE=square, LAUNCH=launch)

    def toolkit(self, folder="driver", major=13, compile_status=0, cublas=True):
        if cublas:
            self.library(f"{folder}/libcublas.so.{major}")
        return self.library(f"{folder}/libnvrtc.so.{major}", NVRTC=major, COMPILE=compile_status)

    def first_on_path(self, folder):
        self.env["LD_LIBRARY_PATH"] = f"{self.root / folder}:{self.env['LD_LIBRARY_PATH']}"

    def report(self):
        done = subprocess.run([PROGRAM, "gpuinfo", "--json"], env=self.env, capture_output=True)
        report = json.loads(done.stdout)
        assert done.returncode == (0 if report["cuda_available"] else 1)
        assert all(finding["message"] and finding["fix"] for finding in report["findings"])
        return report

    def finding(self, code, works):
        report = self.report()
        assert report["cuda_available"] == works
        [finding] = [finding for finding in report["findings"] if finding["code"] == code]
        return finding["message"] + finding["fix"]


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    if machine.report()["drivers"]:
        pytest.skip("a real driver would stand in for the fakes")
    return machine


@pytest.mark.parametrize(
    ("folder", "variable", "value", "major"),
    [
        ("cuda/lib64", "CUDA_HOME", "cuda", 13),
        ("conda/targets/x86_64-linux/lib", "CONDA_PREFIX", "conda", 12),
        ("venv/lib/python3.12/site-packages/nvidia/cu13/lib", "PATH", "venv/bin", 13),
        (".local/lib/python3.10/site-packages/nvidia/cuda_nvrtc/lib", "UNUSED", "", 12),
        (".local/share/cuprite/cuda/cu13/nvidia/cu13/lib", "UNUSED", "", 13),
    ],
)
def test_a_healthy_machine_has_no_findings(machine, folder, variable, value, major):
    machine.driver()
    nvrtc = machine.toolkit(folder, major)
    machine.env[variable] = str(machine.root / value)
    report = machine.report()
    assert report["cuda_available"] and report["findings"] == [] and report["compilers"][0]["path"] == str(nvrtc)
    assert {library["name"]: library["present"] for library in report["libraries"]} == {
        "cuBLAS": True,
        "cuDNN": False,
        "cuFFT": False,
        "cuSOLVER": False,
    }


def test_a_stub_is_named_and_worked_round(machine):
    stub = machine.driver("cuda/stubs/libcuda.so", init="return 34")
    link = machine.root / "mine/libcuda.so.1"
    link.parent.mkdir()
    link.symlink_to(stub)
    machine.first_on_path("mine")
    assert f"Delete the link {link}" in machine.finding("stub-driver", works=False)
    machine.driver()
    machine.toolkit()
    machine.first_on_path("cuda/stubs")
    assert f"Take {stub.parent} out of LD_LIBRARY_PATH" in machine.finding("stub-driver", works=True)


@pytest.mark.parametrize(
    ("code", "works", "driver", "toolkit"),
    [
        ("driver-mismatch", False, {"init": "return 803"}, {}),
        ("driver-hang", False, {"init": "return 999"}, {}),
        ("driver-hang", False, {"init": "for (;;) sleep(9)"}, {}),
        ("driver-hang", False, {"init": "*(volatile int*)8 = 1"}, {}),
        ("out-of-memory", False, {"init": "return 2"}, {}),
        ("fabric-manager", False, {"init": "return 802"}, {}),
        ("mps", False, {"init": "return 805"}, {}),
        ("driver-too-old", False, {"ceiling": 11080}, {}),
        ("driver-too-old", False, {"ceiling": 12040}, {}),
        ("no-nvrtc", False, {}, None),
        ("nvrtc-builtins", False, {}, {"compile_status": 7}),
        ("unsupported-arch", False, {"card": 61}, {}),
        ("unsupported-arch", True, {"card": 120}, {}),
        ("no-cublas", True, {}, {"cublas": False}),
        ("self-test", False, {"square": 0}, {}),
    ],
)
def test_faults_are_named(machine, code, works, driver, toolkit):
    machine.driver(**driver)
    if toolkit is not None:
        machine.toolkit(**toolkit)
    assert machine.finding(code, works)


@pytest.mark.parametrize(
    ("driver", "toolkit", "code", "words"),
    [
        ({"init": "return 4321"}, {}, "driver-error", "4321 (CUDA_ERROR_FUTURE: a fault of the future)"),
        ({"launch": 4321}, {}, "self-test", "launching: a fault of the future (CUDA error 4321)"),
        ({"launch": -7}, {}, "self-test", "launching: unknown error (CUDA error -7)"),
        ({}, {"compile_status": 4321}, "self-test", "compiling: NVRTC: error 4321"),
    ],
)
def test_codes_from_a_newer_library_are_reported(machine, driver, toolkit, code, words):
    machine.driver(**driver)
    machine.toolkit(**toolkit)
    assert words in machine.finding(code, works=False)


def test_an_old_card_is_named_and_sent_to_no_driver_that_drops_it(machine):
    machine.driver(ceiling=11040, card=30)
    advice = machine.finding("unsupported-arch", works=False)
    assert re.search(r"Fake .* \(compute capability 3.0\) is too old", advice) and "Install" not in advice
    machine.driver(ceiling=11040, card=61)
    assert "580 and no later" in machine.finding("driver-too-old", works=False)


def test_the_device_setting_is_named(machine):
    machine.env["CUPRITE_DEVICE"] = "gpu"
    assert 'CUPRITE_DEVICE is "gpu"' in machine.finding("device-setting", works=False)
    assert "arrays run on the CPU" not in json.dumps(machine.report())


def test_arrays_fall_back_from_a_driver_that_crashes(machine):
    machine.driver(init="*(volatile int*)8 = 1")
    machine.toolkit()
    with Notebook(env=machine.env) as nb:
        nb.ok("let kept = 1;")
        ran = nb.ok("(ones(3).device(), kept)")
        assert ran.text == "(Cpu, 1)" and "crashed" in ran.stderr


def test_the_printed_command_fetches_the_libraries_whatever_pips_settings(machine):
    machine.driver()
    index = machine.root / "index"
    index.mkdir()
    for name, version in NVIDIA_WHEELS.items():
        write_wheel(index, name, version, machine.toolkit("made") if "nvrtc" in name else None)
    settings = machine.root / ".config/pip/pip.conf"
    settings.parent.mkdir(parents=True)
    settings.write_text(f"[global]\nno-index = true\nfind-links = {index}\n[install]\nuser = true\n")
    [command] = re.findall(r"`(.*install --cuda)`", machine.finding("no-nvrtc", works=False))
    subprocess.run(["/bin/sh", "-c", command], env=machine.env | {"PATH": str(Path(sys.executable).parent)}, check=True)
    assert machine.report()["cuda_available"]


def test_a_compat_library_and_hidden_devices(machine):
    machine.driver()
    machine.toolkit()
    machine.driver("cuda/compat/libcuda.so.1", init="return 803")
    machine.first_on_path("cuda/compat")
    assert "reboot does not help" in machine.finding("compat-shadow", works=True)
    machine.driver(init="return 100")
    machine.env["CUDA_VISIBLE_DEVICES"] = "-1"
    assert '"-1"' in machine.finding("hidden-devices", works=False)


def test_libraries_follow_the_card_and_not_the_newest_version(machine):
    machine.driver(card=61)
    machine.toolkit()
    older = machine.toolkit("older", major=12)
    machine.env["LD_LIBRARY_PATH"] += f":{older.parent}"
    report = machine.report()
    assert report["findings"] == [] and Path(report["libraries"][0]["path"]).parent == older.parent


def test_outside_text_stays_text_and_a_crash_leaves_the_kernel_usable(machine):
    machine.driver()
    machine.toolkit()
    with Notebook(env=machine.env) as nb:
        shown = nb.ok("%gpuinfo").displays[0]
        assert "All clear: Fake <b>\ufffd\ufffd</b>" in shown["text/plain"] and "Fake &lt;b&gt;" in shown["text/html"]
        assert "f64 arithmetic is 32 times slower" in shown["text/plain"]
        machine.driver(init="*(volatile int*)8 = 1")
        assert "crashed" in nb.value("%gpuinfo") and nb.value("gpuinfo().findings[0].code") == '"driver-hang"'
