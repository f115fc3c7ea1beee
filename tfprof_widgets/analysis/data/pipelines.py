"""Each pipeline's calls, its bottleneck, and its stages in one call."""

from typing import Any

import numpy as np
import pandas as pd

from tfprof_widgets.analysis.data.advice import Situation, advise
from tfprof_widgets.analysis.data.stage_costs import stage_costs
from tfprof_widgets.analysis.data.tables import DataTables
from tfprof_widgets.analysis.overview import percent
from tfprof_widgets.analysis.step_times import headline_steps, past_warm_up
from tfprof_widgets.analysis.summary import HostSummary
from tfprof_widgets.arrays import PS_PER_MS, PS_PER_US
from tfprof_widgets.errors import ProfileError
from tfprof_widgets.model.python_side import WAITING_OP

INPUT_BOUND_PCT = 10
"""The share of step time spent waiting from which input is worth fixing."""

ITERATOR_COLUMNS = [
    *("node", "parent", "stage", "iterator", "long_name", "start_ms", "total_ms", "self_ms", "calls"),
    *("blocking_ms", "critical", "bottleneck"),
]

_SLOW_CALL_US = 50
_CORES_FULL_FROM = 0.75
_PIPELINE_COLUMNS = [
    "host",
    "pipeline",
    "side",
    "phase",
    "min_us",
    "mean_us",
    "max_us",
    "calls",
    "slow_calls",
    "waited_ms",
    "waited_pct",
]
_BOTTLENECK_COLUMNS = [
    *(
        "host",
        "pipeline",
        "phase",
        "input_bound",
        "waited_ms",
        "waited_pct",
        "iterator",
        "stage",
        "long_name",
        "stage_pct",
    ),
    *("heaviest_op", "headroom_ms", "shortest_step_ms", "fix"),
]


def data_pipelines(host: HostSummary, tables: DataTables) -> pd.DataFrame:
    steps, rows = host.steps, []
    for name, calls in tables.roots.groupby("pipeline"):
        phase, latency_us, waited_ms = calls["phase"].iloc[0], calls["length_ps"] / PS_PER_US, calls["waited_ms"].sum()
        own = steps[(steps["phase"] == phase) & past_warm_up(steps)]
        loop_ms = (
            own["step_ms"].sum() + own.loc[own["follows_its_like"], "gap_ms"].sum() if len(steps) else host.capture_ms
        )
        latencies = (
            latency_us.min(),
            latency_us.mean(),
            latency_us.max(),
            len(calls),
            (latency_us > _SLOW_CALL_US).sum(),
        )
        side = str(name).partition(":")[0].lower()
        rows.append(
            (host.name, name, side, phase or None, *latencies, waited_ms, min(percent(waited_ms, loop_ms), 100))
        )
    return pd.DataFrame(rows, columns=_PIPELINE_COLUMNS)


def data_bottlenecks(host: HostSummary, tables: DataTables) -> pd.DataFrame:
    """A device's pipeline only relays the host's, so it is judged only where there is no other."""
    pipelines = data_pipelines(host, tables)
    on_host = pipelines[pipelines["side"] == "host"]
    stages = stage_costs(host, tables)
    rows = [
        _bottleneck(host, tables, pipeline, stages[stages["pipeline"] == pipeline["pipeline"]])
        for pipeline in (on_host if len(on_host) else pipelines).to_dict("records")
    ]
    return pd.DataFrame(rows, columns=_BOTTLENECK_COLUMNS).astype({"input_bound": bool, "waited_ms": float})


def _bottleneck(host: HostSummary, tables: DataTables, pipeline: dict[Any, Any], nodes: pd.DataFrame) -> dict[Any, Any]:
    input_bound = pipeline["waited_pct"] >= INPUT_BOUND_PCT
    cost_ms = nodes["waited_ms" if input_bound else "work_ms"]
    is_users = np.array([not stage.is_wrapper for stage in nodes["stage"]])
    node = cost_ms[is_users | (not is_users.any())].idxmax()
    stage, long_name = nodes["stage"][node], nodes["long_name"][node]
    upstream = nodes["long_name"][nodes["long_name"].str.startswith(long_name)].str.removeprefix(long_name)
    is_prefetched = any(part.startswith("Prefetch") for part in long_name.split("::"))
    situation = Situation(
        cores_are_full=_cores_are_full(host, nodes),
        runs_python=nodes["runs_python"][node],
        is_random=nodes["is_random"][node],
        follows_shuffle=bool(upstream.str.contains("Shuffle").any()),
        is_prefetched=is_prefetched,
        is_cached=nodes["is_cached"][node],
    )
    if pipeline["side"] == "device":
        fix = "This pipeline only brings batches from another host's. Profile that host."
    elif nodes["hides_its_stages"][node]:
        fix = (
            "The stages that fill this buffer were still at work when the capture began or "
            "ended, so it doesn't hold them. Capture several steps."
        )
    else:
        fix = advise(stage, situation)
    return pipeline | {
        "input_bound": input_bound,
        "iterator": stage.iterator,
        "stage": stage.call,
        "long_name": long_name,
        "stage_pct": percent(cost_ms[node], cost_ms.sum()),
        "heaviest_op": nodes["heaviest_op"][node],
        "headroom_ms": np.nan
        if input_bound
        else _headroom_ms(
            tables.roots[tables.roots["pipeline"] == pipeline["pipeline"]], tables.nodes.loc[nodes.index]
        ),
        "shortest_step_ms": np.nan if input_bound else _busiest_thread_ms(nodes),
        "fix": fix if input_bound else "",
    }


