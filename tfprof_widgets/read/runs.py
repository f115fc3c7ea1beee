"""Finding the runs below a path, and the file of each of their hosts."""

import gzip
import os
import posixpath
import re
import zlib
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import fsspec

from tfprof_widgets.errors import ProfileError, unknown_choice
from tfprof_widgets.read.names import LOOKED_FOR, Group, group_into_runs, group_of_one

PathLike = str | os.PathLike[str]

_STAMP = re.compile(r"(\d{4})[_-](\d\d)[_-](\d\d)[_-](\d\d)[_-](\d\d)[_-](\d\d)")
_FILES_SHOWN = 8
_HOW_TO_CAPTURE = """To capture TensorFlow or JAX, start a cell with `%%tfprof`, or:

    with tfprof_widgets.capture("logs"):
        model.fit(...)

The file is written when the block ends."""

# What a directory without a capture often holds instead, the most telling first.
_LOOKALIKES = {
    r"(^|/)local\.trace$": "a trace in the format of TensorFlow 2.1 and earlier, which cannot be opened",
    r"\.(overview_page|input_pipeline|tensorflow_stats|kernel_stats)\.pb$": "TensorBoard's summaries, but no events",
    r"tfevents": "TensorBoard logs, but the profiler never ran or never stopped",
}


@dataclass(frozen=True)
class HostFile:
    host: str
    path: str
    size_bytes: int
    filesystem: Any

    def read(self) -> bytes:
        """A copy, not a mapping: the file may be overwritten while a notebook is open."""
        try:
            data = bytes(self.filesystem.cat_file(self.path))
            return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
        except (EOFError, zlib.error) as error:
            raise ProfileError(f"Cannot decompress {self.path}: {error}.") from error
        except OSError as error:
            raise ProfileError(f"Cannot read {self.path}: {error.strerror or error}.") from error


@dataclass(frozen=True)
class Run:
    name: str
    directory: str
    time: datetime
    files: list[HostFile]


def find_runs(path: PathLike) -> list[Run]:
    """The newest first."""
    filesystem, root = fsspec.core.url_to_fs(os.fspath(path))
    try:
        if filesystem.isfile(root):
            directory, name = posixpath.split(root)
            return [_run(filesystem, directory, group_of_one(name), {name: filesystem.info(root)}, root, False)]
        if not filesystem.isdir(root):
            raise ProfileError(f"No capture found: {root} does not exist.\n\n{_HOW_TO_CAPTURE}")
        files = _files_below(filesystem, root)
    except OSError as error:
        raise ProfileError(f"Cannot search {root}: {error.strerror or error}.") from error
    by_directory: dict[str, dict[str, Any]] = defaultdict(dict)
    for file, info in files.items():
        by_directory[posixpath.dirname(file)][posixpath.basename(file)] = info
    runs = []
    for directory, infos in by_directory.items():
        groups = group_into_runs(infos)
        runs += [_run(filesystem, directory, group, infos, root, len(groups) > 1) for group in groups]
    if not runs:
        raise ProfileError(_nothing_found(root, sorted(files)))
    return sorted(runs, key=lambda run: (run.time, run.name), reverse=True)


def choose_run(runs: list[Run], name: str | None) -> Run:
    """By its name in `list_runs`, or by its directory's name alone where that is unique."""
    if name is None:
        return runs[0]
    exact = [run for run in runs if run.name == name]
    matches = exact or [run for run in runs if posixpath.basename(run.directory) == name]
    if len(matches) != 1:
        raise unknown_choice("single run named", name, (run.name for run in runs))
    return matches[0]


def _files_below(filesystem: Any, root: str) -> dict[str, Any]:
    """fsspec follows no links, but log directories are often made of them."""
    files, pending, visited = {}, [root], set()
    while pending:
        directory = pending.pop()
        visited.add(os.path.realpath(directory))
        for path, info in filesystem.find(directory, detail=True).items():
            if not (info.get("islink") and filesystem.isdir(path)):
                files[path] = info
            elif not any(f"{os.path.realpath(path)}/".startswith(f"{seen}/") for seen in visited):
                pending.append(path)
    return files


def _run(filesystem: Any, directory: str, group: Group, infos: dict[str, Any], root: str, labelled: bool) -> Run:
    files = [
        HostFile(host, posixpath.join(directory, name), infos[name]["size"], filesystem)
        for host, name in sorted(group.files.items())
    ]
    below_root = directory.removeprefix(root).strip("/") if directory.startswith(root) else ""
    name = re.sub(r"(^|/)plugins/profile/", r"\1", below_root) or posixpath.basename(directory)
    name = f"{name}/{group.label}" if labelled and group.label else name
    return Run(name, directory, group.time or _time_of(filesystem, directory, files), files)


def _time_of(filesystem: Any, directory: str, files: list[HostFile]) -> datetime:
    """In local time. The directory's name is preferred, since copying a run changes its files' times."""
    try:
        return datetime.strptime("_".join(*_STAMP.findall(posixpath.basename(directory))), "%Y_%m_%d_%H_%M_%S")
    except (TypeError, ValueError):
        modified: datetime = filesystem.modified(files[0].path)
        return modified.astimezone().replace(tzinfo=None)


def _nothing_found(root: str, files: list[str]) -> str:
    lines = [f"No capture found. Looked for {LOOKED_FOR}, at every depth below {root}."]
    if not files:
        lines.append("There are no files there.")
    for pattern, meaning in _LOOKALIKES.items():
        if lookalikes := [file for file in files if re.search(pattern, file)]:
            lines.append(f"It holds {meaning}.")
            files = [*lookalikes, *(file for file in files if not re.search(pattern, file))]
            break
    lines += [f"  {posixpath.relpath(file, root)}" for file in files[:_FILES_SHOWN]]
    if len(files) > _FILES_SHOWN:
        lines.append(f"  and {len(files) - _FILES_SHOWN:,} more files")
    return "\n".join([*lines, "", _HOW_TO_CAPTURE])
