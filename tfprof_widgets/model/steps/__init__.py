"""A host's steps: from markers, from stored groups, or inferred from what repeats."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tfprof_widgets.arrays import Mask
from tfprof_widgets.model.lanes import Lane
from tfprof_widgets.model.steps import markers, stored
from tfprof_widgets.model.steps.actions import find_actions
from tfprof_widgets.model.steps.inference import infer_steps, keras_steps
from tfprof_widgets.model.steps.phases import label_phases
from tfprof_widgets.model.steps.windows import count_within, join_up, overlapping, wait_for_deferred_work
from tfprof_widgets.model.trace import Trace


@dataclass(frozen=True)
class Steps:
    table: pd.DataFrame
    """By start: name, source, phase, epoch, start_ps, end_ps, and

    - `called_ps`, `returned_ps`: its window on the loop's thread, which says what work is the step's;
    - `opens_pass`: it is the first of a pass over a dataset;
    - `at_edge`: the start or the end of the capture cut its marker off;
    - `eager_ops`: how many ops Python ran one by one in it.
    """
    driving_lines: Mask
    """For each line, whether it is a thread that runs the training loop."""
    on_device: bool
    """A TPU marked them. One call of the host's may then hold many."""


def find_steps(trace: Trace) -> Steps:
    actions = find_actions(trace)
    marked, marker_lines = markers.host_steps(trace)
    on_device = False
    if len(marked):
        # Keras's calls are steps even where they have no marker: at the capture's edges, and in validation.
        calls = keras_steps(trace, actions)
        unmarked = calls[~overlapping(calls, marked)]
        table = pd.concat([marked, unmarked]).sort_values("start_ps", kind="stable", ignore_index=True)
    elif len(table := markers.device_steps(trace)):
        on_device = True
    else:
        table = stored.worker_steps(trace) if actions.are_graph_runs else table
        table = table if len(table) else infer_steps(trace, actions)

    table = label_phases(table, trace, actions)
    table["eager_ops"] = count_within(table, actions.start_ps[actions.is_eager])
    table = wait_for_deferred_work(table, trace, trace.deferred_work[: 0 if on_device else None])
    table = stored.adopt_groups(table, trace)
    table = join_up(table, actions, trace.end_ps)

    driving = np.zeros(len(trace.events.lines), bool)
    driving[np.append(marker_lines, trace.events.line[actions.rows])] = True
    if not (len(table) and driving.any()):
        driving = trace.tree.lanes == Lane.THREAD
    columns = [
        "name",
        "source",
        "phase",
        "epoch",
        "start_ps",
        "end_ps",
        "called_ps",
        "returned_ps",
        "opens_pass",
        "at_edge",
        "eager_ops",
    ]
    return Steps(table[columns], driving, on_device)
