"""A host's events, recorded and derived, sorted by track, depth and start."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tfprof_widgets.analysis.trace import loops
from tfprof_widgets.analysis.trace.labels import LabelMaker, Labels, label_events
from tfprof_widgets.analysis.trace.tracks import Track, find_tracks, nests
from tfprof_widgets.arrays import Ints, Picoseconds, by_block, distinct
from tfprof_widgets.model.host import Host
from tfprof_widgets.model.links import handovers
from tfprof_widgets.model.loops import nest
from tfprof_widgets.read import limits
from tfprof_widgets.threads import in_threads

_BOOKKEEPING = "ThreadpoolListener::"


@dataclass(frozen=True)
class Timeline:
    """An event has an *id*, which for a recorded one is its row in the model, and a *place* in the sorted order.

    A *level* is one depth of one track. Its events don't overlap, so both their starts and ends ascend.
    """

    host: Host
    offset_ps: int
    """How long after the run's first host this one began. It is included in all times here."""
    tracks: list[Track]
    labels: Labels
    levels: pd.DataFrame
    """track, depth, and the `first` and `stop` of its places."""
    ids: Ints
    """By place, as are the next two."""
    start_ps: Picoseconds
    end_ps: Picoseconds
    self_ps: Picoseconds
    """By id, as are the next two."""
    parent: Ints
    stack: Ints
    """Events share a stack when they and all their ancestors have the same labels."""
    stack_labels: Ints
    stack_parents: Ints
    derived_steps: Ints

    def within(self, from_ps: float, to_ps: float, levels: Ints | None = None) -> tuple[Ints, Ints]:
        """The first and stop place, on each level, of the events that overlap a time range."""
        spans = self.levels[["first", "stop"]].to_numpy(np.int64)[slice(None) if levels is None else levels]
        found = [
            (
                first + self.end_ps[first:stop].searchsorted(_whole(np.ceil(from_ps))),
                first + self.start_ps[first:stop].searchsorted(_whole(np.floor(to_ps)), "right"),
            )
            for first, stop in spans.tolist()
        ]
        firsts, stops = np.array(found, np.int64).reshape(-1, 2).T.copy()
        return firsts, np.maximum(stops, firsts)

    def places_within(self, from_ps: float, to_ps: float, levels: Ints | None = None) -> Ints:
        firsts, stops = self.within(from_ps, to_ps, levels)
        return np.concatenate([firsts[:0], *map(np.arange, firsts.tolist(), stops.tolist())])

    def places_of(self, ids: Ints) -> Ints:
        wanted = np.zeros(len(self.stack), bool)
        wanted[ids] = True
        return np.flatnonzero(wanted.take(self.ids))

    def level_of(self, places: Ints) -> Ints:
        return self._level_by_place.take(places)

    @cached_property
    def _level_by_place(self) -> Ints:
        return np.arange(len(self.levels), dtype=np.min_scalar_type(-len(self.levels) - 1)).repeat(self.levels["size"])

    def label_of(self, places: Ints) -> Ints:
        return self.stack_labels.take(self.stack.take(self.ids.take(places)))

    def step_of(self, ids: Ints) -> Ints:
        recorded = ids < len(self.host.trace.events)
        if recorded.all():
            return self.host.step_of(ids)
        steps = np.empty(len(ids), np.int64)
        steps[recorded] = self.host.step_of(ids[recorded])
        steps[~recorded] = self.derived_steps[ids[~recorded] - len(self.host.trace.events)]
        return steps

    @cached_property
    def extent_ps(self) -> tuple[int, int]:
        return self.offset_ps, max(self.offset_ps + self.host.trace.end_ps, self.offset_ps + 1)

    @cached_property
    def links(self) -> tuple[Ints, Ints]:
        """The ids of each link's cause and effect."""
        trace = self.host.trace
        cause = np.where(trace.link >= 0, trace.link, handovers(trace.tree))
        effects = np.flatnonzero(cause >= 0)
        return cause[effects], effects

    @cached_property
    def _links_by_cause(self) -> tuple[Ints, Ints]:
        order = np.argsort(self.links[0], kind="stable")
        return order, self.links[0][order].astype(np.int64)

    def links_of(self, ids: Ints) -> tuple[Ints, Ints]:
        """The links that lead to, and those that lead from, any id in the range of these ascending ones."""
        edges = [ids[0], ids[-1] + 1]
        order, causes = self._links_by_cause
        return np.arange(*self.links[1].searchsorted(edges)), order[slice(*causes.searchsorted(edges))]


