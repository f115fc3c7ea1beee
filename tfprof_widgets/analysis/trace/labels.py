"""What each event is called. Events share a label when they have the same name and work for the same op."""

from typing import NamedTuple

import numpy as np

from tfprof_widgets.analysis.op_stats import DEVICE, HOST
from tfprof_widgets.arrays import Ints, distinct
from tfprof_widgets.model.roles import Role
from tfprof_widgets.model.trace import Trace
from tfprof_widgets.text import short_kernel_name


class Label(NamedTuple):
    name: str
    text: str = ""
    """A shorter name to draw, if there is one."""
    op: str = ""
    side: str = ""
    """Of its op: host or device. On the track of step time it is "category"."""
    tone: str = ""
    """A step-time category or a kind of step, for events that take its colour."""


_TONES = {
    Role.INPUT_WAIT: "input",
    Role.INPUT_SEND: "input",
    Role.INFEED: "input",
    Role.COPY_IN: "input",
    Role.COPY_OUT: "output",
    Role.COPY_BETWEEN: "device_to_device",
    Role.COLLECTIVE: "collective",
    Role.COMPILE: "compilation",
    Role.LAUNCH: "kernel_launch",
    Role.MARKER: "step",
    Role.DEVICE_STEP: "step",
}


class Labels(list[Label]):
    def add(self, labels: list[Label]) -> Ints:
        """Returns their codes."""
        self.extend(labels)
        return np.arange(len(self) - len(labels), len(self))


def label_events(trace: Trace, labels: Labels) -> Ints:
    events, ops = trace.events, trace.ops
    role_of_name = np.zeros(len(events.names), np.uint8)
    role_of_name[events.name] = trace.tree.role
    roles: list[int] = role_of_name.tolist()
    tones = [_TONES.get(role, "") for role in Role]
    is_kernel = [role in (Role.KERNEL, Role.COLLECTIVE, Role.LAUNCH) for role in Role]

    def label(name: int, op: str = "", side: str = "") -> Label:
        full, short = events.names[name], events.display_names[name]
        if full.startswith("%") and short:  # a TPU op is named by its whole HLO text
            full, short = short, ""
        if is_kernel[roles[name]] and not short:
            short = short_kernel_name(full)
        return Label(full, short, op, side, tones[roles[name]])

    codes: Ints = labels.add([label(name) for name in range(len(events.names))]).astype(np.int32)[events.name]
    for side, found in ((HOST, ops.host), (DEVICE, ops.device)):
        numbers, examples = distinct(found.op, events.name[found.rows])
        pairs = zip(events.name[found.rows[examples]].tolist(), found.op[examples].tolist(), strict=True)
        codes[found.rows] = labels.add([label(name, ops.table[op].name, side) for name, op in pairs])[numbers]
    stored = events.having("step_name")
    names = events.texts("step_name", stored)
    codes[stored] = labels.add([Label(name, tone="step") for name in names.labels])[names.codes]
    return codes
