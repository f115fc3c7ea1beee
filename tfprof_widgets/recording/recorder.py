"""Starting and stopping the process's one profiler, from the user's thread or from a timer."""

import sys
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from tfprof_widgets.errors import ProfileError
from tfprof_widgets.recording import warm_up
from tfprof_widgets.recording.options import Levels
from tfprof_widgets.recording.profilers import Mark, Profiler
from tfprof_widgets.recording.storage import Logdir, SavedRun, discard

if TYPE_CHECKING:
    from tfprof_widgets.profile import Profile

FETCH = "Input fetch"
"""The name of a mark that the model counts as input. A loader in Python leaves no event of its own."""

_lock = threading.RLock()
_owner: "Recorder | None" = None
"""The one that is recording, or waiting out its delay."""


def say(message: str) -> None:
    print(f"tfprof: {message}", file=sys.stderr, flush=True)


def warm_up_unless_recording() -> None:
    with _lock:
        if _owner is None:
            warm_up.begin()


class _NoMark:
    def set_metadata(self, **stats: int) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        pass


def open_mark(name: str) -> Mark:
    """Begins an event of the running capture. Without a capture it does nothing."""
    owner = _owner
    return _NoMark() if owner is None else owner.profiler.open_mark(name)


def close_mark(mark: Mark) -> None:
    """Closing it again does nothing."""
    mark.__exit__(None, None, None)


class Recorder:
    def __init__(self, profiler: Profiler, logdir: Logdir, levels: Levels, limit_s: float) -> None:
        self.profiler = profiler
        self.saved: SavedRun | None = None
        self.reached_limit = False
        self.why_empty = "The capture has not begun."
        self.end_if_abandoned: Callable[[], object] = lambda: None
        """Called when another capture wants the profiler."""
        self._logdir, self._levels, self._limit_s = logdir, levels, limit_s
        self._staging: str | None = None
        self._timer: threading.Timer | None = None
        self._profile: Profile | None = None

    @property
    def is_recording(self) -> bool:
        return self._staging is not None

    def start(self, delay_ms: int = 0) -> None:
        """The frameworks honour a delay only in a remote capture, so it is ours."""
        global _owner
        if (other := _owner) is not None:
            other.end_if_abandoned()
        with _lock:
            if _owner is not None:
                raise ProfileError(
                    "Another capture is already running, and a process can have only one. "
                    "Use one of `%%tfprof`, `capture()` and `ProfileCallback` at a time."
                )
            warm_up.cancel()
            if delay_ms:
                self.why_empty = f"Nothing was captured: the code ended within the delay of {delay_ms} ms."
                self._after(delay_ms / 1e3, self._begin)
            else:
                self._begin()
            _owner = self

    def stop(self, *, keep: bool = True) -> None:
        """It may be called at any time, and more than once."""
        global _owner
        with _lock:
            if self._timer is not None:
                self._timer.cancel()
            staging, self._staging, self._timer = self._staging, None, None
            if _owner is self:
                _owner = None
            if staging is None:
                return
            self.why_empty = "The profiler wrote no capture. Its log may say why."
            try:
                self.profiler.stop()
            except Exception as error:
                raise ProfileError(f"The profiler could not write its capture: {error}") from error
            if keep:
                self.saved, self._profile = self._logdir.publish(staging), None
            else:
                discard(staging)

    def settle(self) -> None:
        """Only the thread that trains may call this."""
        if self.is_recording:
            self.profiler.settle()

    def run(self) -> SavedRun:
        with _lock:
            if self.is_recording:
                raise ProfileError("The capture is still running. Ask for its profile after it has ended.")
            if self.saved is None:
                raise ProfileError(self.why_empty)
            return self.saved

    def profile(self) -> "Profile":
        run = self.run()
        self._profile = self._profile or run.load()
        return self._profile

    def _begin(self) -> None:
        staging = self._logdir.staging()
        self.profiler.start(staging, self._levels)
        self._staging, self.reached_limit = staging, False
        if self._limit_s < threading.TIMEOUT_MAX:
            self._after(self._limit_s, self._end_at_limit)

    def _end_at_limit(self) -> None:
        self.stop()
        self.reached_limit = True
        say(
            f"the capture ended at its limit of {self._limit_s:g} s and is saved in {self.run().path}. "
            "Your code goes on. To capture for longer, pass `limit_s=SECONDS`, or `--limit SECONDS` to %%tfprof."
        )

    def _after(self, seconds: float, action: Callable[[], None]) -> None:
        def act() -> None:
            with _lock:
                if self._timer is not timer:  # it was cancelled while waiting for the lock
                    return
                try:
                    action()
                except ProfileError as error:
                    self.stop()
                    self.why_empty = str(error)
                    say(self.why_empty)

        self._timer = timer = threading.Timer(seconds, act)
        timer.daemon = True
        timer.start()
