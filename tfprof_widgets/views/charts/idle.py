"""Each device's window, split into its kernels and the causes of its idle time."""

import pandas as pd
import plotly.graph_objects as go

from tfprof_widgets.analysis.idle import CAUSES
from tfprof_widgets.views.style import CATEGORY_COLORS, new_figure, plain

CAUSE_COLORS = {
    "input": CATEGORY_COLORS["input"],
    "launch": CATEGORY_COLORS["kernel_launch"],
    "python": CATEGORY_COLORS["host_compute"],
    "compilation": CATEGORY_COLORS["compilation"],
    "kernel_gap": "#f3d58c",
    "sync": CATEGORY_COLORS["output"],
    "copy": CATEGORY_COLORS["device_to_device"],
    "collective": CATEGORY_COLORS["collective"],
    "unused": "#66708a",
    "unknown": CATEGORY_COLORS["other"],
}
BUSY, BUSY_COLOR = "Kernels running", CATEGORY_COLORS["device_compute"]

_MOST_ROWS = 16
"""More devices than this stand side by side."""


def idle_time(idle: pd.DataFrame, with_scale: bool = True) -> go.Figure:
    names = idle["host"] + " " + idle["device"] if idle["host"].nunique() > 1 else idle["device"]
    shares = idle.assign(name=names).pivot(index="name", columns="cause", values="window_pct").reindex(names.unique())
    parts = [(BUSY, BUSY_COLOR, 100 - shares.sum(axis=1))]
    parts += [(CAUSES[key].label, CAUSE_COLORS[key], shares[key]) for key in CAUSES if key in shares]
    in_rows = len(shares) <= _MOST_ROWS
    device, share = "yx" if in_rows else "xy"
    traces = [
        go.Bar(
            {device: [plain(name) for name in shares.index], share: values.to_numpy(float)},
            orientation="h" if in_rows else "v",
            name=label,
            marker={"color": color, "line": {"width": 0}},
            hovertemplate=f"%{{{device}}}<br>{label}: %{{{share}:.1f}}%<extra></extra>",
        )
        for label, color, values in parts
        if values.any()
    ]
    axes = {
        f"{device}axis": {
            "type": "category",
            "autorange": "reversed" if in_rows else True,
            "showgrid": False,
            "ticksuffix": " ",
        },
        f"{share}axis": {
            "range": [0, 100],
            "ticksuffix": "%",
            "fixedrange": True,
            "visible": with_scale or not in_rows,
        },
    }
    height = 80 * with_scale + 6 + 26 * len(shares) if in_rows else 340
    return new_figure(traces, height, barmode="stack", bargap=0.25, **axes)
