"""Runs with nothing to fix, each with something that a profiler could mistake for a fault."""

import itertools

import keras
import tensorflow as tf

from workloads.planted.models import BATCH, classifier, decode, dense, descent, jpegs, rows, slow_read
from workloads.planted.run import Run, case


@case("compute", "layer_")
def custom_loop(run: Run) -> float:
    return run.loop(tf.function(descent()), itertools.repeat(tf.ones((512, 768))), marked=True)


@case("compute", "dense")
def fit_from_cold(run: Run) -> float:
    return run.fit(dense(), rows(), cold=True, validation_data=rows(4), epochs=2)


@case("compute", "conv2d")
def cache_being_filled(run: Run) -> float:
    return run.fit(classifier(), jpegs().map(decode).cache().batch(BATCH), cold=True, marked=True, epochs=3)


@case("compute")
def xla_from_cold(run: Run) -> float:
    return run.fit(dense(jit_compile=True), rows(), cold=True)


@case("compute")
def short_last_batch(run: Run) -> float:
    return run.fit(dense(), rows(1, size=10_000).unbatch().batch(512).cache(), cold=True, epochs=2)


@case("compute", "MatMul")
def few_large_eager_ops(run: Run) -> float:
    return run.loop(descent(1024, 3), itertools.repeat(tf.ones((1024, 1024))), steps=10)


@case("compute")
def slow_reads_behind_prefetch(run: Run) -> float:
    return run.loop(tf.function(descent()), tf.data.Dataset.range(200).map(slow_read(6, (768, 768))).prefetch(2))


@case("compute", "lstm")
def recurrent(run: Run) -> float:
    model = keras.Sequential([keras.Input((8, 8)), keras.layers.LSTM(256), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    data = rows(6, size=256).map(lambda features, target: (tf.reshape(features, (256, 8, 8)), target))
    return run.fit(model, data, steps_per_epoch=6)


@case("compute")
def many_steps_per_execution(run: Run) -> float:
    return run.fit(dense(512, steps_per_execution=4), rows(40), steps_per_epoch=40)
