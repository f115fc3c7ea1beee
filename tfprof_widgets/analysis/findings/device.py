"""A device that is left waiting: for launches, for copies, or for other devices."""

from collections.abc import Iterator

from tfprof_widgets.analysis.findings import remedies
from tfprof_widgets.analysis.findings.evidence import Evidence
from tfprof_widgets.analysis.findings.finding import KERNELS, POD, TRACE, Finding
from tfprof_widgets.model.activity import Activity
from tfprof_widgets.units import duration, share

_NOT_AHEAD = Activity.LAUNCH, Activity.COPY_OUT, Activity.HOST_OPS, Activity.PYTHON, Activity.UNTRACED
_LAUNCH_PCT = 20
_COPIES_PCT = _COLLECTIVES_PCT = 15
_COPIES = {
    "Input": (Activity.INPUT_SEND, Activity.COPY_IN),
    "Output": (Activity.COPY_OUT,),
    "Device to device": (Activity.COPY_BETWEEN,),
}


def device_faults(evidence: Evidence, late_ms: float, python_ms: float) -> Iterator[Finding]:
    """Waiting `late_ms` for a straggler is not the collectives' fault, nor is the program's own Python the syncs'."""
    syncs = list(_syncs(evidence, python_ms))
    yield from syncs or _copies(evidence)
    yield from _launches(evidence, sum(fault.gain_ms for fault in syncs))
    exposed_ms = evidence.time_ms(Activity.COLLECTIVE) - late_ms
    if (share_pct := evidence.pct(exposed_ms)) >= _COLLECTIVES_PCT:
        yield evidence.fault(
            "collective",
            share_pct,
            exposed_ms,
            remedies.of("collectives", evidence.host.framework),
            subject=_heaviest_communication(evidence, "(?i)reduce|gather|ccl|collective") or "collectives",
            message=f"Collectives take {share(share_pct, 0)} {evidence.of_what} while nothing computes.",
            tab=POD,
        )


def _heaviest_communication(evidence: Evidence, pattern: str) -> str:
    ops = evidence.ops[evidence.ops["communication"]]
    ops = ops[(ops["type"] + " " + ops["name"]).str.contains(pattern)]
    return str(ops.nlargest(1, "self_us")["name"].iloc[0]) if len(ops) else ""


def _launches(evidence: Evidence, sync_ms: float) -> Iterator[Finding]:
    if not evidence.share_pct(Activity.LAUNCH) >= _LAUNCH_PCT:
        return
    # The executor also runs while it waits for an op that was placed on the CPU.
    elsewhere_ms = evidence.work.off_device_ms + evidence.work.python_ops_ms
    elsewhere_ms += max(sync_ms - evidence.time_ms(*_NOT_AHEAD[1:]), 0)  # a host that ran ahead would hide these
    launch_ms = evidence.time_ms(Activity.LAUNCH) - elsewhere_ms
    share_pct = evidence.share_pct(Activity.LAUNCH) - evidence.pct(elsewhere_ms)
    if share_pct < _LAUNCH_PCT:
        return
    kernels = evidence.kernels()
    mean = (
        f" They last {duration(kernels['total_us'].sum() / kernels['count'].sum() / 1e3)} on average."
        if len(kernels)
        else ""
    )
    yield evidence.fault(
        "kernel-launch",
        share_pct,
        launch_ms,
        remedies.of("launches", evidence.host.framework),
        subject="kernel launches",
        message="The device waits for the host to launch its kernels for "
        f"{share(share_pct, 0)} {evidence.of_what}.{mean}",
        tab=TRACE,
        search="Kernel launch",
    )


def _syncs(evidence: Evidence, python_ms: float) -> Iterator[Finding]:
    if not (evidence.uses_device and evidence.pct(evidence.time_ms(*_NOT_AHEAD)) >= _COPIES_PCT):
        return
    idle = evidence.idle(evidence.host.name)
    working = idle[~idle["device"].isin(idle.loc[(idle["cause"] == "unused") & (idle["idle_ms"] > 0), "device"])]
    sync_ms = working.loc[working["cause"] == "sync", "window_pct"].min() / 100 * evidence.step_ms - python_ms
    copying_ms = sum(evidence.time_ms(*activities) for activities in _COPIES.values())
    if evidence.pct(sync_ms) >= _COPIES_PCT and sync_ms > copying_ms:
        yield evidence.fault(
            "transfer",
            evidence.pct(sync_ms),
            sync_ms,
            remedies.of("copies from the device", evidence.host.framework),
            subject="syncs",
            message=f"The host waits for results and so cannot run ahead, which leaves the device idle for "
            f"{share(evidence.pct(sync_ms), 0)} {evidence.of_what}.",
            tab=KERNELS,
        )


def _copies(evidence: Evidence) -> Iterator[Finding]:
    activities = [activity for copies in _COPIES.values() for activity in copies]
    if not (share_pct := evidence.share_pct(*activities)) >= _COPIES_PCT:
        return
    category = max(_COPIES, key=lambda name: evidence.time_ms(*_COPIES[name]))
    which = {"Input": "to the device", "Output": "from the device"}.get(category, "between devices")
    yield evidence.fault(
        "transfer",
        share_pct,
        evidence.time_ms(*_COPIES[category]),
        remedies.of(f"copies {which}", evidence.host.framework),
        subject=f"copies {which}",
        message=f"Copies, mostly {which}, take {share(share_pct, 0)} {evidence.of_what} while no kernel runs.",
        tab=TRACE,
        search=category,
    )
