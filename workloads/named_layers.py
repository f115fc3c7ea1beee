"""One model with named, nested and recurrent layers, under each Keras."""

from typing import Any

import numpy as np
import tensorflow as tf

from workloads import Truth


def _model(keras: Any) -> Any:
    """Its unnamed layers are `dense` and `dense_1`, which Keras 3's suffixes must not merge."""
    keras.backend.clear_session()
    layers = keras.layers
    encoder = keras.Sequential(
        [layers.Conv1D(16, 3, activation="relu", name="conv"), layers.BatchNormalization(name="norm")], name="encoder"
    )
    sequence = keras.Input((12, 8))
    features = layers.LSTM(16, name="memory")(encoder(sequence))
    features = layers.Dense(64, activation="tanh")(layers.Dense(64, activation="tanh")(features))
    return keras.Model(sequence, layers.Dense(1, name="head")(features), name="net")


def _fit(logdir: str, keras: Any, **compile_options: Any) -> Truth:
    model, features = _model(keras), np.ones((256, 12, 8), "float32")
    model.compile(keras.optimizers.Adam(clipnorm=1.0), "mse", metrics=["mae"], **compile_options)
    data = tf.data.Dataset.from_tensor_slices((features, features[:, 0, :1])).batch(64)
    model.fit(data, verbose=0)
    with tf.profiler.experimental.Profile(logdir):
        model.fit(data, validation_data=data, verbose=0)
    return {"trained": ["net/encoder/conv", "net/encoder/norm", "net/memory", "net/dense", "net/dense_1", "net/head"]}


def keras_3(logdir: str) -> Truth:
    import keras

    return _fit(logdir, keras, jit_compile=False)


def keras_3_xla(logdir: str) -> Truth:
    import keras

    return _fit(logdir, keras, jit_compile=True)


def keras_2(logdir: str) -> Truth:
    import tf_keras

    return _fit(logdir, tf_keras)
