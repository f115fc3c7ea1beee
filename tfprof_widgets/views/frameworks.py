"""What an empty view says, in the terms of the framework that wrote the capture."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tfprof_widgets.profile import Profile

_MARKING = {
    "TensorFlow": 'mark each with `tf.profiler.experimental.Trace("train", step_num=i, _r=1)`',
    "JAX": 'mark each with `jax.profiler.StepTraceAnnotation("train", step_num=i)`',
    "PyTorch": "give the profiler a `schedule` and call its `step()` after each",
}
_RECORDING_OPS = {
    "TensorFlow": "Ops are recorded at `host_tracer_level=2`, the default, and above.",
    "JAX": "Ops are recorded at `host_tracer_level=2`, the default, and above.",
    "PyTorch": "They are recorded when the profiler's `activities` include `ProfilerActivity.CPU`.",
}
_NAMING_LAYERS = {
    "TensorFlow": "Eager ops have no scope: run the step in a `tf.function`, without `run_eagerly`. Keras names its "
    "layers; name other code with `tf.name_scope`.",
    "JAX": "Flax names its layers; name other code with `jax.named_scope`.",
    "PyTorch": "PyTorch's ops carry no scopes. What you wrap in `record_function` is in the Trace tab.",
}
_NO_TF_DATA = (
    "The capture has no tf.data events. They are missing when the data comes from elsewhere, such as a NumPy or "
    "PyTorch loader, or with `host_tracer_level` below 2. Time spent in another loader counts as Python, not as input."
)
_NO_INPUT = {
    "TensorFlow": _NO_TF_DATA,
    "JAX": _NO_TF_DATA,
    "PyTorch": "The trace has no `DataLoader` events. Time spent in another loader counts as Python, not as input.",
}


def framework_of(profile: Profile, host: str | None) -> str:
    return str(profile.environment(host)["framework"].iloc[0])


def how_to_mark_steps(profile: Profile, host: str | None) -> str:
    marking = _MARKING.get(framework_of(profile, host), "give the event around each a `step_num` argument")
    return f"Capture several steps, or {marking}."


def why_no_ops(profile: Profile, host: str | None) -> str:
    recording = _RECORDING_OPS.get(framework_of(profile, host), "Its events are in the Trace tab.")
    return f"The capture has no op events. {recording}"


def why_no_layers(profile: Profile, host: str | None) -> str:
    naming = _NAMING_LAYERS.get(framework_of(profile, host), "")
    return f"No op has a layer's name, so they are grouped by what is known of them. {naming}".strip()


def why_no_input(profile: Profile, host: str | None) -> str:
    return _NO_INPUT.get(framework_of(profile, host), "The trace has no events of an input pipeline.")


def why_no_pipelines(profile: Profile, host: str | None) -> str:
    if framework_of(profile, host) == "PyTorch":
        return "PyTorch has no tf.data, and records no stages of a `DataLoader`. Its time is in the Input pipeline tab."
    return why_no_input(profile, host)
