"""JAX training loops, with and without step markers."""

import itertools
from typing import Any

import jax
import jax.numpy as jnp

from workloads import Truth
from workloads.clock import timed_steps

_STEPS = 10
_weights = jnp.eye(512) * 0.5
_batch = jnp.ones((512, 512))


def _loss(weights: Any, batch: Any) -> Any:
    return jnp.mean(jnp.tanh(jnp.tanh(batch @ weights) @ weights) ** 2)


@jax.jit
def update(weights: Any, batch: Any) -> Any:
    return weights - 0.01 * jax.grad(_loss)(weights, batch)


def unmarked(logdir: str) -> Truth:
    """From cold, with small jitted helpers around the update."""
    key = jax.random.key(0)

    def step() -> None:
        nonlocal key
        key, noise = jax.random.split(key)
        update(_weights, _batch + jax.random.normal(noise, (512,))).block_until_ready()

    with jax.profiler.trace(logdir):
        return {"train_step_ms": timed_steps(step, _STEPS)}


def asynchronous(logdir: str) -> Truth:
    """Nothing waits until the end, so the calls return long before their work is done."""
    weights = update(_weights, _batch).block_until_ready()

    def train() -> None:
        latest = weights
        for _ in range(_STEPS):
            latest = update(latest, _batch)
        latest.block_until_ready()

    with jax.profiler.trace(logdir):
        (total_ms,) = timed_steps(train, 1)
    return {"train_step_ms": [total_ms / _STEPS] * _STEPS}


def marked(logdir: str) -> Truth:
    numbers = itertools.count(100)

    def step() -> None:
        with jax.profiler.StepTraceAnnotation("train", step_num=next(numbers)):
            update(_weights, _batch).block_until_ready()

    update(_weights, _batch).block_until_ready()
    with jax.profiler.trace(logdir):
        return {"train_step_ms": timed_steps(step, _STEPS)}
