"""Choosing the reader for a file."""

import re

from tfprof_widgets.errors import ProfileError
from tfprof_widgets.read import limits
from tfprof_widgets.read.diagnosis import begins_like_json, other_kind
from tfprof_widgets.read.events import Events
from tfprof_widgets.read.intact import read_xspace
from tfprof_widgets.read.partial import partial_note

_BYTES_FOR_JSON_VALUE = 24
"""About the least that parsing takes."""
_OPEN_LIST = partial_note(
    "its list of events has no closing bracket, so it may have been cut, or still be growing.",
    "Some writers never add one. Otherwise, wait until it is fully written, or copy it again.",
)


def read_capture(data: bytes, path: str) -> Events:
    """`data` is decompressed already. A file's name says what it is; failing that, its first bytes do."""
    name = path.lower().removesuffix(".gz")
    if name.endswith(".json") or (not name.endswith(".pb") and begins_like_json(data)):
        return _read_json(data, path)
    return read_xspace(data, path)


def _read_json(data: bytes, path: str) -> Events:
    from tfprof_widgets.read.json_trace import read_json_trace

    if cause := other_kind(data):
        raise ProfileError(f"Cannot read {path}: {cause}")
    if not limits.fits(len(data) * _BYTES_FOR_JSON_VALUE):
        limits.check_memory(path, data.count(b",") * _BYTES_FOR_JSON_VALUE)
    if rb"\u0000" in data:  # as in `text_at`
        data = re.sub(rb"(\\\\)|\\u0000", lambda escape: escape[1] or rb"\u2400", data)
    events = read_json_trace(data, path)
    if re.match(rb"(\xef\xbb\xbf)?\s*\[", data) and data[-4096:].rstrip().endswith((b"}", b",")):
        events.errors.append(_OPEN_LIST)
    return events
