"""Evaluates NumPy expressions for the Rust tests.

Each input line is an expression over the arrays in inputs.npz. Its value goes to result.npy.
The reply is a line: "ok", or the exception.
"""

import sys
import warnings

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

warnings.simplefilter("ignore")


def updated(array, statement, **names):
    """A copy of `array`, called u, after a statement."""
    copy = array.copy()
    exec(statement, {"np": np, "u": copy, **names})
    return copy


def convolve2d(image, taps):
    padded = np.pad(image, [(size - 1, size - 1) for size in taps.shape])
    return np.einsum("ijkl,kl->ij", sliding_window_view(padded, taps.shape), taps[::-1, ::-1])


for line in sys.stdin:
    try:
        with np.load("inputs.npz") as file:
            inputs = dict(file)
        names = {"np": np, "scipy": scipy, "convolve2d": convolve2d, **inputs}
        names["updated"] = lambda array, statement, inputs=inputs: updated(array, statement, **inputs)
        np.save("result.npy", np.asarray(eval(line, names)))
        print("ok", flush=True)
    except Exception as error:
        print(repr(error), flush=True)
