"""What a host and its devices were doing at each instant: of all that ran, the highest priority."""

from __future__ import annotations

import copy
from enum import Enum

import numpy as np
import pandas as pd

from tfprof_widgets.arrays import PS_PER_MS, Bytes, Mask, Picoseconds, Rows
from tfprof_widgets.model.intervals import Intervals, Partition
from tfprof_widgets.model.lanes import Lane
from tfprof_widgets.model.pytorch import dispatching
from tfprof_widgets.model.roles import Role
from tfprof_widgets.model.trace import Trace


class Activity(Enum):
    """In order of priority."""

    INFEED = "infeed"
    COMPUTE_16_BIT = "compute_16_bit"
    COMPUTE_32_BIT = "compute_32_bit"
    COPY_OUT = "copy_out"
    COPY_BETWEEN = "copy_between"
    INPUT_WAIT = "input_wait"
    INPUT_SEND = "input_send"
    COLLECTIVE = "collective"
    COMPILE = "compile"
    LAUNCH = "launch"
    COPY_IN = "copy_in"
    HOST_OPS = "host_ops"
    PYTHON = "python"
    """Any other event of the loop's thread: Python frames, annotations, the framework's bindings."""
    UNTRACED = "untraced"


_INDEX = {activity: index for index, activity in enumerate(Activity)}
_COLUMNS = pd.Index([activity.value for activity in Activity])


