"""Which framework the user's code runs on. Each one's profiler sees nothing of the other."""

import os
import sys
from collections.abc import Callable
from importlib.util import find_spec

from tfprof_widgets.errors import ProfileError, unknown_choice
from tfprof_widgets.recording.profilers import JaxProfiler, Profiler, TensorFlowProfiler

PROFILERS: dict[str, Callable[[], Profiler]] = {"tensorflow": TensorFlowProfiler, "jax": JaxProfiler}


def check_framework(framework: str | None) -> None:
    if framework is not None and framework not in PROFILERS:
        raise unknown_choice("framework", framework, PROFILERS)


def jax_has_run() -> bool:
    """JAX has no public way to ask this that would not start it, and so take the GPU's memory."""
    bridge = sys.modules.get("jax._src.xla_bridge")
    return bridge is not None and bool(bridge.backends_are_initialized())


def keras_backend() -> str | None:
    keras = sys.modules.get("keras")
    return os.environ.get("KERAS_BACKEND") if keras is None else str(keras.backend.backend())


def framework_in_use() -> str:
    """Being imported says little: Keras imports JAX, and JAX programs import TensorFlow for tf.data."""
    if keras_backend() == "jax" or jax_has_run():
        return "jax"
    loaded = [name for name in PROFILERS if sys.modules.get(name)]
    if found := loaded or [name for name in PROFILERS if find_spec(name)]:
        return found[0]
    raise ProfileError("Capturing needs TensorFlow or JAX, and neither is installed. Run `pip install tensorflow`.")
