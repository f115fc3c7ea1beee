"""A run in the Trace Event Format, which Perfetto and chrome://tracing open."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, pairwise, zip_longest

import msgspec
import numpy as np

from tfprof_widgets.analysis.trace.timeline import Timeline
from tfprof_widgets.arrays import Ints
from tfprof_widgets.read.json_trace.exported import HEADER_KEY, ExportedHost, describe_host
from tfprof_widgets.views.trace import stat_text

_BATCH = 65_536


def chrome_trace(timelines: Iterable[Timeline]) -> Iterator[str]:
    """The JSON, in parts."""
    numbers = count(1)
    yield '{"displayTimeUnit":"ns","traceEvents":['
    separator = "\n"
    described = []
    for timeline in timelines:
        host = _Host(timeline, numbers)
        for records in host.records():
            if records:
                yield separator + ",\n".join(records)
                separator = ",\n"
        described.append(host.description())
    yield f'\n],"{HEADER_KEY}":{msgspec.json.encode(described).decode()}}}\n'


def _microseconds(time_ps: int) -> str:
    return f"{time_ps / 1e6:.6f}"


class _Host:
    def __init__(self, timeline: Timeline, numbers: Iterator[int]) -> None:
        self.timeline, self.numbers = timeline, numbers
        self.place = np.zeros(len(timeline.stack), np.int64)
        self.place[timeline.ids] = np.arange(len(timeline.ids))
        self.threads: list[str] = []
        self.tids: dict[int, list[int]] = defaultdict(list)
        """By the first id of each track."""
        self.thread = np.empty(len(timeline.ids), np.int64)

    def records(self) -> Iterator[list[str]]:
        yield list(self._name_threads())
        names = [json.dumps(name) for name in self.timeline.labels.name]
        ids = np.sort(self.timeline.ids).astype(np.int64)
        for first in range(0, len(ids), _BATCH):
            yield self._slices(ids[first : first + _BATCH], names)
        causes, effects = self.timeline.links
        for first in range(0, len(causes), _BATCH):
            yield self._flows(causes[first : first + _BATCH], effects[first : first + _BATCH])

    def description(self) -> ExportedHost:
        host = self.timeline.host
        return describe_host(host.name, host.trace.events, self.timeline.offset_ps, self.tids)

    def _name_threads(self) -> Iterator[str]:
        """A thread's slices must nest, so those that overlap without nesting go on threads of their own."""
        timeline = self.timeline
        processes: dict[str, int] = {}

        def describe(kind: str, where: str, name: str, order: int) -> Iterator[str]:
            yield f'{{"ph":"M",{where},"name":"{kind}_name","args":{{"name":{json.dumps(name)}}}}}'
            yield f'{{"ph":"M",{where},"name":"{kind}_sort_index","args":{{"sort_index":{order}}}}}'

        threads: dict[tuple[int, int], int] = {}
        nested = np.zeros(len(timeline.stack) + 1, np.int64)  # by id: its depth + 1, if all above it nest
        for number, depth, first, stop in timeline.levels[["track", "depth", "first", "stop"]].to_numpy().tolist():
            track, ids = timeline.tracks[number], timeline.ids[first:stop]
            if track.section not in processes:
                pid = processes[track.section] = next(self.numbers)
                yield from describe("process", f'"pid":{pid}', f"{timeline.host.name} {track.section}".strip(), pid)
            fits = nested[timeline.parent[ids]] == depth
            nested[ids[fits]] = depth + 1
            fits |= timeline.start_ps[first:stop] == timeline.end_ps[first:stop]
            for overflow, chosen in ((0, fits), (depth + 1, ~fits)):
                if chosen.any() and (number, overflow) not in threads:
                    tid, threads[number, overflow] = next(self.numbers), len(self.threads)
                    self.tids[track.ids.start].append(tid)
                    self.threads.append(f'"pid":{processes[track.section]},"tid":{tid}')
                    yield from describe("thread", self.threads[-1], track.name, tid)
                self.thread[first:stop][chosen] = threads.get((number, overflow), 0)

    def _slices(self, ids: Ints, names: list[str]) -> list[str]:
        timeline, places = self.timeline, self.place[ids]
        events = timeline.host.trace.events
        stats = events.all_stats(ids[ids < len(events)])
        keys, values = (
            [json.dumps(name) for name in stats.names],
            [json.dumps(stat_text(value)) for value in stats.values],
        )
        pairs = [
            f"{keys[name]}:{values[value]}"
            for name, value in zip(stats.name.tolist(), stats.value.tolist(), strict=True)
        ]
        arguments: Iterable[str] = (
            ",".join(pairs[a:b]) for a, b in pairwise(np.searchsorted(stats.owner, np.arange(len(ids) + 1)).tolist())
        )
        arguments = self._with_long_names(ids, places, arguments)
        columns = self.thread[places], timeline.label_of(places), timeline.start_ps[places], timeline.end_ps[places]
        return [
            f'{{"ph":"X",{self.threads[thread]},"name":{names[label]},"ts":{_microseconds(start_ps)},'
            f'"dur":{_microseconds(end_ps - start_ps)},"args":{{{own}}}}}'
            for thread, label, start_ps, end_ps, own in zip(
                *(column.tolist() for column in columns), arguments, strict=True
            )
        ]

    def _with_long_names(self, ids: Ints, places: Ints, arguments: Iterable[str]) -> Iterator[str]:
        """As TensorFlow's own JSON does, for an event that is shown under another name."""
        timeline, events = self.timeline, self.timeline.host.trace.events
        names = events.names_of(ids[ids < len(events)]).tolist()
        for name, label, own in zip_longest(names, timeline.label_of(places).tolist(), arguments):
            is_renamed = name is not None and name != timeline.labels.name[label]
            yield f'"long_name":{json.dumps(name)}{"," * bool(own)}{own}' if is_renamed else own

    def _flows(self, causes: Ints, effects: Ints) -> list[str]:
        start_ps, end_ps = self.timeline.start_ps, self.timeline.end_ps
        records = []
        for cause, effect in zip(self.place[causes].tolist(), self.place[effects].tolist(), strict=True):
            shared = f'"cat":"link","name":"link","id":{next(self.numbers)}'
            arrival_ps = min(max(start_ps[effect], start_ps[cause]), end_ps[effect])  # a flow cannot run backwards
            records += [
                f'{{"ph":"s",{shared},{self.threads[self.thread[cause]]},"ts":{_microseconds(start_ps[cause])}}}',
                f'{{"ph":"f","bp":"e",{shared},{self.threads[self.thread[effect]]},"ts":{_microseconds(arrival_ps)}}}',
            ]
        return records
