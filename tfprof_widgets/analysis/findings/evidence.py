"""The tables that findings are drawn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from tfprof_widgets.analysis.categories import time_in
from tfprof_widgets.analysis.headline import Headline
from tfprof_widgets.analysis.overview import percent
from tfprof_widgets.analysis.summary import HostSummary
from tfprof_widgets.model.activity import Activity


@dataclass(frozen=True)
class Evidence:
    hosts: Sequence[HostSummary]
    headline: Headline
    ops: pd.DataFrame
    capture_time: pd.DataFrame
    # These cost a pass over the events, so they are asked for only when they could matter.
    bottlenecks: Callable[[], pd.DataFrame]
    pod: Callable[[], pd.DataFrame]
    memory: Callable[[], pd.DataFrame]
    growth: Callable[[str, str], pd.DataFrame]
    """Of one memory on one host."""

    @cached_property
    def uses_device(self) -> bool:
        return any(host.uses_device for host in self.hosts)

    @property
    def of_what(self) -> str:
        return f"of {self.headline.recurring_basis}"

    def time_ms(self, *activities: Activity) -> float:
        return float(time_in(self.headline.recurring_ms, *activities).sum())

    def share_pct(self, *activities: Activity) -> float:
        return percent(self.time_ms(*activities), self.time_ms(*Activity))
