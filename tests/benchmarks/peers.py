"""The peers' side of arrays.py: the programs of runtime/examples/workloads.rs, for each library.

`peers.py LIBRARY FOLDER [NAME...]` loads the inputs in FOLDER and prints a line of JSON for each workload.
"""

import importlib
import inspect
import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np


def black_scholes(xp: Any, spot: Any, strike: Any, years: Any) -> Any:
    rate, volatility = 0.02, 0.3

    def normal_cdf(d: Any) -> Any:
        k = 1.0 / (1.0 + 0.2316419 * abs(d))
        polynomial = k * (0.319381530 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
        tail = 0.3989422804014327 * xp.exp(-0.5 * d * d) * polynomial
        return xp.where(d > 0, 1.0 - tail, tail)

    spread = volatility * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + (rate + 0.5 * volatility * volatility) * years) / spread
    return spot * normal_cdf(d1) - strike * xp.exp(-rate * years) * normal_cdf(d1 - spread)


def repeat(xp: Any, times: int, step: Callable[[Any], Any], state: Any, unroll: int = 1) -> Any:
    """A loop. JAX fuses only the steps that it unrolls, and is very slow to compile them all."""
    if xp.__name__ == "jax.numpy":
        loop = importlib.import_module("jax.lax").fori_loop
        return loop(0, times, lambda _, state: step(state), state, unroll=unroll)
    for _ in range(times):
        state = step(state)
    return state


def mandelbrot(xp: Any, cr: Any, ci: Any) -> Any:
    def step(state: Any) -> Any:
        zr, zi, count = state
        inside = zr * zr + zi * zi <= 4.0
        zr, zi = xp.where(inside, zr * zr - zi * zi + cr, zr), xp.where(inside, 2.0 * zr * zi + ci, zi)
        return zr, zi, xp.where(inside, count + 1.0, count)

    return repeat(xp, 200, step, (xp.zeros_like(cr), xp.zeros_like(cr), xp.zeros_like(cr)), unroll=10)[2]


def n_body(xp: Any, position: Any, mass: Any) -> Any:
    d = position[None] - position[:, None]
    weight = mass * ((d * d).sum(2) + 0.01) ** -1.5
    return (d * weight[..., None]).sum(1)


def neighbours(m: Any) -> Any:
    return 0.25 * (m[:-2, 1:-1] + m[2:, 1:-1] + m[1:-1, :-2] + m[1:-1, 2:])


def heat(xp: Any, plate: Any, steps: int = 500) -> Any:
    def step(u: Any) -> Any:
        if xp.__name__ == "jax.numpy":
            return u.at[1:-1, 1:-1].set(neighbours(u))
        u[1:-1, 1:-1] = neighbours(u)
        return u

    return repeat(xp, steps, step, plate + 0)


def softmax(xp: Any, m: Any) -> Any:
    e = xp.exp(m - xp.amax(m, 1)[:, None])
    return e / e.sum(1)[:, None]


def life(xp: Any, m: Any) -> Any:
    cells = (m > 0.5).astype("u1")
    for _ in range(10):
        columns = cells + xp.roll(cells, 1, 0) + xp.roll(cells, -1, 0)
        around = columns + xp.roll(columns, 1, 1) + xp.roll(columns, -1, 1) - cells
        cells = ((around == 3) | (around == 2) & (cells == 1)).astype("u1")
    return cells


