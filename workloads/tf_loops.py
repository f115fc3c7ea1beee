"""Hand-written TensorFlow training loops with no step markers."""

import time
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from workloads import Truth
from workloads.clock import timed_steps

_STEPS = 10
_weights = tf.Variable(tf.random.normal((512, 512), stddev=0.02))


def _loss(batch: Any) -> Any:
    return tf.reduce_mean(tf.tanh(tf.tanh(batch @ _weights) @ _weights) ** 2)


def _descend(batch: Any) -> Any:
    with tf.GradientTape() as tape:
        loss = _loss(batch)
    _weights.assign_sub(0.01 * tape.gradient(loss, _weights))
    return loss


def _slow_dataset(delay_s: float = 0.01) -> Any:
    def slow(index: Any) -> Any:
        tf.numpy_function(lambda: time.sleep(delay_s), [], [])
        return tf.fill((256, 512), tf.cast(index, tf.float32))

    options = tf.data.Options()
    options.experimental_optimization.apply_default_optimizations = False
    options.experimental_optimization.inject_prefetch = False
    return tf.data.Dataset.range(1000).map(slow).with_options(options)


def _profile_loop(logdir: str, step: Callable[[], object]) -> Truth:
    step()
    step()
    with tf.profiler.experimental.Profile(logdir):
        return {"train_step_ms": timed_steps(step, _STEPS)}


def fetch_then_call(logdir: str) -> Truth:
    batches, update = iter(_slow_dataset()), tf.function(_descend)
    return _profile_loop(logdir, lambda: update(next(batches)).numpy())


def two_functions(logdir: str) -> Truth:
    """Like a GAN: a critic updated twice and a generator once for each batch."""
    batches = iter(_slow_dataset())

    @tf.function
    def critic(batch: Any) -> Any:
        return _descend(batch)

    @tf.function
    def generator(batch: Any) -> Any:
        return _descend(-batch)

    def step() -> None:
        batch = next(batches)
        critic(batch)
        critic(batch)
        generator(batch)

    return _profile_loop(logdir, step)


def eager(logdir: str) -> Truth:
    batches = iter(_slow_dataset())
    return _profile_loop(logdir, lambda: _descend(next(batches)).numpy())


def eager_without_dataset(logdir: str) -> Truth:
    batch = tf.ones((256, 512))
    return _profile_loop(logdir, lambda: _descend(batch).numpy())


def python_between_calls(logdir: str) -> Truth:
    batch, update = tf.ones((256, 512)), tf.function(_descend)

    def step() -> None:
        time.sleep(0.03)
        update(batch)

    return _profile_loop(logdir, step)


def with_validation(logdir: str) -> Truth:
    data = tf.data.Dataset.from_tensors(tf.ones((256, 512)))
    learn, score = tf.function(_descend), tf.function(_loss)
    truth: Truth = {"train_step_ms": [], "validation_step_ms": []}

    def run(function: Any, batches: int) -> list[float]:
        iterator = iter(data.repeat(batches))
        return timed_steps(lambda: function(next(iterator)), batches)

    with tf.profiler.experimental.Profile(logdir):
        for _ in range(2):
            truth["train_step_ms"] += run(learn, 6)
            truth["validation_step_ms"] += run(score, 3)
    return truth


def loop_inside_function(logdir: str) -> Truth:
    """The whole training loop is one graph, which fetches a batch in each iteration."""
    batches = iter(_slow_dataset())

    @tf.function
    def train(iterator: Any) -> None:
        for _ in tf.range(_STEPS):
            _descend(next(iterator))

    train(batches)
    with tf.profiler.experimental.Profile(logdir):
        (total_ms,) = timed_steps(lambda: train(batches), 1)
    return {"train_step_ms": [total_ms / _STEPS] * _STEPS}


def dataset_loop_inside_function(logdir: str) -> Truth:
    """Two epochs, each one call of a function that says `for batch in dataset:`."""
    data = _slow_dataset().take(_STEPS)

    @tf.function
    def epoch() -> None:
        for batch in data:
            _descend(batch)

    epoch()
    with tf.profiler.experimental.Profile(logdir):
        return {"epoch_ms": timed_steps(epoch, 2)}


def nothing_repeats(logdir: str) -> Truth:
    with tf.profiler.experimental.Profile(logdir):
        tf.linalg.inv(tf.exp(_weights) @ _weights)
    return {}
