"""What each stage of a pipeline costs a step, and what kind of work it does."""

import pandas as pd

from tfprof_widgets.analysis.data.stages import FILE_SOURCES
from tfprof_widgets.analysis.data.tables import DataTables
from tfprof_widgets.analysis.step_times import past_warm_up
from tfprof_widgets.analysis.summary import HostSummary
from tfprof_widgets.model.python_side import PYTHON_OP, WAITING_OP

_RANDOM_OP = "Random|Sample|Multinomial"


def stage_costs(host: HostSummary, tables: DataTables) -> pd.DataFrame:
    """`DataTables.nodes` with the `phase`, and with `work_ms` and `waited_ms` for one step."""
    nodes, ops = tables.nodes, tables.function_ops
    phase = nodes["pipeline"].map(tables.roots.groupby("pipeline")["phase"].first())
    steps = phase.map(host.steps.loc[past_warm_up(host.steps), "phase"].value_counts()).astype(float).fillna(1)

    def share_of(pattern: str) -> "pd.Series[float]":
        matching_ms = ops["self_ms"].where(ops["type"].str.contains(pattern), 0).groupby(ops["node"]).sum()
        return (matching_ms / ops.groupby("node")["self_ms"].sum()).reindex(nodes.index).fillna(0)

    families = pd.Series([stage.family for stage in nodes["stage"]], nodes.index, object)
    buffers = pd.Series([stage.buffers for stage in nodes["stage"]], nodes.index, bool)
    heaviest_op = ops.groupby("node")["type"].first().reindex(nodes.index).astype(object)
    return nodes.assign(
        phase=phase,
        work_ms=nodes["work_ms"] / steps,
        waited_ms=nodes["waited_ms"] / steps,
        is_random=share_of(_RANDOM_OP) > 0,
        runs_python=(share_of(PYTHON_OP) > 0) | (families == "Generator"),
        may_wait=(share_of(WAITING_OP) > 0.5) | families.isin([*FILE_SOURCES, "Generator", "DataService"]),
        heaviest_op=heaviest_op,
        is_cached=nodes["long_name"].str.contains("Cache.*::") & ~families.str.contains("Cache|Reader"),
        hides_its_stages=buffers & heaviest_op.isna() & ~nodes.index.isin(nodes["parent"]),
    )
