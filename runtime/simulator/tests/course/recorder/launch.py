"""Launches kernels on the card, through the driver alone. record.py runs this under each tool.

    python3 launch.py CUBINS RESULTS SECONDS KERNEL...

It prints `@@ KERNEL` before each launch, and writes the arrays to RESULTS/KERNEL.json after it.
A fault spoils the process, so it ends at the first one. It starts no launch after SECONDS.
"""

import ctypes
import functools
import json
import signal
import sys
import time
from ctypes import byref, c_size_t, c_uint64, c_void_p
from pathlib import Path

from launches import read_launches

# A broken kernel may hang the card, and only the end of the process stops it.
PATIENCE_SECONDS = 10

driver = ctypes.CDLL("libcuda.so.1")


class DriverError(Exception):
    pass


def main(cubins, results, seconds, *kernels):
    deadline = time.monotonic() + float(seconds)
    launches = {launch.kernel: launch for launch in read_launches()}
    context = c_void_p()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", byref(context), 0)
    call("cuCtxSetCurrent", context)
    for kernel in kernels:
        if time.monotonic() > deadline:
            break
        print(f"@@ {kernel}", flush=True)
        signal.alarm(PATIENCE_SECONDS if launches[kernel].is_broken else 0)
        try:
            outcome = {"arrays": run(cubins, launches[kernel])}
        except DriverError as error:
            outcome = {"error": str(error)}
        ctypes.CDLL(None).fflush(None)  # What the kernel printed.
        Path(results, f"{kernel}.json").write_text(json.dumps(outcome))
        if "error" in outcome:
            print(outcome["error"], flush=True)
            break
    signal.alarm(0)
    driver.cuDevicePrimaryCtxRelease_v2(0)


def run(cubins, launch):
    """The contents of each array after the launch, in hexadecimal."""
    function = c_void_p()
    module = load(Path(cubins, f"{launch.module}.cubin"))
    call("cuModuleGetFunction", byref(function), module, launch.kernel.encode())
    values, arrays = [], []
    for argument in launch.arguments():
        if argument.element:
            address, size = c_uint64(), c_size_t(len(argument.data))
            call("cuMemAlloc_v2", byref(address), size)
            call("cuMemcpyHtoD_v2", address, argument.data, size)
            arrays.append((address, size))
            values.append(address)
        else:
            values.append(ctypes.create_string_buffer(argument.data))
    pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
    shape = (*launch.grid, *launch.block, launch.shared_bytes)
    call("cuLaunchKernel", function, *shape, None, pointers, None)
    call("cuCtxSynchronize")
    return [take(address, size) for address, size in arrays]


@functools.cache
def load(cubin):
    module = c_void_p()
    call("cuModuleLoad", byref(module), bytes(cubin))
    return module


def take(address, size):
    contents = ctypes.create_string_buffer(size.value)
    call("cuMemcpyDtoH_v2", contents, address, size)
    call("cuMemFree_v2", address)
    return contents.raw.hex()


def call(function, *arguments):
    status = getattr(driver, function)(*arguments)
    if status:
        name = ctypes.c_char_p()
        driver.cuGetErrorName(status, byref(name))
        raise DriverError(f"{function}: {name.value.decode() if name.value else status}")


if __name__ == "__main__":
    main(*sys.argv[1:])
