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
    compiling_s: list[tuple[float, float]] = []

    def note_compiling(event: str, start_time: float, end_time: float, **_: str | int) -> None:
        if event.startswith("/jax/core/compile/"):
            compiling_s.append((start_time, end_time))

    def step() -> None:
        nonlocal key
        key, noise = jax.random.split(key)
        update(_weights, _batch + jax.random.normal(noise, (512,))).block_until_ready()

    jax.monitoring.register_event_time_span_listener(note_compiling)
    with jax.profiler.trace(logdir):
        step_ms = timed_steps(step, _STEPS)
    jax.monitoring.unregister_event_time_span_listener(note_compiling)
    # Tracing a function includes tracing those that it calls.
    outermost = [own for own in compiling_s if not any(a < own[0] and own[1] <= b for a, b in compiling_s)]
    return {"train_step_ms": step_ms, "compilation_ms": [1000 * (end - start) for start, end in outermost]}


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
