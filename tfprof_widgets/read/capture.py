"""Choosing the reader for a file."""

import re

from tfprof_widgets.read.diagnosis import read_xspace
from tfprof_widgets.read.events import Events

_BEGINS_LIKE_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*\{|\{\s*")')


def read_capture(data: bytes, path: str) -> Events:
    """`data` is decompressed already. A file's name says what it is; failing that, its first bytes do."""
    name = path.lower().removesuffix(".gz")
    if name.endswith(".json") or (not name.endswith(".pb") and _BEGINS_LIKE_JSON.match(data)):
        from tfprof_widgets.read.json_trace import read_json_trace

        return read_json_trace(data, path)
    return read_xspace(data, path)
