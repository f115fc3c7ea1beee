"""Large captures from real ones. Protobuf's own classes write them, so their encoding is a profiler's."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests.support import schemas
from tfprof_widgets.read.wire import tag

Space = Any

_COUNTERS = "correlation_id", "group_id", "step_num", "run_id"
_LINKS = "id", "_p", "_c", "element_id"
_LINK_STRIDE = 100_003
_LOWEST = {"int64_value": -(2**63), "uint64_value": 0}
_OP = re.compile(r"[\w./]+/[\w.]+:\w+")


def read(path: Path) -> Space:
    return schemas.parse("XSpace", path.read_bytes())


def _lines(space: Space) -> list[Any]:
    return [line for plane in space.planes for line in plane.lines if line.events]


def _span_ps(space: Space) -> tuple[int, int]:
    lines = _lines(space)
    starts = [line.timestamp_ns * 1000 + line.events[0].offset_ps for line in lines]
    ends = [line.timestamp_ns * 1000 + max(e.offset_ps + e.duration_ps for e in line.events) for line in lines]
    return min(starts), max(ends)


def beginning(space: Space, share: float) -> Space:
    """Keep a share of the events, the earliest."""
    if share < 1:
        starts = sorted(line.timestamp_ns * 1000 + e.offset_ps for line in _lines(space) for e in line.events[::100])
        last_ps = starts[int(share * len(starts))]
        for line in _lines(space):
            kept = [e for e in line.events if line.timestamp_ns * 1000 + e.offset_ps + e.duration_ps <= last_ps]
            del line.events[:]
            line.events.extend(kept)
    return space


def renamed(space: Space, count: int) -> Space:
    """Spread the host's ops over numbered scopes, until they have `count` names between them."""
    plane = next(plane for plane in space.planes if plane.name == "/host:CPU")
    ops = {entry.key: entry.value for entry in plane.event_metadata if _OP.fullmatch(entry.value.name)}
    events = [event for line in plane.lines for event in line.events if event.metadata_id in ops]
    scopes = -(-count // len({event.metadata_id for event in events}))
    first_id = max(entry.key for entry in plane.event_metadata) + 1
    seen: Counter[int] = Counter()
    ids: dict[tuple[int, int], int] = {}
    for event in events:
        op = event.metadata_id
        seen[op] += 1
        event.metadata_id = ids.setdefault((op, seen[op] % scopes), first_id + len(ids))
    for (op, scope), new_id in ids.items():
        name = ops[op].name.replace("/", f"/block_{scope}/", 1)
        plane.event_metadata.add(key=new_id, value={"id": new_id, "name": name, "display_name": ops[op].display_name})
    return space


def _moving_stats(space: Space) -> Iterator[tuple[str, Any, str]]:
    """The integer stats that differ from one repeat to the next: the name, the stat, and the field that it fills."""
    for plane in space.planes:
        moving = (*_COUNTERS, *_LINKS, "device_offset_ps")
        names = {entry.key: entry.value.name for entry in plane.stat_metadata if entry.value.name in moving}
        iterators = {entry.key for entry in plane.event_metadata if entry.value.name.startswith("Iterator::")}
        for event in (event for line in plane.lines for event in line.events):
            for stat in event.stats:
                name = names.get(stat.metadata_id)
                if name and not (name == "id" and event.metadata_id in iterators):  # an iterator lives on
                    field = stat.WhichOneof("value_of")
                    if field in _LOWEST:
                        yield name, stat, field


def _delimited(field: int, pieces: list[bytes]) -> list[bytes]:
    size = schemas.message("XStat", metadata_id=sum(map(len, pieces))).SerializeToString()[1:] or b"\0"
    return [bytes([tag(field)]), size, *pieces]


def _lines_repeated(space: Space, times: int) -> list[list[bytes]]:
    """For each line, its bytes, followed by those of its events in each repeat."""
    holders = [line for plane in space.planes for line in plane.lines]
    pieces = [[line.SerializeToString()] for line in holders]
    if times > 1:
        first_ps, last_ps = _span_ps(space)
        for line in holders:
            for header in ("id", "name", "timestamp_ns", "duration_ps", "display_id", "display_name"):
                line.ClearField(header)
        stats = list(_moving_stats(space))
        strides = dict.fromkeys(_LINKS, _LINK_STRIDE) | {"device_offset_ps": last_ps - first_ps}
        for counter in _COUNTERS:
            values = [getattr(stat, field) for name, stat, field in stats if name == counter] or [0]
            strides[counter] = max(values) - min(values) + 1
        events = [event for line in holders for event in line.events if not event.num_occurrences]
        for _ in range(times - 1):
            for event in events:
                event.offset_ps += last_ps - first_ps
            for name, stat, field in stats:
                lowest = _LOWEST[field]  # an id may be any 64 bits, so it wraps around
                setattr(stat, field, (getattr(stat, field) + strides[name] - lowest) % 2**64 + lowest)
            for line, of_line in zip(holders, pieces, strict=True):
                of_line.append(line.SerializeToString())
    return pieces


def repeated(space: Space, times: int) -> list[bytes]:
    """The pieces of a file in which the run happens again and again, each time later and with new ids."""
    lines = iter(_lines_repeated(space, times))
    file = []
    for plane in space.planes:
        pieces = [schemas.message("XPlane", id=plane.id, name=plane.name).SerializeToString()]
        for _ in plane.lines:
            pieces += _delimited(3, next(lines))
        for written in ("id", "name", "lines"):
            plane.ClearField(written)
        file += _delimited(1, [*pieces, plane.SerializeToString()])
    space.ClearField("planes")
    return [*file, space.SerializeToString()]
