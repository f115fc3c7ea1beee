"""`load`, and the `Profile` that has a method for each question about a run."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tfprof_widgets.analysis.capture_time import capture_time
from tfprof_widgets.analysis.data.input_ops import input_breakdown, input_ops
from tfprof_widgets.analysis.data.pipelines import ITERATOR_COLUMNS, data_iterators
from tfprof_widgets.analysis.data.summary import input_summary
from tfprof_widgets.analysis.findings import findings
from tfprof_widgets.analysis.findings.evidence import Evidence
from tfprof_widgets.analysis.kernel_stats import hlo_stats, hlo_times, kernel_stats, kernel_times
from tfprof_widgets.analysis.layers import layer_stats, with_layers
from tfprof_widgets.analysis.loop.other_time import other_time
from tfprof_widgets.analysis.memory.blocks import Ledger
from tfprof_widgets.analysis.memory.tables import (
    BREAKDOWN_COLUMNS,
    GROWTH_COLUMNS,
    SUMMARY_COLUMNS,
    TIMELINE_COLUMNS,
    memory_breakdown,
    memory_timeline,
)
from tfprof_widgets.analysis.op_stats import op_stats
from tfprof_widgets.analysis.overview import environment, overview
from tfprof_widgets.analysis.pod import pod_stats, worker_times
from tfprof_widgets.analysis.step_times import PUBLIC_COLUMNS
from tfprof_widgets.analysis.trace.events import event_table, find_events
from tfprof_widgets.analysis.trace.timeline import Timeline
from tfprof_widgets.arrays import stacked
from tfprof_widgets.errors import ProfileError, unknown_choice
from tfprof_widgets.files import write_whole
from tfprof_widgets.hosts.cluster import Cluster
from tfprof_widgets.hosts.questions import (
    BOTTLENECKS,
    IDLE_TIMES,
    INPUT_OPS,
    MEMORY_GROWTHS,
    MEMORY_ROWS,
    OTHER_TIMES,
    PIPELINES,
    STAGE_COSTS,
    Question,
    about_the_loop,
)
from tfprof_widgets.profile.loaded_run import LoadedRun
from tfprof_widgets.progress import Paced, Progress, shown_progress
from tfprof_widgets.read.location import Location, PathLike, StorageOptions
from tfprof_widgets.read.runs import find_runs

if TYPE_CHECKING:
    from distributed import Client

    from tfprof_widgets.views.plots import Plots

TRACE_BUDGET_MB = 50

TABLES = (
    "overview",
    "findings",
    "steps",
    "capture_time",
    "other_time",
    "op_stats",
    "environment",
    "events",
    *("input_summary", "input_breakdown", "input_ops", "data_pipelines", "data_bottlenecks", "data_iterators"),
    *("kernel_stats", "hlo_stats", "memory_summary", "memory_timeline", "memory_breakdown", "memory_growth"),
    *("pod_stats", "layer_stats", "device_idle"),
)
"""The methods of `Profile` that return a table and need no argument."""


def list_runs(path: PathLike, *, storage_options: StorageOptions | None = None) -> pd.DataFrame:
    """The runs at any depth below a path, the newest first."""
    with shown_progress() as shown:
        runs = find_runs(Location(path, storage_options), Paced(shown).stage(up_to=1))
    return pd.DataFrame(
        {
            "run": run.name,
            "time": run.time,
            "hosts": len(run.files),
            "size_bytes": sum(file.size_bytes for file in run.files),
            "path": run.directory,
        }
        for run in runs
    )


def load(
    path: PathLike,
    *,
    run: str | None = None,
    hosts: str | Iterable[str] | None = None,
    storage_options: StorageOptions | None = None,
    client: Client | str | None = None,
    progress: Progress | None = None,
) -> Profile:
    """Open a capture.

    Args:
        path: a log directory, a run directory, one capture, or a zip or tar archive; local, or an fsspec URL.
        run: a name from `list_runs`. By default, the newest.
        hosts: the hosts to read. By default, all.
        storage_options: passed to the URL's fsspec driver, such as credentials and an endpoint.
        client: a Dask client, or the address of a scheduler. Its workers then read the hosts.
        progress: called with the fraction done and a message while a long load lasts.
            By default a notebook or a terminal shows them.

    Raises:
        ProfileError: nothing was found, or no host's file could be read.
    """
    cluster = None if client is None else Cluster(client)
    return Profile.read(Location(path, storage_options), cluster, run, hosts, progress)


def _matching_events(conditions: tuple[Any, ...], timeline: Timeline) -> pd.DataFrame:
    return event_table(timeline, find_events(timeline, *conditions))


def _first_with(table: pd.DataFrame, column: str, wanted: str | None) -> pd.Series[Any]:
    rows = table if wanted is None else table[table[column] == wanted]
    if rows.empty:
        raise unknown_choice(column, wanted, dict.fromkeys(table[column]))
    return rows.iloc[0]


class Profile(LoadedRun):
    """One run. Each method answers one question, about one `host` or by default about all.

    Tables are copies, so changing one changes nothing else.
    """

    def open_run(self, run: str | None = None, *, progress: Progress | None = None) -> Profile:
        """Another run below the same path, by default the newest, with the same storage options and cluster."""
        cluster = self._hosts.cluster
        return self.read(self._location, cluster if cluster and cluster.is_open else None, run, None, progress)

    def overview(self, host: str | None = None) -> pd.DataFrame:
        """A row for each headline figure. `basis` says which steps it is about."""
        return self._table(overview, self._summaries(host), self.headline(host), self._ops(host), key=host)

    def findings(self, host: str | None = None) -> pd.DataFrame:
        """Why the run is slow, the most important cause first."""
        evidence = Evidence(
            self._summaries(host),
            self.headline(host),
            self._ops_in_layers(host),
            self.capture_time(host),
            ask=self._hosts.answer,
            ask_loop=lambda question, name: self._hosts.answer(about_the_loop(question), name),
            bottlenecks=lambda: self.data_bottlenecks(host),
            stages=lambda name: self._hosts.answer(STAGE_COSTS, name),
            input_ops=lambda: self.input_ops(host),
            kernels=lambda: self.kernel_stats(host),
            idle=self.device_idle,
            pod=lambda: self.pod_stats(host),
            memory=lambda: self.memory_summary(host),
            growth=self.memory_growth,
        )
        return self._table(findings, evidence, self.unreadable, key=host)

    def steps(self, host: str | None = None) -> pd.DataFrame:
        """Every step of each host, with the categories that add up to its time."""
        tables = [
            each.steps[PUBLIC_COLUMNS].assign(start_ms=each.steps["start_ms"] + self.offset_ms(each.name))
            for each in self._summaries(host)
        ]
        return pd.concat(tables, ignore_index=True)

    def capture_time(self, host: str | None = None) -> pd.DataFrame:
        """The whole capture, split into one-off, per-epoch and steady costs."""
        return self._table(capture_time, self._summaries(host), key=host)

    def other_time(self, host: str | None = None) -> pd.DataFrame:
        """Where a mean step's time goes while no op runs: what was running, or what the gap lies between."""
        return other_time(self._each(OTHER_TIMES, host))

    def op_stats(self, idle: bool = False, host: str | None = None) -> pd.DataFrame:
        """Time by op over the whole capture. With `idle`, each side has a row for the time between its ops."""
        return self._ops_in_layers(host, idle).copy()

    def layer_stats(self, host: str | None = None) -> pd.DataFrame:
        """The time of `op_stats()` by name scope, split into forward, backward and optimizer."""
        return self._table(layer_stats, self._ops_in_layers(host), key=host)

    def environment(self, host: str | None = None) -> pd.DataFrame:
        """A row for each host: its devices and the size of its capture."""
        return environment(self._summaries(host))

    def input_summary(self, host: str | None = None) -> pd.DataFrame:
        """Whether the run is input-bound, by how much, and where the host's input work goes."""
        return input_summary(self.headline(host), self.input_breakdown(host))

    def input_breakdown(self, host: str | None = None) -> pd.DataFrame:
        """The host's input time by category, over the whole capture."""
        return input_breakdown(self.input_ops(host))

    def input_ops(self, host: str | None = None) -> pd.DataFrame:
        """Time by input op, over the whole capture."""
        return input_ops(self._each(INPUT_OPS, host))

    def data_pipelines(self, host: str | None = None) -> pd.DataFrame:
        """Each tf.data pipeline's calls. The iterators that each epoch makes anew are one pipeline."""
        return self._by_pipeline(PIPELINES, host)

    def data_bottlenecks(self, host: str | None = None) -> pd.DataFrame:
        """Each pipeline's slowest stage and its fix, the one that training waited for longest first."""
        return self._by_pipeline(BOTTLENECKS, host)

    def data_iterators(
        self, pipeline: str | None = None, rank: int | None = 0, host: str | None = None
    ) -> pd.DataFrame:
        """The stages in one call of a pipeline, by default the worst. Rank 0 is its slowest call; None is all calls."""
        pipelines = self.data_pipelines(host)
        if pipelines.empty and pipeline is None:
            return pd.DataFrame(columns=ITERATOR_COLUMNS)
        chosen = _first_with(pipelines, "pipeline", pipeline)
        return data_iterators(self.data(chosen["host"]), chosen["pipeline"], rank, self.offset_ms(chosen["host"]))

    def kernel_stats(self, host: str | None = None) -> pd.DataFrame:
        """Time by GPU kernel, op and launch shape."""
        return self._table(kernel_stats, self._each(kernel_times, host), key=host)

    def hlo_stats(self, host: str | None = None) -> pd.DataFrame:
        """Time by XLA instruction, with its framework op and source line."""
        return self._table(hlo_stats, self._each(hlo_times, host), key=host)

    def device_idle(self, host: str | None = None) -> pd.DataFrame:
        """Why each device ran no kernel. A device's causes add up to its idle time within `window`."""
        return stacked(self._each(IDLE_TIMES, host))

    def memory_summary(self, host: str | None = None) -> pd.DataFrame:
        """A row for each allocator on each host: its peak, its growth, and whether it ran out."""
        rows = [
            row | {time: row[time] + self.offset_ms(summary.name) for time in ("peak_ms", "out_of_memory_ms")}
            for summary in self._summaries(host)
            for row in self._hosts.answer(MEMORY_ROWS, summary.name)
        ]
        return pd.DataFrame(rows, columns=SUMMARY_COLUMNS)

    def memory_timeline(self, memory: str | None = None, host: str | None = None) -> pd.DataFrame:
        """Every allocation and deallocation of one memory, by default the first of `memory_summary()`."""
        return self._of_memory(memory, host, TIMELINE_COLUMNS, memory_timeline)

    def memory_breakdown(
        self, memory: str | None = None, at_ms: float | None = None, host: str | None = None
    ) -> pd.DataFrame:
        """The blocks that were live at the peak, or at a time. They add up to the heap."""

        def live(allocator: Ledger, offset_ms: float) -> pd.DataFrame:
            return memory_breakdown(
                allocator, allocator.peak if at_ms is None else allocator.event_at(at_ms - offset_ms)
            )

        return self._of_memory(memory, host, BREAKDOWN_COLUMNS, live)

    def memory_growth(self, memory: str | None = None, host: str | None = None) -> pd.DataFrame:
        """The ops that hold what a memory gains in each step. It is empty when memory is steady."""
        if host in self._hosts.summaries and memory in (growths := self._hosts.answer(MEMORY_GROWTHS, host)):
            return growths[memory].copy()  # findings ask this of each memory that grows, on every host
        if (chosen := self._memory(memory, host)) is None:
            return pd.DataFrame(columns=GROWTH_COLUMNS)
        return self._hosts.answer(MEMORY_GROWTHS, chosen["host"])[chosen["memory"]].copy()

    def pod_stats(self, host: str | None = None) -> pd.DataFrame:
        """Each worker in each step. A worker is a device, or on a CPU run a host."""
        return self._table(pod_stats, self._summaries(host), self._each(worker_times, host), key=host)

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
        matching = partial(_matching_events, (start_ms, end_ms, name, step, derive))
        tables = self._hosts.from_timelines(matching, [summary.name for summary in self._summaries(host)])
        return pd.concat(tables, ignore_index=True)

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

    def _by_pipeline(self, question: Question[pd.DataFrame], host: str | None) -> pd.DataFrame:
        table = stacked(self._each(question, host))
        relays = [name.startswith("Device") for name in table["pipeline"]]
        return table.iloc[np.lexsort((-table["waited_ms"].astype(float), relays))].reset_index(drop=True)

    def _memory(self, memory: str | None, host: str | None) -> pd.Series[Any] | None:
        memories = self.memory_summary(host)
        return None if memories.empty and memory is None else _first_with(memories, "memory", memory)

    def _of_memory(
        self,
        memory: str | None,
        host: str | None,
        columns: list[str],
        question: Callable[[Ledger, float], pd.DataFrame],
    ) -> pd.DataFrame:
        if (chosen := self._memory(memory, host)) is None:
            return pd.DataFrame(columns=columns)
        return question(self.allocator(chosen["memory"], chosen["host"]), self.offset_ms(chosen["host"]))

    def _ops(self, host: str | None, idle: bool = False) -> pd.DataFrame:
        return self._cached(op_stats, [summary.ops for summary in self._summaries(host)], idle, key=(host, idle))

    def _ops_in_layers(self, host: str | None, idle: bool = False) -> pd.DataFrame:
        return self._cached(with_layers, self._ops(host, idle), key=(host, idle))