def layer_norm(xp: Any, x: Any) -> Any:
    x = x[: min(8192, len(x) // 4096) * 4096].reshape(-1, 4096)
    if xp.__name__ == "torch":
        return xp.nn.functional.layer_norm(x, (4096,), x[0], x[1])
    return (x - x.mean(1)[:, None]) / xp.sqrt(x.var(1)[:, None] + 1e-5) * x[0] + x[1]


def rolled(xp: Any, u: Any) -> Any:
    return 0.25 * (xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1))


def short_rows(length: int, xp: Any, x: Any, y: Any) -> Any:
    x, y = (v[: len(v) // length * length].reshape(-1, length) for v in (x, y))
    return (xp.exp(-x * x) * y).sum(1)


def function_of(name: str, xp: Any, x: Any) -> Any:
    return getattr(xp, name)(x, *{"pow": [x], "atan2": [0.5], "hypot": [0.5]}.get(name, []))


def function_of_double(name: str, xp: Any, double: Any) -> Any:
    return function_of(name, xp, double)


SHORT_ROWS = {f"formula over rows of {n}": partial(short_rows, n) for n in [2, 3, 4, 5, 8, 12, 17, 24, 32]}
FUNCTION_NAMES = "exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh atanh cbrt sqrt"
VECTOR_FUNCTIONS = {
    f"{name} of {dtype}": partial(function, name)
    for name in [*FUNCTION_NAMES.split(), "pow", "atan2", "hypot"]
    for dtype, function in [("F32", function_of), ("F64", function_of_double)]
}


def tall(x: Any) -> Any:
    return x[:8_000_000].reshape(-1, 8)


def wide(x: Any) -> Any:
    return x[:8_000_000].reshape(8, -1)


# Parameters after the first name the inputs. `host` is x in ordinary memory.
WORKLOADS: dict[str, Callable[..., Any]] = {
    "first call": lambda xp, small: xp.exp(-small * small) * xp.sin(small) + 2.0 * small,
    "copy": lambda xp, x: x.copy(),
    "ones": lambda xp, x: xp.ones(len(x), dtype=xp.float64),
    "small exp": lambda xp, small: xp.exp(small),
    "tiny product": lambda xp, a, b: a * b,
    "product": lambda xp, x, y: x * y,
    "formula": lambda xp, x, y, z: xp.exp(-x * x) * xp.sin(y) + 2.0 * z,
    "sum": lambda xp, x: x.sum(),
    "count": lambda xp, x, y: (x * x + y * y < 1).sum(),
    "column sums": lambda xp, m: m.sum(0),
    "row sums": lambda xp, m: m.sum(1),
    "transpose": lambda xp, m: m + m.T,
    "stencil": lambda xp, m: neighbours(m),
    "softmax": softmax,
    "uniform": lambda xp, x, generator: generator.random(len(x), dtype=xp.float32),
    "cumsum": lambda xp, x: x.cumsum(0),
    "sort": lambda xp, x: xp.sort(x),
    "matmul": lambda xp, square: square @ square,
    "upload": lambda xp, host: xp.asarray(host),
    "download": lambda xp, x: x.get()[:1],
    "odd product": lambda xp, x, y: x[1:] * y[:-1],
    "odd row sums": lambda xp, odd: odd.sum(1),
    "odd column sums": lambda xp, odd: odd.sum(0),
    "odd transpose": lambda xp, odd: odd + odd.T,
    "f64 formula": lambda xp, double: xp.exp(-double * double) + 2.0 * double,
    "f64 sum": lambda xp, double: double.sum(),
    "f64 cumsum": lambda xp, double: double.cumsum(0),
    "rows of 8: row sums": lambda xp, x: tall(x).sum(1),
    "rows of 8: column sums": lambda xp, x: tall(x).sum(0),
    "rows of 8: softmax": lambda xp, x: softmax(xp, tall(x)),
    "rows of 8: cumsum": lambda xp, x: tall(x).cumsum(1),
    "8 rows: row sums": lambda xp, x: wide(x).sum(1),
    "8 rows: column sums": lambda xp, x: wide(x).sum(0),
    "8 rows: softmax": lambda xp, x: softmax(xp, wide(x)),
    "8 rows: cumsum": lambda xp, x: wide(x).cumsum(1),
    "stepped product": lambda xp, x, y: x[::2] * y[1::2],
    "stepped sum": lambda xp, m: m[::2, ::3].sum(),
    "rows of 3: row sums": lambda xp, points: points.sum(1),
    "rows of 3: matmul": lambda xp, points, m: points @ m[:3, :3],
    "argmax": lambda xp, x: x.argmax(),
    "row variances": lambda xp, m: m.var(1),
    "filter": lambda xp, v: v[v > 0.5],
    "take": lambda xp, v, index: v[index],
    "histogram": lambda xp, v: xp.histogram(v, 100)[0],
    "searchsorted": lambda xp, edges, v: xp.searchsorted(edges, v),
    "integer sort": lambda xp, index: xp.sort(index),
    "f64 sort": lambda xp, double, v: xp.sort(double[: len(v)]),
    "normal": lambda xp, v, generator: generator.standard_normal(len(v), dtype=xp.float32),
    "permutation": lambda xp, v: xp.random.permutation(len(v)),
    "convolve": lambda xp, v, edges: xp.convolve(v, edges, "same"),
    "rfft": lambda xp, m: xp.fft.rfft(m)[0].real,
    "tiny inverses": lambda xp, tiny: xp.linalg.inv(tiny),
    "tiny SVDs": lambda xp, tiny: xp.linalg.svd(tiny)[1],
    "stack": lambda xp, m: xp.stack(list(m[:200])),
    "Life": life,
    "Black-Scholes": black_scholes,
    "Mandelbrot": mandelbrot,
    "N-body": n_body,
    "heat": lambda xp, plate: heat(xp, plate),
    "layer norm": layer_norm,
    **SHORT_ROWS,
    "Jacobi": lambda xp, plate: heat(xp, plate[:128, :128], 1000),
    "Jacobi, jit": lambda xp, plate: heat(xp, plate[:128, :128], 1000),
    "Mandelbrot, jit": mandelbrot,
    "map, jit": lambda xp, cr: repeat(xp, 200, lambda u: xp.sin(1.5 * u) + 0.25 * u, xp.sin(abs(cr)), unroll=10),
    "rolled stencil, jit": lambda xp, cr: repeat(xp, 200, partial(rolled, xp), xp.sin(abs(cr))),
    "tanh formula": lambda xp, x: 0.5 * x * (1.0 + xp.tanh(0.8 * (x + 0.04 * x * x * x))),
    **VECTOR_FUNCTIONS,
}


class Library:
    """How one library runs a workload and waits for it."""

    def __init__(self, name: str) -> None:
        self.name = name
        module = {"CuPy": "cupy", "PyTorch": "torch", "JAX": "jax.numpy"}.get(name, "numpy")
        self.xp: Any = importlib.import_module(module)
        self.workloads = dict(WORKLOADS)
        self.extras: dict[str, Any] = {}
        if name in ("CuPy", "NumPy"):
            self.extras["generator"] = self.xp.random.default_rng(1)
        elif name == "PyTorch":
            self.workloads |= {
                "ones": lambda xp, x: xp.ones(len(x), dtype=xp.float64, device="cuda"),
                "softmax": lambda xp, m: xp.softmax(m, 1),
                "uniform": lambda xp, x: xp.rand(len(x), device="cuda"),
                "sort": lambda xp, x: xp.sort(x).values,
                "upload": lambda xp, host: xp.from_numpy(host).cuda(),
                "download": lambda xp, x: x.cpu()[:1],
            }
        elif name == "JAX":
            self.jax: Any = importlib.import_module("jax")
            self.jax.config.update("jax_enable_x64", True)
            self.jax.config.update("jax_default_matmul_precision", "highest")
            self.extras["key"] = self.jax.random.key(1)
            self.workloads["uniform"] = lambda xp, x, key: self.jax.random.uniform(key, x.shape, xp.float32)
            del self.workloads["upload"], self.workloads["download"]
        else:
            evaluate = importlib.import_module("numexpr").evaluate
            self.workloads = {
                "small exp": lambda xp, small: evaluate("exp(small)"),
                "product": lambda xp, x, y: evaluate("x * y"),
                "formula": lambda xp, x, y, z: evaluate("exp(-x * x) * sin(y) + 2 * z"),
                "count": lambda xp, x, y: evaluate("x * x + y * y < 1").sum(),
                "transpose": lambda xp, m: evaluate("m + t", {"m": m, "t": m.T}),
                "stencil": lambda xp, m: evaluate(
                    "(a + b + c + d) / 4", {"a": m[:-2, 1:-1], "b": m[2:, 1:-1], "c": m[1:-1, :-2], "d": m[1:-1, 2:]}
                ),
            }

    def upload(self, array: Any) -> Any:
        return self.xp.from_numpy(array).cuda() if self.name == "PyTorch" else self.xp.asarray(array)

    def wait(self, result: Any) -> None:
        if self.name == "JAX":
            self.jax.block_until_ready(result)
        elif self.name == "PyTorch":
            self.xp.cuda.synchronize()
        elif self.name == "CuPy":
            self.xp.cuda.Device().synchronize()

    def measure(self, name: str, inputs: dict[str, Any]) -> dict[str, Any]:
        function = partial(self.workloads[name], self.xp)
        arguments = [inputs[parameter] for parameter in inspect.signature(function).parameters]
        return self.time(name, function, arguments)

    def time(self, name: str, function: Callable[..., Any], arguments: list[Any]) -> dict[str, Any]:
        work = self.jax.jit(function) if self.name == "JAX" else function

        def batch(loops: int) -> float:
            start = time.perf_counter()
            for _ in range(loops - 1):
                work(*arguments)
            self.wait(work(*arguments))
            return (time.perf_counter() - start) / loops

        pool = self.xp.get_default_memory_pool() if self.name == "CuPy" else None
        held = pool.free_all_blocks() or pool.total_bytes() if pool else 0
        first = batch(1)
        peak = pool.total_bytes() - held if pool else 0
        loops = max(1, int(0.02 / batch(max(1, int(0.005 / batch(1))))))
        flat = work(*arguments)
        flat = (flat[0] if isinstance(flat, list) else flat).reshape(-1)
        sample = flat[:: len(flat) // 1000 + 1].tolist()
        del flat
        seconds = statistics.median(batch(loops) for _ in range(7))
        return {"name": name, "seconds": seconds, "first": first, "peak": peak, "sample": sample}


def main() -> None:
    library = Library(sys.argv[1])
    with np.load(f"{sys.argv[2]}/inputs.npz") as file:
        inputs = {name: library.upload(array) for name, array in file.items()} | library.extras | {"host": file["x"]}
    for name in filter(library.workloads.__contains__, sys.argv[3:]):
        print(json.dumps(library.measure(name, inputs)), flush=True)


if __name__ == "__main__":
    main()
