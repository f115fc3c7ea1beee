"""A host's events as columns. Their stats stay in the file's bytes until someone asks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from tfprof_widgets.arrays import Floats, Ints, Mask, Picoseconds, Rows, distinct
from tfprof_widgets.read import wire
from tfprof_widgets.read.plane import KIND, VALUE, VALUE_END, Plane, StatValue, no_stats

PYTORCH = "PyTorch"
DERIVED_LINE_IDS = range(-559038737, -559038737 + 390)
"""Of the lines that repeat or annotate what other lines hold."""

_INDEXED_STATS = [
    *("_a", "_r", "_p", "_c", "id", "run_id", "correlation_id", "group_id", "step_name", "step_num"),
    *("tf_function_call", "tf_op", "level 0", "hlo_op", "shape", "is_eager", "_ipl_stage_name"),
    *("device_duration_ps", "kernel_details", "bytes_allocated"),
]
_STAT_FLAGS = {stat: 2 << bit for bit, stat in enumerate(_INDEXED_STATS)}


def stat_flag(stat: str) -> int:
    """The stats that the model searches all events for have a flag each; the rest share one."""
    return _STAT_FLAGS.get(stat, 1)


@dataclass(frozen=True)
class Line:
    """A thread or a stream."""

    plane: int
    id: int
    name: str
    rows: slice


class Texts(NamedTuple):
    """A text for each row, as a code into distinct labels. A row without one has the empty text."""

    codes: Ints
    labels: list[str]

    def tolist(self) -> list[str]:
        return [self.labels[code] for code in self.codes.tolist()]

    def contain(self, pattern: str) -> Mask:
        search = re.compile(pattern).search
        return np.array([search(label) is not None for label in self.labels], bool)[self.codes]


class Stats(NamedTuple):
    """A row for each stat, in order of its event's position among those asked about."""

    owner: Ints
    name: Ints
    value: Ints
    names: list[str]
    values: list[StatValue]


