"""A host's steps: from markers, from stored groups, or inferred from what repeats."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tfprof_widgets.arrays import Mask
from tfprof_widgets.model.lanes import Lane
from tfprof_widgets.model.pytorch import helping_lines
from tfprof_widgets.model.steps import markers, stored
from tfprof_widgets.model.steps.actions import Actions, find_actions
from tfprof_widgets.model.steps.inference import graph_loop, infer_steps, keras_steps
from tfprof_widgets.model.steps.phases import label_phases
from tfprof_widgets.model.steps.windows import bounds, count_within, join_up, overlapping, wait_for_deferred_work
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
    within_calls: bool
    """One call holds many, as when a TPU marks them or a graph loops.

    Work then goes by its own time, not its call's.
    """


def find_steps(trace: Trace) -> Steps:
    actions = find_actions(trace)
    marked, marker_lines = markers.host_steps(trace)
    table, within_calls = _choose(trace, actions, marked)
    table = label_phases(table, trace, actions)
    table["eager_ops"] = count_within(table, actions.start_ps[actions.is_eager])
    table = wait_for_deferred_work(table, trace, waits=not within_calls)
    table = stored.adopt_groups(table, trace)
    table = join_up(table, actions, trace.end_ps)

    driving = np.zeros(len(trace.events.lines), bool)
    driving[np.append(marker_lines, trace.events.line[actions.rows])] = True
    if not (len(table) and driving.any()):
        driving = trace.tree.lanes == Lane.THREAD
    driving[helping_lines(trace.tree)] = True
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
    return Steps(table[columns], driving, within_calls)


def _choose(trace: Trace, actions: Actions, marked: pd.DataFrame) -> tuple[pd.DataFrame, bool]:
    """The steps, and whether they lie within calls."""
    on_device = markers.device_steps(trace)
    # Host markers that return at once, with no link to what they launched, say nothing about a TPU's steps.
    if len(on_device) and 2 * overlapping(on_device, wait_for_deferred_work(marked, trace)).sum() < len(on_device):
        return on_device, True
    if len(marked):
        # Keras's calls are steps even where they have no marker: at the capture's edges, and in validation.
        calls = (
            infer_steps(trace, actions)
            if marked["name"].str.contains(markers.EPOCH).all()
            else keras_steps(trace, actions)
        )
        marked = marked[count_within(marked, bounds(calls)[0]) < 2]
        unmarked = calls[~overlapping(calls, marked)]
        return pd.concat([marked, unmarked]).sort_values("start_ps", kind="stable", ignore_index=True), False
    if actions.are_graph_runs and len(groups := stored.worker_steps(trace)):
        return groups, False
    # A call that runs through a whole dataset is an epoch, however often it repeats.
    if not len(trace.dataset_loop.fetches) and len(inferred := infer_steps(trace, actions)):
        return inferred, False
    in_graph = graph_loop(trace, actions)
    return (in_graph, True) if len(in_graph) else (infer_steps(trace, actions), False)
