"""The peers' side of training.py. `training_peers.py LIBRARY FOLDER NAME...` prints a line of JSON for each."""

import importlib
import json
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from peers import Library

RATE = 0.1
Workloads = dict[str, Callable[..., Any]]


def perceptron(relu: Callable[[Any], Any], p: list[Any], x: Any) -> Any:
    return relu(relu(x @ p[0] + p[1]) @ p[2] + p[3]) @ p[4] + p[5]


def convolutional(layer: Callable[[Any, Any], Any], p: list[Any], x: Any) -> Any:
    return layer(layer(x, p[0]), p[1]).reshape(len(x), -1) @ p[2]


def by_hand(x: Any, labels: Any, *p: Any) -> list[Any]:
    first = np.maximum(x @ p[0] + p[1], 0)
    second = np.maximum(first @ p[2] + p[3], 0)
    logits = second @ p[4] + p[5]
    third = np.exp(logits - logits.max(1, keepdims=True))
    third /= third.sum(1, keepdims=True)
    third[np.arange(len(x)), labels] -= 1
    third /= len(x)
    middle = (third @ p[4].T) * (second > 0)
    early = (middle @ p[2].T) * (first > 0)
    grads = [x.T @ early, early.sum(0), first.T @ middle, middle.sum(0), second.T @ third, third.sum(0)]
    return [param - RATE * gradient for param, gradient in zip(p, grads, strict=True)]


def in_pytorch(torch: Any) -> Workloads:
    functional = torch.nn.functional
    torch.backends.cudnn.allow_tf32 = False

    def step(network: Callable[..., Any], x: Any, labels: Any, *params: Any) -> list[Any]:
        p = [param.requires_grad_() for param in params]
        grads = torch.autograd.grad(functional.cross_entropy(network(p, x), labels), p)
        with torch.no_grad():
            return [param.sub(gradient, alpha=RATE) for param, gradient in zip(p, grads, strict=True)]

    def convolve(x: Any, filters: Any) -> Any:
        return functional.conv2d(x, filters, padding=1)

    dense = partial(step, partial(perceptron, torch.relu))
    images = partial(step, partial(convolutional, lambda x, w: functional.max_pool2d(torch.relu(convolve(x, w)), 2)))
    with_images: Workloads = {"convolution": convolve, "convolutional step": images}
    without = {f"{name}, no cuDNN": work for name, work in with_images.items()}
    return {"small step": dense, "large step": dense, "BF16 product": torch.matmul} | with_images | without


def in_jax(jax: Any) -> Workloads:
    xp, lax = jax.numpy, jax.lax

    def step(network: Callable[..., Any], x: Any, labels: Any, *params: Any) -> list[Any]:
        def loss(p: list[Any]) -> Any:
            return -xp.take_along_axis(jax.nn.log_softmax(network(p, x)), labels[:, None], 1).mean()

        return [param - RATE * gradient for param, gradient in zip(params, jax.grad(loss)(list(params)), strict=True)]

    def kinks(x: Any) -> Any:
        bent = abs(x) + 2 * xp.maximum(x, 0) + 3 * jax.nn.relu(x) + 5 * x.clip(-1, 1) + xp.where(x > 0, x * x, x)
        return bent.sum() + 7 * x.max(1).sum() + (x.sort(1) * x.cumsum(1)).sum() + x.prod(1).sum()

    def factorisations(a: Any) -> Any:
        positive = a @ a.T + xp.eye(len(a))
        values, vectors = xp.linalg.eigh(positive)
        u, s, vh = xp.linalg.svd(a, full_matrices=False)
        q, r = xp.linalg.qr(a.T)
        parts = [
            xp.linalg.solve(positive, a), xp.linalg.cholesky(positive), xp.linalg.slogdet(positive)[1],
            vectors**2 * values, (u * s**0.5) @ vh, q**2 @ r**2, xp.fft.irfft(xp.fft.rfft(a) ** 2),
        ]  # fmt: skip
        return sum(xp.sin(part).sum() for part in parts)

    def advance(_: int, u: Any) -> Any:
        spread = xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1) - 4 * u
        return u + 0.1 * spread + 0.05 * u * (1 - u * u)

    dense = partial(step, partial(perceptron, jax.nn.relu))
    return {
        "small step, jit": dense,
        "large step": dense,
        "kinks": jax.grad(kinks),
        "factorisations": jax.grad(factorisations),
        "simulation": jax.grad(lambda u: (lax.fori_loop(0, 100, advance, u) ** 2).sum()),
    }


def main() -> None:
    library = Library(sys.argv[1])
    workloads: Workloads = {"small step": by_hand}
    if library.name == "PyTorch":
        workloads = in_pytorch(library.xp)
    elif library.name == "JAX":
        workloads = in_jax(importlib.import_module("jax"))
    for name in filter(workloads.__contains__, sys.argv[3:]):
        with np.load(f"{sys.argv[2]}/{name}.npz") as file:
            inputs = [library.upload(array) for array in file.values()]
        if name.startswith("BF16"):
            inputs = [array.bfloat16() for array in inputs]
        if library.name == "PyTorch":
            library.xp.backends.cudnn.enabled = not name.endswith("no cuDNN")
        print(json.dumps(library.time(name, workloads[name], inputs)), flush=True)


if __name__ == "__main__":
    main()
