"""Marking the steps, epochs, validation and callbacks of Keras 3 and tf-keras.

The marks come from wrappers around the methods of `CallbackList`, which every Keras loop calls. A callback
of our own could not see the others, and with a batch hook it would make Keras wait for the device at each step.
"""

import functools
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any, Self
from weakref import WeakKeyDictionary

from tfprof_widgets.recording.patches import Patches
from tfprof_widgets.recording.recorder import FETCH, Mark

_STEP_NAMES = {"train": "train", "test": "validation", "predict": "predict"}
_HOOKS = (
    *(f"on_{part}_{edge}" for part in ("epoch", *_STEP_NAMES) for edge in ("begin", "end")),
    *(f"on_{mode}_batch_{edge}" for mode in _STEP_NAMES for edge in ("begin", "end")),
)
_CALLBACK_HOOKS = (*_HOOKS, "on_batch_begin", "on_batch_end")


class Listener:
    """Hears of each training batch. Keras is marked from the first `listen` until the last listener leaves."""

    def before_batch(self, callbacks: Any, batch: int) -> None:
        pass

    def after_batch(self, callbacks: Any, batch: int) -> None:
        pass


class _Loop:
    """The open marks of one `fit`, `evaluate` or `predict`."""

    def __init__(self) -> None:
        self.thread = threading.get_ident()
        self._epoch: dict[str, int] = {}
        self._batch = 0
        self._spans: dict[str, tuple[str, Mark]] = {}
        self._step: Mark | None = None

    def before_batch(self, part: str, number: Any, callbacks: Any) -> None:
        if part == "train":
            for listener in tuple(_listeners):
                listener.before_batch(callbacks, number)

    def open_step(self, part: str, number: Any, callbacks: Any) -> None:
        self._batch, self._step = number, Mark(_STEP_NAMES[part])

    def finish_step(self, part: str, number: Any, callbacks: Any) -> None:
        if self._step is not None:
            self._step.make_step(step_num=self._batch, **self._epoch)
            self._close_step()

    def after_batch(self, part: str, number: Any, callbacks: Any) -> None:
        if part == "train":
            for listener in tuple(_listeners):
                listener.after_batch(callbacks, self._batch)

    def open_span(self, part: str, number: Any, callbacks: Any) -> None:
        self._close_step()
        if part == "epoch":
            self._epoch = {"epoch_num": int(number)}
        if name := {"epoch": f"Keras epoch {number}", "test": "Keras validation"}.get(part):
            self._spans[part] = name, Mark(name)

    def drop_step(self, part: str, number: Any, callbacks: Any) -> None:
        """One that is still open found that the data had run out."""
        self._close_step()

    def close_span(self, part: str, number: Any, callbacks: Any) -> None:
        if part in self._spans:
            self._spans.pop(part)[1].close()

    def reopen(self) -> None:
        self._spans = {part: (name, Mark(name)) for part, (name, _) in self._spans.items()}

    def close(self) -> None:
        self._close_step()
        for _, mark in reversed(self._spans.values()):
            mark.close()

    def _close_step(self) -> None:
        if self._step is not None:
            self._step.close()
            self._step = None


_AROUND: dict[str, tuple[Callable[..., None], Callable[..., None]]] = {
    "batch_begin": (_Loop.before_batch, _Loop.open_step),
    "batch_end": (_Loop.finish_step, _Loop.after_batch),
    "begin": (_Loop.open_span, lambda *_: None),
    "end": (_Loop.drop_step, _Loop.close_span),
}
"""What happens before and after the callbacks of each kind of hook."""

_lock = threading.RLock()
_listeners: list[Listener] = []
_loops: WeakKeyDictionary[Any, _Loop] = WeakKeyDictionary()
_patches = Patches()


def listen(listener: Listener) -> None:
    """Keras is never imported for this: its backend may not be chosen yet."""
    with _lock:
        _listeners.append(listener)
        for keras in filter(None, map(sys.modules.get, ("keras", "tf_keras"))):
            callback_list = keras.callbacks.CallbackList
            for hook in _HOOKS:
                if not _patches.has(callback_list, hook):
                    _patches.put(callback_list, hook, _observed(getattr(callback_list, hook), hook, keras))
        # TensorFlow records its own fetches. On JAX they are Python, with no public place to see them.
        epochs: Any = getattr(sys.modules.get("keras.src.backend.jax.trainer"), "JAXEpochIterator", None)
        if epochs is not None and not _patches.has(epochs, "__next__"):
            _patches.put(epochs, "__next__", _with_marked_fetches(epochs.__next__))


def leave(listener: Listener) -> None:
    with _lock:
        if listener in _listeners:
            _listeners.remove(listener)
        if not _listeners:
            _patches.undo()
            _loops.clear()


def reopen_marks() -> None:
    """A profiler loses what was opened before it started."""
    for loop in _own_loops():
        loop.reopen()


def close_marks() -> None:
    """And what is still open when it stops."""
    for loop in _own_loops():
        loop.close()


def _own_loops() -> list[_Loop]:
    """An event lands on the line of the thread that closes it."""
    with _lock:
        return [loop for loop in _loops.values() if loop.thread == threading.get_ident()]


def _observed(method: Callable[..., Any], hook: str, keras: Any) -> Callable[..., Any]:
    _, part, kind = hook.split("_", 2)
    before, after = _AROUND[kind]

    @functools.wraps(method)
    def observed(callbacks: Any, *arguments: Any, **named: Any) -> Any:
        __tracebackhide__ = True
        loop = _loops.get(callbacks) or _new_loop(callbacks, keras)
        number = arguments[0] if arguments else named.get("batch", named.get("epoch"))
        before(loop, part, number, callbacks)
        result = method(callbacks, *arguments, **named)
        after(loop, part, number, callbacks)
        return result

    return observed


class _MarkedFetches:
    def __init__(self, batches: Iterator[Any]) -> None:
        self._batches = batches

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        __tracebackhide__ = True
        with closing(Mark(FETCH)):
            return next(self._batches)


def _with_marked_fetches(next_step: Callable[[Any], tuple[Any, ...]]) -> Callable[[Any], tuple[Any, ...]]:
    def marked(epoch: Any) -> tuple[Any, ...]:
        *numbers, batches = next_step(epoch)
        return *numbers, _MarkedFetches(batches)

    return marked


def _new_loop(callbacks: Any, keras: Any) -> _Loop:
    loop = _Loop()
    with _lock:
        if _listeners:
            _loops[callbacks] = loop
            for callback in callbacks.callbacks:
                _mark_hooks(callback, keras.callbacks.Callback)
    return loop


def _mark_hooks(callback: Any, base: type) -> None:
    """On the class, so that the callback can still be pickled. A `LambdaCallback` holds its own functions."""
    if not isinstance(callback, base):  # as is our own
        return
    for hook in _CALLBACK_HOOKS:
        owner = callback if hook in vars(callback) else type(callback)
        function = inspect.getattr_static(owner, hook, None)
        if inspect.isfunction(function) and function is not getattr(base, hook) and not _patches.has(owner, hook):
            _patches.put(owner, hook, _marked(function, f"Callback {type(callback).__name__}.{hook}"))


def _marked(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    @functools.wraps(function)
    def marked(*arguments: Any, **named: Any) -> Any:
        __tracebackhide__ = True
        mark = Mark(name)
        try:
            return function(*arguments, **named)
        finally:
            mark.close()

    return marked
