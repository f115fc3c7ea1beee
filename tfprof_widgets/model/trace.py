"""Everything that is known about one host's events, short of its steps."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tfprof_widgets.arrays import Ints, Picoseconds, Rows, blocks, run_starts
from tfprof_widgets.model.compilation import find_compilation
from tfprof_widgets.model.dataset_loop import DatasetLoop, find_dataset_loop
from tfprof_widgets.model.intervals import Intervals
from tfprof_widgets.model.lanes import Device, Lane, find_devices
from tfprof_widgets.model.links import Links, find_links
from tfprof_widgets.model.ops import Ops, find_ops
from tfprof_widgets.model.pytorch import Loader, find_loader
from tfprof_widgets.model.roles import DEVICE_WORK, Role
from tfprof_widgets.model.tree import Tree, build_tree
from tfprof_widgets.read.events import Events
from tfprof_widgets.threads import in_threads


class Requests(NamedTuple):
    """A row for each run of deferred work that has one origin."""

    issued_ps: Picoseconds
    end_ps: Picoseconds
    busy_ps: Picoseconds


@dataclass(frozen=True)
class Trace:
    events: Events
    tree: Tree
    links: Links
    origin: Ints
    ops: Ops
    compilation: Intervals
    devices: list[Device]

    @property
    def uses_device(self) -> bool:
        return any(device.active for device in self.devices)

    @cached_property
    def link(self) -> Ints:
        """For each event, the one that directly caused it, or -1."""
        link = np.full(len(self.events), -1, np.int32)
        link[self.links.effects] = self.links.causes
        return link

    @cached_property
    def framework(self) -> str:
        """TensorFlow, JAX, PyTorch or unknown."""
        calls = self.tree.rows(Role.CALL)
        return self.events.framework or ("TensorFlow" if self.events.has("tf_function_call", calls).all() else "JAX")

    @cached_property
    def loader(self) -> Loader:
        return find_loader(self.tree)

    @cached_property
    def dataset_loop(self) -> DatasetLoop:
        return find_dataset_loop(self.tree)

    def covering(self, rows: Rows) -> Intervals:
        """When any of these events was under way."""
        start_ps, end_ps = self.events.start_ps, self.events.end_ps
        parts = [rows[block] for block in blocks(0, len(rows), 2)]
        return Intervals.union(in_threads(lambda own: Intervals.covering(start_ps.take(own), end_ps.take(own)), parts))

    def issued_ps(self, rows: Ints) -> Picoseconds:
        """When each event's origin began, which says what step it belongs to."""
        return self.events.start_ps.take(self.origin.take(rows))

    @cached_property
    def requests(self) -> Requests:
        """The work that can go on after its call has returned. One call usually asks for a long run of it."""
        events = self.events

        def of_part(work: Rows) -> Ints:
            origin = self.origin.take(work)
            firsts = np.flatnonzero(run_starts(origin))
            start_ps, end_ps = events.start_ps.take(work), events.end_ps.take(work)
            runs = (
                events.start_ps.take(origin[firsts]),
                np.maximum.reduceat(end_ps, firsts),
                np.add.reduceat(end_ps - start_ps, firsts),
            )
            return np.array(runs).compress(~self.tree.in_lane(origin[firsts], Lane.DATA_THREAD), axis=1)

        parts = self.tree.map_rows(of_part, *DEVICE_WORK, Role.XLA_OP, Role.MODULE)
        return Requests(*np.concatenate([np.empty((3, 0), np.int64), *parts], axis=1))

    @cached_property
    def start_unix_ns(self) -> int | None:
        return self._environment("profile_start_time")

    @cached_property
    def end_ps(self) -> int:
        """The end of the capture, which began at 0."""
        timed = (
            self.events.end_ps
            if not len(self.events.aggregates)
            else np.delete(self.events.end_ps, self.events.aggregates)
        )
        stop_ns = self._environment("profile_stop_time")
        recorded_ps = (stop_ns - self.start_unix_ns) * 1000 if stop_ns and self.start_unix_ns else 0
        return max(int(timed.max(initial=0)), recorded_ps if recorded_ps < 2**62 else 0)

    def _environment(self, stat: str) -> int | None:
        values = (plane.stat(stat) for plane in self.events.planes if plane.name == "Task Environment")
        return next((value for value in values if isinstance(value, int)), None)


def build_trace(events: Events) -> Trace:
    tree = build_tree(events)
    links, origin = find_links(tree)
    return Trace(
        events, tree, links, origin, find_ops(tree, origin), find_compilation(tree), find_devices(events, tree.lanes)
    )
