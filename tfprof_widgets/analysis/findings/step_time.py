"""The causes that step time itself points to."""

from collections.abc import Iterator

import pandas as pd

from tfprof_widgets.analysis.categories import time_in
from tfprof_widgets.analysis.data.pipelines import INPUT_BOUND_PCT
from tfprof_widgets.analysis.findings.evidence import Evidence
from tfprof_widgets.analysis.findings.finding import HIGH, INFO, MEDIUM, Finding
from tfprof_widgets.analysis.op_stats import DEVICE, HOST
from tfprof_widgets.analysis.overview import percent
from tfprof_widgets.analysis.pod import stragglers
from tfprof_widgets.analysis.step_times import EPOCH_START
from tfprof_widgets.model.activity import Activity
from tfprof_widgets.model.op_names import UNKNOWN_TYPE
from tfprof_widgets.units import counted, duration, share

OP_STATS, TRACE, DATA, POD = "Op stats", "Trace", "tf.data", "Pod"

_SEVERE_PCT = 30
_WORTH_FIXING_PCT = {
    "input": INPUT_BOUND_PCT,
    "compilation": 10,
    "straggler": 10,
    "transfer": 15,
    "collective": 15,
    "kernel-launch": 20,
    "python": 25,
}
_MANY_EAGER_OPS = 20
_PYTHON_PER_EAGER_OP_MS = 0.25
"""Dispatching an op takes less than this, so more Python than that is the program's own."""

_FIXES = {
    ("input", "TensorFlow"): "Run `map` with `num_parallel_calls=tf.data.AUTOTUNE` and end with "
    "`.prefetch(tf.data.AUTOTUNE)`. If the cores are busy already, `.cache()` after the costly, non-random stages.",
    ("input", "JAX"): "Prepare the next batches in the background while the device works.",
    ("compilation", "TensorFlow"): "Pass tensors, not Python numbers, keep their shapes fixed (or give an "
    "`input_signature`), and create the `tf.function` once, outside the loop.",
    (
        "compilation",
        "JAX",
    ): "Keep shapes, dtypes and static arguments fixed, and call `jax.jit` once, outside the loop.",
    (
        "kernel-launch",
        "TensorFlow",
    ): "Give each launch more work: raise the batch size, or fuse ops with `jit_compile=True`.",
    (
        "kernel-launch",
        "JAX",
    ): "Give each launch more work: raise the batch size, or put more of the step in one `jax.jit`.",
    ("python", "TensorFlow"): "Move the Python out of the loop or into the `tf.function`. "
    "With Keras, look at the callbacks and try `steps_per_execution=16`.",
    ("python", "JAX"): "Move the Python out of the loop or into the jitted function, and read results back less often.",
    ("eager", "TensorFlow"): "Wrap the whole step in `@tf.function`. With Keras, leave `run_eagerly` off.",
    ("eager", "JAX"): "Wrap the whole step in `@jax.jit`.",
}


def _fix(evidence: Evidence, kind: str) -> str:
    return _FIXES[kind, evidence.hosts[0].framework]


def time_faults(evidence: Evidence) -> list[Finding]:
    """Those worth fixing, the costliest first."""
    late = list(_stragglers(evidence))
    late_pct = sum(finding.share_pct for finding in late)
    found = [
        *late,
        *_input(evidence),
        *_compilation(evidence),
        *_python(evidence),
        *_device_left_waiting(evidence, late_pct),
    ]
    # What a straggler spends its extra time on shows as a fault of about the same size. The worker is the news.
    return sorted(found, key=lambda finding: -finding.gain_pct * (1.5 if finding.kind == "straggler" else 1))


def _fault(kind: str, share_pct: float, worth_as: str = "", **words: str) -> Iterator[Finding]:
    if share_pct >= _WORTH_FIXING_PCT[worth_as or kind]:
        severity = HIGH if share_pct >= _SEVERE_PCT else MEDIUM
        yield Finding(kind=kind, severity=severity, share_pct=share_pct, gain_pct=share_pct, **words)


