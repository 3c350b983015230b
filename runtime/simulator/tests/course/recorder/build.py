"""Compiles kernels/ to ptx/, and assembles that PTX for a card. Needs no GPU.

    python3 build.py SITE_PACKAGES CUBINS [ARCHITECTURE]

SITE_PACKAGES holds NVIDIA's CUDA 12 wheels, as Cuprite's environment does.
"""

import ctypes
import gzip
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from launches import COURSE

# As `%%cuda` compiles for the simulator.
OPTIONS = ["--gpu-architecture=sm_80", "--std=c++17", "-lineinfo", "-default-device"]
HEADER_WHEELS = ["cuda_runtime", "cuda_nvcc", "cuda_cccl", "curand"]
# Unoptimised machine code has one memory instruction for each of the PTX's.
LEVELS = {"optimised": "-O3", "unoptimised": "-O0"}


def main(site, cubins, architecture="sm_90"):
    wheels = Path(site).resolve() / "nvidia"
    (COURSE / "ptx").mkdir(exist_ok=True)
    for source in sorted((COURSE / "kernels").glob("*.cu")):
        ptx = without_unused_tables(compile_to_ptx(wheels, source.read_bytes()))
        ptx = ptx.replace(f"{wheels}/", "")
        ptx = re.sub(r'"[^"]*/kernel\.cu"', '"kernel.cu"', ptx)
        packed = gzip.compress(ptx.encode(), mtime=0)
        (COURSE / "ptx" / f"{source.stem}.ptx.gz").write_bytes(packed)
        for level, flag in LEVELS.items():
            cubin = Path(cubins) / level / f"{source.stem}.cubin"
            assemble(wheels, ptx, [flag, f"-arch={architecture}"], cubin)


def compile_to_ptx(wheels, source):
    libraries = wheels / "cuda_nvrtc/lib"
    ctypes.CDLL(next(libraries.glob("libnvrtc-builtins.so.*")))
    nvrtc = ctypes.CDLL(libraries / "libnvrtc.so.12")
    program = ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, b"kernel.cu", 0, None, None)

    def fetch(what):
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, text)
        return text.value.decode()

    options = OPTIONS + [f"-I{wheels / wheel}/include" for wheel in HEADER_WHEELS]
    pointers = (ctypes.c_char_p * len(options))(*map(str.encode, options))
    if nvrtc.nvrtcCompileProgram(program, len(options), pointers):
        sys.exit(fetch("ProgramLog"))
    return fetch("PTX")


def without_unused_tables(ptx):
    """cuRAND's header defines a megabyte of tables, most of which no kernel here names."""
    for table in re.finditer(r"^\.(?:global|const) .* (\w+)\[\d+\] = .*\n", ptx, re.MULTILINE):
        if len(re.findall(rf"\b{table[1]}\b", ptx)) == 1:
            ptx = ptx.replace(table[0], "")
    return ptx


def assemble(wheels, ptx, flags, cubin):
    cubin.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", suffix=".ptx") as file:
        file.write(ptx)
        file.flush()
        command = [wheels / "cuda_nvcc/bin/ptxas", "-lineinfo", *flags, file.name, "-o", cubin]
        subprocess.run(command, check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
