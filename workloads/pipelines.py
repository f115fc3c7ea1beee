"""tf.data pipelines with one stage made slow on purpose, and healthy ones. The truth names the stage's call."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from workloads import Truth

_AUTOTUNE = tf.data.AUTOTUNE
_Dataset = tf.data.Dataset


def _sleep(seconds: float) -> Callable[[Any], Any]:
    def wait(value: Any) -> Any:
        with tf.control_dependencies([tf.numpy_function(lambda: time.sleep(seconds), [], [])]):
            return tf.identity(value)

    return wait


def _numbers(count: int = 10_000) -> Any:
    return _Dataset.range(count)


def _train(
    logdir: str, data: Any, stage: str | None, *, step_s: float = 0.004, epochs: int = 1, steps: int = 12
) -> Truth:
    """The step sleeps, so that it competes with the pipeline for no core."""
    train = tf.function(lambda batch: _sleep(step_s)(tf.size(tf.nest.flatten(batch)[0])))
    train(next(iter(data)))
    with tf.profiler.experimental.Profile(logdir):
        for _ in range(epochs):
            for _, batch in zip(range(steps), data, strict=False):
                train(batch)
    return {"stage": stage}


def sequential_map(logdir: str) -> Truth:
    return _train(logdir, _numbers().map(_sleep(0.004)).batch(4), ".map(")


def parallel_map(logdir: str) -> Truth:
    data = _numbers().map(_sleep(0.012), num_parallel_calls=2).shuffle(2).batch(4)
    return _train(logdir, data, ".map(num_parallel_calls=2)")


def parallel_map_after_a_slowish_one(logdir: str) -> Truth:
    """The input keeps a thread busy much of the time, and is still not what holds the pipeline back."""
    data = (
        _numbers().filter(lambda number: _sleep(0.0025)(number) >= 0).map(_sleep(0.012), num_parallel_calls=2).batch(6)
    )
    return _train(logdir, data, ".map(num_parallel_calls=2).batch(6)")


def deep_map(logdir: str) -> Truth:
    data = _numbers().map(_sleep(0.005)).shuffle(2).map(tf.square, _AUTOTUNE).repeat().batch(4).prefetch(_AUTOTUNE)
    return _train(logdir, data.map(tf.negative).prefetch(2), ".map()")


def slow_filter(logdir: str) -> Truth:
    data = _numbers().map(tf.square).filter(lambda number: _sleep(0.002)(number) % 2 == 0).batch(4).prefetch(1)
    return _train(logdir, data, ".filter(")


def generator(logdir: str) -> Truth:
    def numbers() -> Iterator[int]:
        while True:
            time.sleep(0.004)
            yield 1

    data = _Dataset.from_generator(numbers, output_signature=tf.TensorSpec((), tf.int32))
    return _train(logdir, data.map(tf.square, _AUTOTUNE).batch(4).prefetch(_AUTOTUNE), "from_generator")


def _compressed_files(logdir: str) -> Any:
    Path(logdir).mkdir(parents=True, exist_ok=True)
    record = np.random.default_rng(0).integers(0, 4, 1_000_000, dtype="uint8").tobytes()
    with tf.io.TFRecordWriter(
        path := f"{logdir}/records.gz", tf.io.TFRecordOptions("GZIP", compression_level=1)
    ) as writer:
        for _ in range(8):
            writer.write(record)
    return _Dataset.from_tensor_slices([path] * 100)


def _read(path: Any) -> Any:
    return tf.data.TFRecordDataset(path, "GZIP")


def interleave(logdir: str) -> Truth:
    data = _compressed_files(logdir).interleave(_read, cycle_length=2).map(tf.strings.length).batch(6)
    return _train(logdir, data, "TFRecordDataset")


def parallel_interleave(logdir: str) -> Truth:
    data = _compressed_files(logdir).interleave(_read, cycle_length=2, num_parallel_calls=2)
    return _train(logdir, data.map(tf.strings.length).batch(12).prefetch(1), "TFRecordDataset")


def image_decoding(logdir: str) -> Truth:
    jpeg = tf.io.encode_jpeg(np.random.default_rng(0).integers(0, 255, (512, 512, 3), dtype="uint8"))
    data = _Dataset.from_tensors(jpeg).repeat().map(lambda text: tf.image.resize(tf.io.decode_jpeg(text, 3), (32, 32)))
    return _train(logdir, data.batch(12).prefetch(_AUTOTUNE), ".map().batch(12)")


def shuffle_fill(logdir: str) -> Truth:
    data = _numbers().map(_sleep(0.0003)).shuffle(400).batch(2)
    return _train(logdir, data, ".shuffle(400)", epochs=4)


def large_batch(logdir: str) -> Truth:
    return _train(logdir, _Dataset.from_tensors(tf.zeros(2**20)).repeat().batch(32), ".batch(32)", step_s=0.002)


def zip_branch(logdir: str) -> Truth:
    branches = _numbers().map(_sleep(0.001)).prefetch(8), _numbers().filter(lambda number: _sleep(0.005)(number) >= 0)
    return _train(logdir, _Dataset.zip(branches).batch(4), ".filter(")


def flat_map(logdir: str) -> Truth:
    data = _numbers().flat_map(lambda number: _Dataset.from_tensors(_sleep(0.008)(number)).repeat(2))
    return _train(logdir, data.padded_batch(4), ".flat_map(")


def fifty_stages(logdir: str) -> Truth:
    branches = [_numbers().skip(1).take(9000).repeat(2).shuffle(2).skip(2) for _ in range(8)]
    branches[5] = branches[5].map(_sleep(0.005))
    return _train(logdir, _Dataset.zip(tuple(branches)).batch(4), ".map(")


def healthy(logdir: str) -> Truth:
    return _train(logdir, _numbers().map(tf.square).batch(4), None, step_s=0.02)


def hidden_behind_prefetch(logdir: str) -> Truth:
    """A batch takes 20 ms to make and 50 ms to train on."""
    return _train(logdir, _numbers().map(_sleep(0.005)).batch(4).prefetch(2), None, step_s=0.05)


def cached(logdir: str) -> Truth:
    data = _numbers(48).map(_sleep(0.005)).cache().batch(4)
    list(data)
    return _train(logdir, data, None, step_s=0.02, epochs=2)
