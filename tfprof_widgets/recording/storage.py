"""Where captures go.

A profiler names its run by the second, and writes over any other of that name. So it writes to a directory of
its own, and the run then moves to a name that nothing has.
"""

import itertools
import os
import posixpath
import tempfile
import uuid
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

import fsspec

from tfprof_widgets.errors import ProfileError

if TYPE_CHECKING:
    from tfprof_widgets.profile import Profile


@dataclass(frozen=True)
class SavedRun:
    logdir: str
    name: str

    @property
    def path(self) -> str:
        return posixpath.join(self.logdir, "plugins", "profile", self.name)

    def exists(self) -> bool:
        filesystem, path = fsspec.core.url_to_fs(self.path)
        return bool(filesystem.exists(path))

    def load(self) -> "Profile":
        from tfprof_widgets.profile import load

        return load(self.logdir, run=self.name)


_saved: list[SavedRun] = []


def latest_run() -> SavedRun | None:
    """The last run that this process captured and that is still there."""
    return next((run for run in reversed(_saved) if run.exists()), None)


class Logdir:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not (isinstance(path, str | os.PathLike) and os.fspath(path)):
            raise ProfileError(f"The log directory must be a path, not {path!r}.")
        try:
            filesystem, self._root = fsspec.core.url_to_fs(os.fspath(path))
        except (ImportError, ValueError) as error:
            raise ProfileError(f"Cannot write captures to {path}: {error}") from error
        self._is_local = "file" in filesystem.protocol
        self._filesystem = filesystem
        self.url: str = self._root if self._is_local else filesystem.unstrip_protocol(self._root)
        """Absolute, since the training may change the current directory."""

    def check_writable(self) -> None:
        """So that the user hears of it before the training, not after."""
        probe = posixpath.join(self._root, _hidden_name())
        try:
            self._filesystem.makedirs(self._root, exist_ok=True)
            self._filesystem.pipe_file(probe, b"")
            self._filesystem.rm_file(probe)
        except OSError as error:
            reason = error.strerror or error
            raise ProfileError(f"Cannot write captures to {self.url}: {reason}. Choose another directory.") from error

    def shared_staging(self) -> str:
        """For other processes to write to."""
        return posixpath.join(self.url, _hidden_name())

    def staging(self) -> str:
        """A local path, since the profilers know fewer kinds of URL than fsspec does."""
        return self.shared_staging() if self._is_local else os.path.join(tempfile.gettempdir(), _hidden_name())

    def publish(self, staging: str) -> SavedRun | None:
        """Moves what a profiler wrote into a new run. None if it wrote no capture."""
        source, root = fsspec.core.url_to_fs(staging)
        try:
            source.invalidate_cache()
            files = source.find(root)
            run = None
            if any(file.endswith(".xplane.pb") for file in files):
                directory = self._new_run_directory()
                move = source.mv if staging.startswith(f"{self.url}/") else self._filesystem.put_file
                for file in files:
                    move(file, posixpath.join(directory, posixpath.basename(file)))
                _saved.append(run := SavedRun(self.url, posixpath.basename(directory)))
        except OSError as error:
            raise ProfileError(
                f"Cannot move the capture into {self.url}: {error.strerror or error}. It is still in {staging}."
            ) from error
        discard(staging)
        return run

    def _new_run_directory(self) -> str:
        stamp = posixpath.join(self._root, "plugins", "profile", f"{datetime.now():%Y_%m_%d_%H_%M_%S}")
        self._filesystem.makedirs(posixpath.dirname(stamp), exist_ok=True)
        for directory in itertools.chain([stamp], (f"{stamp}_{number:03}" for number in itertools.count(2))):
            if not self._filesystem.exists(directory):
                with suppress(FileExistsError):  # another process was faster
                    self._filesystem.makedirs(directory, exist_ok=False)
                    break
        return directory


def discard(staging: str) -> None:
    filesystem, root = fsspec.core.url_to_fs(staging)
    with suppress(FileNotFoundError):
        filesystem.rm(root, recursive=True)


def _hidden_name() -> str:
    return f".tfprof-{uuid.uuid4().hex}"
