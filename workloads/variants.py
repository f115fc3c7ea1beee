"""One Keras model, built anew and changed in one way at a time, for comparisons."""

import time

import keras
import tensorflow as tf

from workloads import Truth
from workloads.keras_fit import _batches, _dense, _profile_fit

_PAUSE_S = 0.03


def first(logdir: str) -> Truth:
    return _profile_fit(logdir, _dense(), _batches(12), epochs=2)


def paused(logdir: str) -> Truth:
    """Callbacks run between steps, so no step is any longer for this one."""
    pause = keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: time.sleep(_PAUSE_S))
    model, data = _dense(), _batches(12)
    with tf.profiler.experimental.Profile(logdir):
        model.fit(data, epochs=2, callbacks=[pause], verbose=0, shuffle=False)
    return {"pause_ms": _PAUSE_S * 1e3}


def four_batches_a_call(logdir: str) -> Truth:
    """The last call of each epoch has only two."""
    return _profile_fit(logdir, _dense(steps_per_execution=4), _batches(18), epochs=2)


def larger_batches(logdir: str) -> Truth:
    return _profile_fit(logdir, _dense(), _batches(12, size=1024))
