"""The tabs, and how a request from the front end is answered."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import pandas as pd
from plotly.offline import get_plotlyjs

from tfprof_widgets.views import data, kernels, memory, trace
from tfprof_widgets.views.blocks import Block
from tfprof_widgets.views.codec import encode
from tfprof_widgets.views.findings import marked_partial
from tfprof_widgets.views.input_pipeline import input_pipeline
from tfprof_widgets.views.layers import layers
from tfprof_widgets.views.op_stats import op_stats
from tfprof_widgets.views.overview import overview
from tfprof_widgets.views.pod import pod

if TYPE_CHECKING:
    from tfprof_widgets.profile import Profile

Parameters = Mapping[str, Any]
PLOTLY = "plotly.js"
NOTHING_SELECTED: dict[str, Any] = {"tab": "", "rows": []}


@dataclass(frozen=True)
class Tab:
    name: str
    view: Callable[..., Block]
    """Called with a profile, a host and the tab's parameters."""
    parameters: tuple[str, ...] = ()
    """Each is a trait of the widget."""
    choices: Callable[[Profile, str | None], list[Parameters]] = lambda profile, host: [{}]
    """Every combination of parameters, which a report must answer beforehand."""
    selectable: Callable[..., pd.DataFrame] | None = None
    """The table whose rows can be selected; called like `view`."""
    key: tuple[str, ...] = ()
    """The columns that identify one of its rows."""


def _each_of(
    parameter: str, options: Callable[[Profile, str | None], Iterable[Any]]
) -> Callable[[Profile, str | None], list[Parameters]]:
    """None stands for the first option."""
    return lambda profile, host: [{parameter: option} for option in (None, *options(profile, host))]


TABS = {
    tab.name: tab
    for tab in (
        Tab("Overview", overview),
        Tab(
            "Input pipeline",
            input_pipeline,
            selectable=lambda profile, host: profile.input_ops(host),
            key=("op", "category"),
        ),
        Tab(
            "Op stats",
            op_stats,
            parameters=("idle",),
            choices=lambda profile, host: [{"idle": False}, {"idle": True}],
            selectable=lambda profile, host, idle: profile.op_stats(idle, host),
            key=("side", "type", "name"),
        ),
        Tab("Trace", trace.trace),
        Tab(
            "Kernels",
            kernels.kernels,
            parameters=("top_kernels",),
            choices=lambda profile, host: [{"top_kernels": count} for count in kernels.TOP_KERNELS],
            selectable=lambda profile, host, top_kernels: profile.kernel_stats(host),
            key=("name", "op", "block", "grid"),
        ),
        Tab("Memory", memory.memory, parameters=("memory",), choices=_each_of("memory", memory.options)),
        Tab("Pod", pod),
        Tab(
            "tf.data",
            data.data,
            parameters=("pipeline",),
            choices=_each_of("pipeline", data.options),
        ),
        Tab("Layers", layers),
    )
}


def outline(profile: Profile, tabs: list[str], path: str, runs: list[str]) -> dict[str, Any]:
    """What the front end needs before it asks for anything."""
    return {
        "tabs": [{"name": name, "parameters": ["host", *TABS[name].parameters]} for name in tabs],
        "hosts": profile.hosts,
        "runs": runs,
        "setup": f"from tfprof_widgets import load\n\nprofile = load({path!r}, run={profile.run!r})",
    }


def answer(profile: Profile, name: str, parameters: Parameters) -> Block:
    """A view that fails reports its error, and leaves the others working."""
    try:
        view: Block = (TABS[name].view if name in TABS else trace.QUESTIONS[name])(profile, **parameters)
        is_unmarked = name in TABS and name != "Overview"
        return marked_partial(view, profile.missing_parts(parameters.get("host"))) if is_unmarked else view
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


def every_request(profile: Profile) -> Iterator[tuple[str, Parameters]]:
    for host in (None, *profile.hosts) if len(profile.hosts) > 1 else (None,):
        for tab in TABS.values():
            for choice in tab.choices(profile, host):
                yield tab.name, {"host": host, **choice}


@cache
def plotly_packet() -> bytes:
    """The installed plotly's own plotly.js, which is the one that understands its figures."""
    return encode(get_plotlyjs(), level=6)
