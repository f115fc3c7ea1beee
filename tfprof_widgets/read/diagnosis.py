"""Why a file does not decode."""

from tfprof_widgets.errors import ProfileError
from tfprof_widgets.read import wire
from tfprof_widgets.read.events import Events
from tfprof_widgets.read.messages import WireError
from tfprof_widgets.read.xspace import decode_xspace


def read_xspace(data: bytes, source: str) -> Events:
    """`source` names the file in errors."""
    try:
        events = decode_xspace(data)
    except WireError as error:
        raise ProfileError(f"Cannot read {source}: {_diagnose(data, error)}") from None
    if not data:
        raise ProfileError(f"Cannot read {source}: the file is empty. Capture again, and let the profiler stop.")
    if not (events.planes or events.errors):
        raise ProfileError(f"Cannot read {source}: it is not a profiler capture. Open a *.xplane.pb file.")
    return events


def _diagnose(data: bytes, error: WireError) -> str:
    if data.startswith(b"version https://git-lfs"):
        return "it is a Git LFS pointer, not the capture. Run `git lfs pull`."
    if data.count("\N{REPLACEMENT CHARACTER}".encode(), 0, 2**16) > 10:
        return "it was damaged by being copied as text (UTF-8). Copy the original again in binary mode."
    if data[error.position] == wire.tag(1):
        return f"it is truncated or damaged ({error}). Wait until it is fully written, or copy it again."
    return f"it is damaged, or is not a profiler capture ({error}). Open an intact *.xplane.pb file."
