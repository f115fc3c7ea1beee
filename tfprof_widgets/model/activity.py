"""What a host and its devices were doing at each instant: of all that ran, the highest priority."""

import operator
from enum import Enum
from functools import reduce

import numpy as np
import pandas as pd

from tfprof_widgets.arrays import PS_PER_MS, Ints, Mask, Picoseconds, Rows, blocks, run_starts
from tfprof_widgets.model.intervals import Intervals
from tfprof_widgets.model.lanes import HOST_LANES, Lane
from tfprof_widgets.model.pytorch import dispatching
from tfprof_widgets.model.roles import Role
from tfprof_widgets.model.trace import Trace
from tfprof_widgets.threads import in_threads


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


class ActivityMap:
    def __init__(self, trace: Trace, driving_lines: Mask, plane: int | None = None) -> None:
        """With the `plane` of one device, the host's other devices are left out."""
        self._trace, self._driving_lines, self._plane = trace, driving_lines, plane
        on_device, on_host = self._covering(trace.tree.rows(Role.COLLECTIVE)), self._for_the_loop(Role.HOST_COLLECTIVE)
        self._collectives = on_device | on_host
        # A collective on the host is hidden while the host's ops run, as one on a device is by its kernels.
        self._exposed = on_device | on_host - self._for_the_loop(Role.OP) if len(on_host.start_ps) else on_device
        self._from_the_top: dict[Activity, Intervals] = {}
        """For each activity, when it or one of higher priority was going on."""
        covered = Intervals(np.empty(0, np.int64), np.empty(0, np.int64))
        for activity, intervals in self._intervals().items():
            covered = self._from_the_top[activity] = covered | intervals

    def breakdown_ms(self, start_ps: Picoseconds, end_ps: Picoseconds) -> pd.DataFrame:
        """A row for each window and a column for each activity. A row adds up to its window."""
        covered_ps = [intervals.within(start_ps, end_ps) for intervals in self._from_the_top.values()]
        own_ps = np.diff([*covered_ps, end_ps - start_ps], axis=0, prepend=0)
        return pd.DataFrame(own_ps.T / PS_PER_MS, columns=[activity.value for activity in Activity])

    def time_in(self, start_ps: Picoseconds, end_ps: Picoseconds, *activities: Activity) -> Picoseconds:
        above = dict(zip(list(Activity)[1:], self._from_the_top.values(), strict=True))
        total_ps = np.zeros(len(start_ps), np.int64)
        for activity in activities:
            total_ps += self._from_the_top[activity].within(start_ps, end_ps)
            total_ps -= above[activity].within(start_ps, end_ps) if activity in above else 0
        return total_ps

    def during(self, *activities: Activity) -> Intervals:
        """The instants at which one of these is the activity that counts."""
        nothing = Intervals(np.empty(0, np.int64), np.empty(0, np.int64))
        levels = [nothing, *self._from_the_top.values(), Intervals(np.array([0]), np.array([self._trace.end_ps]))]
        owns = (levels[at + 1] - levels[at] for at, activity in enumerate(Activity) if activity in activities)
        return reduce(operator.or_, owns, nothing)

    def collective_time(self, start_ps: Picoseconds, end_ps: Picoseconds) -> tuple[Picoseconds, Picoseconds]:
        """In each window, how long collectives ran, and for how much of that compute hid them."""
        total_ps = self._collectives.within(start_ps, end_ps)
        exposed = self._exposed - self._from_the_top[Activity.COMPUTE_32_BIT]
        return total_ps, total_ps - exposed.within(start_ps, end_ps)

    def changes(self) -> tuple[Picoseconds, Ints]:
        """The instants at which the activity may change, and the index of the one that begins at each."""
        levels = list(self._from_the_top.values())
        # The lowest bit tells an end from a start, which spares sorting indirectly.
        edges = np.concatenate([edge for level in levels for edge in (2 * level.start_ps, 2 * level.end_ps + 1)])
        edges.sort(kind="stable")
        # Each level contains those above it, so the number that are closed says which is the highest open one.
        closed = len(levels) + np.cumsum(2 * (edges.astype(np.int8) & 1) - 1, dtype=np.int8)
        edges >>= 1
        settled = np.flatnonzero(run_starts(edges[::-1])[::-1])
        return edges.take(settled), closed.take(settled)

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

    def _intervals(self) -> dict[Activity, Intervals]:
        trace, tree = self._trace, self._trace.tree
        kernels = tree.leaves(tree.rows(Role.KERNEL))
        is_16_bit = np.isin(kernels, trace.ops.rows_16_bit, kind="table")
        launching = (Role.LAUNCH, Role.EXECUTOR, Role.PROGRAM_RUN) if trace.uses_device else ()
        running = Role.EXECUTOR, Role.OP, Role.XLA_OP, Role.EAGER, Role.FUNCTION, Role.EXECUTION, Role.PROGRAM_RUN
        return {
            Activity.INFEED: self._covering(tree.rows(Role.INFEED)),
            Activity.COMPUTE_16_BIT: self._covering(kernels[is_16_bit]),
            Activity.COMPUTE_32_BIT: self._covering(kernels[~is_16_bit]),
            Activity.COPY_OUT: self._for_the_loop(Role.COPY_OUT),
            Activity.COPY_BETWEEN: self._for_the_loop(Role.COPY_BETWEEN),
            Activity.INPUT_WAIT: self._for_the_loop(Role.INPUT_WAIT) | self._covering(trace.dataset_loop.fetches),
            Activity.INPUT_SEND: self._for_the_loop(Role.INPUT_SEND),
            Activity.COLLECTIVE: self._exposed,
            # Like a kernel, a program that runs on the CPU while Python compiles the next one is not held up.
            Activity.COMPILE: trace.compilation
            - self._for_the_loop(Role.XLA_OP, *([] if trace.uses_device else [Role.PROGRAM_RUN])),
            Activity.LAUNCH: self._for_the_loop(*launching) | self._covering(dispatching(tree, trace.ops.launchers)),
            Activity.COPY_IN: self._for_the_loop(Role.COPY_IN, Role.ENQUEUE),
            Activity.HOST_OPS: self._for_the_loop(*running, Role.GRAPH_RUN, Role.ITERATOR),
            Activity.PYTHON: self._for_the_loop(Role.OTHER),
        }

    def _covering(self, rows: Rows) -> Intervals:
        if self._plane is not None:
            tree = self._trace.tree
            rows = rows[(tree.plane(rows) == self._plane) | tree.in_lane(rows, *HOST_LANES)]
        return Intervals.covering(self._trace.events.start_ps.take(rows), self._trace.events.end_ps.take(rows))

    def _for_the_loop(self, *roles: Role) -> Intervals:
        tree = self._trace.tree

        def covering(rows: Rows) -> Intervals:
            parent = tree.parent.take(rows)
            rows = rows[
                (parent < 0) | ~tree.plays(parent, *roles) | tree.plays(rows, Role.XLA_OP)
            ]  # the rest add nothing
            return self._covering(rows[self.serves_the_loop(rows)])

        parts = [rows[block] for rows in map(tree.rows, roles) for block in blocks(0, len(rows))]
        return Intervals.union(in_threads(covering, parts))
