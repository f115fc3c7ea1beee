"""One host's tf.data events, boiled down to small tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tfprof_widgets.analysis.data.blame import Blame, pass_on_queueing
from tfprof_widgets.analysis.data.calls import find_calls
from tfprof_widgets.analysis.data.input_ops import input_op_times
from tfprof_widgets.analysis.summary import HostSummary
from tfprof_widgets.arrays import PS_PER_MS, Ints, sums_by
from tfprof_widgets.model.activity import Activity
from tfprof_widgets.model.datasets import Iterators, find_iterators
from tfprof_widgets.model.host import Host


@dataclass(frozen=True)
class DataTables:
    roots: pd.DataFrame
    """As in `Calls`, with `waited_ms`: how long training waited for each."""
    nodes: pd.DataFrame
    """As in `Calls`, with each stage's `waited_ms`, and the `work_ms` it did for the calls that count."""
    by_call: pd.DataFrame
    """For each call and node: start_ms, total_ms, self_ms, calls, blocking_ms, critical."""
    function_ops: pd.DataFrame
    """For each node and op in its function: type, count, self_ms."""
    input_ops: pd.DataFrame


def data_tables(host: Host, summary: HostSummary) -> DataTables:
    events = host.trace.events
    iterators = find_iterators(host.trace)
    calls = find_calls(host, iterators, summary.steps)
    start_ps, end_ps = events.start_ps[iterators.rows], events.end_ps[iterators.rows]
    blame = Blame(iterators, start_ps, end_ps, events.are_named(r"Shuffle\w*$", iterators.rows))
    functions = iterators.functions
    mapped = functions.is_async & (functions.caller >= 0)
    mapping_ps = sums_by(functions.caller[mapped], functions.length_ps[mapped], len(start_ps))
    is_buffer = np.array([stage.buffers for stage in calls.nodes["stage"]] + [False])
    columns = {
        "call": calls.call,
        "node": calls.node,
        "start_ms": start_ps / PS_PER_MS,
        "total_ms": (end_ps - start_ps) / PS_PER_MS,
        "self_ms": blame.self_ps / PS_PER_MS,
        # A buffer's self time is waiting. Its work is that of its function.
        "work_ms": np.where(is_buffer[calls.node], mapping_ps, blame.self_ps) / PS_PER_MS,
        "blocking_ms": blame.share(lambda from_ps, until_ps: until_ps - from_ps) / PS_PER_MS,
        "waited_ms": blame.share(host.activities.during(Activity.INFEED, Activity.INPUT_WAIT).within) / PS_PER_MS,
        "calls": 1,
        "critical": blame.blocks,
    }
    grouped = pd.DataFrame(columns)[(calls.call >= 0) & _reaches_root(iterators)].groupby(["call", "node"])
    by_call = grouped.sum().assign(start_ms=grouped["start_ms"].min(), critical=grouped["critical"].any()).reset_index()
    for column in ("blocking_ms", "waited_ms"):
        by_call[column] = pass_on_queueing(by_call, column, is_buffer[by_call["node"]])

    counted = by_call[calls.roots["counts"].to_numpy(bool)[by_call["call"]]]
    nodes = calls.nodes.join(
        counted.groupby("node")[["waited_ms", "work_ms"]].sum().reindex(calls.nodes.index, fill_value=0)
    )
    roots = calls.roots.assign(
        waited_ms=counted.groupby("call")["waited_ms"].sum().reindex(calls.roots.index, fill_value=0)
    )
    return DataTables(
        roots, nodes, by_call, _function_ops(host, iterators, calls.node), input_op_times(host, iterators)
    )


def _reaches_root(iterators: Iterators) -> np.ndarray:
    """Whether an event's element ended up in a recorded call."""
    reaches = iterators.parent < 0
    for children in iterators.generations[1:]:
        reaches[children] = reaches[iterators.parent[children]] & iterators.feeds_parent[children]
    return reaches


def _function_ops(host: Host, iterators: Iterators, node_of_event: Ints) -> pd.DataFrame:
    functions, ops = iterators.functions, host.trace.ops
    columns = {
        "node": np.append(node_of_event, -1)[functions.caller[functions.run_of_op]],
        "op": ops.host.op[functions.ops],
        "count": 1,
        "self_ms": ops.host.self_ps[functions.ops] / PS_PER_MS,
    }
    totals = pd.DataFrame(columns).groupby(["node", "op"], as_index=False).sum()
    named = pd.DataFrame([ops.table[op] for op in totals["op"]], columns=["name", "type"], dtype=object)
    return named.join(totals.drop(columns="op")).sort_values("self_ms", ascending=False, ignore_index=True)
