"""How Python shows in a capture."""

PYTHON_OP = r"PyFunc"
"""The types of the ops that call back into Python."""
WAITING_OP = rf"{PYTHON_OP}|ReadFile|MatchingFiles|^Dataset$|Iterator|^_Send$|^_Recv$|^Collective"
"""Those whose time may be spent waiting, with no core."""
BINDINGS = r"^TFE_Py_"
"""TensorFlow lets go of the GIL inside these events, and so waits in them to get it back."""
CALLBACK = r"^Callback "
"""As our capture marks Keras's."""
NAMED_CODE = rf"{CALLBACK}|\.py:\d+ "
"""That, or a Python frame that is no builtin."""
ITERATOR_UPKEEP = r"^TFE_DeleteTensorHandle|: (Make|Delete)Iterator"
"""Letting go of an iterator waits for its threads, which can take a second however short the epoch was."""


def call_overhead_ms(framework: str) -> float:
    """About what a framework spends in Python on calling one compiled step, while it is profiled."""
    return 0.3 if framework == "JAX" else 1.0


def small_ops_in_a_graph(framework: str) -> float:
    """The share of their time on a CPU that is left once they overlap, and are fused, as XLA does more."""
    return 0.4 if framework == "JAX" else 0.6
