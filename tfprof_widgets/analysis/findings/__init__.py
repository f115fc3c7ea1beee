"""Why the run is slow, the most important cause first."""

from collections.abc import Mapping
from dataclasses import asdict, fields

import pandas as pd

from tfprof_widgets.analysis.findings.capture import capture_faults
from tfprof_widgets.analysis.findings.compilation import compilation_faults
from tfprof_widgets.analysis.findings.compute import compute
from tfprof_widgets.analysis.findings.device import device_faults
from tfprof_widgets.analysis.findings.epochs import epoch_faults
from tfprof_widgets.analysis.findings.evidence import Evidence
from tfprof_widgets.analysis.findings.finding import HIGH, INFO, Finding
from tfprof_widgets.analysis.findings.input import input_faults, until_input_bound
from tfprof_widgets.analysis.findings.memory import memory_faults
from tfprof_widgets.analysis.findings.precision import precision_faults
from tfprof_widgets.analysis.findings.python import python_faults
from tfprof_widgets.analysis.findings.stragglers import late_workers, slow_steps
from tfprof_widgets.read.partial import lacks_planes


def findings(evidence: Evidence, unreadable: Mapping[str, str]) -> pd.DataFrame:
    """Faults that make the figures unsafe, memory that will run out, time faults by gain, the useful work, remarks."""
    of_capture = capture_faults(evidence.hosts, unreadable)
    is_judged = not any(lacks_planes(host.errors) for host in evidence.hosts)
    of_time = _time_faults(evidence) if is_judged else []
    faults = [
        *(fault for fault in of_capture if fault.severity == HIGH),
        *memory_faults(evidence),
        *(fault for fault in of_time if fault.severity != INFO),
    ]
    remarks = [fault for fault in (*of_time, *of_capture) if fault not in faults]
    rows = [*faults, *(compute(evidence, is_verdict=not faults) if is_judged else ()), *remarks]
    table = pd.DataFrame(map(asdict, rows), columns=[field.name for field in fields(Finding)])
    return table.astype({"host": object, "step": "Int64"})


def _time_faults(evidence: Evidence) -> list[Finding]:
    if evidence.host.framework == "unknown":  # its events have no roles, so all of its time looks like Python
        return []
    late = list(late_workers(evidence))
    of_python = list(python_faults(evidence))
    own_python_ms = sum(fault.gain_ms for fault in of_python if fault.kind == "python")
    of_device = device_faults(evidence, sum(fault.gain_ms for fault in late), own_python_ms)
    is_eager = any(fault.kind == "eager" for fault in of_python)  # which includes their launches
    found = [
        *late,
        *input_faults(evidence),
        *compilation_faults(evidence),
        *of_python,
        *(fault for fault in of_device if not (is_eager and fault.kind == "kernel-launch")),
        *precision_faults(evidence),
    ]
    found += [*slow_steps(evidence, found), *epoch_faults(evidence)]

    def recovered(fault: Finding) -> float:
        # What a straggler spends its extra time on shows as a fault of about the same size. The worker is the news.
        return (fault.gain_ms if len(evidence.headline.recurring) else fault.gain_pct) * (1.5 if fault in late else 1)

    return [until_input_bound(fault, evidence) for fault in sorted(found, key=recovered, reverse=True)]
