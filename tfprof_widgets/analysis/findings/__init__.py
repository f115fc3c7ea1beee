"""Why the run is slow, the most important cause first."""

from collections.abc import Mapping
from dataclasses import asdict, fields, replace

import pandas as pd

from tfprof_widgets.analysis.findings.capture import capture_faults
from tfprof_widgets.analysis.findings.epochs import with_epoch_faults
from tfprof_widgets.analysis.findings.evidence import Evidence
from tfprof_widgets.analysis.findings.finding import HIGH, Finding
from tfprof_widgets.analysis.findings.memory import memory_faults
from tfprof_widgets.analysis.findings.step_time import compute, time_faults


def findings(evidence: Evidence, unreadable: Mapping[str, str]) -> pd.DataFrame:
    """Faults that make the figures unsafe, memory that will run out, time faults by cost, the useful work, remarks."""
    of_capture = capture_faults(evidence.hosts, unreadable)
    of_run = [*memory_faults(evidence), *with_epoch_faults(time_faults(evidence), evidence)]
    unsafe = [fault for fault in of_capture if fault.severity == HIGH]
    verdict = "" if unsafe or of_run else "The run is compute-bound. "
    work = [replace(found, message=verdict + found.message) for found in compute(evidence)]
    rows = [*unsafe, *of_run, *work, *(fault for fault in of_capture if fault.severity != HIGH)]
    return pd.DataFrame(map(asdict, rows), columns=[field.name for field in fields(Finding)])
