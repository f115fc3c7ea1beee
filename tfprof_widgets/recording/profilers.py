"""TensorFlow's profiler and JAX's behind one interface."""

import importlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any, Protocol

from tfprof_widgets.errors import ProfileError
from tfprof_widgets.recording.options import Levels


class Mark(Protocol):
    """A framework's own annotation. Nothing wraps it, since every call around a step runs from a cold cache."""

    def set_metadata(self, **stats: int) -> None: ...

    def __exit__(self, *error: object) -> None: ...


class Profiler(Protocol):
    name: str

    def start(self, directory: str, levels: Levels) -> None: ...

    def stop(self) -> None:
        """Writes the capture, unless the user's own code has already stopped the profiler."""

    def settle(self) -> None:
        """Waits for the work that the devices were given."""

    @property
    def open_mark(self) -> Callable[[str], Mark]:
        """Begins an event."""


def imported(framework: str) -> Any:
    try:
        return importlib.import_module(framework)
    except ImportError as error:
        raise ProfileError(
            f"This capture needs {framework}, which cannot be imported ({error}). Run `pip install {framework}`."
        ) from error


def _already_running(framework: str, stop: str) -> ProfileError:
    return ProfileError(
        f"{framework}'s profiler is already running, and a process can have only one. If an earlier cell or a "
        f"TensorBoard callback left it on, `{stop}` ends it and saves its capture. If someone is capturing this "
        "process remotely, wait until that ends."
    )


class _NotABool(int):
    """TensorFlow 2.22 first tries each option as a bool, which any int passes for, and then ignores it as one."""

    def __bool__(self) -> bool:
        raise TypeError("a profiler option is not a bool")


def tensorflow_options(levels: Levels, delay_ms: int = 0) -> Any:
    given = {**asdict(levels), "delay_ms": delay_ms}
    options = imported("tensorflow").profiler.experimental.ProfilerOptions
    return options(**{name: _NotABool(value) for name, value in given.items()})


class TensorFlowProfiler:
    name = "tensorflow"

    def __init__(self) -> None:
        self._tf = imported(self.name)
        self._api = self._tf.profiler.experimental
        self.open_mark: Callable[[str], Mark] = self._api.Trace  # it begins when it is made

    def start(self, directory: str, levels: Levels) -> None:
        try:
            self._api.start(directory, tensorflow_options(levels))
        except self._tf.errors.AlreadyExistsError as error:
            # When its server is the one that captures, TensorFlow keeps our failed session and refuses all later ones.
            if isinstance(error.__context__, self._tf.errors.AlreadyExistsError):
                self._api.stop(save=False)
            raise _already_running("TensorFlow", "tf.profiler.experimental.stop()") from None

    def stop(self) -> None:
        with suppress(self._tf.errors.UnavailableError):
            self._api.stop()

    def settle(self) -> None:
        if self._tf.executing_eagerly() and self._tf.config.get_visible_devices("GPU"):
            self._tf.test.experimental.sync_devices()


class JaxProfiler:
    name = "jax"

    def __init__(self) -> None:
        self._jax = imported(self.name)

    def start(self, directory: str, levels: Levels) -> None:
        if not levels.device_tracer_level:
            raise ProfileError("JAX's profiler always traces the device. Leave the device tracer level at 1.")
        options = self._jax.profiler.ProfileOptions()
        options.host_tracer_level = int(levels.host_tracer_level)
        options.python_tracer_level = int(levels.python_tracer_level)
        try:
            self._jax.profiler.start_trace(directory, profiler_options=options)
        except RuntimeError as error:
            if "already been started" not in str(error):
                raise
            raise _already_running("JAX", "jax.profiler.stop_trace()") from None

    def stop(self) -> None:
        try:
            self._jax.profiler.stop_trace()
        except RuntimeError as error:
            if "No profile started" not in str(error):
                raise

    def settle(self) -> None:
        for array in self._jax.live_arrays():
            with suppress(RuntimeError):  # donated meanwhile, or failed: that is for its user to see
                array.block_until_ready()

    def open_mark(self, name: str) -> Mark:
        mark: Mark = self._jax.profiler.TraceAnnotation(name).__enter__()
        return mark