class ActivityMap:
    def __init__(self, trace: Trace, driving_lines: Mask) -> None:
        self._trace, self._driving_lines = trace, driving_lines
        self._host_collectives = self._for_the_loop(Role.HOST_COLLECTIVE)
        self._on_host = self._host_intervals()
        self._include_devices(None)

    def with_device(self, plane: int) -> ActivityMap:
        """Leaves out the host's other devices."""
        own = copy.copy(self)
        own._include_devices(plane)
        return own

    def breakdown_ms(self, start_ps: Picoseconds, end_ps: Picoseconds) -> pd.DataFrame:
        """A row for each window and a column for each activity. A row adds up to its window."""
        own_ps = self._partition.within(start_ps, end_ps)
        return pd.DataFrame(own_ps / PS_PER_MS, columns=_COLUMNS)

    def during(self, *activities: Activity) -> Intervals:
        """The instants at which one of these is the activity that counts."""
        won = self._partition.won_by(*(_INDEX[activity] for activity in activities))
        return (
            won & Intervals(np.array([0]), np.array([self._trace.end_ps])) if Activity.UNTRACED in activities else won
        )

    def collective_time(self, start_ps: Picoseconds, end_ps: Picoseconds) -> tuple[Picoseconds, Picoseconds]:
        """In each window, how long collectives ran, and for how much of that compute hid them."""
        total_ps = (self._device_collectives | self._host_collectives).within(start_ps, end_ps)
        if not total_ps.any():
            return total_ps, total_ps
        computing = self.during(Activity.INFEED, Activity.COMPUTE_16_BIT, Activity.COMPUTE_32_BIT)
        exposed = (self._device_collectives | self._on_host[Activity.COLLECTIVE]) - computing
        return total_ps, total_ps - exposed.within(start_ps, end_ps)

    def changes(self) -> tuple[Picoseconds, Bytes]:
        """The instants at which the activity changes, and the index of the one that begins at each."""
        return self._partition.edges_ps[1:-1], self._partition.winners[1:]

    def serves_the_loop(self, rows: Rows) -> Mask:
        """False for what runs in the background, such as a dataset filling its buffer."""
        trace, tree = self._trace, self._trace.tree
        origin, line = trace.origin.take(rows), trace.events.line
        serves = self._driving_lines.take(line.take(origin)) | self._driving_lines.take(line.take(rows))
        unsure = np.flatnonzero(~serves)
        origin = origin[unsure]
        # These have no recorded cause, but nothing else would have started them.
        serves[unsure] = (
            tree.plays(origin, Role.XLA_OP, Role.PROGRAM_RUN, Role.MODULE) & ~tree.in_lane(origin, Lane.DATA_THREAD)
            | tree.plays(origin, Role.LAUNCH) & (tree.parent[origin] < 0) & tree.in_lane(origin, Lane.THREAD)
            | tree.in_lane(origin, Lane.STREAM, Lane.TPU_OPS)
        )
        return np.asarray(serves)

    def _host_intervals(self) -> dict[Activity, Intervals]:
        trace = self._trace
        launching = (Role.LAUNCH, Role.EXECUTOR, Role.PROGRAM_RUN) if trace.uses_device else ()
        running = Role.EXECUTOR, Role.OP, Role.XLA_OP, Role.EAGER, Role.FUNCTION, Role.EXECUTION, Role.PROGRAM_RUN
        programs = (Role.XLA_OP,) if trace.uses_device else (Role.XLA_OP, Role.PROGRAM_RUN)
        return {
            Activity.INPUT_WAIT: self._for_the_loop(Role.INPUT_WAIT) | self._trace.covering(trace.dataset_loop.fetches),
            Activity.INPUT_SEND: self._for_the_loop(Role.INPUT_SEND),
            # A collective on the host is hidden while the host's ops run, as one on a device is by its kernels.
            Activity.COLLECTIVE: self._unless_running(self._host_collectives, Role.OP),
            # Like a kernel, a program that runs on the CPU while Python compiles the next one is not held up.
            Activity.COMPILE: self._unless_running(trace.compilation, *programs),
            Activity.LAUNCH: self._for_the_loop(*launching)
            | self._trace.covering(dispatching(trace.tree, trace.ops.launchers)),
            Activity.COPY_IN: self._for_the_loop(Role.ENQUEUE),
            Activity.HOST_OPS: self._for_the_loop(*running, Role.GRAPH_RUN, Role.ITERATOR),
            Activity.PYTHON: self._for_the_loop(Role.OTHER),
        }

    def _include_devices(self, plane: int | None) -> None:
        tree = self._trace.tree

        def copies(role: Role) -> Intervals:
            rows = tree.rows(role, plane=plane)
            return self._trace.covering(rows[self.serves_the_loop(rows)])

        def by_precision(rows: Rows) -> tuple[Intervals, Intervals]:
            kernels = tree.leaves(rows)
            is_16_bit = self._trace.ops.is_16_bit.take(kernels)
            return self._trace.covering(kernels.compress(is_16_bit)), self._trace.covering(kernels.compress(~is_16_bit))

        computing = tree.map_rows(by_precision, Role.KERNEL, plane=plane)
        self._device_collectives = self._trace.covering(tree.rows(Role.COLLECTIVE, plane=plane))
        on_devices = {
            Activity.INFEED: self._trace.covering(tree.rows(Role.INFEED, plane=plane)),
            Activity.COMPUTE_16_BIT: Intervals.union(narrow for narrow, _ in computing),
            Activity.COMPUTE_32_BIT: Intervals.union(wide for _, wide in computing),
            Activity.COPY_OUT: copies(Role.COPY_OUT),
            Activity.COPY_BETWEEN: copies(Role.COPY_BETWEEN),
            Activity.COLLECTIVE: self._device_collectives,
            Activity.COPY_IN: copies(Role.COPY_IN),
        }
        sides = on_devices, self._on_host
        traced = list(Activity)[: _INDEX[Activity.UNTRACED]]
        self._partition = Partition.of(
            [Intervals.union(side[each] for side in sides if each in side) for each in traced]
        )

    def _unless_running(self, instants: Intervals, *roles: Role) -> Intervals:
        return instants - self._for_the_loop(*roles) if len(instants.start_ps) else instants

    def _for_the_loop(self, *roles: Role) -> Intervals:
        tree = self._trace.tree

        def covering(rows: Rows) -> Intervals:
            parent = tree.parent.take(rows)
            adds_time = (parent < 0) | ~tree.plays(parent, *roles) | tree.plays(rows, Role.XLA_OP)
            rows = rows.compress(adds_time)
            return self._trace.covering(rows.compress(self.serves_the_loop(rows)))

        return Intervals.union(tree.map_rows(covering, *roles))
