"""What one host did in its steady steps: how many batches of what size, and which ops and kernels."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tfprof_widgets.analysis.kernel_stats import kernel_rows
from tfprof_widgets.analysis.op_stats import op_times
from tfprof_widgets.analysis.step_times import headline_steps
from tfprof_widgets.analysis.summary import HostSummary
from tfprof_widgets.arrays import PS_PER_US, Ints, Mask, sums_by, united
from tfprof_widgets.model.host import Host
from tfprof_widgets.model.roles import Role
from tfprof_widgets.model.steps.phases import main_phase

_BATCHING = r"::(Parallel|Padded|MapAnd)?Batch(V\d)?$"


@dataclass(frozen=True)
class SteadyWork:
    steps: Ints
    """The headline's steps, without those that are `cut_short`."""
    cut_short: Ints
    """Steps of several batches that the end of an epoch left with fewer."""
    batches: int | None
    """In a step."""
    batch_size: int | None
    ops: pd.DataFrame
    """As `op_times` gives them."""
    kernels: pd.DataFrame
    """By name: `total_us` and `count`, and the `steady_total_us` and `steady_count` within `steps`."""


def steady_work(host: Host, summary: HostSummary) -> SteadyWork:
    table = summary.steps
    steady = headline_steps(table)["step"].to_numpy()
    fetched = _fetches(host)
    batches = int(np.sort(fetched[steady])[len(steady) // 2]) if len(steady) else 0
    cut_short = steady[_cut_short(table, steady, fetched, batches)] if batches > 1 else steady[:0]
    steady = np.setdiff1d(steady, cut_short)
    in_phase = table.loc[table["phase"].isin(table["phase"].iloc[steady]), "step"].to_numpy()
    ops = op_times(host, steady) if len(cut_short) else summary.ops
    return SteadyWork(steady, cut_short, batches or None, _batch_size(host, in_phase), ops, _kernels(host, steady))


def _fetches(host: Host) -> Ints:
    """How often each step drew on its busiest iterator. Two datasets side by side make one batch."""
    tree, events = host.trace.tree, host.trace.events
    calls = tree.outermost(Role.ITERATOR)
    waits = tree.rows(Role.INPUT_WAIT)
    marks = waits[events.are_named("^Input fetch$", waits)]
    rows = united(calls[tree.enclosing(calls, Role.INPUT_WAIT) >= 0], marks)
    counts = pd.DataFrame({"step": host.step_at(rows), "iterator": events.integers("id", rows)}).value_counts()
    fetches = np.asarray(counts.groupby("step").max().reindex(range(len(host.steps.table)), fill_value=0))
    return fetches * _stride(host.steps.table) if len(marks) and fetches.max(initial=0) == 1 else fetches


def _stride(steps: pd.DataFrame) -> int:
    """Keras on JAX gets all the batches of an execution in one fetch, and numbers each step by its first batch."""
    marked = steps[steps["phase"] == main_phase(steps["phase"].to_numpy())]
    strides = marked["name"].str.extract(r" ([0-9]{1,15})$")[0].astype(float).diff()
    return int(strides[strides > 0].min()) if (strides > 0).any() else 1


def _cut_short(table: pd.DataFrame, steady: Ints, fetched: Ints, batches: int) -> Mask:
    """The fetch that finds the data at its end looks like any other, so a step's time must tell too."""
    ends_pass = np.append(table["opens_pass"].to_numpy()[1:], True)[steady]
    step_ms = table["step_ms"].to_numpy()[steady]
    is_short = (fetched[steady] < batches) | (step_ms < np.median(step_ms) * (1 - 0.5 / batches))
    return np.asarray(ends_pass & is_short & (not (ends_pass & is_short).all()))


def _batch_size(host: Host, steps: Ints) -> int | None:
    """That of the last batching stage, if it has only one."""
    events = host.trace.events
    rows = host.trace.tree.rows(Role.ITERATOR)
    rows = rows[events.are_named(_BATCHING, rows)]
    rows = rows[np.isin(host.step_at(rows), steps)]
    names = events.names_of(rows)
    depths = np.array([np.inf if "::Unbatch" in name else name.count("::") for name in names.labels], float)[
        names.codes
    ]
    last = rows[np.isfinite(depths) & (depths == depths.min(initial=np.inf))]
    sizes = [size for size in events.texts("batch_size", last).labels if re.fullmatch("[1-9][0-9]{0,17}", size)]
    return int(sizes[0]) if len(sizes) == 1 else None


def _kernels(host: Host, steady: Ints) -> pd.DataFrame:
    events, rows = host.trace.events, kernel_rows(host)
    names, is_steady = events.names_of(rows), np.isin(host.step_at(rows), steady)
    amounts = {"total_us": events.duration_ps(rows) / PS_PER_US, "count": events.occurrences(rows)}
    amounts |= {f"steady_{column}": values * is_steady for column, values in amounts.items()}
    sums = {column: sums_by(names.codes, values, len(names.labels)) for column, values in amounts.items()}
    return pd.DataFrame({"name": pd.Series(names.labels, dtype=object), **sums})
