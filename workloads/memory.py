"""Runs on oneDNN's allocator, which records its events and can be given a limit.

Each must be the first to import TensorFlow in its process.
"""

import os
from contextlib import suppress
from typing import Any

from workloads import Truth

_MIB = 2**20
os.environ.update(TF_ENABLE_ONEDNN_OPTS="1", TF_MKL_ALLOC_MAX_BYTES=str(256 * _MIB))

import tensorflow as tf  # noqa: E402


def _block(mebibytes: int) -> Any:
    return tf.random.uniform((mebibytes * _MIB // 4,))


def steady(logdir: str) -> Truth:
    with tf.profiler.experimental.Profile(logdir):
        for number in range(12):
            with tf.profiler.experimental.Trace("train", step_num=number, _r=1):
                tf.reduce_sum(tf.exp(_block(8)))
    return {"cause": None}


def full(logdir: str) -> Truth:
    kept = []
    with tf.profiler.experimental.Profile(logdir), suppress(tf.errors.ResourceExhaustedError):
        for _ in range(100):
            kept.append(_block(8))
    return {"cause": "real use"}


def fragmented(logdir: str) -> Truth:
    with tf.profiler.experimental.Profile(logdir), suppress(tf.errors.ResourceExhaustedError):
        kept = [_block(4) for _ in range(60)]
        del kept[::2]
        _block(32)
    return {"cause": "fragmentation"}
