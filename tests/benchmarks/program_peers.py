"""The peers' side of programs.py: the programs of runtime/examples/programs, in array Python.

`program_peers.py LIBRARY FOLDER [NAME...]` loads each program's inputs from FOLDER, and prints a line of JSON for it.
"""

import json
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from peers import Library

PROGRAMS: dict[str, Callable[..., Any]] = {}
# Their slices change shape in each turn, so JAX could only unroll them.
NOT_FOR_JAX = {"lu", "cholesky", "gram_schmidt", "substitution", "sparse_rows", "knapsack", "levinson"}
INNER = np.s_[1:-1, 1:-1]


def program(function: Callable[..., Any]) -> Callable[..., Any]:
    PROGRAMS[function.__name__] = function
    return function


def loop(xp: Any, start: int, end: int, step: Callable[..., tuple[Any, ...]], *state: Any) -> Any:
    """Calls `step(turn, *state)` for each new state."""
    if xp.__name__ == "jax.numpy":
        return sys.modules["jax"].lax.fori_loop(start, end, lambda turn, state: step(turn, *state), state)
    for turn in range(start, end):
        state = step(turn, *state)
    return state


def put(a: Any, index: Any, value: Any) -> Any:
    if hasattr(a, "at"):
        return a.at[index].set(value)
    a[index] = value
    return a


def subtract(a: Any, index: Any, value: Any) -> Any:
    if hasattr(a, "at"):
        return a.at[index].add(-value)
    a[index] -= value
    return a


def scatter_add(xp: Any, a: Any, index: Any, values: Any) -> Any:
    if hasattr(a, "at"):
        return a.at[index].add(values)
    if xp.__name__ == "torch":
        return a.index_add_(0, index, values)
    xp.add.at(a, index, values)
    return a


def flipped(a: Any) -> Any:
    return a.flip(0) if hasattr(a, "flip") else a[::-1]


def around(u: Any) -> tuple[Any, ...]:
    return u[1:-1, 2:], u[1:-1, :-2], u[2:, 1:-1], u[:-2, 1:-1]


@program
def jacobi(xp: Any, u: Any) -> Any:
    def step(_: Any, u: Any) -> Any:
        east, west, north, south = around(u)
        return (put(u, INNER, 0.25 * (east + west + north + south)),)

    return loop(xp, 0, 100, step, u + 0)[0]


@program
def heat_3d(xp: Any, u: Any) -> Any:
    def step(_: Any, u: Any) -> Any:
        i = slice(1, -1)
        total = u[2:, i, i] + u[:-2, i, i] + u[i, 2:, i] + u[i, :-2, i] + u[i, i, 2:] + u[i, i, :-2]
        return (put(u, (i, i, i), 0.25 * u[i, i, i] + 0.125 * total),)

    return loop(xp, 0, 20, step, u + 0)[0]


@program
def maxwell(xp: Any, ex: Any, ey: Any, hz: Any) -> Any:
    def step(turn: Any, ex: Any, ey: Any, hz: Any) -> Any:
        ey = subtract(put(ey, 0, 0.1 * turn), np.s_[1:], 0.5 * (hz[1:] - hz[:-1]))
        ex = subtract(ex, np.s_[:, 1:], 0.5 * (hz[:, 1:] - hz[:, :-1]))
        curl = ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
        return ex, ey, subtract(hz, np.s_[:-1, :-1], 0.7 * curl)

    return loop(xp, 0, 40, step, ex + 0, ey + 0, hz + 0)[2]


@program
def cavity(xp: Any, u: Any, v: Any, p: Any) -> Any:
    def relax(_: Any, p: Any, source: Any) -> Any:
        east, west, north, south = around(p)
        p = put(p, INNER, 0.25 * (east + west + north + south - source))
        p = put(p, np.s_[:, -1], p[:, -2])
        return put(put(p, 0, p[1]), -1, 0), source

    def step(_: Any, u: Any, v: Any, p: Any) -> Any:
        (ue, uw, un, us), (ve, vw, vn, vs) = around(u), around(v)
        p = loop(xp, 0, 10, relax, p, 0.5 * (ue - uw + vn - vs) - 0.05 * (un - us) * (ve - vw))[0]
        (pe, pw, pn, ps), uc, vc = around(p), u[INNER], v[INNER]
        du = 0.1 * (ue + uw + un + us - 4 * uc) - 0.5 * (pe - pw) + (uc * (uw - uc) + vc * (us - uc))
        dv = 0.1 * (ve + vw + vn + vs - 4 * vc) - 0.5 * (pn - ps) + (uc * (vw - vc) + vc * (vs - vc))
        return put(put(u, INNER, uc + 0.1 * du), -1, 1), put(v, INNER, vc + 0.1 * dv), p

    u, v, _ = loop(xp, 0, 5, step, u + 0, v + 0, p + 0)
    return u + v