def _cores_are_full(host: HostSummary, nodes: pd.DataFrame) -> bool:
    """Whether, in steady steps, about as many ops were running as the host has cores."""
    cores = max(stage.number("cpu_budget") for stage in nodes["stage"])
    types = host.ops["type"].drop_duplicates()
    may_wait = host.ops["type"].isin(types[types.str.contains(WAITING_OP)])
    ops = host.ops[(host.ops["side"] == "host") & ~may_wait]
    wall_ms = headline_steps(host.steps)["step_ms"].sum() or host.capture_ms
    return bool(cores and ops["steady_self_us"].sum() / 1e3 >= _CORES_FULL_FROM * cores * wall_ms)


def _headroom_ms(calls: pd.DataFrame, nodes: pd.DataFrame) -> float:
    """How much longer a batch could take to make before training waits."""
    counted = calls[calls["counts"]]
    if len(counted) < 2:
        return np.nan
    cycle_ms = counted["start_ps"].sort_values().diff().median() / PS_PER_MS
    return float(np.maximum(cycle_ms - _busiest_thread_ms(nodes) / len(counted), 0))


def _busiest_thread_ms(nodes: pd.DataFrame) -> float:
    """Of the threads that work ahead of training, which only a buffer has."""
    thread_ms: dict[int, float] = {}
    for node, (parent, stage, work_ms) in zip(
        nodes.index, nodes[["parent", "stage", "work_ms"]].itertuples(index=False), strict=True
    ):
        # Stages below one buffer take turns on its threads; a buffer's own function has its pool.
        while not stage.buffers and parent >= 0 and not nodes["stage"][parent].buffers:
            parent = nodes["parent"][parent]
        buffer = node if stage.buffers else parent
        if buffer >= 0:
            owner = nodes["stage"][buffer]
            workers = owner.number("parallelism") if stage.buffers or "Interleave" in owner.iterator else 1
            key = ~node if stage.buffers else buffer
            thread_ms[key] = thread_ms.get(key, 0) + work_ms / max(workers, 1)
    return max(thread_ms.values(), default=np.nan)


def stages_by_call(tables: DataTables, pipeline: str) -> pd.DataFrame:
    """A pipeline's rows of `by_call`, with each call's `rank`."""
    return tables.by_call.join(tables.roots.loc[tables.roots["pipeline"] == pipeline, ["rank"]], on="call", how="inner")


def data_iterators(tables: DataTables, pipeline: str, rank: int | None, offset_ms: float) -> pd.DataFrame:
    by_call = stages_by_call(tables, pipeline)
    if rank is not None and not 0 <= rank <= by_call["rank"].max():
        raise ProfileError(
            f"There is no rank {rank}: {pipeline} has ranks 0 (the slowest call) to {by_call['rank'].max()}."
        )
    by_node = (by_call if rank is None else by_call[by_call["rank"] == rank]).groupby("node")
    times = by_node[["total_ms", "self_ms", "calls", "blocking_ms"]].sum()
    nodes = tables.nodes.loc[times.index]
    table = pd.DataFrame(
        {
            "parent": nodes["parent"].where(nodes["parent"] >= 0).astype("Int64"),
            "stage": [stage.call for stage in nodes["stage"]],
            "iterator": [stage.iterator for stage in nodes["stage"]],
            "long_name": nodes["long_name"],
            "start_ms": by_node["start_ms"].min() + offset_ms,
        }
    ).join(times)
    table["critical"] = by_node["critical"].any()
    # Over all calls it is training's own waiting that counts, as in the verdict.
    blame_ms = nodes["waited_ms"] if rank is None and nodes["waited_ms"].any() else table["blocking_ms"]
    table["bottleneck"] = table.index == blame_ms.idxmax()
    return table.rename_axis("node").reset_index().sort_values("long_name", ignore_index=True)[ITERATOR_COLUMNS]
