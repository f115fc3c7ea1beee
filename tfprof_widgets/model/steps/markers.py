"""Steps that the program, or a TPU, marked."""

import numpy as np
import pandas as pd

from tfprof_widgets.arrays import Ints
from tfprof_widgets.model.roles import Role
from tfprof_widgets.model.steps.windows import new_steps
from tfprof_widgets.model.trace import Trace


def host_steps(trace: Trace) -> tuple[pd.DataFrame, Ints]:
    """The marked steps, and the lines that have them."""
    tree, events = trace.tree, trace.events
    rows = tree.rows(Role.MARKER)
    # `step_num` alone marks a step only where nothing says `_r`: it may number the epochs around real steps.
    is_root = events.has("_r", rows) | events.has("step_name", rows)
    around = tree.enclosing_among(rows)
    rows = np.setdiff1d(rows, np.setdiff1d(around[is_root], rows[is_root]))
    rows = rows[(tree.enclosing_among(rows) < 0) & (events.duration_ps(rows) > 0)]
    origins = trace.origin[rows]
    inside_another = (origins != rows) & (
        tree.plays(origins, Role.MARKER) | (tree.enclosing(origins, Role.MARKER) >= 0)
    )
    rows = rows[~inside_another]

    kinds = zip(events.texts("graph_type", rows).tolist(), events.names_of(rows).tolist(), strict=True)
    functions = [graph_type or name for graph_type, name in kinds]
    numbers = events.texts("step_num", rows).tolist()
    stored_names = events.texts("step_name", rows).tolist()
    steps = new_steps(
        events.start_ps[rows],
        events.end_ps[rows],
        [
            f"{function} {number or index}"
            for index, (function, number) in enumerate(zip(functions, numbers, strict=True))
        ],
        ["stored" if name else "marker" for name in stored_names],
        function=functions,
        epoch=events.integers("epoch_num", rows),
    )
    return steps, np.unique(events.line[rows])


def device_steps(trace: Trace) -> pd.DataFrame:
    """A TPU's own steps. Its cores run in lockstep, so those with the same name are one step."""
    events = trace.events
    rows = trace.tree.rows(Role.DEVICE_STEP)
    names = events.names_of(rows)
    cores = pd.DataFrame({"name": names.codes, "start_ps": events.start_ps[rows], "end_ps": events.end_ps[rows]})
    cores["repeat"] = cores.groupby([events.line[rows], names.codes]).cumcount()
    steps = cores.groupby(["name", "repeat"]).agg(start_ps=("start_ps", "min"), end_ps=("end_ps", "max")).reset_index()
    return new_steps(
        steps["start_ps"].to_numpy(),
        steps["end_ps"].to_numpy(),
        [names.labels[code] for code in steps["name"]],
        "marker",
        function=[""] * len(steps),
    )
