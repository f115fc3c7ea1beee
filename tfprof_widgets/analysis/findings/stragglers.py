"""A worker that is later than the others, and steps that are slower than the others."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tfprof_widgets.analysis.categories import CATEGORIES
from tfprof_widgets.analysis.findings import remedies
from tfprof_widgets.analysis.findings.evidence import Evidence
from tfprof_widgets.analysis.findings.finding import INFO, POD, TRACE, Finding
from tfprof_widgets.analysis.loop.outliers import outlier_ops
from tfprof_widgets.analysis.pod import stragglers
from tfprof_widgets.model.activity import Activity
from tfprof_widgets.text import in_prose
from tfprof_widgets.units import counted, duration, share

_LATE_PCT = 10
_WORTH_A_REMARK_PCT = 5
_RECURRING_PCT, _LONE_PCT = 15, 25
"""Any machine has a slow step now and then."""
_KIND_OF = {
    **dict.fromkeys((Activity.INPUT_WAIT, Activity.INFEED), "input"),
    **dict.fromkeys((Activity.PYTHON, Activity.UNTRACED), "python"),
    Activity.COMPILE: "compilation",
    Activity.COLLECTIVE: "collective",
}
_OPS = Activity.HOST_OPS, Activity.LAUNCH, Activity.COMPUTE_16_BIT, Activity.COMPUTE_32_BIT


def late_workers(evidence: Evidence) -> Iterator[Finding]:
    if sum(max(sum(device.active for device in host.devices), 1) for host in evidence.hosts) < 2:
        return
    late = stragglers(evidence.pod())
    if late.empty or late["late_pct"].iloc[0] < _LATE_PCT:
        return
    worker, worst = str(late.index[0]), late.iloc[0]
    others = f", as {'is' if len(late) == 2 else 'are'} {counted(len(late) - 1, 'other worker')}" * (len(late) > 1)
    remedy = remedies.LATE_WORKER._replace(fix=f"Its extra time is in {worst['cause']}. {remedies.LATE_WORKER.fix}")
    yield evidence.fault(
        "straggler",
        worst["late_pct"],
        worst["late_ms"],
        remedy,
        subject=worker,
        message=f"Worker {in_prose(worker)} is late in a typical step{others}: by {duration(worst['late_ms'])}, "
        f"{share(worst['late_pct'], 0)} of step time.",
        tab=POD,
    )


def slow_steps(evidence: Evidence, faults: Sequence[Finding]) -> Iterator[Finding]:
    """Only a remark if they cost little, or if their time is one of the `faults` already."""
    outliers = evidence.outliers
    excess_ms = outliers.excess_ms.sum() / evidence.steps
    if not (share_pct := evidence.pct(excess_ms)) >= _WORTH_A_REMARK_PCT:
        return
    count, worst = len(outliers.steps), outliers.steps.iloc[0]
    activity = Activity(outliers.excess_ms.idxmax())
    difference, is_new_work = _difference(evidence, activity, worst["host"])
    which = (
        f"Step {worst['step']} takes {duration(worst['cycle_ms'])}"
        if count == 1
        else f"{count:,} of {evidence.steps:,} steps take {duration(outliers.steps['cycle_ms'].mean())} on average"
    )
    fault = evidence.fault(
        "straggler",
        share_pct,
        excess_ms,
        remedies.SLOW_STEPS,
        subject=f"step {worst['step']}" + f" and {counted(count - 1, 'other')}" * (count > 1),
        message=f"{which}, against a median of {duration(outliers.usual_ms)}: {share(share_pct, 0)} "
        f"{evidence.of_what}. The extra time is {difference}.",
        tab=TRACE,
        host=worst["host"],
        step=int(worst["step"]),
    )
    is_known = any(other.kind == _KIND_OF.get(activity) for other in faults)
    enough_pct = _RECURRING_PCT if count > 1 and is_new_work else _LONE_PCT
    yield fault if share_pct >= enough_pct and not is_known else replace(fault, severity=INFO)


def _difference(evidence: Evidence, activity: Activity, host: str) -> tuple[str, bool]:
    """In words, and whether it is something other than the usual ops running slowly."""
    if activity not in _OPS:
        label = next(category.label for category in CATEGORIES if activity in category.activities)
        return "in Python" if _KIND_OF.get(activity) == "python" else f"in {label}", True
    ops = evidence.ask_loop(outlier_ops, host)
    new = ops[ops["usual_ms"] < ops["excess_ms"] / 20]
    if new["excess_ms"].sum() > ops["excess_ms"].sum() / 2:
        return f"in ops that other steps don't run, mostly {in_prose(new['name'].iloc[0])}", True
    slowest = f", most of all {in_prose(ops['name'].iloc[0])}" if len(ops) else ""
    return f"in the usual ops running longer{slowest}, as with larger batches or a busy machine", False
