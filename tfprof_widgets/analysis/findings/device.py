"""A device that is left waiting: for launches, for copies, or for other devices."""

from collections.abc import Iterator

from tfprof_widgets.analysis.findings import remedies
from tfprof_widgets.analysis.findings.evidence import Evidence
from tfprof_widgets.analysis.findings.finding import POD, TRACE, Finding
from tfprof_widgets.model.activity import Activity
from tfprof_widgets.units import duration, share

_LAUNCH_PCT = 20
_COPIES_PCT = _COLLECTIVES_PCT = 15
_COPIES = {
    "Input": (Activity.INPUT_SEND, Activity.COPY_IN),
    "Output": (Activity.COPY_OUT,),
    "Device to device": (Activity.COPY_BETWEEN,),
}


def device_faults(evidence: Evidence, late_ms: float) -> Iterator[Finding]:
    """`late_ms` is a straggler's. Waiting for it is not the collectives' fault."""
    yield from _launches(evidence)
    yield from _copies(evidence)
    exposed_ms = evidence.time_ms(Activity.COLLECTIVE) - late_ms
    if (share_pct := evidence.pct(exposed_ms)) >= _COLLECTIVES_PCT:
        yield evidence.fault(
            "collective",
            share_pct,
            exposed_ms,
            remedies.of("collectives", evidence.host.framework),
            subject=_heaviest_communication(evidence, "(?i)reduce|gather|ccl|collective") or "collectives",
            message=f"Collectives that compute does not hide take {share(share_pct, 0)} {evidence.of_what}.",
            tab=POD,
        )


def _heaviest_communication(evidence: Evidence, pattern: str) -> str:
    ops = evidence.ops[evidence.ops["communication"]]
    ops = ops[(ops["type"] + " " + ops["name"]).str.contains(pattern)]
    return str(ops["name"][ops["self_us"].idxmax()]) if len(ops) else ""


def _launches(evidence: Evidence) -> Iterator[Finding]:
    if not evidence.share_pct(Activity.LAUNCH) >= _LAUNCH_PCT:
        return
    # The executor also runs while it waits for an op that was placed on the CPU.
    elsewhere_ms = evidence.work.off_device_ms + evidence.work.python_ops_ms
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
        message=f"The device waits for the host to launch its kernels for {share(share_pct, 0)} {evidence.of_what}.{mean}",
        tab=TRACE,
        search="Kernel launch",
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
