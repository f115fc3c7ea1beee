"""One XPlane: the tables that name its events and stats, and the values of those stats."""

import struct
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tfprof_widgets.arrays import Ints, Mask, united
from tfprof_widgets.read import wire
from tfprof_widgets.read.messages import Messages, checked, text_at

StatValue = int | float | str | bytes | None

KIND, VALUE, VALUE_END = range(3)
"""The columns of a block of found stats."""

_METADATA_STAT, _PLANE_STAT = wire.tag(5), wire.tag(6)


def no_stats(count: int) -> Ints:
    return np.zeros((count, 3), np.int64)


@dataclass(frozen=True)
class Plane:
    """Each table is sorted by id, and its lists of names end with one more, for ids that have no entry."""

    data: bytes
    position: int
    name: str
    name_ids: Ints
    names: list[str]
    display_names: list[str]
    name_positions: Ints
    stat_ids: Ints
    stat_names: list[str]
    stats_of_names: Ints
    """(name, stat) for each stat that an event name carries on behalf of its events."""
    on_events: frozenset[str] = field(default=frozenset(), kw_only=True)
    """The stats that some event carries itself."""
    skimmed: frozenset[str] = field(default=frozenset(), kw_only=True)
    """Those of them that can be read with the `skims` of `wire.decode_stats`."""
    _masks: dict[str, Mask] = field(default_factory=dict, init=False)

    @cached_property
    def on_names(self) -> frozenset[str]:
        return frozenset(self.stat_names[stat] for stat in united(self.stats_of_names[:, 1]).tolist())

    def _named(self, stat: str) -> Mask:
        """Which of `stat_names` it is. Those include every text that a stat refers to, so there may be many."""
        if stat not in self._masks:
            self._masks[stat] = np.array(self.stat_names, object) == stat
        return self._masks[stat]

    def find_stat(self, stat: str, positions: Ints, stat_tag: int, found: Ints) -> None:
        if self._named(stat).any():
            skims = stat_tag == wire.EVENT_STAT and stat in self.skimmed
            self._decode(positions, stat_tag, self._named(stat), np.empty((0, 2), np.int64), found, skims)

    def hashes(self, found: Ints) -> Ints:
        """Equal for equal values of this plane."""
        hashes = np.empty(len(found), np.int64)
        wire.hash_values(np.frombuffer(self.data, np.uint8), found, hashes)
        return hashes

    def all_stats(self, positions: Ints, names: Ints) -> tuple[Ints, Ints, Ints]:
        """For each stat of these events or of their names: its event, its index in `stat_names`, and what was found."""
        carriers = np.flatnonzero(np.isin(names, self.stats_of_names[:, 0]))
        inherited, inherited_found = self._list(self.name_positions[names[carriers]], _METADATA_STAT)
        inherited[:, 0] = carriers[inherited[:, 0]]
        own, own_found = self._list(positions, wire.EVENT_STAT)
        listing = np.concatenate([inherited, own])
        order = np.argsort(listing[:, 0], kind="stable")
        return listing[order, 0], listing[order, 1], np.concatenate([inherited_found, own_found])[order]

    def _list(self, positions: Ints, stat_tag: int) -> tuple[Ints, Ints]:
        every = np.ones(len(self.stat_names), bool)
        count = self._decode(positions, stat_tag, every, np.empty((0, 2), np.int64), no_stats(0))
        listing, found = np.empty((count, 2), np.int64), no_stats(count)
        self._decode(positions, stat_tag, every, listing, found)
        return listing, found

    def _decode(
        self, positions: Ints, stat_tag: int, wanted: Mask, listing: Ints, found: Ints, skims: bool = False
    ) -> int:
        view = np.frombuffer(self.data, np.uint8)
        positions = positions.astype(np.int64, copy=False)
        return checked(wire.decode_stats(view, positions, stat_tag, skims, self.stat_ids, wanted, listing, found))

    def find_name_stat(self, stat: str) -> Ints:
        found = no_stats(len(self.names))
        if stat in self.on_names:
            carriers = united(self.stats_of_names[:, 0])
            carried = no_stats(len(carriers))
            self.find_stat(stat, self.name_positions[carriers], _METADATA_STAT, carried)
            found[carriers] = carried
        return found

    def stat(self, stat: str) -> StatValue:
        """A stat of the plane itself."""
        found = no_stats(1)
        self.find_stat(stat, np.array([self.position], np.int64), _PLANE_STAT, found)
        return self.value(*found[0].tolist())

    def value(self, kind: int, value: int, value_end: int) -> StatValue:
        match kind:
            case wire.INT:
                return value
            case wire.UINT:
                return value % 2**64
            case wire.DOUBLE:
                return float(struct.unpack("<d", struct.pack("<q", value))[0])
            case wire.REF:
                return self.stat_names[value]
            case wire.TEXT:
                return text_at(self.data, value, value_end)
            case wire.BLOB:
                return self.data[value:value_end]
        return None


def _map_of(plane: Messages, field: int) -> tuple[Ints, Ints, Messages]:
    """A map's sorted keys, the last entry with each, and the values of all entries."""
    entries = plane.children(field)
    keys, from_end = np.unique(entries.integer(1)[::-1], return_index=True)
    return keys, len(entries) - 1 - from_end, entries.child(2)


def _table(texts: list[str], entries: Ints) -> list[str]:
    return [*map(texts.__getitem__, entries.tolist()), ""]


def _indexes_in(table: Ints, values: Ints) -> Ints:
    """Where each value is in a sorted table, or the table's length."""
    return np.where(np.isin(values, table), np.searchsorted(table, values), len(table))


def read_plane(plane: Messages, position: int) -> Plane:
    name_ids, name_entries, metadata = _map_of(plane, 4)
    stat_ids, stat_entries, stat_metadata = _map_of(plane, 5)
    plane.children(6)  # its own stats are read later, when bad bytes could no longer be reported
    stats = metadata.children(5)
    name_of_entry = np.full(len(metadata), -1)
    name_of_entry[name_entries] = np.arange(len(name_entries))
    stats_of_names = np.column_stack([name_of_entry[stats.owners], _indexes_in(stat_ids, stats.integer(1))])
    return Plane(
        data=plane.data,
        position=position,
        name=plane.text(2)[0],
        name_ids=name_ids,
        names=_table(metadata.text(2), name_entries),
        display_names=_table(metadata.text(4), name_entries),
        name_positions=metadata.positions[name_entries],
        stat_ids=stat_ids,
        stat_names=_table(stat_metadata.text(2), stat_entries),
        stats_of_names=stats_of_names[stats_of_names[:, 0] >= 0],
    )
