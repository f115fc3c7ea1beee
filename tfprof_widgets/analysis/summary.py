"""The small tables that stand for a host once its events are gone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tfprof_widgets.analysis.op_stats import op_times
from tfprof_widgets.analysis.step_times import in_headline, step_times
from tfprof_widgets.arrays import PS_PER_MS
from tfprof_widgets.model.host import Host
from tfprof_widgets.model.lanes import Device


@dataclass(frozen=True)
class HostSummary:
    name: str
    framework: str
    devices: list[Device]
    errors: list[str]
    warnings: list[str]
    events: int
    capture_ms: float
    start_unix_ns: int | None
    steps: pd.DataFrame
    whole_capture: pd.DataFrame
    """One row: each activity's milliseconds."""
    ops: pd.DataFrame

    @property
    def uses_device(self) -> bool:
        return any(device.active for device in self.devices)


def summarize(host: Host) -> HostSummary:
    trace = host.trace
    steps = step_times(host)
    return HostSummary(
        name=host.name,
        framework=trace.framework,
        devices=trace.devices,
        errors=trace.events.errors,
        warnings=trace.events.warnings,
        events=len(trace.events),
        capture_ms=trace.end_ps / PS_PER_MS,
        start_unix_ns=trace.start_unix_ns,
        steps=steps,
        whole_capture=host.activities.breakdown_ms(np.array([0]), np.array([trace.end_ps])),
        ops=op_times(host, np.flatnonzero(in_headline(steps))),
    )
