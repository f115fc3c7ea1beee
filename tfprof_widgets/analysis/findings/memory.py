"""Memory that ran out, or will."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from tfprof_widgets.analysis.findings import remedies
from tfprof_widgets.analysis.findings.evidence import Evidence
from tfprof_widgets.analysis.findings.finding import HIGH, MEDIUM, Finding, Remedy
from tfprof_widgets.analysis.memory.tables import FRAGMENTATION, LARGE_REQUEST, REAL_USE
from tfprof_widgets.text import in_prose
from tfprof_widgets.units import share, size

_PRESSURE_FROM = 0.95
_RAN_OUT = {
    REAL_USE: ("it was really full", ""),
    FRAGMENTATION: (
        "there was room, but it lay in pieces that were too small",
        "Keep tensor shapes the same from step to step. ",
    ),
    LARGE_REQUEST: ("one request was larger than all that was free", "Find that tensor's shape in the error message. "),
}


def memory_faults(evidence: Evidence) -> Iterator[Finding]:
    """Each kind once, for the memory that is worst off."""
    memories = evidence.memory()
    worst: dict[str, Finding] = {}
    by_urgency = memories.sort_values(["out_of_memory_ms", "growth_bytes_per_step"], ascending=[True, False])
    for memory in by_urgency.to_dict("records"):
        for fault in faults_of(memory, evidence.growth, evidence.host.framework):
            worst.setdefault(fault.kind, fault)
    return iter(worst.values())


def faults_of(memory: dict[Any, Any], growth: Callable[[str, str], pd.DataFrame], framework: str) -> Iterator[Finding]:
    name, smaller = memory["memory"], remedies.of("less memory", framework)

    def fault(kind: str, severity: str, subject: str, message: str, remedy: Remedy) -> Finding:
        return Finding(
            kind=kind,
            severity=severity,
            subject=subject,
            message=message,
            **remedy._asdict(),
            tab="Memory",
            search=f"{memory['host']}/{name}",
        )

    if pd.notna(memory["out_of_memory"]):
        cause, first = _RAN_OUT[memory["out_of_memory"]]
        remedy = remedies.of("fragmentation", framework) if memory["out_of_memory"] == FRAGMENTATION else smaller
        yield fault(
            "memory-pressure",
            HIGH,
            name,
            f"{in_prose(name)} ran out of memory: {cause}.",
            remedy._replace(fix=first + remedy.fix),
        )
    elif memory["peak_bytes"] >= _PRESSURE_FROM * memory["capacity_bytes"] > 0:
        used = share(100 * memory["peak_bytes"] / memory["capacity_bytes"], 0)
        yield fault(
            "memory-pressure",
            MEDIUM,
            name,
            f"{in_prose(name)} is {used} full at its peak of {size(memory['peak_bytes'])}.",
            smaller,
        )
    if (rate := memory["growth_bytes_per_step"]) > 0:
        steps_left = memory["free_bytes"] / rate
        holders = growth(name, memory["host"])["op"].dropna()
        held = f", held by the results of {in_prose(holders.iloc[0])}" if len(holders) else ""
        yield fault(
            "memory-growth",
            HIGH,
            holders.iloc[0] if len(holders) else name,
            f"Memory grows by {size(rate)} in every step{held}"
            + (f"; {in_prose(name)} would be full in {steps_left:,.0f} more steps." if pd.notna(steps_left) else "."),
            remedies.of("keeping results", framework),
        )
