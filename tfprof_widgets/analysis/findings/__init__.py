"""Why the run is slow, the most important cause first."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, replace

import pandas as pd

from tfprof_widgets.analysis.findings.capture import capture_faults
from tfprof_widgets.analysis.findings.finding import HIGH, Finding
from tfprof_widgets.analysis.findings.step_time import Evidence, compute, time_faults
from tfprof_widgets.analysis.headline import Headline
from tfprof_widgets.analysis.summary import HostSummary


def findings(
    hosts: Sequence[HostSummary], headline: Headline, ops: pd.DataFrame, unreadable: Mapping[str, str]
) -> pd.DataFrame:
    """Faults that make the figures unsafe, then time faults by their cost, then the useful work, then remarks."""
    evidence = Evidence(hosts, headline, ops)
    of_capture = capture_faults(hosts, unreadable)
    of_time = time_faults(evidence)
    unsafe = [fault for fault in of_capture if fault.severity == HIGH]
    verdict = "" if unsafe or of_time else "The run is compute-bound. "
    work = [replace(found, message=verdict + found.message) for found in compute(evidence)]
    rows = [*unsafe, *of_time, *work, *(fault for fault in of_capture if fault.severity != HIGH)]
    return pd.DataFrame(map(asdict, rows), columns=[field.name for field in fields(Finding)])
