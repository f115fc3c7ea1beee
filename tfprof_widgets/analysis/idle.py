"""Why each device ran no kernel. The causes' definitions serve the dashboard and the manual alike."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tfprof_widgets.analysis.step_times import STEADY, headline_steps
from tfprof_widgets.analysis.summary import HostSummary
from tfprof_widgets.arrays import PS_PER_MS, PS_PER_US, Floats, Ints, Picoseconds, Rows, distinct, maxima_by
from tfprof_widgets.model.activity import Activity
from tfprof_widgets.model.host import Host
from tfprof_widgets.model.intervals import Intervals
from tfprof_widgets.model.lanes import HOST_LANES, Device
from tfprof_widgets.model.queues import launch_of, waits_for_results
from tfprof_widgets.model.roles import DEVICE_WORK, Role
from tfprof_widgets.model.steps.windows import bounds
from tfprof_widgets.model.tree import NO_PLANE
from tfprof_widgets.units import counted


class Cause(NamedTuple):
    label: str
    definition: str


CAUSES = {
    "input": Cause("Waiting for input", "The host waited for the next batch, or it was being copied to the device."),
    "launch": Cause(
        "Host late to launch", "Nothing was queued: the host was still running ops or launching the next kernel."
    ),
    "python": Cause("Host late: Python", "Nothing was queued, and the host was in Python or recorded nothing."),
    "compilation": Cause("Host late: compiling", "Nothing was queued, and the host was tracing or compiling."),
    "kernel_gap": Cause(
        "Gaps between kernels", "The next kernel had been launched, and the device had yet to start it."
    ),
    "sync": Cause(
        "Syncs", "A result was copied back, or the host waited for one and then had to make up the time that it lost."
    ),
    "copy": Cause("Device copies", "Data was copied within or between devices."),
    "collective": Cause("Collectives", "An all-reduce or its like ran, or waited for other workers."),
    "unused": Cause("No work", "The device ran no kernel or collective in the whole window."),
    "unknown": Cause("Unknown", "The capture lacks the next kernel's launch."),
}
COLUMNS = [
    *("host", "device", "cause", "label", "idle_ms", "per_step_ms", "idle_pct", "window_pct", "window_ms", "window"),
    *("launch_delay_us", "launch_delay_p95_us"),
]

_CAUSE_IN_ANY_GAP = {
    "input": (Activity.INPUT_WAIT, Activity.INPUT_SEND),
    "collective": (Activity.COLLECTIVE,),
    "compilation": (Activity.COMPILE,),
}


def idle_times(host: Host, summary: HostSummary) -> pd.DataFrame:
    """A row for each cause on each of the host's devices that recorded anything."""
    devices = [device for device in host.trace.devices if device.active]
    if not (devices and len(host.trace.tree.rows(*DEVICE_WORK))):
        return pd.DataFrame(columns=COLUMNS)
    window, words, steps = _window(host, headline_steps(summary.steps))
    window_ms = _length_ps(window) / PS_PER_MS
    splitter = _Splitter(host, window)
    tables = []
    for device in devices:
        idle_ps, delays_us = splitter.split(device)
        idle_ms = np.array([idle_ps[cause] for cause in CAUSES]) / PS_PER_MS
        median_us, p95_us = np.percentile(delays_us, [50, 95]) if len(delays_us) else (np.nan, np.nan)
        labels = [cause.label for cause in CAUSES.values()]
        values = (
            *(host.name, device.name, list(CAUSES), labels, idle_ms, idle_ms / (steps or np.nan)),
            *(100 * idle_ms / (idle_ms.sum() or np.nan), 100 * idle_ms / (window_ms or np.nan), window_ms, words),
            *(median_us, p95_us),
        )
        table = pd.DataFrame(dict(zip(COLUMNS, values, strict=True)))
        tables.append(table.sort_values("idle_ms", ascending=False, kind="stable"))
    return pd.concat(tables, ignore_index=True)


def _window(host: Host, steps: pd.DataFrame) -> tuple[Intervals, str, int]:
    """The headline's steps and the gaps between consecutive ones; those in words; and how many they are."""
    events = host.trace.events
    if host.steps.table.empty:
        work = host.trace.tree.rows(*DEVICE_WORK)
        span = Intervals(events.start_ps[work].min(keepdims=True), events.end_ps[work].max(keepdims=True))
        return span, "the first to the last device event", 0
    start_ps, end_ps = bounds(steps)
    follows = steps["follows_its_like"].to_numpy() & (steps["step"].diff() == 1).to_numpy()
    from_ps = np.where(follows, np.minimum(np.roll(end_ps, 1), start_ps), start_ps)
    words = counted(len(steps), "steady step" if (steps["kind"] == STEADY).all() else "step")
    return Intervals.covering(from_ps, end_ps), words + " and the gaps between them" * bool(follows.any()), len(steps)


