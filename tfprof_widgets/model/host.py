"""The whole model of one host."""

from dataclasses import dataclass

from tfprof_widgets.model.activity import Timeline
from tfprof_widgets.model.steps import Steps, find_steps
from tfprof_widgets.model.trace import Trace, build_trace
from tfprof_widgets.read.events import Events


@dataclass(frozen=True)
class Host:
    name: str
    trace: Trace
    steps: Steps
    timeline: Timeline


def build_host(name: str, events: Events) -> Host:
    trace = build_trace(events)
    steps = find_steps(trace)
    return Host(name, trace, steps, Timeline(trace, steps.driving_lines))
