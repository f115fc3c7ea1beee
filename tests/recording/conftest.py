from functools import cache

import pytest

from tests.recording.processes import need, run_workloads


def _named(module, names):
    return [f"capture_{module}.{name}" for name in names.split()]


_KERAS = _named(
    "keras",
    "whole_fit python_frames across_epochs steps_per_execution unknown_length slow_input failure nothing_to_capture",
)
_BLOCKS = "levels window window_never_reached failures already_running same_second limit delay url checkup"

# Importing a framework takes seconds, so each process runs many workloads: its needs, environment and workloads.
_PROCESSES = {
    "tensorflow": (
        ["tensorflow"],
        {"KERAS_BACKEND": "tensorflow"},
        [*_named("cells", "options failure limit"), *_named("blocks", _BLOCKS), *_KERAS],
    ),
    "tf_keras": (["tf_keras"], {"KERAS_PACKAGE": "tf_keras"}, _KERAS),
    "jax": (
        ["jax", "keras", "tensorflow"],
        {},
        [*_named("cells", "jax_from_an_empty_kernel"), *_named("jax", "window refusals checkup"), *_KERAS],
    ),
}


@pytest.fixture(scope="package")
def captured(tmp_path_factory):
    """Gives a workload's log directory and truth."""

    @cache
    def run(process):
        packages, environment, names = _PROCESSES[process]
        need(*packages)
        return run_workloads(tmp_path_factory.mktemp(process), names, **environment)

    return lambda name, process="tensorflow": run(process)[f"capture_{name}"]
