"""What arrays do when a card is slow, full or failing, against a fake of CUDA and its libraries."""

import os
import subprocess
from pathlib import Path

import pytest
from client import Notebook

LIBRARIES = ["libnvrtc.so.13", "libcublas.so.13", "libcufft.so.12", "libcusolver.so.12"]
# Leaves 200 of the card's 256 MiB idle in the pool.
FILL_THE_POOL = "drop(zeros(200 << 20).astype(U8).copy());"
SLOW_KERNEL = "%%cuda\n__global__ void slow() {}"


class FakeGpu(Notebook):
    def __init__(self, folder, log, **settings):
        self.log = log
        log.write_text("")
        faults = {f"FAKE_{name.upper()}": str(value) for name, value in settings.items()}
        places = {"LD_LIBRARY_PATH": str(folder), "CUDA_HOME": str(folder), "FAKE_LOG": str(log)}
        super().__init__(env=os.environ | faults | places | {"CUPRITE_DEVICE": "gpu"})

    def calls(self, name):
        return self.log.read_text().split().count(name)


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    """One file under every name, so that they share their state."""
    folder = tmp_path_factory.mktemp("fake_gpu")
    driver = folder / "libcuda.so.1"
    source = Path(__file__).with_name("fake_gpu.c")
    subprocess.run(["cc", "-w", "-std=gnu17", "-shared", "-fPIC", source, "-o", driver], check=True)
    for name in LIBRARIES:
        os.link(driver, folder / name)
    return folder


@pytest.fixture
def card(libraries, tmp_path):
    return lambda **settings: FakeGpu(libraries, tmp_path / "log", **settings)


def test_a_loop_of_slow_kernels_stops_and_keeps_variables(card):
    with card(slow_ms=100) as nb:
        nb.ok(SLOW_KERNEL)
        nb.ok("let kept = array([1, 2, 3]);")
        ran = nb.interrupted('println!("go"); for _ in 0..100_000 { unsafe { slow.launch(1, 1, ()) } }')
        assert "still running" not in ran.stderr
        assert nb.value("kept.to_vec::<i32>()") == "[1, 2, 3]"


def test_dynamic_shared_memory_is_asked_for_and_missed(card):
    with card(static_shared=40 << 10) as nb:
        nb.ok("%%cuda\n__global__ void tiled() {\n  extern __shared__ float tile[];\n}")
        assert nb.ok("unsafe { tiled.shared(12 << 10).launch(1, 1, ()) }").stderr == ""
        warning = nb.ok("unsafe { tiled.launch(1, 1, ()) }").stderr
        assert "line 3" in warning and "tiled.shared(bytes)" in warning and nb.calls("tiled") == 2


def test_what_a_kernel_prints_shows_in_the_cell_that_launched_it(card):
    with card(slow_ms=50) as nb:
        nb.ok(SLOW_KERNEL + "\n__global__ void say() {}")
        for rest in ["", "unsafe { slow.launch(1, 1, ()) };"]:
            assert nb.ok("unsafe { say.launch(1, 1, ()) };" + rest).stdout == "said\n"


def test_the_watchdog_is_named(card):
    with card(watchdog=1) as nb:
        nb.ok(SLOW_KERNEL)
        assert "a watchdog stops any kernel" in nb.error("unsafe { slow.launch(1, 1, ()) };")


def test_slow_products_stop_and_keep_variables(card):
    with card() as nb:
        nb.ok("let kept = array([1, 2, 3]); let small = ones((1200, 1200)); let large = ones((3800, 3800));")
        ran = nb.interrupted('println!("go"); for _ in 0..100_000 { small.matmul(&small); }')
        assert "still running" not in ran.stderr and nb.calls("gemm") > 0
        # By itself this product takes longer than an interrupt may.
        ran = nb.interrupted('drop(small); println!("go"); large.matmul(&large)')
        assert "still running" not in ran.stderr
        assert nb.value("kept.to_vec::<i32>()") == "[1, 2, 3]"


def test_variables_outlive_a_kernel_that_does_not_end(card):
    with card(slow_ms=3_600_000) as nb:
        nb.ok(SLOW_KERNEL)
        nb.ok("let kept = vec![1, 2, 3];")
        ran = nb.interrupted('println!("go"); unsafe { slow.launch(1, 1, ()) };')
        assert "The GPU is still running a kernel" in ran.stderr
        assert nb.value("kept.len()") == "3"


def test_libraries_and_modules_get_the_memory_that_the_pool_holds_idle(card):
    with card(large_modules=1) as nb:
        nb.ok("zeros(100 << 20).astype(U8).copy();")
        for work in ["eye(64).matmul(eye(64))", "fft::fft(ones(64))", "arange(5).cumsum(0)"]:
            assert nb.ok(f"{FILL_THE_POOL} {work}.eval();").stderr == ""
        assert (nb.calls("gemm"), nb.calls("fft")) == (1, 1)


def test_a_library_that_had_no_room_starts_once_there_is(card):
    with card() as nb:
        ran = nb.ok("let hog = zeros(200 << 20).astype(U8).copy(); let a = eye(64); a.matmul(&a);")
        assert "cuBLAS does not start" in ran.stderr and "drop an array" in ran.stderr
        assert "install" not in ran.stderr and (nb.calls("matmul"), nb.calls("gemm")) == (1, 0)
        assert "out of memory on gpu:0: CUDA has too little for a Fourier" in nb.error("fft::fft(&a);")
        nb.ok("drop(hog); a.matmul(&a); fft::fft(&a);")
        assert (nb.calls("gemm"), nb.calls("fft")) == (1, 1)


def test_a_driver_that_would_spill_into_host_memory_is_not_let(card):
    with card(spill=1) as nb:
        assert "out of memory on gpu:0" in nb.error("zeros(300 << 20).astype(U8).copy();")
        many_small = "let all: Vec<Array> = (0..3000).map(|_| zeros(100_000).astype(U8).copy()).collect();"
        assert "out of memory on gpu:0" in nb.error(many_small)
        nb.ok(f"{FILL_THE_POOL} zeros(150 << 20).astype(U8).copy();")


def test_an_error_code_of_a_newer_library_is_an_error(card):
    with card() as nb:
        nb.ok("let kept = 7;")
        for code in [17, 20, 4321]:
            cell = f'unsafe {{ std::env::set_var("FAKE_FFT_ERROR", "{code}") }}; fft::fft(ones(8));'
            assert f"cuFFT failed on 1 rows of 8 with its error {code}" in nb.error(cell)
        assert nb.value("kept") == "7"


def test_matrices_that_the_batched_routines_give_up_on_take_the_slower_ones(card):
    with card() as nb:
        nb.ok("linalg::svd(ones((5, 3, 3))); free_unused_memory(); linalg::eigh(ones((5, 3, 3)));")
        assert (nb.calls("batched"), nb.calls("single")) == (2, 2)
