"""The TensorFlow Profiler as Jupyter widgets, DataFrames and offline reports."""

import importlib
from typing import TYPE_CHECKING, Any

from tfprof_widgets.collector import collector_paused

if TYPE_CHECKING:
    from tfprof_widgets.comparison import Comparison, compare
    from tfprof_widgets.comparison.widget import ComparisonWidget
    from tfprof_widgets.errors import ProfileError
    from tfprof_widgets.profile import Profile, list_runs, load
    from tfprof_widgets.recording.block import capture
    from tfprof_widgets.recording.callback import ProfileCallback
    from tfprof_widgets.recording.checks import doctor
    from tfprof_widgets.recording.remote import capture_remote
    from tfprof_widgets.widgets import (
        DataBottleneckWidget,
        InputPipelineWidget,
        KernelStatsWidget,
        LayersWidget,
        MemoryWidget,
        OpStatsWidget,
        OverviewWidget,
        PodWidget,
        ProfileDashboard,
        TraceWidget,
    )

__all__ = [
    "Comparison",
    "ComparisonWidget",
    "DataBottleneckWidget",
    "InputPipelineWidget",
    "KernelStatsWidget",
    "LayersWidget",
    "MemoryWidget",
    "OpStatsWidget",
    "OverviewWidget",
    "PodWidget",
    "Profile",
    "ProfileCallback",
    "ProfileDashboard",
    "ProfileError",
    "TraceWidget",
    "capture",
    "capture_remote",
    "compare",
    "doctor",
    "list_runs",
    "load",
]

# Importing pandas, Numba and ipywidgets takes a second, so each name waits until it is used.
_MODULES = {
    "Comparison": "comparison",
    "ComparisonWidget": "comparison.widget",
    "compare": "comparison",
    "ProfileError": "errors",
    "Profile": "profile",
    "list_runs": "profile",
    "load": "profile",
    "capture": "recording.block",
    "ProfileCallback": "recording.callback",
    "capture_remote": "recording.remote",
    "doctor": "recording.checks",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with collector_paused():
        return getattr(importlib.import_module(f"{__name__}.{_MODULES.get(name, 'widgets')}"), name)


def __dir__() -> list[str]:
    return __all__
