"""A real capture of one second, read back."""

import itertools
import tempfile
import time
from collections.abc import Callable
from typing import Any

from tfprof_widgets.errors import ProfileError
from tfprof_widgets.recording.block import capture
from tfprof_widgets.recording.checks.result import FAILED, OK, Check

_NAME = "Trial capture"
_DURATION_S = 1
_SIZE = 512


def _matrix_product(framework: Any) -> Callable[[], object]:
    if framework.__name__ == "jax":
        array, product = framework.numpy.ones((_SIZE, _SIZE)), framework.jit(lambda x: x @ x)
        return lambda: product(array).block_until_ready()
    tensor, function = framework.ones((_SIZE, _SIZE)), framework.function(framework.matmul, autograph=False)
    return lambda: function(tensor, tensor).numpy()


def trial_capture(framework: Any, expects_gpu: bool) -> Check:
    try:
        return _judge(framework, expects_gpu)
    except ProfileError as error:
        return Check(_NAME, FAILED, str(error), "Do as that says, and run this check again.")
    except Exception as error:
        fix = f"Restart Python. If it fails again, reinstall {framework.__name__}: the fault is not the profiler's."
        return Check(_NAME, FAILED, f"A matrix product failed with {type(error).__name__}: {error}", fix)


def _judge(framework: Any, expects_gpu: bool) -> Check:
    step = _matrix_product(framework)
    step()
    with tempfile.TemporaryDirectory() as logdir:
        with capture(logdir, framework=framework.__name__) as run:
            end = time.monotonic() + _DURATION_S
            for _ in run.steps(itertools.takewhile(lambda _: time.monotonic() < end, itertools.count())):
                step()
        profile = run.profile
        faults = profile.findings().query("kind == 'capture' and severity == 'high'")
        steps, ops = profile.steps(), profile.op_stats()
    if len(faults):
        return Check(_NAME, FAILED, " ".join(faults["message"]), " ".join(faults["fix"]))
    if expects_gpu and not any(device.active for device in profile.devices()):
        return Check(_NAME, FAILED, "It has no GPU events.", "See the checks of CUPTI and of privileges.")
    if steps.empty or ops.empty:
        return Check(_NAME, FAILED, "It has no steps or no ops.", f"Run `pip install -U {framework.__name__}`.")
    return Check(_NAME, OK, f"It recorded {len(steps):,} steps and their ops on the {'GPU' if expects_gpu else 'CPU'}.")
