"""Functions that are traced or compiled again and again."""

from collections.abc import Iterator

from tfprof_widgets.analysis.findings import remedies
from tfprof_widgets.analysis.findings.evidence import Evidence
from tfprof_widgets.analysis.findings.finding import TRACE, Finding
from tfprof_widgets.model.activity import Activity
from tfprof_widgets.text import in_prose
from tfprof_widgets.units import counted, share

_WORTH_FIXING_PCT = 10
_CALL_MS = 0.5
"""What the runtime spends around a function's ops once it is set up."""


def compilation_faults(evidence: Evidence) -> Iterator[Finding]:
    share_pct = evidence.share_pct(Activity.COMPILE)
    if not share_pct >= _WORTH_FIXING_PCT:
        return
    work, framework = evidence.work, evidence.host.framework
    message = f"Tracing and compiling take {share(share_pct, 0)} {evidence.of_what}"
    subject, times, remedy = "compilation", 0, remedies.of("retracing", framework)
    cold_start_ms = evidence.cold_start_ms
    for worst in work.compiles.head(1).to_dict("records"):
        subject, times = worst["function"], worst["times"]
        often = counted(times, "time") + f" in {counted(evidence.steps, 'step')}" * (evidence.steps > 1)
        if 2 * worst["traced"] < times:
            how, remedy = f"XLA compiled {in_prose(subject)} again", remedies.of("recompiling", framework)
            cold_start_ms = 0  # the gaps between XLA's ops are taken for set-up below, and cover it
        elif 2 * worst["first"] > times:
            how, remedy = f"{in_prose(subject)} was made anew and traced", remedies.FUNCTION_IN_THE_LOOP
        else:
            how = f"{in_prose(subject)} was traced again"
        message += f": {how} {often}" * (times > 1)
    if times < 2 and evidence.steps > 1:
        message += ", again and again"
    elif times < 2:
        message, remedy = f"{message}, which a first call pays once", remedies.FIRST_CALL

    # A new function's first run also creates its kernels, which shows as time between its ops.
    outside_ops_ms = evidence.time_ms(Activity.HOST_OPS) - work.small_ops_ms - work.large_ops_ms - work.python_ops_ms
    setting_up_ms = 0 if evidence.uses_device else max(outside_ops_ms - _CALL_MS, 0) * min(times / evidence.steps, 1)
    yield evidence.fault(
        "compilation",
        share_pct,
        evidence.time_ms(Activity.COMPILE) + setting_up_ms + cold_start_ms,
        remedy,
        subject=subject,
        message=f"{message}.",
        tab=TRACE,
        search="Compilation",
    )