def _input(evidence: Evidence) -> Iterator[Finding]:
    waiting = Activity.INPUT_WAIT, Activity.INFEED
    share_pct = evidence.share_pct(*waiting)
    if not share_pct >= INPUT_BOUND_PCT:
        return
    recurring = evidence.headline.recurring
    stalls_ms = time_in(recurring[recurring["kind"] == EPOCH_START], *waiting)
    if stalls_ms.sum() > evidence.time_ms(*waiting) / 2:
        message = (
            f"Each epoch starts by waiting {duration(stalls_ms.mean())} for its first "
            f"batch, {share(share_pct, 0)} {evidence.of_what}"
        )
    else:
        message = "The run is input-bound: " if share_pct >= _SEVERE_PCT else "Input holds the run back: "
        message += f"{share(share_pct, 0)} {evidence.of_what} is spent waiting for data"

    pipelines = evidence.bottlenecks()
    pipelines = pipelines[pipelines["input_bound"] & (pipelines["phase"].isin(recurring["phase"]) | recurring.empty)]
    if pipelines.empty:
        yield from _fault(
            "input",
            share_pct,
            subject="input pipeline",
            message=f"{message}.",
            fix=_fix(evidence, "input"),
            tab=TRACE,
            search="Input",
        )
        return
    worst = pipelines.iloc[0]
    message += f", mostly in `{worst['stage']}`" + (
        f" ({worst['heaviest_op']})." if pd.notna(worst["heaviest_op"]) else "."
    )
    yield from _fault("input", share_pct, subject=worst["iterator"], message=message, fix=worst["fix"], tab=DATA)


def _stragglers(evidence: Evidence) -> Iterator[Finding]:
    if sum(max(sum(device.active for device in host.devices), 1) for host in evidence.hosts) < 2:
        return
    late = stragglers(evidence.pod())
    if len(late):
        worker, worst = str(late.index[0]), late.iloc[0]
        others = f", as {'is' if len(late) == 2 else 'are'} {counted(len(late) - 1, 'other worker')}" * (len(late) > 1)
        yield from _fault(
            "straggler",
            worst["late_pct"],
            subject=worker,
            message=f"Worker {worker} is late in a typical step{others}: by "
            f"{duration(worst['late_ms'])}, {share(worst['late_pct'], 0)} of step time.",
            fix=f"Its extra time is in {worst['cause']}. Compare that host's trace with "
            "another's, and check its load and its share of the data.",
            tab=POD,
        )


def _compilation(evidence: Evidence) -> Iterator[Finding]:
    share_pct = evidence.share_pct(Activity.COMPILE)
    recurring = evidence.headline.recurring
    functions = pd.concat(
        host.compiles.loc[
            host.compiles["step"].isin(recurring.loc[recurring["host"] == host.name, "step"]) | recurring.empty,
            "function",
        ]
        for host in evidence.hosts
    ).value_counts()
    subject, times = (str(functions.index[0]), int(functions.iloc[0])) if len(functions) else ("compilation", 0)
    message = f"Tracing and compiling take {share(share_pct, 0)} {evidence.of_what}"
    if times > 1:
        message, fix = f"{message}: {subject} was traced again {counted(times, 'time')}.", _fix(evidence, "compilation")
    elif len(recurring) > 1:
        message, fix = f"{message}, again and again.", _fix(evidence, "compilation")
    else:
        message, fix = f"{message}, which a first call pays once.", "Capture more steps, or start after the first ones."
    return _fault("compilation", share_pct, subject=subject, message=message, fix=fix, tab=TRACE, search="Compilation")


def _python(evidence: Evidence) -> Iterator[Finding]:
    python = Activity.PYTHON, Activity.UNTRACED
    share_pct = evidence.share_pct(*python)
    eager_ops = evidence.headline.recurring["eager_ops"]
    if eager_ops.mean() >= _MANY_EAGER_OPS and evidence.time_ms(*python) < _PYTHON_PER_EAGER_OP_MS * eager_ops.sum():
        share_pct += evidence.share_pct(Activity.LAUNCH)
        message = (
            f"Each step runs about {eager_ops.mean():,.0f} ops eagerly, one by one, "
            f"and dispatching them takes {share(share_pct, 0)} {evidence.of_what}."
        )
        return _fault(
            "eager",
            share_pct,
            "python",
            subject="eager ops",
            message=message,
            fix=_fix(evidence, "eager"),
            tab=OP_STATS,
        )
    message = f"No op is running for {share(share_pct, 0)} {evidence.of_what}: the time goes to Python between calls."
    category = (
        "All others" if evidence.time_ms(Activity.UNTRACED) > evidence.time_ms(Activity.PYTHON) else "Host compute"
    )
    return _fault(
        "python", share_pct, subject="Python", message=message, fix=_fix(evidence, "python"), tab=TRACE, search=category
    )