@dataclass(frozen=True)
class Events:
    """Sorted by plane, line, start, and then longer first. Times count from the start of the capture."""

    planes: list[Plane]
    lines: list[Line]
    start_ps: Picoseconds
    end_ps: Picoseconds
    name: Ints
    """An index into `names`."""
    line: Ints
    flags: Ints
    position: Ints
    errors: list[str]
    warnings: list[str]
    framework: str | None = None
    """None for TensorFlow and JAX, which share a format and are told apart by their events."""
    flows: Ints = field(default_factory=lambda: np.empty((0, 2), np.int64))
    """The cause and the effect of each arrow that the file draws."""

    def __len__(self) -> int:
        return len(self.name)

    @cached_property
    def names(self) -> list[str]:
        """The names of all planes, one after the other, so a text may appear more than once."""
        return [name for plane in self.planes for name in plane.names]

    @cached_property
    def display_names(self) -> list[str]:
        return [name for plane in self.planes for name in plane.display_names]

    @cached_property
    def first_names(self) -> Ints:
        """Where each plane's names begin in `names`, and where the last one's end."""
        return np.cumsum([0, *(len(plane.names) for plane in self.planes)])

    @cached_property
    def aggregates(self) -> Rows:
        """Events that stand for several occurrences: they have a total duration and no place in time."""
        return self._flagged(wire.AGGREGATE)

    def duration_ps(self, rows: Rows) -> Picoseconds:
        return self.end_ps[rows] - self.start_ps[rows]

    def names_of(self, rows: Rows) -> Texts:
        numbers, examples = distinct(self.name[rows])
        codes, labels = pd.factorize(np.array([self.names[name] for name in self.name[rows[examples]]], object))
        return Texts(codes[numbers], list(labels))

    def occurrences(self, rows: Rows) -> Ints:
        return np.where(self.flags[rows] & wire.AGGREGATE, -self.start_ps[rows], 1)

    def having(self, stat: str) -> Rows:
        """The events that have a stat, themselves or through their name."""
        rows = self._flagged(stat_flag(stat))
        return rows if stat in _STAT_FLAGS else rows[self._find(stat, rows)[:, KIND] != wire.ABSENT]

    def has(self, stat: str, rows: Rows) -> Mask:
        """Whether each event has one of the stats that have a flag."""
        return (self.flags[rows] & _STAT_FLAGS[stat]).astype(bool)

    def integers(self, stat: str, rows: Rows, missing: int = -1) -> Ints:
        """Signed and unsigned values alike as 64-bit patterns, since one id can be stored as either."""
        found = self._find(stat, rows)
        return np.where((found[:, KIND] == wire.INT) | (found[:, KIND] == wire.UINT), found[:, VALUE], missing)

    def numbers(self, stat: str, rows: Rows) -> Floats:
        """NaN where there is none."""
        kind, value, _ = self._find(stat, rows).T
        is_integer = (kind == wire.INT) | (kind == wire.UINT)
        return np.where(is_integer, value, np.where(kind == wire.DOUBLE, value.copy().view(np.float64), np.nan))

    def texts(self, stat: str, rows: Rows) -> Texts:
        codes = np.zeros(len(rows), np.int64)
        labels = {"": 0}
        found = self._find(stat, rows)
        for _, plane, part in self._by_plane(rows):
            value_codes, examples = _distinct_values(plane, found[part])
            values = (plane.value(*example) for example in examples.tolist())
            label_codes = [labels.setdefault("" if value is None else str(value), len(labels)) for value in values]
            codes[part] = np.array(label_codes)[value_codes]
        return Texts(codes, list(labels))

    def values(self, stat: str, rows: Rows) -> list[StatValue]:
        """A Python object for each row, so only for a few rows."""
        found = self._find(stat, rows)
        return [plane.value(*row) for _, plane, part in self._by_plane(rows) for row in found[part].tolist()]

    def all_stats(self, rows: Rows) -> Stats:
        """Every stat of these events: first those that come with an event's name, then its own."""
        columns = [np.empty((3, 0), np.int64)]
        names: list[str] = []
        values: list[StatValue] = []
        for index, plane, part in self._by_plane(rows):
            own_names = self.name[rows[part]] - self.first_names[index]
            owners, stats, found = plane.all_stats(self.position[rows[part]], own_names)
            value_codes, examples = _distinct_values(plane, found)
            used, stats = np.unique(stats, return_inverse=True)
            columns.append(np.array([owners + part.start, stats + len(names), value_codes + len(values)]))
            names += [plane.stat_names[stat] for stat in used]
            values += [plane.value(*example) for example in examples.tolist()]
        owner, name, value = np.concatenate(columns, axis=1)
        return Stats(owner, name, value, names, values)

    @cached_property
    def _all_flags(self) -> int:
        return int(np.bitwise_or.reduce(self.flags))

    def _flagged(self, flag: int) -> Rows:
        return np.flatnonzero((self.flags & flag) != 0) if self._all_flags & flag else np.empty(0, np.int64)

    @cached_property
    def _plane_bounds(self) -> Ints:
        sizes = np.zeros(len(self.planes) + 1, np.int64)
        for line in self.lines:
            sizes[line.plane + 1] += line.rows.stop - line.rows.start
        return np.cumsum(sizes)

    def _by_plane(self, rows: Rows) -> Iterator[tuple[int, Plane, slice]]:
        bounds = np.searchsorted(rows, self._plane_bounds).tolist()
        for index, plane in enumerate(self.planes):
            if bounds[index] < bounds[index + 1]:
                yield index, plane, slice(bounds[index], bounds[index + 1])

    def _find(self, stat: str, rows: Rows) -> Ints:
        found = no_stats(len(rows))
        for index, plane, part in self._by_plane(rows):
            if len(plane.stats_of_names):
                found[part] = plane.find_name_stat(stat)[self.name[rows[part]] - self.first_names[index]]
            plane.find_stat(stat, self.position[rows[part]], wire.EVENT_STAT, found[part])
        return found


def _distinct_values(plane: Plane, found: Ints) -> tuple[Ints, Ints]:
    """A code for each found stat, and one example of each code."""
    keys = found[:, VALUE].copy()
    spans = np.flatnonzero((found[:, KIND] == wire.TEXT) | (found[:, KIND] == wire.BLOB))
    hashes = np.empty(len(spans), np.int64)
    wire.hash_spans(np.frombuffer(plane.data, np.uint8), found[spans, VALUE], found[spans, VALUE_END], hashes)
    keys[spans] = hashes
    codes, examples = distinct(keys, found[:, KIND])
    return codes, found[examples]
