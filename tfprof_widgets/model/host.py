"""The whole model of one host."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tfprof_widgets.arrays import Ints, Picoseconds, Rows
from tfprof_widgets.model.activity import ActivityMap
from tfprof_widgets.model.lanes import HOST_LANES
from tfprof_widgets.model.steps import Steps, find_steps
from tfprof_widgets.model.steps.windows import window_at
from tfprof_widgets.model.trace import Trace, build_trace
from tfprof_widgets.read.events import Events


@dataclass(frozen=True)
class Host:
    name: str
    trace: Trace
    steps: Steps
    activities: ActivityMap

    def step_at(self, rows: Rows) -> Ints:
        """The step that was under way when each event was asked for, or -1."""
        time_ps = self.trace.events.start_ps[rows] if self.steps.within_calls else self.trace.issued_ps(rows)
        return window_at(*self._windows_ps, time_ps)

    @cached_property
    def _windows_ps(self) -> tuple[Picoseconds, Picoseconds]:
        return self.steps.table["called_ps"].to_numpy(), self.steps.table["returned_ps"].to_numpy()

    def step_of(self, rows: Rows) -> Ints:
        """The step that each event belongs to, or -1, as for background work."""
        belongs = self.activities.serves_the_loop(rows) | ~self.trace.tree.in_lane(rows, *HOST_LANES)
        return np.where(belongs, self.step_at(rows), -1)


def build_host(name: str, events: Events) -> Host:
    trace = build_trace(events)
    steps = find_steps(trace)
    return Host(name, trace, steps, ActivityMap(trace, steps.driving_lines))
