"""python -m workloads.served PORT

Trains with a profiler server until its standard input closes.
"""

import os
import sys
import threading
import time
from typing import Any

import tensorflow as tf


def _train() -> None:
    weights = tf.Variable(tf.random.normal((128, 128)))

    @tf.function(autograph=False)
    def train_step(batch: Any) -> None:
        weights.assign_sub(1e-6 * tf.matmul(batch, tf.tanh(batch @ weights), transpose_a=True))

    for number, batch in enumerate(tf.data.Dataset.from_tensors(tf.ones((128, 128))).repeat()):
        train_step(batch)
        time.sleep(0.01)
        if number == 0:
            print("training", flush=True)


if __name__ == "__main__":
    tf.profiler.experimental.server.start(int(sys.argv[1]))
    threading.Thread(target=_train, daemon=True).start()
    sys.stdin.read()
    os._exit(0)
