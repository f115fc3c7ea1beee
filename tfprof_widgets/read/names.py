"""What the names of a directory's files say: which are captures, of which host, and which belong together."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

LOOKED_FOR = "*.xplane.pb and *.trace.json, plain or gzipped"

_XPLANE = re.compile(r"(?P<host>.+)\.xplane\.pb(\.gz)?")
# A timestamp has at least the digits of Unix seconds, so the end of an address or a process id is not one.
_PYTORCH = re.compile(r"(?P<host>.+?)(\.(?P<stamp>\d{10,19}))?\.pt\.trace\.json(\.gz)?")
_JSON = re.compile(r"(?P<host>.+)(?<!\.pt)\.trace\.json(\.gz)?")
_HOSTLESS_JSON = re.compile(r"(?P<host>(perfetto_)?trace)\.json(\.gz)?")
_ANY_FILE = re.compile(r"(?P<host>.+?)(\.pb|\.json)?(\.gz)?", re.DOTALL)
_PATTERNS = _XPLANE, _PYTORCH, _JSON, _HOSTLESS_JSON


@dataclass(frozen=True)
class Group:
    """The files of one run."""

    files: dict[str, str]
    """Each host's file name."""
    label: str = ""
    """What tells it from the directory's other runs."""
    time: datetime | None = None


def is_capture(file_name: str) -> bool:
    # macOS puts a `._name` beside each file that it archives or copies to another system.
    return not file_name.startswith("._") and any(pattern.fullmatch(file_name) for pattern in _PATTERNS)


def group_of_one(file_name: str) -> Group:
    """A file that was asked for is opened whatever its name."""
    match = next(filter(None, (pattern.fullmatch(file_name) for pattern in (*_PATTERNS, _ANY_FILE))))
    return Group({match["host"]: file_name}, time=_time(match.groupdict().get("stamp")))


def group_into_runs(file_names: Iterable[str]) -> list[Group]:
    """A host's xplane is preferred to its JSON, which holds less, and a plain file to a gzipped one."""
    names = sorted(filter(is_capture, file_names), reverse=True)
    hosts = _by_host(_JSON, names) | _by_host(_XPLANE, names)
    groups = ([Group(hosts)] if hosts else []) + _pytorch_runs(names)
    hostless = _by_host(_HOSTLESS_JSON, names)
    return groups or [Group({host: name}, host) for host, name in hostless.items()]


def _by_host(pattern: re.Pattern[str], names: list[str]) -> dict[str, str]:
    return {match["host"]: name for name in names if (match := pattern.fullmatch(name))}


def _pytorch_runs(names: list[str]) -> list[Group]:
    """Each worker stamps its files by its own clock, so a run is every worker's first, or second, and so on."""
    by_worker: dict[str, dict[str, str]] = defaultdict(dict)
    for match in filter(None, map(_PYTORCH.fullmatch, names)):
        by_worker[match["host"]][match["stamp"] or ""] = match.string
    by_turn: dict[int, dict[str, str]] = defaultdict(dict)
    for worker, files in by_worker.items():
        for turn, stamp in enumerate(sorted(files)):
            by_turn[turn][worker] = stamp
    return [
        Group(
            {worker: by_worker[worker][stamp] for worker, stamp in stamps.items()},
            min(stamps.values()) or "pytorch",
            _time(min(stamps.values())),
        )
        for stamps in by_turn.values()
    ]


def _time(stamp: str | None) -> datetime | None:
    """PyTorch has written both milliseconds and nanoseconds. The first ten digits are the seconds."""
    return datetime.fromtimestamp(float(f"{stamp[:10]}.{stamp[10:13]}")) if stamp else None
