"""`capture`: profiling a block of code, or a window of a loop's steps."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from types import TracebackType
from typing import TYPE_CHECKING, Self, TypeVar

from tfprof_widgets.errors import ProfileError
from tfprof_widgets.recording import keras_marks
from tfprof_widgets.recording.frameworks import PROFILERS, check_framework, framework_in_use, jax_has_run
from tfprof_widgets.recording.options import LIMIT_S, LOGDIR, Levels, check_integer, checked_limit
from tfprof_widgets.recording.profilers import Mark
from tfprof_widgets.recording.recorder import FETCH, Recorder, close_mark, open_mark, say
from tfprof_widgets.recording.storage import Logdir

if TYPE_CHECKING:
    from tfprof_widgets.profile import Profile

_Batch = TypeVar("_Batch")


def capture(
    logdir: str | os.PathLike[str] = LOGDIR,
    *,
    host_tracer_level: int = 2,
    device_tracer_level: int = 1,
    python_tracer_level: int = 0,
    delay_ms: int = 0,
    limit_s: float | None = LIMIT_S,
    framework: str | None = None,
) -> "Capture":
    """Profile a block: `with capture("logs") as run: ...`, and then `run.profile`.

    Args:
        logdir: a directory or fsspec URL. Each capture becomes a new run in it.
        host_tracer_level: 1 records critical events, 2 adds ops, 3 adds cheap ops.
        device_tracer_level: 1 traces GPUs and TPUs, 0 does not.
        python_tracer_level: 1 records every Python call, which slows Python down.
        delay_ms: how long the block runs before the capture begins.
        limit_s: the capture ends after this long, while the block goes on. None means no limit.
        framework: "tensorflow" or "jax". By default, the one in use.

    Raises:
        ProfileError: an argument is wrong, `logdir` cannot be written, or a profiler is already running.
    """
    check_integer("delay_ms", delay_ms, 0)
    check_framework(framework)
    levels = Levels(host_tracer_level, device_tracer_level, python_tracer_level)
    return Capture(Logdir(logdir), levels, delay_ms, checked_limit(limit_s), framework)


@dataclass(frozen=True)
class _Window:
    name: str
    skip: int
    count: int | None


class Capture:
    """What `capture` returns."""

    def __init__(self, logdir: Logdir, levels: Levels, delay_ms: int, limit_s: float, framework: str | None) -> None:
        self.framework = framework
        self._logdir, self._levels, self._delay_ms, self._limit_s = logdir, levels, delay_ms, limit_s
        self._entered: Recorder | None = None
        self._is_open = False
        self._window: _Window | None = None
        self._bounds = math.inf, math.inf
        """The numbers of the window's first step and of the step after its last."""
        self._steps: Counter[str] = Counter()
        self._passes: Counter[str] = Counter()
        self._open_steps: list[Mark] = []

    @property
    def profile(self) -> "Profile":
        """The capture, once it has ended."""
        return self._recorder.profile()

    @property
    def path(self) -> str:
        """The run's directory, once the capture has ended."""
        return self._recorder.run().path

    @property
    def reached_limit(self) -> bool:
        return self._recorder.reached_limit

    def __enter__(self) -> Self:
        if self._entered is not None:
            raise ProfileError("This capture has been used. Call `capture()` again for another.")
        self._logdir.check_writable()
        profiler = PROFILERS[self.framework or framework_in_use()]()
        recorder = Recorder(profiler, self._logdir, self._levels, self._limit_s)
        keras_marks.mark_for(self)
        try:
            recorder.start(self._delay_ms)
        except BaseException:
            keras_marks.leave(self)
            raise
        self._entered, self._is_open = recorder, True
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        recorder, self._is_open = self._recorder, False
        try:
            self._end(settle=error is None)
        except ProfileError as failure:
            if error is None:
                raise
            say(str(failure))  # the user's own exception matters more
            return
        finally:
            keras_marks.leave(self)
        if recorder.saved is None:
            say(recorder.why_empty)
        elif error is not None:
            say(f"the capture up to the {type(error).__name__} is saved in {recorder.saved.path}.")
        elif self.framework is None and recorder.profiler.name != "jax" and jax_has_run():
            say("JAX ran, but the profiler was TensorFlow's. Run this again, or pass `framework='jax'`.")

    def steps(
        self, batches: Iterable[_Batch], *, skip: int = 0, count: int | None = None, name: str = "train"
    ) -> Iterator[_Batch]:
        """Yield every batch, and mark its fetch and the loop's body as a step.

        With `skip` or `count`, only that window of steps is captured, and the loop goes on after it. Steps
        are counted across calls, so a window can span epochs. Give other loops another `name`, as "validation".
        """
        check_integer("skip", skip, 0)
        if count is not None:
            check_integer("count", count, 1)
        if not self._is_open:
            raise ProfileError("Use `run.steps(...)` inside `with capture(...) as run:`.")
        if skip or count is not None:
            self._choose(_Window(name, skip, count))
        return self._marked(batches, name)

    @property
    def _recorder(self) -> Recorder:
        if self._entered is None:
            raise ProfileError("The capture has not begun. Use it as `with capture(...) as run:`.")
        return self._entered

    def _choose(self, window: _Window) -> None:
        if self._window is None:
            first = self._steps[window.name] + window.skip
            self._window, self._bounds = window, (first, first + (window.count or math.inf))
            self._recorder.stop(keep=False)
            self._recorder.why_empty = f"Nothing was captured: the loop ended within the {window.skip} skipped steps."
        elif window != self._window:
            raise ProfileError("A capture has one window of steps, and another `run.steps(...)` has chosen it.")

    def _marked(self, batches: Iterable[_Batch], name: str) -> Iterator[_Batch]:
        # Another loop's passes, as of a validation in every fifth epoch, are not epochs.
        is_main = name == next(iter(self._passes), name)
        epoch = {"epoch_num": self._passes[name]} if is_main else {}
        self._passes[name] += 1
        is_windowed = self._window is not None and self._window.name == name
        iterator = iter(batches)
        while True:
            number = self._steps[name]
            opens_window = is_windowed and self._is_open and number == self._bounds[0]
            if opens_window:
                self._recorder.profiler.settle()
                self._recorder.start()
            self._open_steps.append(mark := open_mark(name))
            try:
                fetch = open_mark(FETCH)
                try:
                    batch = next(iterator)
                except StopIteration:
                    if opens_window:  # the next pass will open it
                        self._recorder.stop(keep=False)
                        self._recorder.why_empty = f"Nothing was captured: the loop ended after {number} steps."
                    return
                finally:
                    close_mark(fetch)
                mark.set_metadata(_r=1, step_num=number, **epoch)  # only now is it known that there is a step
                self._steps[name] = number + 1
                yield batch
            finally:
                close_mark(mark)
                self._open_steps.remove(mark)
                if is_windowed and self._steps[name] == self._bounds[1]:
                    self._end(settle=True)

    def _end(self, settle: bool) -> None:
        try:
            if self._recorder.is_recording:
                keras_marks.close_marks()
                for mark in reversed(self._open_steps):
                    close_mark(mark)
                if settle:
                    self._recorder.settle()
        finally:
            self._recorder.stop()
