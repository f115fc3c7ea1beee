"""What the host's time in a mean step is made of, beyond its categories."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tfprof_widgets.analysis.loop.window import Loop
from tfprof_widgets.arrays import PS_PER_MS, by_block
from tfprof_widgets.model.activity import Activity
from tfprof_widgets.model.compilation import compiling_calls
from tfprof_widgets.model.intervals import Intervals
from tfprof_widgets.model.python_side import PYTHON_OP, WAITING_OP
from tfprof_widgets.model.queues import waits_for_results
from tfprof_widgets.model.roles import Role
from tfprof_widgets.model.steps.actions import action_names

_SMALL_OP_PS = 2 * PS_PER_MS
_LONGEST_LAUNCH_PS = PS_PER_MS / 2
_OP_ROLES = Role.OP, Role.XLA_OP


@dataclass(frozen=True)
class HostWork:
    graphs_ms: float
    """Ops of graphs, or the executor between them, ran. The rest of the runtime's time is set-up and hand-over."""
    launching_ms: float
    """The same, also while kernels ran, but without long ops, which wait for the device."""
    off_device_ms: float
    """What counts as kernel launch, but went to long ops that launched nothing."""
    small_ops_ms: float
    """Only ops too short to keep the cores busy ran, eager or not."""
    large_ops_ms: float
    python_ops_ms: float
    """Only Python that a graph calls ran."""
    python_op: str
    compiles: pd.DataFrame
    """For each `function` that traced or compiled: how many `times`, how many of them `traced`, and how many
    of those were its `first` trace."""


def host_work(loop: Loop) -> HostWork:
    host, trace = loop.host, loop.host.trace
    tree, events, ops = trace.tree, trace.events, trace.ops.host
    running = loop.during(Activity.HOST_OPS, Activity.LAUNCH)
    own = loop.own_ops
    is_python = loop.of_type(PYTHON_OP)
    is_native = own & ~is_python & tree.plays(ops.rows, *_OP_ROLES)
    native = ops.rows[is_native]
    python = np.flatnonzero(own & is_python)

    # An eager op may have no event but that of its execution.
    executions = tree.rows(Role.EXECUTION)
    eager = executions[tree.plays(tree.enclosing(executions, Role.EAGER, Role.FUNCTION), Role.EAGER)]
    eager = eager[host.activities.serves_the_loop(eager)]
    is_long = by_block(lambda rows: events.duration_ps(rows) > _LONGEST_LAUNCH_PS, native)
    kernels = np.concatenate([native[is_long], eager])
    large = trace.covering(kernels[events.duration_ps(kernels) > _SMALL_OP_PS])
    executors = tree.rows(Role.EXECUTOR, Role.PROGRAM_RUN)
    in_ops = trace.covering(native)
    in_graphs = in_ops | trace.covering(executors[host.activities.serves_the_loop(executors)])
    long_ops, computing = native[is_long], native[is_long & ~loop.of_type(WAITING_OP)[is_native]]
    launches = np.append(tree.rows(Role.LAUNCH), len(events) - 1)
    following = launches[np.searchsorted(launches[:-1], computing)]
    launch_inside = (events.line[following] == events.line[computing]) & (
        events.end_ps[following] <= events.end_ps[computing]
    )
    on_the_cpu = computing[~launch_inside]
    heaviest = np.bincount(ops.op[python], ops.self_ps[python]).argmax() if len(python) else None
    return HostWork(
        graphs_ms=loop.per_step_ms(running & in_graphs),
        launching_ms=loop.per_step_ms(in_graphs - trace.covering(long_ops)),
        off_device_ms=loop.per_step_ms(loop.during(Activity.LAUNCH) & trace.covering(on_the_cpu)),
        small_ops_ms=loop.per_step_ms((running & (in_ops | trace.covering(eager))) - large),
        large_ops_ms=loop.per_step_ms(running & large),
        python_ops_ms=loop.per_step_ms((running & trace.covering(ops.rows[python])) - in_ops),
        python_op="" if heaviest is None else trace.ops.table[heaviest].name,
        compiles=_compiles(loop),
    )


def blocked_ms(loop: Loop) -> float:
    """What counts as Python in a mean step, but went to waiting for a result."""
    return loop.per_step_ms(loop.during(Activity.PYTHON) & Intervals.covering(*waits_for_results(loop.host)))


def _compiles(loop: Loop) -> pd.DataFrame:
    trace = loop.host.trace
    calls = compiling_calls(trace.tree)
    calls = calls[np.isin(loop.host.step_at(calls), loop.steps["step"]) | loop.steps.empty]
    traced = ~trace.events.texts("tf_function_call", calls).contain("^notTraced")
    columns = {
        "function": action_names(trace, calls).tolist(),
        "times": 1,
        "traced": traced,
        "first": traced & (trace.events.integers("tracing_count", calls) == 1),
        "time_ms": trace.events.duration_ps(calls) / PS_PER_MS,
    }
    by_function = pd.DataFrame(columns).groupby("function", as_index=False).sum()
    return by_function.sort_values("time_ms", ascending=False, ignore_index=True)