@program
def reaction(xp: Any, u: Any, v: Any) -> Any:
    def laplacian(a: Any) -> Any:
        return xp.roll(a, 1, 0) + xp.roll(a, -1, 0) + xp.roll(a, 1, 1) + xp.roll(a, -1, 1) - 4 * a

    def step(_: Any, u: Any, v: Any) -> Any:
        rate = u * v * v
        du, dv = 0.16 * laplacian(u) - rate + 0.035 * (1 - u), 0.08 * laplacian(v) + rate - 0.1 * v
        return u + 0.5 * du, v + 0.5 * dv

    return loop(xp, 0, 30, step, u, v)[1]


@program
def orbits(xp: Any, position: Any, velocity: Any, mass: Any) -> Any:
    def step(_: Any, position: Any, velocity: Any) -> Any:
        d = position[None] - position[:, None]
        squared = (d * d).sum(2) + 0.01
        velocity = velocity + 1e-4 * (d * (mass / (squared * xp.sqrt(squared)))[..., None]).sum(1)
        return position + 0.01 * velocity, velocity

    return loop(xp, 0, 5, step, position, velocity)[1]


@program
def edges(xp: Any, picture: Any) -> Any:
    grey = 0.3 * picture[..., 0] + 0.59 * picture[..., 1] + 0.11 * picture[..., 2]
    down, along = grey[:-2] + 2 * grey[1:-1] + grey[2:], grey[:, :-2] + 2 * grey[:, 1:-1] + grey[:, 2:]
    gx, gy = down[:, 2:] - down[:, :-2], along[2:] - along[:-2]
    strength = xp.sqrt(gx * gx + gy * gy)
    return strength / strength.max()


@program
def recursive_blur(xp: Any, image: Any) -> Any:
    n = len(image)
    (image,) = loop(xp, 1, n, lambda j, a: (put(a, np.s_[:, j], 0.3 * a[:, j] + 0.7 * a[:, j - 1]),), image + 0)
    return loop(xp, 1, n, lambda i, a: (put(a, i, 0.3 * a[i] + 0.7 * a[i - 1]),), image)[0]


@program
def spectral_filter(xp: Any, signals: Any, window: Any, gain: Any) -> Any:
    filtered = xp.fft.irfft(xp.fft.rfft((signals - signals.mean(1)[:, None]) * window) * gain)
    return xp.log10((filtered * filtered).mean(1))


@program
def lu(xp: Any, a: Any) -> Any:
    a = a + 0
    for k in range(len(a) - 1):
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= xp.outer(a[k + 1 :, k], a[k, k + 1 :])
    return a


@program
def cholesky(xp: Any, a: Any) -> Any:
    lower = xp.zeros_like(a)
    for j in range(len(a)):
        column = a[j:, j] - lower[j:, :j] @ lower[j, :j]
        lower[j:, j] = column / xp.sqrt(column[0])
    return lower


@program
def gram_schmidt(xp: Any, a: Any) -> Any:
    a = a + 0
    for k in range(a.shape[1]):
        q = a[:, k] / xp.sqrt(a[:, k] @ a[:, k])
        a[:, k] = q
        a[:, k + 1 :] -= xp.outer(q, q @ a[:, k + 1 :])
    return a


@program
def substitution(xp: Any, lower: Any, b: Any) -> Any:
    x = xp.zeros_like(b)
    for i in range(len(b)):
        x[i] = (b[i] - lower[i, :i] @ x[:i]) / lower[i, i]
    return x


@program
def conjugate_gradient(xp: Any, b: Any) -> Any:
    def step(_: Any, x: Any, r: Any, p: Any, size: Any) -> Any:
        q = 4.1 * p - xp.roll(p, 1, 0) - xp.roll(p, -1, 0) - xp.roll(p, 1, 1) - xp.roll(p, -1, 1)
        alpha = size / (p * q).sum()
        x, r = x + alpha * p, r - alpha * q
        new_size = (r * r).sum()
        return x, r, r + new_size / size * p, new_size

    return loop(xp, 0, 30, step, xp.zeros_like(b), b, b, (b * b).sum())[0]


