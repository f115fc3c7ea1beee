"""Finding the runs below a path, and the file of each of their hosts."""

import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from tfprof_widgets.errors import ProfileError, unknown_choice
from tfprof_widgets.progress import Progress
from tfprof_widgets.read import archives
from tfprof_widgets.read.contents import OnBytes, decompressed
from tfprof_widgets.read.credentials import without_credentials
from tfprof_widgets.read.directories import Directory, Entry, Listing, Store
from tfprof_widgets.read.location import Location, Missing, PathLike
from tfprof_widgets.read.names import LOOKED_FOR, Group, group_into_runs, group_of_one
from tfprof_widgets.text import one_line, printable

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
    archives.SUFFIX.pattern: "an archive, which is opened only by its own path",
    r"tfevents": "TensorBoard logs, but the profiler never ran or never stopped",
}


@dataclass(frozen=True)
class HostFile:
    host: str
    store: Store
    entry: Entry

    @property
    def path(self) -> str:
        """For messages. It holds no credentials."""
        return one_line(self.store.shown(self.entry))

    @property
    def size_bytes(self) -> int:
        return self.entry.size_bytes

    @property
    def is_gzipped(self) -> bool:
        """Going by its name."""
        return without_credentials(self.entry.key).endswith(".gz")

    def read(self, on_bytes: OnBytes = lambda count: None) -> bytes:
        """Decompressed. A copy, not a mapping: the file may be overwritten while a notebook is open."""
        return decompressed(self.store.read(self.entry, on_bytes), self.path)


@dataclass(frozen=True)
class Run:
    name: str
    directory: str
    time: datetime | None
    files: list[HostFile]


def find_runs(path: PathLike | Location, progress: Progress = lambda done, text: None) -> list[Run]:
    """The newest first."""
    location = path if isinstance(path, Location) else Location(path)
    try:
        info = location.describe()
    except Missing as error:
        raise ProfileError(f"No capture found: {error}\n\n{_HOW_TO_CAPTURE}") from None
    own_name, store = location.base_name(location.root), None
    if info["type"] != "directory":
        if info["type"] not in ("file", "link"):
            raise ProfileError(f"Cannot read {location.name}: it is neither a file nor a directory.")
        entry = Entry(location.root, info["size"] or 0)
        if not (store := archives.open_archive(location, entry.size_bytes)):
            run_name = posixpath.basename(Directory(location).directory(entry))
            return [_run(Directory(location), run_name, group_of_one(own_name), {own_name: entry})]
        own_name = archives.SUFFIX.sub("", own_name)
    store = store or Directory(location)
    listing = store.listing(progress)
    if runs := _runs_in(store, listing, own_name):
        return sorted(runs, key=lambda run: (run.time or datetime.min, run.name), reverse=True)
    raise ProfileError(_nothing_found(location.shown(location.root), listing))


def choose_run(runs: list[Run], name: str | None) -> Run:
    """By its name in `list_runs`, or by the last part of that where that is unique."""
    if name is None:
        return runs[0]
    exact = [run for run in runs if run.name == name]
    matches = exact or [run for run in runs if posixpath.basename(run.name) == name]
    if len(matches) != 1:
        raise unknown_choice("single run named", name, (run.name for run in runs))
    return matches[0]


def _runs_in(store: Store, listing: Listing, root_name: str) -> list[Run]:
    by_directory: dict[str, dict[str, Entry]] = defaultdict(dict)
    for path, entry in listing.files.items():
        directory, file_name = posixpath.split(path)
        by_directory[directory][file_name] = entry
    runs = []
    for directory, entries in by_directory.items():
        name = re.sub(r"(^|/)plugins/profile/", r"\1", directory) or root_name
        groups = group_into_runs(entries)
        for group in groups:
            label = f"/{group.label}" if group.label and len(groups) > 1 else ""
            runs.append(_run(store, name + label, group, entries))
    return runs


def _run(store: Store, name: str, group: Group, entries: dict[str, Entry]) -> Run:
    files = [HostFile(one_line(host), store, entries[file_name]) for host, file_name in sorted(group.files.items())]
    first = files[0].entry
    # Names are preferred, since copying a run changes its files' times.
    time = group.time or _time_in(name) or store.modified(first)
    return Run(one_line(name), printable(store.directory(first)), time, files)


def _time_in(name: str) -> datetime | None:
    try:
        return datetime.strptime("_".join(*_STAMP.findall(posixpath.basename(name))), "%Y_%m_%d_%H_%M_%S")
    except (TypeError, ValueError):
        return None


def _nothing_found(root: str, listing: Listing) -> str:
    files = sorted(listing.files)
    lines = [f"No capture found. Looked for {LOOKED_FOR}, at every depth below {root}."]
    if not (files or listing.skipped):
        lines.append("There are no files there.")
    for pattern, meaning in _LOOKALIKES.items():
        if lookalikes := [file for file in files if re.search(pattern, file)]:
            lines.append(f"It holds {meaning}.")
            files = [*lookalikes, *(file for file in files if not re.search(pattern, file))]
            break
    lines += _first_of(files, "files")
    if listing.skipped:
        lines.append("These seem to hold checkpoints, or may not be listed. To search one, give its own path:")
        lines += _first_of(sorted(listing.skipped), "directories")
    return "\n".join([*lines, "", _HOW_TO_CAPTURE])


def _first_of(paths: list[str], kind: str) -> list[str]:
    more = len(paths) - _FILES_SHOWN
    return [f"  {one_line(path)}" for path in paths[:_FILES_SHOWN]] + [f"  and {more:,} more {kind}"] * (more > 0)
