"""python -m benchmarks.capture_overhead keras|loop [ROUNDS] [WIDTH] [STEPS]

How much longer training takes under `capture` than between TensorFlow's own start and stop. Each round times
both, in a random order. Starting and saving are included.
"""

import random
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfprof_widgets import capture

_EMPTY_STEPS, _EMPTY_ROUNDS = 5000, 20
_Training = Callable[[Callable[[Any], Any]], object]
"""Called with what wraps its dataset."""


def _trainings(width: int, count: int) -> dict[str, _Training]:
    features = np.ones((128, 64), "float32")
    data = tf.data.Dataset.from_tensors((features, features[:, :1])).repeat(count)
    hidden = [keras.layers.Dense(width, activation="relu") for _ in range(2)]
    model = keras.Sequential([keras.Input((64,)), *hidden, keras.layers.Dense(1)])
    model.compile("adam", "mse")
    model.fit(data, verbose=0, shuffle=False)
    step = tf.function(model.train_step)

    def loop(steps: Callable[[Any], Any]) -> None:
        for batch in steps(data):
            step(batch)

    return {"keras": lambda _: model.fit(data, verbose=0, shuffle=False), "loop": loop}


def _theirs(logdir: str, train: _Training) -> None:
    with tf.profiler.experimental.Profile(logdir):
        train(iter)


def _ours(logdir: str, train: _Training) -> None:
    with capture(logdir) as run:
        train(run.steps)


def _seconds(way: Callable[[str, _Training], None], train: _Training) -> float:
    with tempfile.TemporaryDirectory() as logdir:
        began = time.perf_counter()
        way(logdir, train)
        return time.perf_counter() - began


def _slowdown(seconds: list[float], base: list[float]) -> str:
    """The mean of the middle half of the rounds, and its 95% bootstrap interval."""
    pct = 100 * (np.array(seconds) / base - 1)
    samples = np.sort([pct, *np.random.default_rng(0).choice(pct, (2000, len(pct)))])
    middle, *resampled = samples[:, len(pct) // 4 : len(pct) - len(pct) // 4].mean(axis=1)
    low, high = np.percentile(resampled, [2.5, 97.5])
    return f"{middle:+.1f}% ({low:+.1f} to {high:+.1f})"


def _added_seconds(count: int, rounds: int) -> float:
    """Over Keras's hooks alone, where our own cost is not lost in the noise of the training."""

    def train(_: object) -> None:
        callbacks = keras.callbacks.CallbackList([])
        callbacks._async_train = False  # its thread pool exists only inside `fit`
        for batch in range(count):
            callbacks.on_train_batch_begin(batch)
            callbacks.on_train_batch_end(batch)

    return float(np.median([_seconds(_ours, train) - _seconds(_theirs, train) for _ in range(rounds)]))


def main(training: str, rounds: int = 120, width: int = 256, steps: int = 200) -> None:
    train = _trainings(width, steps)[training]
    _seconds(_ours, train)
    times: dict[Callable[[str, _Training], None], list[float]] = {_theirs: [], _ours: []}
    for _ in range(rounds):
        for way in random.sample(list(times), len(times)):
            times[way].append(_seconds(way, train))
    step_ms = np.median(times[_theirs]) / steps * 1e3
    print(f"{step_ms:.2f} ms a step; slowdown {_slowdown(times[_ours], times[_theirs])}")
    fixed_s, busy_s = (_added_seconds(count, _EMPTY_ROUNDS) for count in (0, _EMPTY_STEPS))
    print(f"Without a model: {fixed_s * 1e3:.1f} ms a capture, {(busy_s - fixed_s) / _EMPTY_STEPS * 1e6:.1f} us a step")


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
