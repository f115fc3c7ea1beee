"""Sets of instants, as sorted intervals that don't touch."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tfprof_widgets.arrays import Picoseconds
from tfprof_widgets.model import loops

_FOREVER_PS = 2**62


@dataclass(frozen=True)
class Intervals:
    start_ps: Picoseconds
    end_ps: Picoseconds

    @classmethod
    def covering(cls, start_ps: Picoseconds, end_ps: Picoseconds) -> Intervals:
        return cls._joined([start_ps], [end_ps])

    @classmethod
    def _joined(cls, *columns: list[Picoseconds]) -> Intervals:
        start_ps, end_ps = (np.concatenate(parts).astype(np.int64, copy=False) for parts in columns)
        start_ps.sort(kind="stable")  # which gains from the runs that they come in
        end_ps.sort(kind="stable")
        count = loops.close_up(start_ps, end_ps)
        start_ps.resize(count, refcheck=False)
        end_ps.resize(count, refcheck=False)
        return cls(start_ps, end_ps)

    @classmethod
    def union(cls, parts: Iterable[Intervals]) -> Intervals:
        parts = [part for part in parts if len(part.start_ps)] or [cls(np.empty(0, np.int64), np.empty(0, np.int64))]
        if len(parts) == 1:
            return parts[0]
        return cls._joined([part.start_ps for part in parts], [part.end_ps for part in parts])

    def __or__(self, other: Intervals) -> Intervals:
        return self.union([self, other])

    def __and__(self, other: Intervals) -> Intervals:
        return self - other._complement()

    def __sub__(self, other: Intervals) -> Intervals:
        return (self._complement() | other)._complement()

    def _complement(self) -> Intervals:
        start_ps, end_ps = np.append(-_FOREVER_PS, self.end_ps), np.append(self.start_ps, _FOREVER_PS)
        return Intervals(start_ps[start_ps < end_ps], end_ps[start_ps < end_ps])

    def within(self, start_ps: Picoseconds, end_ps: Picoseconds) -> Picoseconds:
        """How much of each window is covered."""
        if not len(self.start_ps):
            return np.zeros(len(start_ps), np.int64)

        def until(time_ps: Picoseconds) -> Picoseconds:
            begun = np.searchsorted(self.start_ps, time_ps)
            to_come_ps = np.maximum(self.end_ps[begun - 1] - time_ps, 0)
            return np.where(begun > 0, self._covered_ps[begun - 1] - to_come_ps, 0)

        return until(end_ps) - until(start_ps)

    @cached_property
    def _covered_ps(self) -> Picoseconds:
        return np.cumsum(self.end_ps - self.start_ps)
