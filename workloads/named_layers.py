"""One model with named, nested and recurrent layers, under each Keras, and its like in JAX."""

from typing import Any

import numpy as np
import tensorflow as tf

from workloads import Truth


def _model(keras: Any) -> Any:
    """Its unnamed layers are `dense` and `dense_1`, which must not be merged."""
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
    with tf.profiler.experimental.Profile(logdir):
        model.fit(data, verbose=0, shuffle=False)
    return {"layers": [f"net/{name}" for name in ("encoder/conv", "encoder/norm", "memory", "dense", "dense_1")]}


def keras_3(logdir: str) -> Truth:
    import keras

    return _fit(logdir, keras, jit_compile=False)


def keras_3_xla(logdir: str) -> Truth:
    import keras

    return _fit(logdir, keras, jit_compile=True)


def keras_2(logdir: str) -> Truth:
    import tf_keras

    return _fit(logdir, tf_keras)


def jax_scopes(logdir: str) -> Truth:
    """With a scanned and a rematerialised layer, and an update that has no scope, as Optax's has none."""
    import jax
    import jax.numpy as jnp

    def dense(name: str, weights: Any, features: Any) -> Any:
        with jax.named_scope(name):
            return jnp.tanh(features @ weights)

    def loss(weights: Any, features: Any) -> Any:
        with jax.named_scope("net"):
            with jax.named_scope("encoder"):
                features = dense("first", weights[0], features)
                features = jax.checkpoint(lambda *inputs: dense("again", *inputs))(weights[1], features)
            features, _ = jax.lax.scan(lambda carry, own: (dense("stack", own, carry), None), features, weights[2])
        return jnp.mean(features**2)

    @jax.jit
    def update(weights: Any, features: Any) -> Any:
        return jax.tree.map(lambda own, slope: own - jnp.sign(slope) / 100, weights, jax.grad(loss)(weights, features))

    features = jnp.eye(128)
    weights = update([features, features, jnp.stack([features] * 3)], features)
    with jax.profiler.trace(logdir):
        for _ in range(3):
            weights = update(weights, features)
            weights[0].block_until_ready()
    return {"layers": ["net/encoder/first", "net/encoder/again", "net/stack"]}
