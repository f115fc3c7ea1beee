"""`ProfileCallback`: profiling a range of the batches of Keras's `fit`."""

import os
import sys
import threading
from collections.abc import Iterator
from types import FrameType
from typing import TYPE_CHECKING, Any

from tfprof_widgets.errors import ProfileError
from tfprof_widgets.recording import keras_marks
from tfprof_widgets.recording.frameworks import PROFILERS, keras_backend
from tfprof_widgets.recording.options import LIMIT_S, LOGDIR, Levels, check_integer, checked_limit
from tfprof_widgets.recording.recorder import Recorder, say
from tfprof_widgets.recording.storage import Logdir

if TYPE_CHECKING:
    from tfprof_widgets.profile import Profile

_WATCH_INTERVAL_S = 0.25


class ProfileCallback:
    """Captures the training batches `steps=(first, last)` of each `fit`; then see `profile`.

    Batches count from 1 across epochs and both ends are included, as in TensorBoard's `profile_batch`. With
    `steps_per_execution`, the range widens to whole executions. The other arguments are those of `capture`.

    It has the methods of a Keras callback without the base class, which differs between Keras 3 and tf-keras.
    """

    async_safe = True
    _supports_tf_logs = True

    def __init__(
        self,
        logdir: str | os.PathLike[str] = LOGDIR,
        steps: tuple[int, int] = (10, 30),
        *,
        host_tracer_level: int = 2,
        device_tracer_level: int = 1,
        python_tracer_level: int = 0,
        limit_s: float | None = LIMIT_S,
    ) -> None:
        if not (isinstance(steps, tuple | list) and len(steps) == 2):
            raise ProfileError(f"steps must be the first and the last batch, as in (10, 30), not {steps!r}.")
        check_integer("The first of the steps", steps[0], 1)
        check_integer("The last of the steps", steps[1], steps[0])
        self.steps = steps
        self._logdir, self._limit_s = Logdir(logdir), checked_limit(limit_s)
        self._levels = Levels(host_tracer_level, device_tracer_level, python_tracer_level)
        self._fit: _Fit | None = None

    @property
    def profile(self) -> "Profile":
        """The capture of the last `fit`."""
        return self._recorder().profile()

    @property
    def path(self) -> str:
        """Its directory."""
        return self._recorder().run().path

    def set_model(self, model: Any) -> None:
        self.model = model

    def set_params(self, params: dict[str, Any]) -> None:
        self.params = params

    def on_train_begin(self, logs: Any = None) -> None:
        if self._fit is not None:
            self._fit.end()
        is_tf_keras = any(base.__module__.startswith("tf_keras.") for base in type(self.model).__mro__)
        backend = "tensorflow" if is_tf_keras else keras_backend()
        if backend not in PROFILERS:
            raise ProfileError(f"Keras runs on {backend}, and only TensorFlow and JAX can be profiled.")
        self._logdir.check_writable()
        self._fit = _Fit(self, Recorder(PROFILERS[backend](), self._logdir, self._levels, self._limit_s))

    def on_train_end(self, logs: Any = None) -> None:
        if self._fit is not None:
            self._fit.end(settle=True)

    def _recorder(self) -> Recorder:
        if self._fit is None:
            raise ProfileError("Nothing was captured yet. Pass this callback to `model.fit(..., callbacks=[...])`.")
        self._fit.end_if_abandoned()
        return self._fit.recorder

    def __getstate__(self) -> dict[str, Any]:
        """Tuners copy their callbacks for each trial."""
        return {**vars(self), "_fit": None}

    def _ignore(self, *arguments: Any, **named: Any) -> None:
        pass

    def _needs_no_batch_hooks(self) -> bool:
        return False

    on_epoch_begin = on_epoch_end = on_batch_begin = on_batch_end = on_train_batch_begin = on_train_batch_end = _ignore
    on_test_begin = on_test_end = on_test_batch_begin = on_test_batch_end = _ignore
    on_predict_begin = on_predict_end = on_predict_batch_begin = on_predict_batch_end = _ignore
    _implements_train_batch_hooks = _implements_test_batch_hooks = _needs_no_batch_hooks
    _implements_predict_batch_hooks = _needs_no_batch_hooks


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


class _Fit:
    """Counts the batches of one `fit`. A failure to capture is reported, and never ends the training."""

    def __init__(self, callback: ProfileCallback, recorder: Recorder) -> None:
        self.recorder = recorder
        self._callback = callback
        self._first, self._last = callback.steps
        self._per_execution = int(getattr(callback.model, "steps_per_execution", None) or 1)
        self._done = 0
        self._has_begun = False
        self._has_ended = threading.Event()
        self._lock = threading.RLock()
        self._thread = threading.get_ident()
        self._frame = next((frame for frame in _stack(sys._getframe()) if frame.f_code.co_name == "fit"), None)
        recorder.end_if_abandoned = self.end_if_abandoned
        keras_marks.mark_for(self, self)
        if self._frame is not None:
            # Not a daemon, so that a script that dies of an exception still saves its capture.
            threading.Thread(target=self._watch, name="tfprof fit watcher").start()

    def before_batch(self, callbacks: Any, batch: int) -> None:
        if not self._has_begun and self._is_mine(callbacks) and self._done + self._size(batch) >= self._first:
            self._has_begun = True
            try:
                self.recorder.profiler.settle()
                self.recorder.start()
            except ProfileError as error:
                self.recorder.why_empty = str(error)
                self.end()
            else:
                keras_marks.reopen_marks()

    def after_batch(self, callbacks: Any, batch: int) -> None:
        if self._is_mine(callbacks):
            self._done += self._size(batch)
            if self._done >= self._last:
                self.end(settle=True)

    def end(self, settle: bool = False) -> None:
        with self._lock:
            if self._has_ended.is_set():
                return
            try:
                if settle and self.recorder.is_recording:
                    keras_marks.close_marks()
                    self.recorder.settle()
                self.recorder.stop()
            except ProfileError as error:
                self.recorder.why_empty = str(error)
            keras_marks.leave(self)
            self._frame = None
            self._has_ended.set()
            if not self._has_begun:
                self.recorder.why_empty = (
                    f"Nothing was captured: `fit` ended after {self._done} batches, before batch {self._first}."
                )
            if self.recorder.saved is None:
                say(self.recorder.why_empty)

    def end_if_abandoned(self) -> None:
        """Keras tells no callback of an exception or an interrupt, but `fit` is then gone from the stack."""
        with self._lock:
            if self._frame is not None and self._frame not in _stack(sys._current_frames().get(self._thread)):
                self.end()
                if self.recorder.saved is not None:
                    say(f"`fit` stopped early. The capture up to then is saved in {self.recorder.saved.path}.")

    def _watch(self) -> None:
        while not self._has_ended.wait(_WATCH_INTERVAL_S):
            self.end_if_abandoned()

    def _is_mine(self, callbacks: Any) -> bool:
        return self._callback in callbacks.callbacks

    def _size(self, batch: int) -> int:
        """An epoch's last execution may be short."""
        per_epoch = getattr(self._callback, "params", {}).get("steps")
        return int(min(self._per_execution, per_epoch - batch) if per_epoch else self._per_execution)
