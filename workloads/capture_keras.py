"""`capture` and `ProfileCallback` around `fit`. KERAS_PACKAGE and KERAS_BACKEND choose the Keras."""

import copy
import importlib
import os
import pickle
import sys
import time
from typing import Any

import numpy as np

from tfprof_widgets import ProfileCallback, capture
from workloads import Truth
from workloads.observing import outcome

keras: Any = importlib.import_module(os.environ.get("KERAS_PACKAGE", "keras"))


class Checkpoint(keras.callbacks.Callback):
    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        time.sleep(0.03)


class _Failure(keras.callbacks.Callback):
    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if batch == 4:
            raise ValueError("the user's own")


def _model(**options: Any) -> Any:
    model = keras.Sequential([keras.Input((8,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse", **options)
    return model


def _fit(model: Any, *callbacks: Any, batches: int = 6, **options: Any) -> Any:
    features = np.ones((batches * 4, 8), "float32")
    validation = features[:8], features[:8, :1]
    return model.fit(
        features, features[:, :1], 4, validation_data=validation, callbacks=list(callbacks), verbose=0, **options
    )


def _state() -> list[dict[str, Any]]:
    callbacks = keras.callbacks
    classes = [callbacks.CallbackList, callbacks.History, keras.Model, Checkpoint]
    if trainer := sys.modules.get("keras.src.backend.jax.trainer"):
        classes.append(trainer.JAXEpochIterator)
    return [dict(vars(each)) for each in classes]


_MODEL = _model()


def whole_fit(logdir: str) -> Truth:
    checkpoint = Checkpoint()
    pickle.dumps(checkpoint)
    before = _state()
    with capture(logdir):
        _fit(_MODEL, checkpoint, initial_epoch=3, epochs=5)
        pickle.dumps(Checkpoint())
    return {"restored": _state() == before}


def python_frames(logdir: str) -> Truth:
    """Each mark then opens in one frame and closes in another."""
    with capture(logdir, python_tracer_level=1):
        _fit(_MODEL, epochs=2)
    return {}


def across_epochs(logdir: str) -> Truth:
    """Two callbacks, the first of which ends while the second still counts."""
    before = _state()
    first, second = ProfileCallback(f"{logdir}/first", steps=(4, 9)), ProfileCallback(f"{logdir}/second", (13, 99))
    history = _fit(_MODEL, first, copy.deepcopy(second), epochs=3)
    return {"restored": _state() == before, "epochs": len(history.epoch), "steps": len(first.profile.steps())}


def steps_per_execution(logdir: str) -> Truth:
    """Executions of 4, 4 and 2 batches in each epoch."""
    _fit(_model(steps_per_execution=4), ProfileCallback(logdir, steps=(10, 15)), batches=10, epochs=3)
    return {}


def unknown_length(logdir: str) -> Truth:
    """Keras finds the end of such a dataset with a step that fails."""
    tf: Any = importlib.import_module("tensorflow")
    batch = np.ones((4, 8), "float32"), np.ones((4, 1), "float32")
    data = tf.data.Dataset.from_tensors(batch).repeat(3).filter(lambda *_: True)
    _MODEL.fit(data, epochs=3, callbacks=[ProfileCallback(logdir, steps=(2, 7))], verbose=0, shuffle=False)
    return {}


def failure(logdir: str) -> Truth:
    before = _state()
    truth = outcome(lambda: _fit(_MODEL, ProfileCallback(f"{logdir}/at_once", steps=(2, 50)), _Failure()))
    _fit(_MODEL, ProfileCallback(f"{logdir}/next", steps=(1, 2)))
    outcome(lambda: _fit(_MODEL, ProfileCallback(f"{logdir}/left_alone", steps=(2, 50)), _Failure()))
    deadline = time.monotonic() + 20
    while _state() != before and time.monotonic() < deadline:
        time.sleep(0.05)
    return {**truth, "restored": _state() == before}


def slow_input(logdir: str) -> Truth:
    def batches() -> Any:
        while True:
            time.sleep(0.03)
            yield np.ones((4, 8), "float32"), np.ones((4, 1), "float32")

    _MODEL.fit(batches(), steps_per_epoch=14, callbacks=[ProfileCallback(logdir, (5, 10))], verbose=0, shuffle=False)
    return {}


def nothing_to_capture(logdir: str) -> Truth:
    late = ProfileCallback(f"{logdir}/late", steps=(10, 30))
    truth = {"late": outcome(lambda: _fit(_MODEL, late)), "profile": outcome(lambda: late.profile)}
    with capture(f"{logdir}/outer"):
        truth["busy"] = outcome(lambda: _fit(_MODEL, ProfileCallback(f"{logdir}/inner", steps=(1, 2))))
    return truth