@program
def sparse_rows(xp: Any, values: Any, columns: Any, x: Any) -> Any:
    mean, y = len(values) // len(x), xp.zeros_like(x)
    for i in range(len(x)):
        row = slice(i * mean, (i + 1) * mean - i % 7)
        y[i] = values[row] @ x[columns[row]]
    return y


@program
def page_rank(xp: Any, sources: Any, targets: Any, start: Any) -> Any:
    links = scatter_add(xp, xp.ones_like(start), sources, xp.ones_like(sources, dtype=start.dtype))

    def step(_: Any, rank: Any) -> Any:
        return (0.15 + 0.85 * scatter_add(xp, xp.zeros_like(start), targets, (rank / links)[sources]),)

    return loop(xp, 0, 10, step, start)[0]


@program
def shortest_paths(xp: Any, d: Any) -> Any:
    return loop(xp, 0, len(d), lambda k, d: (xp.minimum(d, d[:, k][:, None] + d[k]),), d)[0]


@program
def knapsack(xp: Any, best: Any) -> Any:
    best = best + 0
    for item in range(200):
        weight = 1 + item * 37 % 101
        best[weight:] = xp.maximum(best[weight:], best[:-weight] + item * 53 % 89)
    return best


@program
def viterbi(xp: Any, moves: Any, seen: Any) -> Any:
    return loop(xp, 1, len(seen), lambda t, score: (xp.amax(score[:, None] + moves, 0) + seen[t],), seen[0])[0]


@program
def levinson(xp: Any, noise: Any) -> Any:
    r = noise / len(noise)
    y, alpha, beta = xp.zeros_like(r), -r[0], 1
    y[0] = alpha
    for k in range(1, len(r)):
        beta = beta * (1 - alpha * alpha)
        alpha = -(r[k] + flipped(r[:k]) @ y[:k]) / beta
        y[:k] += alpha * flipped(y[:k])
        y[k] = alpha
    return y


def squared_distances(a: Any, b: Any) -> Any:
    d = a[:, None] - b[None]
    return (d * d).sum(2)


@program
def k_means(xp: Any, points: Any, centres: Any, labels: Any) -> Any:
    def step(_: Any, centres: Any) -> Any:
        member = squared_distances(points, centres).argmin(1)[:, None] == labels
        member = member.to(points.dtype) if xp.__name__ == "torch" else member.astype(points.dtype)
        return (member.T @ points / (member.sum(0)[:, None] + 1e-9),)

    return loop(xp, 0, 5, step, centres)[0]


@program
def nearest(xp: Any, a: Any, b: Any) -> Any:
    return xp.sqrt(xp.amin(squared_distances(a, b), 1))


@program
def option_paths(xp: Any, shocks: Any, strikes: Any) -> Any:
    prices = xp.exp((0.001 + 0.05 * (shocks - 0.5)).cumsum(1))
    return xp.clip(prices.mean(1)[:, None] - (0.5 + strikes), 0, None).mean(0)


@program
def softmax(xp: Any, m: Any) -> Any:
    e = xp.exp(m - xp.amax(m, -1)[..., None])
    return e / e.sum(-1)[..., None]


@program
def layer_norm(xp: Any, x: Any, gain: Any, bias: Any) -> Any:
    variance = x.var(1, correction=0) if xp.__name__ == "torch" else x.var(1)
    return (x - x.mean(1)[:, None]) / xp.sqrt(variance[:, None] + 1e-5) * gain + bias


@program
def perceptron(xp: Any, x: Any, first: Any, second: Any) -> Any:
    h = (x - 0.5) @ (first - 0.5)
    gelu = 0.5 * h * (1 + xp.tanh(0.79788456 * (h + 0.044715 * h * h * h)))
    return softmax(xp, 0.1 * (gelu @ second))


@program
def attention(xp: Any, q: Any, k: Any, v: Any) -> Any:
    return softmax(xp, q @ k.swapaxes(1, 2) * 0.125) @ v


def main() -> None:
    library = Library(sys.argv[1])
    for name in sys.argv[3:]:
        if library.name != "JAX" or name not in NOT_FOR_JAX:
            with np.load(f"{sys.argv[2]}/{name}.npz") as file:
                inputs = [library.upload(array) for array in file.values()]
            print(json.dumps(library.time(name, partial(PROGRAMS[name], library.xp), inputs)), flush=True)


if __name__ == "__main__":
    main()
