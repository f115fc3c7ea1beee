"""Finding the runs below a path, and the file of each of their hosts."""

import os
import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import fsspec

from tfprof_widgets.errors import ProfileError, unknown_choice

PathLike = str | os.PathLike[str]

_SUFFIX = ".xplane.pb"
_STAMP = re.compile(r"(\d{4})[_-](\d\d)[_-](\d\d)[_-](\d\d)[_-](\d\d)[_-](\d\d)")
_FILES_SHOWN = 8
_HOW_TO_CAPTURE = """To capture TensorFlow or JAX, start a cell with `%%tfprof`, or:

    with tfprof_widgets.capture("logs"):
        model.fit(...)

The file is written when the block ends."""

# What a directory without a capture often holds instead, the most telling first.
_LOOKALIKES = {
    r"\.pt\.trace\.json(\.gz)?$": "a PyTorch trace, which cannot be opened",
    r"(^|/)local\.trace$": "a trace in the format of TensorFlow 2.1 and earlier, which cannot be opened",
    r"\.trace\.json(\.gz)?$": "a JSON trace without its xplane file, as TensorFlow 2.2 writes",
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
            return bytes(self.filesystem.cat_file(self.path))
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
            return [_run(filesystem, posixpath.dirname(root), {root: filesystem.info(root)}, root)]
        if not filesystem.isdir(root):
            raise ProfileError(f"No capture found: {root} does not exist.\n\n{_HOW_TO_CAPTURE}")
        files = _files_below(filesystem, root)
    except OSError as error:
        raise ProfileError(f"Cannot search {root}: {error.strerror or error}.") from error
    by_directory: dict[str, dict[str, Any]] = defaultdict(dict)
    for file, info in files.items():
        if _is_capture(posixpath.basename(file)):
            by_directory[posixpath.dirname(file)][file] = info
    if not by_directory:
        raise ProfileError(_nothing_found(root, sorted(files)))
    runs = [_run(filesystem, directory, found, root) for directory, found in by_directory.items()]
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


def _is_capture(file_name: str) -> bool:
    return file_name.endswith(_SUFFIX) and not file_name.startswith("._")  # macOS leaves those in archives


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


def _run(filesystem: Any, directory: str, infos: dict[str, Any], root: str) -> Run:
    files = [
        HostFile(posixpath.basename(path).removesuffix(_SUFFIX), path, info["size"], filesystem)
        for path, info in sorted(infos.items())
    ]
    below_root = directory.removeprefix(root).strip("/") if directory.startswith(root) else ""
    name = re.sub(r"(^|/)plugins/profile/", r"\1", below_root) or posixpath.basename(directory)
    return Run(name, directory, _time_of(filesystem, directory, files), files)


def _time_of(filesystem: Any, directory: str, files: list[HostFile]) -> datetime:
    """In local time. The directory's name is preferred, since copying a run changes its files' times."""
    try:
        return datetime.strptime("_".join(*_STAMP.findall(posixpath.basename(directory))), "%Y_%m_%d_%H_%M_%S")
    except (TypeError, ValueError):
        modified: datetime = filesystem.modified(files[0].path)
        return modified.astimezone().replace(tzinfo=None)


def _nothing_found(root: str, files: list[str]) -> str:
    lines = [f"No capture found. Looked for *{_SUFFIX} at every depth below {root}."]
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
