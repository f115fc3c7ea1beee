"""Faults in JAX loops, and a healthy one."""

import itertools
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp

from workloads.planted.run import Run, case, spin

_BATCH = jnp.ones((512, 768))


def _update(weights: Any, batch: Any, rate: float = 0.01) -> Any:
    def loss(weights: Any) -> Any:
        hidden = batch
        for index, weight in enumerate(weights):
            with jax.named_scope(f"layer_{index}"):
                hidden = jnp.tanh(hidden @ weight)
        return jnp.mean(hidden**2)

    return jax.tree.map(lambda weight, gradient: weight - rate * gradient, weights, jax.grad(loss)(weights))


def _trainer(update: Callable[..., Any], width: int = 768, depth: int = 2) -> Callable[..., None]:
    weights = [jnp.eye(width) * 0.5] * depth

    def train(*arguments: Any) -> None:
        nonlocal weights
        weights = [weight.block_until_ready() for weight in update(weights, *arguments)]

    return train


@case("compilation", "_update", fix="static_argnums", framework="jax")
def static_argument(run: Run) -> float:
    train = _trainer(jax.jit(_update, static_argnums=() if run.fixed else 2))
    rates = (0.01 * 0.99**number for number in itertools.count())
    return run.loop(lambda rate: train(_BATCH, rate), rates, marked=True, steps=8)


@case("eager", fix="@jax.jit", framework="jax")
def without_jit(run: Run) -> float:
    train = _trainer(jax.jit(_update) if run.fixed else _update, 256, 12)
    return run.loop(train, itertools.repeat(jnp.ones((128, 256))), marked=True, steps=8)


@case("input", fix="ThreadPoolExecutor", framework="jax")
def blocking_loader(run: Run) -> float:
    def load() -> Iterator[Any]:
        while True:
            time.sleep(0.03)
            yield _BATCH

    def prefetched(batches: Iterator[Any]) -> Iterator[Any]:
        with ThreadPoolExecutor(1) as pool:
            coming = pool.submit(next, batches)
            while True:
                batch, coming = coming.result(), pool.submit(next, batches)
                yield batch

    return run.loop(_trainer(jax.jit(_update)), prefetched(load()) if run.fixed else load(), marked=True)


@case("python", "log_metrics", fix="% 100", framework="jax")
def logging_each_step(run: Run) -> float:
    train = _trainer(jax.jit(_update))

    def log_metrics() -> None:
        spin(15)

    def step(number: int) -> None:
        train(_BATCH)
        if not run.fixed or number % 100 == 0:
            log_metrics()

    return run.loop(step, itertools.count())


@case("compute", framework="jax")
def healthy_jax(run: Run) -> float:
    return run.loop(_trainer(jax.jit(_update)), itertools.repeat(_BATCH))
