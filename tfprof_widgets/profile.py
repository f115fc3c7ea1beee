"""`load`, and the `Profile` that answers each question about a run."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd

from tfprof_widgets.analysis.capture_time import capture_time
from tfprof_widgets.analysis.findings import findings
from tfprof_widgets.analysis.headline import Headline, find_headline
from tfprof_widgets.analysis.op_stats import op_stats
from tfprof_widgets.analysis.overview import environment, overview
from tfprof_widgets.analysis.step_times import PUBLIC_COLUMNS
from tfprof_widgets.analysis.summary import HostSummary
from tfprof_widgets.analysis.trace.events import event_table, find_events
from tfprof_widgets.analysis.trace.timeline import Timeline
from tfprof_widgets.arrays import PS_PER_MS
from tfprof_widgets.errors import ProfileError, unknown_choice
from tfprof_widgets.files import write_whole
from tfprof_widgets.hosts import Hosts
from tfprof_widgets.progress import Progress, shown_progress
from tfprof_widgets.read.runs import PathLike, choose_run, find_runs

if TYPE_CHECKING:
    from tfprof_widgets.views.plots import Plots

_Answer = TypeVar("_Answer")

TRACE_BUDGET_MB = 50

TABLES = ("overview", "findings", "steps", "capture_time", "op_stats", "environment", "events")
"""The methods of `Profile` that return a table and need no argument."""


def list_runs(path: PathLike) -> pd.DataFrame:
    """The runs at any depth below a path, the newest first."""
    return pd.DataFrame(
        {
            "run": run.name,
            "time": run.time,
            "hosts": len(run.files),
            "size_bytes": sum(file.size_bytes for file in run.files),
            "path": run.directory,
        }
        for run in find_runs(path)
    )


def load(
    path: PathLike,
    *,
    run: str | None = None,
    hosts: str | Iterable[str] | None = None,
    progress: Progress | None = None,
) -> Profile:
    """Open a capture.

    Args:
        path: a log directory, a run directory or one `*.xplane.pb` file.
        run: a name from `list_runs`. By default, the newest.
        hosts: the hosts to read. By default, all.
        progress: called with the fraction done and a message while a long load lasts.
            By default a notebook or a terminal shows them.

    Raises:
        ProfileError: nothing was found, or no host's file could be read.
    """
    runs = find_runs(path)
    chosen = choose_run(runs, run)
    files = {file.host: file for file in chosen.files}
    names = list(files) if hosts is None else [hosts] if isinstance(hosts, str) else list(hosts)
    for name in names or [""]:
        if name not in files:
            raise unknown_choice("host", name, files)
    with shown_progress() as shown:
        loaded = Hosts([files[name] for name in names], progress or shown)
    return Profile(os.fspath(path), chosen.name, [found.name for found in runs], loaded)


class Profile:
    """One run. Each method answers one question, about one `host` or by default about all.

    Tables are copies, so changing one changes nothing else.
    """

    def __init__(self, path: str, run: str, runs: list[str], hosts: Hosts) -> None:
        self.path = path
        self.run = run
        self.runs = runs
        """Every run that was below `path`, the newest first."""
        self._hosts = hosts
        self._answers: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    def __repr__(self) -> str:
        return f"<Profile {self.run!r} of {', '.join(self.hosts)}>"

    @property
    def hosts(self) -> list[str]:
        return list(self._hosts.summaries)

    @property
    def unreadable(self) -> dict[str, str]:
        """The hosts that were left out, each with its error."""
        return dict(self._hosts.unreadable)

    def overview(self, host: str | None = None) -> pd.DataFrame:
        """A row for each headline figure. `basis` says which steps it is about."""
        return self._table(overview, self._summaries(host), self.headline(host), self._ops(host), key=host)

    def findings(self, host: str | None = None) -> pd.DataFrame:
        """Why the run is slow, the most important cause first."""
        return self._table(
            findings, self._summaries(host), self.headline(host), self._ops(host), self.unreadable, key=host
        )

    def steps(self, host: str | None = None) -> pd.DataFrame:
        """Every step of each host, with the categories that add up to its time."""
        tables = [
            each.steps[PUBLIC_COLUMNS].assign(
                start_ms=each.steps["start_ms"] + self._hosts.offset_ps(each.name) / PS_PER_MS
            )
            for each in self._summaries(host)
        ]
        return pd.concat(tables, ignore_index=True)

    def capture_time(self, host: str | None = None) -> pd.DataFrame:
        """The whole capture, split into one-off, per-epoch and steady costs."""
        return self._table(capture_time, self._summaries(host), key=host)

    def op_stats(self, idle: bool = False, host: str | None = None) -> pd.DataFrame:
        """Time by op over the whole capture. With `idle`, each side has a row for the time between its ops."""
        return self._ops(host, idle).copy()

    def environment(self, host: str | None = None) -> pd.DataFrame:
        """A row for each host: its devices and the size of its capture."""
        return environment(self._summaries(host))

    def events(
        self,
        start_ms: float | None = None,
        end_ms: float | None = None,
        name: str | None = None,
        step: int | None = None,
        host: str | None = None,
        *,
        derive: bool = False,
    ) -> pd.DataFrame:
        """The events that overlap a time range, have `name` in their name or op (in any case), and belong to a step.

        With `derive`, it includes the tracks that the Trace tab adds to the file's.
        """
        timelines = (self.timeline(summary.name) for summary in self._summaries(host))
        tables = [event_table(each, find_events(each, start_ms, end_ms, name, step, derive)) for each in timelines]
        return pd.concat(tables, ignore_index=True)

    # The next three serve the views, and may change.

    def timeline(self, host: str) -> Timeline:
        return self._hosts.timeline(self._summaries(host)[0].name)

    def typical_step(self, host: str) -> int | None:
        steps = self.headline(host).steps.sort_values("step_ms")
        return int(steps["step"].iloc[(len(steps) - 1) // 2]) if len(steps) else None

    def headline(self, host: str | None = None) -> Headline:
        return self._cached(find_headline, self._summaries(host), key=host)

    @property
    def plot(self) -> Plots:
        """Each chart of the dashboard as a Plotly figure, as in `profile.plot.step_time()`."""
        from tfprof_widgets.views.plots import Plots

        return Plots(self)

    def export_html(self, path: PathLike, *, trace_budget_mb: float = TRACE_BUDGET_MB) -> Path:
        """Write the dashboard as one file that needs no kernel and no network.

        A trace that would take more than `trace_budget_mb` keeps whole steps and a summary of the rest.
        """
        from tfprof_widgets.report import report

        if not trace_budget_mb >= 0:
            raise ProfileError(f"The trace budget must be 0 or more megabytes, not {trace_budget_mb}.")
        return write_whole(path, report(self, min(trace_budget_mb, 1e6)))

    def export_trace(self, path: PathLike, host: str | None = None) -> Path:
        """Write every event as Chrome-trace JSON, which Perfetto opens."""
        from tfprof_widgets.views.chrome_trace import chrome_trace

        return write_whole(path, chrome_trace(self.timeline(summary.name) for summary in self._summaries(host)))

    def _summaries(self, host: str | None) -> list[HostSummary]:
        if host is None:
            return list(self._hosts.summaries.values())
        if host in self._hosts.unreadable:
            raise ProfileError(self._hosts.unreadable[host])
        if host not in self._hosts.summaries:
            raise unknown_choice("host", host, self.hosts)
        return [self._hosts.summaries[host]]

    def _ops(self, host: str | None, idle: bool = False) -> pd.DataFrame:
        return self._cached(op_stats, [summary.ops for summary in self._summaries(host)], idle, key=(host, idle))

    def _cached(self, question: Callable[..., _Answer], *arguments: Any, key: Hashable) -> _Answer:
        with self._lock:
            if (question, key) not in self._answers:
                self._answers[question, key] = question(*arguments)
            answer: _Answer = self._answers[question, key]
            return answer

    def _table(self, question: Callable[..., pd.DataFrame], *arguments: Any, key: Hashable) -> pd.DataFrame:
        return self._cached(question, *arguments, key=key).copy()
