"""Choosing the reader for a file."""

from tfprof_widgets.read.events import Events
from tfprof_widgets.read.xspace import read_xspace


def read_capture(data: bytes, path: str) -> Events:
    """`data` is decompressed already. `path` names the file in errors."""
    return read_xspace(data, path)
