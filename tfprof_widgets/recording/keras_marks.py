"""Marking the steps, epochs, validation and callbacks of Keras 3 and tf-keras.

The marks come from wrappers around the methods of `CallbackList`, which every Keras loop calls. A callback
of our own could not see the others, and with a batch hook it would make Keras wait for the device at each step.
"""

import functools
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, Protocol, Self
from weakref import WeakKeyDictionary

from tfprof_widgets.recording.patches import Patches
from tfprof_widgets.recording.profilers import Mark
from tfprof_widgets.recording.recorder import FETCH, close_mark, open_mark

_Hook = Callable[..., None]

_STEP_NAMES = {"train": "train", "test": "validation", "predict": "predict"}
_HOOKS = (
    *(f"on_{part}_{edge}" for part in ("epoch", *_STEP_NAMES) for edge in ("begin", "end")),
    *(f"on_{mode}_batch_{edge}" for mode in _STEP_NAMES for edge in ("begin", "end")),
)
_CALLBACK_HOOKS = (*_HOOKS, "on_batch_begin", "on_batch_end")


class Listener(Protocol):
    """Hears of each training batch."""

    def before_batch(self, callbacks: Any, batch: int) -> None: ...

    def after_batch(self, callbacks: Any, batch: int) -> None: ...


class _Loop:
    """The open marks of one `fit`, `evaluate` or `predict`."""

    def __init__(self) -> None:
        self.thread = threading.get_ident()
        self.epoch: dict[str, int] = {}
        self.batch = 0
        self.step: Mark | None = None
        self._spans: dict[str, tuple[str, Mark]] = {}

    def open_span(self, part: str, number: Any) -> None:
        if part == "epoch":
            self.epoch = {"epoch_num": int(number)}
        if name := {"epoch": f"Keras epoch {number}", "test": "Keras validation"}.get(part):
            self._spans[part] = name, open_mark(name)

    def close_span(self, part: str) -> None:
        if part in self._spans:
            close_mark(self._spans.pop(part)[1])

    def drop_step(self) -> None:
        """One that is still open found that the data had run out."""
        if self.step is not None:
            close_mark(self.step)
            self.step = None

    def reopen(self) -> None:
        self._spans = {part: (name, open_mark(name)) for part, (name, _) in self._spans.items()}

    def close(self) -> None:
        self.drop_step()
        for _, mark in reversed(self._spans.values()):
            close_mark(mark)


_lock = threading.RLock()
_users: dict[object, Listener | None] = {}
_listeners: tuple[Listener, ...] = ()
_loops: WeakKeyDictionary[Any, _Loop] = WeakKeyDictionary()
_patches = Patches()


def mark_for(user: object, listener: Listener | None = None) -> None:
    """Keras is marked until the last user leaves. It is never imported for this: its backend may not be chosen yet."""
    global _listeners
    with _lock:
        _users[user] = listener
        _listeners = tuple(filter(None, _users.values()))
        for keras in filter(None, map(sys.modules.get, ("keras", "tf_keras"))):
            callback_list = keras.callbacks.CallbackList
            for hook in _HOOKS:
                if not _patches.has(callback_list, hook):
                    _, part, kind = hook.split("_", 2)
                    method = getattr(callback_list, hook)
                    _patches.put(callback_list, hook, functools.wraps(method)(_WRAPPERS[kind](method, part, keras)))
        # TensorFlow records its own fetches. On JAX they are Python, with no public place to see them.
        epochs: Any = getattr(sys.modules.get("keras.src.backend.jax.trainer"), "JAXEpochIterator", None)
        if epochs is not None and not _patches.has(epochs, "__next__"):
            _patches.put(epochs, "__next__", _with_marked_fetches(epochs.__next__))


def leave(user: object) -> None:
    global _listeners
    with _lock:
        _users.pop(user, None)
        _listeners = tuple(filter(None, _users.values()))
        if not _users:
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


def _batch_begin(method: _Hook, part: str, keras: Any) -> _Hook:
    name = _STEP_NAMES[part]

    def begin(callbacks: Any, batch: int, logs: Any = None) -> None:
        __tracebackhide__ = True
        loop = _loops.get(callbacks) or _new_loop(callbacks, keras)
        if part == "train":
            for listener in _listeners:
                listener.before_batch(callbacks, batch)
        method(callbacks, batch, logs)
        loop.batch, loop.step = batch, open_mark(name)

    return begin


def _batch_end(method: _Hook, part: str, keras: Any) -> _Hook:
    def end(callbacks: Any, batch: int, logs: Any = None) -> None:
        __tracebackhide__ = True
        loop = _loops.get(callbacks) or _new_loop(callbacks, keras)
        step, loop.step = loop.step, None
        if step is not None:
            step.set_metadata(_r=1, step_num=loop.batch, **loop.epoch)
            close_mark(step)
        method(callbacks, batch, logs)
        if part == "train":
            for listener in _listeners:
                listener.after_batch(callbacks, loop.batch)

    return end


def _span_begin(method: _Hook, part: str, keras: Any) -> _Hook:
    def begin(callbacks: Any, *arguments: Any, **named: Any) -> None:
        __tracebackhide__ = True
        loop = _loops.get(callbacks) or _new_loop(callbacks, keras)
        loop.drop_step()
        loop.open_span(part, arguments[0] if arguments else named.get("epoch"))
        method(callbacks, *arguments, **named)

    return begin


def _span_end(method: _Hook, part: str, keras: Any) -> _Hook:
    def end(callbacks: Any, *arguments: Any, **named: Any) -> None:
        __tracebackhide__ = True
        loop = _loops.get(callbacks) or _new_loop(callbacks, keras)
        loop.drop_step()
        method(callbacks, *arguments, **named)
        loop.close_span(part)

    return end


_WRAPPERS = {"batch_begin": _batch_begin, "batch_end": _batch_end, "begin": _span_begin, "end": _span_end}


class _MarkedFetches:
    def __init__(self, batches: Iterator[Any]) -> None:
        self._batches = batches

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        __tracebackhide__ = True
        fetch = open_mark(FETCH)
        try:
            return next(self._batches)
        finally:
            close_mark(fetch)


def _with_marked_fetches(next_step: Callable[[Any], tuple[Any, ...]]) -> Callable[[Any], tuple[Any, ...]]:
    def marked(epoch: Any) -> tuple[Any, ...]:
        *numbers, batches = next_step(epoch)
        return *numbers, _MarkedFetches(batches)

    return marked


def _new_loop(callbacks: Any, keras: Any) -> _Loop:
    loop = _Loop()
    with _lock:
        if _users:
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
        mark = open_mark(name)
        try:
            return function(*arguments, **named)
        finally:
            close_mark(mark)

    return marked
