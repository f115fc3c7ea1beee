"""The tables that findings are drawn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import Any, Protocol, TypeVar

import numpy as np
import pandas as pd

from tfprof_widgets.analysis.categories import ACTIVITY_COLUMNS, time_in
from tfprof_widgets.analysis.findings.finding import HIGH, MEDIUM, Finding, Remedy
from tfprof_widgets.analysis.headline import Headline
from tfprof_widgets.analysis.loop.contention import Contention, contention
from tfprof_widgets.analysis.loop.host_work import HostWork, blocked_ms, host_work
from tfprof_widgets.analysis.loop.outliers import Outliers, find_outliers
from tfprof_widgets.analysis.loop.window import Loop
from tfprof_widgets.analysis.overview import percent
from tfprof_widgets.analysis.step_times import cycle_activities
from tfprof_widgets.analysis.summary import HostSummary
from tfprof_widgets.model.activity import Activity
from tfprof_widgets.model.host import Host

_Answer = TypeVar("_Answer")
_About = TypeVar("_About", covariant=True)
_SEVERE_PCT = 30
_MOST_LOST_TO_COLD = 0.15


class Ask(Protocol[_About]):
    def __call__(self, question: Callable[[_About], _Answer], host: str, /) -> _Answer: ...


@dataclass(frozen=True)
class Evidence:
    hosts: Sequence[HostSummary]
    headline: Headline
    ops: pd.DataFrame
    capture_time: pd.DataFrame
    # These cost a pass over the events, so they are asked for only when they could matter.
    ask: Ask[Host]
    ask_loop: Ask[Loop]
    bottlenecks: Callable[[], pd.DataFrame]
    stages: Callable[[str], pd.DataFrame]
    """Of one host."""
    input_ops: Callable[[], pd.DataFrame]
    pod: Callable[[], pd.DataFrame]
    kernels: Callable[[], pd.DataFrame]
    idle: Callable[[str], pd.DataFrame]
    """Of one host."""
    memory: Callable[[], pd.DataFrame]
    growth: Callable[[str, str], pd.DataFrame]
    """Of one memory on one host."""

    @cached_property
    def host(self) -> HostSummary:
        """The one that is the slowest in most steps, which is looked at closely."""
        slowest = self.headline.recurring["host"].mode().head(1).tolist()
        return next((host for host in self.hosts if [host.name] == slowest), self.hosts[0])

    @cached_property
    def work(self) -> HostWork:
        return self.ask_loop(host_work, self.host.name)

    @cached_property
    def blocked_ms(self) -> float:
        return self.ask_loop(blocked_ms, self.host.name)

    @cached_property
    def contention(self) -> Contention:
        background_us = self.host.ops.loc[self.host.ops["input"], "self_us"].sum()
        return self.ask_loop(contention, self.host.name) if background_us > 50 * self.loop_ms else Contention()

    @cached_property
    def outliers(self) -> Outliers:
        return find_outliers(self.headline.recurring)

    @cached_property
    def uses_device(self) -> bool:
        return any(host.uses_device for host in self.hosts)

    @property
    def of_what(self) -> str:
        return f"of {self.headline.recurring_basis}"

    @cached_property
    def steps(self) -> int:
        """The recurring ones. A capture without any counts as one."""
        return max(len(self.headline.recurring), 1)

    @cached_property
    def step_ms(self) -> float:
        """The mean time from one step to the next."""
        return self.time_ms(*Activity)

    @property
    def loop_ms(self) -> float:
        return self.step_ms * self.steps

    @cached_property
    def steps_per_epoch(self) -> float:
        """As captured, if the capture saw an epoch begin."""
        steps = self.headline.slowest
        lengths = steps.loc[steps["phase"].isin(self.headline.steps["phase"]), "epoch"].value_counts()
        saw_one_begin = len(lengths) > 1 or (self.ops["type"] == "MakeIterator").any()
        return float(lengths.max()) if len(lengths) and saw_one_begin else nan

    @cached_property
    def cold_start_ms(self) -> float:
        """What a CPU's ops lose after each pause, to cold caches and sleeping threads: their mean beyond their best."""
        ops_ms = self.headline.recurring[Activity.HOST_OPS.value]
        if self.uses_device or ops_ms.empty:
            return 0
        return float(np.clip(ops_ms.mean() - ops_ms.quantile(0.1), 0, _MOST_LOST_TO_COLD * ops_ms.mean()))

    def time_ms(self, *activities: Activity) -> float:
        """In a mean step, with the gap before it."""
        return float(sum(self._mean_ms[activity.value] for activity in activities))

    def share_pct(self, *activities: Activity) -> float:
        """It agrees with the breakdown beside it, which leaves out small gaps."""
        times_ms = self.headline.recurring_ms
        return percent(time_in(times_ms, *activities).sum(), times_ms.to_numpy().sum())

    def pct(self, time_ms: float) -> float:
        return percent(time_ms, self.step_ms)

    def fault(self, kind: str, share_pct: float, gain_ms: float, remedy: Remedy, **words: Any) -> Finding:
        gain_ms = min(max(gain_ms, 0), self.step_ms)
        per_step_ms = gain_ms if len(self.headline.recurring) else nan
        return Finding(
            kind=kind,
            severity=HIGH if share_pct >= _SEVERE_PCT else MEDIUM,
            share_pct=share_pct,
            gain_pct=self.pct(gain_ms),
            gain_ms=per_step_ms,
            predicted_step_ms=self.step_ms - per_step_ms,
            epoch_gain_ms=per_step_ms * self.steps_per_epoch,
            **remedy._asdict(),
            **words,
        )

    @cached_property
    def _mean_ms(self) -> "pd.Series[float]":
        recurring = self.headline.recurring
        return (cycle_activities(recurring) if len(recurring) else self.headline.recurring_ms)[ACTIVITY_COLUMNS].mean()
