"""Time by framework op."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from tfprof_widgets.arrays import PS_PER_US, Floats, Ints, Mask, Rows, distinct, maxima_by, run_starts, sums_by
from tfprof_widgets.model.host import Host
from tfprof_widgets.model.op_names import DATASET_TYPE
from tfprof_widgets.model.ops import OpEvents
from tfprof_widgets.model.roles import DEVICE_WORK, Role
from tfprof_widgets.model.trace import Trace

IDLE = "IDLE"
HOST, DEVICE = "host", "device"

_COMMUNICATION = (*(role for role in DEVICE_WORK if role != Role.KERNEL), Role.HOST_COLLECTIVE, Role.INPUT_SEND)
_KEY = ["side", "type", "name"]
_COLUMNS = [
    *("rank", *_KEY, "count", "total_us", "mean_us", "self_us", "mean_self_us"),
    *("self_pct", "cumulative_pct", "steady_self_us", "eager", "input", "communication"),
]


def op_times(host: Host, steady_steps: Ints) -> pd.DataFrame:
    """One host's totals, idle time included, ready to be added to other hosts'."""
    trace = host.trace
    events, table = trace.events, trace.ops.table
    ops = pd.DataFrame(table, columns=["name", "type"], dtype=object)
    # Step -1, which is none, comes last. A capture without steps is summarised as a whole.
    is_steady = np.append(np.isin(np.arange(len(host.steps.table)), steady_steps), not len(steady_steps))

    def side_table(side: str, found: OpEvents, count: Floats | Ints, idle_ps: float) -> pd.DataFrame:
        def self_us(chosen: Mask | slice) -> Floats:
            return sums_by(found.op[chosen], found.self_ps[chosen], len(table)) / PS_PER_US

        origin = trace.origin[found.rows]
        in_background = ~host.steps.driving_lines[events.line[origin]] & trace.tree.plays(found.rows, Role.OP)
        if len(bodies := trace.dataset_loop.bodies):
            executors, executor = np.unique(
                trace.tree.enclosing(found.rows, Role.EXECUTOR).clip(0), return_inverse=True
            )
            in_background &= ~np.isin(events.integers("id", executors), events.integers("id", bodies))[executor]
        if len(trace.loader.fetches):
            in_background |= trace.tree.enclosing(origin, Role.INPUT_WAIT) >= 0
        own_us, idle_us = self_us(slice(None)), idle_ps / PS_PER_US
        totals = ops.assign(
            side=side,
            count=count.astype(np.int64),
            total_us=sums_by(found.op, found.total_ps, len(table)) / PS_PER_US,
            self_us=own_us,
            steady_self_us=self_us(is_steady[host.step_at(found.rows)]),
            eager=np.bincount(found.op[found.eager], minlength=len(table)) > 0,
            input=(self_us(in_background) > own_us / 2) | ops["type"].str.contains(f"{DATASET_TYPE}|Iterator"),
            communication=self_us(trace.tree.plays(found.rows, *_COMMUNICATION)) > own_us / 2,
        )[count > 0]
        idle = pd.DataFrame(
            [(IDLE, IDLE, side, 0, idle_us, idle_us, np.nan, False, False, False)], columns=totals.columns
        )
        return pd.concat([totals, idle[: len(totals)]])

    on_host, on_device = trace.ops.host, trace.ops.device
    # An op that launches several kernels ran as often as the most frequent of them.
    kernel, examples = distinct(on_device.op, events.names_of(on_device.rows).codes)
    launches = sums_by(kernel, events.occurrences(on_device.rows), len(examples)).astype(np.int64)
    device_count = maxima_by(on_device.op[examples], launches, np.zeros(len(table), np.int64))
    launchers = np.bincount(on_host.of(trace.ops.launchers), minlength=len(table))
    device_count = np.where(launchers > 0, launchers, device_count)
    host_count = sums_by(on_host.op, events.occurrences(on_host.rows), len(table))
    sides = [
        side_table(
            DEVICE, on_device, device_count, _idle_ps(trace, on_device, trace.tree.rows(*DEVICE_WORK), trace.tree.plane)
        ),
        side_table(HOST, on_host, host_count, _idle_ps(trace, on_host, on_host.rows, events.line.take)),
    ]
    return pd.concat(sides, ignore_index=True)


def _idle_ps(trace: Trace, found: OpEvents, spanning: Rows, lane_of: Callable[[Rows], Ints]) -> float:
    """For each thread or device, the time that no op accounts for between its first and last `spanning` event."""
    events = trace.events
    spanning = spanning[~trace.tree.plays(spanning, Role.NONE)]
    firsts = np.flatnonzero(run_starts(lane_of(spanning)))
    span_ps = np.maximum.reduceat(events.end_ps[spanning], firsts) - np.minimum.reduceat(
        events.start_ps[spanning], firsts
    )
    timed_ps = np.where(trace.tree.plays(found.rows, Role.NONE), 0, found.self_ps)
    busy_ps = sums_by(lane_of(found.rows), timed_ps, len(events.lines) + len(events.planes))[lane_of(spanning[firsts])]
    return float(np.maximum(span_ps - busy_ps, 0).sum())


def op_stats(times: Sequence[pd.DataFrame], idle: bool) -> pd.DataFrame:
    """Device ops and then host ops, each by self time. Shares are of the op's own side."""
    ops = pd.concat(times, ignore_index=True)
    if len(times) > 1:
        by_op = ops.groupby(_KEY)
        sums = by_op[["count", "total_us", "self_us", "steady_self_us"]].sum(min_count=1)
        ops = sums.join(by_op[["eager", "input", "communication"]].any()).reset_index()
    ops = ops[idle | (ops["count"] > 0)].sort_values(["side", "self_us"], ascending=[True, False], ignore_index=True)
    count = ops["count"].where(ops["count"] > 0)
    share = 100 * ops["self_us"] / ops.groupby("side")["self_us"].transform("sum")
    return ops.assign(
        rank=np.arange(1, len(ops) + 1),
        mean_us=ops["total_us"] / count,
        mean_self_us=ops["self_us"] / count,
        self_pct=share,
        cumulative_pct=share.groupby(ops["side"]).cumsum(),
    )[_COLUMNS]