def _length_ps(intervals: Intervals) -> int:
    return int((intervals.end_ps - intervals.start_ps).sum())


class _Splitter:
    """Gives each idle instant to what the device was doing, else to its queue, else to what the host was doing."""

    def __init__(self, host: Host, window: Intervals) -> None:
        self.host, self.window = host, window
        self.trace, self.tree, self.events = host.trace, host.trace.tree, host.trace.events
        on_host = host.activities.with_device(NO_PLANE)
        self.in_any_gap = {cause: on_host.during(*activities) for cause, activities in _CAUSE_IN_ANY_GAP.items()}
        self.launching = on_host.during(Activity.LAUNCH, Activity.COPY_IN, Activity.HOST_OPS)
        self.waits_ps = waits_for_results(host)

    def split(self, device: Device) -> tuple[dict[str, int], Floats]:
        """Each cause's picoseconds, and each launch's delay."""
        events, idle_ps = self.events, dict.fromkeys(CAUSES, 0)
        kernels = self.tree.leaves(self._rows(device, Role.KERNEL))
        work = np.append(kernels, self._rows(device, Role.COLLECTIVE, Role.INFEED))
        busy = self.trace.covering(work)
        if not busy.within(self.window.start_ps, self.window.end_ps).any():
            return idle_ps | {"unused": _length_ps(self.window)}, np.empty(0)
        launch = launch_of(self.trace, work)
        launched, launch, unlinked = work[launch >= 0], launch[launch >= 0], work[launch < 0]
        by_host = self.tree.in_lane(launch, *HOST_LANES)
        start_ps = events.start_ps[launched]
        queued_ps = np.minimum(np.where(by_host, events.end_ps[launch], events.start_ps[launch]), start_ps)

        left = self.window - self.trace.covering(kernels)
        for cause, intervals in (
            ("input", self.trace.covering(self._rows(device, Role.INFEED))),
            ("collective", self.trace.covering(self._rows(device, Role.COLLECTIVE))),
            ("sync", self._copies(device, Role.COPY_OUT)),
            ("copy", self._copies(device, Role.COPY_BETWEEN)),
            ("input", self._copies(device, Role.COPY_IN)),
            (
                "kernel_gap",
                Intervals.covering(queued_ps, start_ps) | self.trace.covering(self._rows(device, Role.MODULE)),
            ),
            *self.in_any_gap.items(),
            ("sync", self._lost_to_syncs(busy, np.sort(queued_ps[by_host]))),
            ("unknown", _gaps_before(busy, events.start_ps[np.append(unlinked, launched[~by_host])])),
        ):
            if len(intervals.start_ps):
                before_ps, left = _length_ps(left), left - intervals
                idle_ps[cause] += before_ps - _length_ps(left)
        idle_ps["launch"] = int(self.launching.within(left.start_ps, left.end_ps).sum())
        idle_ps["python"] = _length_ps(left) - idle_ps["launch"]
        return idle_ps, self._delays_us(launch[by_host], start_ps[by_host])

    def _lost_to_syncs(self, busy: Intervals, queued_ps: Picoseconds) -> Intervals:
        """Each wait, and after it as long as the host could have run ahead of the device instead of waiting."""
        start_ps, end_ps = self.waits_ps
        # A host that launched something meanwhile was not blocked until then.
        start_ps = np.maximum(start_ps, np.append(0, queued_ps)[np.searchsorted(queued_ps, end_ps)])
        resumes_ps = np.append(queued_ps, self.trace.end_ps)[np.searchsorted(queued_ps, end_ps)]
        return Intervals.covering(start_ps, np.minimum(end_ps + busy.within(start_ps, end_ps), resumes_ps))

    def _delays_us(self, launch: Ints, start_ps: Picoseconds) -> Floats:
        """From the start of each launch to its first kernel: a CUDA graph or a TPU program has many."""
        number, firsts = distinct(launch)
        launch_ps, began_ps = (
            self.events.start_ps.take(launch[firsts]),
            -maxima_by(number, -start_ps, -start_ps[firsts]),
        )
        in_window = self.window.within(began_ps, began_ps + 1) > 0
        return np.asarray(np.maximum(began_ps - launch_ps, 0)[in_window] / PS_PER_US)

    def _rows(self, device: Device, *roles: Role) -> Rows:
        return self.tree.rows(*roles, plane=device.plane)

    def _copies(self, device: Device, role: Role) -> Intervals:
        """A dataset's copies in the background hold nothing up."""
        rows = self._rows(device, role)
        return self.trace.covering(rows[self.host.activities.serves_the_loop(rows)])


def _gaps_before(busy: Intervals, start_ps: Picoseconds) -> Intervals:
    ends_a_gap = np.isin(busy.start_ps, start_ps)
    return Intervals(np.append(0, busy.end_ps[:-1])[ends_a_gap], busy.start_ps[ends_a_gap])
