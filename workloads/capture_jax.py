"""`capture` around a plain JAX loop."""

from typing import Any

import jax

from tfprof_widgets import capture, doctor
from workloads import Truth
from workloads.observing import outcome


@jax.jit
def _update(weights: Any) -> Any:
    return jax.numpy.tanh(weights @ weights)


def window(logdir: str) -> Truth:
    for name, level in (("plain", 0), ("python", 1)):
        weights = jax.numpy.ones((300, 300))
        with capture(f"{logdir}/{name}", python_tracer_level=level) as run:
            for _ in run.steps(range(12), skip=3, count=5):
                weights = _update(weights)
    return {}


def refusals(logdir: str) -> Truth:
    with jax.profiler.trace(logdir):
        busy = outcome(capture(logdir).__enter__)
    return {"busy": busy, "no_device": outcome(capture(logdir, device_tracer_level=0).__enter__)}


def checkup(logdir: str) -> Truth:
    with capture(logdir):
        pass
    return {"checks": doctor().table().to_dict("records")}