def _device_left_waiting(evidence: Evidence, straggler_pct: float) -> Iterator[Finding]:
    launch_pct = evidence.share_pct(Activity.LAUNCH)
    yield from _fault(
        "kernel-launch",
        launch_pct,
        subject="kernel launches",
        message=f"The device waits for the host to launch its kernels for {share(launch_pct, 0)} {evidence.of_what}.",
        fix=_fix(evidence, "kernel-launch"),
        tab=TRACE,
        search="Kernel launch",
    )
    copies = {
        "Input": [Activity.INPUT_SEND, Activity.COPY_IN],
        "Output": [Activity.COPY_OUT],
        "Device to device": [Activity.COPY_BETWEEN],
    }
    copy_pct = sum(evidence.share_pct(*activities) for activities in copies.values())
    yield from _fault(
        "transfer",
        copy_pct,
        subject="copies",
        message=f"Copies to and from devices take {share(copy_pct, 0)} {evidence.of_what} while no kernel runs.",
        fix="Send smaller types (`uint8` images, cast on the device), prefetch to the device, "
        "and read results back less often.",
        tab=TRACE,
        search=max(copies, key=lambda category: evidence.time_ms(*copies[category])),
    )
    collective_pct = evidence.share_pct(Activity.COLLECTIVE) - straggler_pct  # waiting for one is not their fault
    yield from _fault(
        "collective",
        collective_pct,
        subject="collectives",
        message=f"Collectives that compute does not hide take {share(collective_pct, 0)} {evidence.of_what}.",
        fix="Raise the batch size per device, reduce gradients in 16 bits, and check whether one worker is slower.",
        tab=POD,
    )


def compute(evidence: Evidence) -> Iterator[Finding]:
    """The useful work: the verdict when no fault is worth fixing."""
    device_pct = evidence.share_pct(Activity.COMPUTE_16_BIT, Activity.COMPUTE_32_BIT)
    host_pct = evidence.share_pct(Activity.HOST_OPS)
    side, share_pct = (DEVICE, device_pct) if device_pct > host_pct else (HOST, host_pct)
    if not share_pct > 0:
        return
    ops = evidence.ops[(evidence.ops["side"] == side) & ~evidence.ops["input"] & ~evidence.ops["communication"]]
    ops = ops[ops["steady_self_us"] > 0].sort_values("steady_self_us", ascending=False)
    what = ops["type"].where(ops["type"] != UNKNOWN_TYPE, ops["name"])
    by_type = ops["steady_self_us"].groupby(what).sum().sort_values(ascending=False)
    heaviest = str(by_type.index[0]) if len(ops) else ""
    where = "the device" if side == DEVICE else "the CPU"
    message = f"Ops on {where} take {share(share_pct, 0)} {evidence.of_what}"
    if heaviest:
        message += f", and {heaviest} is {share(percent(by_type.iloc[0], by_type.sum()), 0)} of their time"
    if side == HOST and evidence.uses_device:
        fix = "The device is idle meanwhile. Check why these ops were placed on the CPU."
    elif side == HOST:
        fix = "To go faster, make the heaviest ops cheaper or use an accelerator."
    elif evidence.time_ms(Activity.COMPUTE_16_BIT) < evidence.time_ms(Activity.COMPUTE_32_BIT) / 9:
        fix = "Nearly all of it is in 32 bits, so mixed precision may help. Otherwise make the heaviest ops cheaper."
    else:
        fix = "To go faster, make the heaviest ops cheaper."
    yield Finding(
        kind="compute",
        severity=INFO,
        subject=str(ops.loc[what == heaviest, "name"].iloc[0]) if heaviest else side,
        share_pct=share_pct,
        message=f"{message}.",
        fix=fix,
        tab=OP_STATS,
        search=heaviest,
    )
