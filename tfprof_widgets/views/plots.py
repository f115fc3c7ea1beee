"""`profile.plot`: each chart of the dashboard as a Plotly figure."""

from __future__ import annotations

from typing import TYPE_CHECKING

import plotly.graph_objects as go

from tfprof_widgets.analysis.op_stats import DEVICE, HOST
from tfprof_widgets.errors import unknown_choice
from tfprof_widgets.views.charts import capture_time, shares, steps

if TYPE_CHECKING:
    from tfprof_widgets.profile import Profile


class Plots:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile

    def step_time(self, host: str | None = None) -> go.Figure:
        """Each step, stacked by category. With several hosts, as the slowest of them saw it."""
        return steps.step_time(self._profile.headline(host).slowest)

    def capture_time(self, host: str | None = None) -> go.Figure:
        """One bar for the whole capture."""
        return capture_time.capture_time(self._profile.capture_time(host))

    def op_time(
        self, side: str | None = None, by: str = "type", idle: bool = False, host: str | None = None
    ) -> go.Figure:
        """Self time on one `side` (by default the device, if it ran any op), by `"type"` or by `"name"`."""
        if side not in (None, HOST, DEVICE):
            raise unknown_choice("side", side, (HOST, DEVICE))
        if by not in ("type", "name"):
            raise unknown_choice("grouping", by, ("type", "name"))
        ops = self._profile.op_stats(idle, host)
        side = side or (DEVICE if (ops["side"] == DEVICE).any() else HOST)
        return shares.ring(shares.slices(ops[ops["side"] == side], by, "self_us"))
