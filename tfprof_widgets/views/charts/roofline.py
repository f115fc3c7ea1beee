"""Achieved arithmetic against what the device's compute and memory allow."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from tfprof_widgets.model.lanes import Device
from tfprof_widgets.views.style import CATEGORY_COLORS, REST_COLOR, new_figure, plain


def roofline(instructions: pd.DataFrame, devices: Sequence[Device]) -> go.Figure:
    ops = instructions[(instructions["flops_per_byte"] > 0) & (instructions["gflops_per_s"] > 0)]
    traces = [
        go.Scatter(
            x=ops["flops_per_byte"].to_numpy(),
            y=ops["gflops_per_s"].to_numpy(),
            text=[
                f"{plain(name)}, {share:.1f}% of the time"
                for name, share in zip(ops["name"], ops["self_pct"], strict=True)
            ],
            mode="markers",
            marker={
                "size": (7 + 2.5 * np.sqrt(ops["self_pct"])).tolist(),
                "color": CATEGORY_COLORS["device_compute"],
                "line": {"width": 0},
            },
            hovertemplate="%{text}<br>%{y:,.3~r} GFLOP/s at %{x:.3~r} FLOP/byte<extra></extra>",
        )
    ]
    device = next((each for each in devices if each.peak_gflops_per_s > 0 and each.peak_gbytes_per_s > 0), None)
    if device and len(ops):
        ridge = device.peak_gflops_per_s / device.peak_gbytes_per_s
        intensity = np.array(
            [min(ops["flops_per_byte"].min(), ridge) / 4, ridge, max(ops["flops_per_byte"].max(), ridge) * 4]
        )
        roof = np.minimum(intensity * device.peak_gbytes_per_s, device.peak_gflops_per_s)
        traces.append(
            go.Scatter(
                x=intensity,
                y=roof,
                mode="lines",
                line={"color": REST_COLOR},
                hovertemplate="limit: %{y:,.3~r} GFLOP/s<extra></extra>",
            )
        )
    axes = {
        "xaxis": {"type": "log", "dtick": 1, "title": {"text": "FLOP/byte"}, "showgrid": True},
        "yaxis": {"type": "log", "title": {"text": "GFLOP/s"}},
    }
    return new_figure(traces, 230, showlegend=False, **axes)
