"""Sets of instants, as sorted intervals that don't touch."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tfprof_widgets.arrays import Picoseconds

_FOREVER_PS = 2**62


@dataclass(frozen=True)
class Intervals:
    start_ps: Picoseconds
    end_ps: Picoseconds

    @classmethod
    def covering(cls, start_ps: Picoseconds, end_ps: Picoseconds) -> Intervals:
        """Starts and ends can be sorted apart: a gap is wherever the n-th end precedes the next start."""
        if not len(start_ps):
            return cls(start_ps, end_ps)
        start_ps, end_ps = np.sort(start_ps), np.sort(end_ps)
        gaps = start_ps[1:] > end_ps[:-1]
        return cls(start_ps[np.append(True, gaps)], end_ps[np.append(gaps, True)])

    def __or__(self, other: Intervals) -> Intervals:
        if not (len(self.start_ps) and len(other.start_ps)):
            return self if len(self.start_ps) else other
        return self.covering(np.append(self.start_ps, other.start_ps), np.append(self.end_ps, other.end_ps))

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
        covered_ps = np.append(0, np.cumsum(self.end_ps - self.start_ps))

        def until(time_ps: Picoseconds) -> Picoseconds:
            begun = np.searchsorted(self.start_ps, time_ps)
            to_come_ps = np.maximum(self.end_ps[begun - 1] - time_ps, 0)
            return np.where(begun > 0, covered_ps[begun] - to_come_ps, 0)

        return until(end_ps) - until(start_ps)