def _whole(time_ps: float) -> int:
    return int(np.clip(time_ps, -(2**62), 2**62))


def build_timeline(host: Host, offset_ps: int) -> Timeline:
    events, maker = host.trace.events, LabelMaker()
    recorded_labels = label_events(host.trace, maker)
    tracks, made = find_tracks(host, maker)
    labels = maker.made()
    start_ps = np.concatenate([events.start_ps, *(slices.start_ps for slices in made)])
    end_ps = np.concatenate([events.end_ps, *(slices.end_ps for slices in made)])
    label = np.concatenate([recorded_labels, *(slices.label for slices in made)], dtype=np.int32)
    parent = np.append(host.trace.tree.parent, np.full(len(label) - len(events), -1, np.int32))
    is_bookkeeping = np.array([name.startswith(_BOOKKEEPING) for name in labels.name.tolist()])
    depth, self_ps, path = (
        np.zeros(len(label), np.int32),
        np.zeros(len(label), np.int64),
        np.zeros(len(label), np.int64),
    )
    takes_part = np.ones(len(label), np.uint8)

    def lay_out(track: Track) -> tuple[Ints, Ints]:
        """Its ids in order, and how many each depth has, from the bookkeeping one down."""
        # Aggregates have no place in time, and sort first.
        first = track.ids.start + int(np.diff(np.searchsorted(events.aggregates, [track.ids.start, track.ids.stop]))[0])
        stop = track.ids.stop
        if nests(track):
            nest(first, stop, end_ps, start_ps, takes_part, parent)
        busy_until_ps = np.empty(min(stop - first, limits.MOST[limits.LEVELS]), np.int64)
        needed = loops.stack_up(
            first, stop, start_ps, end_ps, parent, label, is_bookkeeping, busy_until_ps, depth, self_ps, path
        )
        limits.check_count(needed, limits.LEVELS)
        level = depth[first:stop] - loops.BOOKKEEPING_DEPTH
        sizes = np.bincount(level)
        return (first + np.argsort(level.astype(np.min_scalar_type(len(sizes))), kind="stable")).astype(np.int32), sizes

    laid_out = in_threads(lay_out, tracks)
    ids = np.concatenate([np.empty(0, np.int32), *(order for order, _ in laid_out)])
    levels = pd.DataFrame(
        [
            (track, level + loops.BOOKKEEPING_DEPTH, size)
            for track, (_, sizes) in enumerate(laid_out)
            for level, size in enumerate(sizes.tolist())
            if size
        ],
        columns=["track", "depth", "size"],
        dtype=np.int64,
    )
    levels = levels.assign(first=levels["size"].cumsum() - levels["size"], stop=levels["size"].cumsum())
    stack, examples = distinct(path)
    used, stack_labels = np.unique(label[examples], return_inverse=True)
    return Timeline(
        host=host,
        offset_ps=offset_ps,
        tracks=tracks,
        labels=labels.take(used),
        levels=levels,
        ids=ids,
        start_ps=by_block(lambda own: start_ps.take(own) + offset_ps, ids),
        end_ps=by_block(lambda own: end_ps.take(own) + offset_ps, ids),
        self_ps=self_ps,
        parent=parent,
        stack=stack.astype(np.int32),
        stack_labels=stack_labels,
        stack_parents=np.where(parent[examples] >= 0, stack[parent[examples]], -1),
        derived_steps=np.concatenate([slices.step for slices in made]),
    )
