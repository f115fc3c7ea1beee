"""Telling training from validation, and one epoch from the next."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tfprof_widgets.arrays import Ints, Mask, blocks, run_starts, sums_by
from tfprof_widgets.model.op_names import Op
from tfprof_widgets.model.ops import OpEvents
from tfprof_widgets.model.steps.actions import Actions
from tfprof_widgets.model.steps.windows import bounds, window_at
from tfprof_widgets.model.trace import Trace
from tfprof_widgets.threads import in_threads

TRAIN, VALIDATION, PREDICT = "train", "validation", "predict"

_PHASE_WORDS = {
    TRAIN: r"train(ing)?",
    VALIDATION: r"test(ing)?|val|valid|validat(e|ion)|eval|evaluat(e|ion)",
    PREDICT: r"predict(ion)?|one_step_on_data_distributed|multi_step_on_data",
}


def _named_phase(function: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", function).lower()
    return next((phase for phase, word in _PHASE_WORDS.items() if re.search(f"(?<![a-z])({word})(?![a-z])", words)), "")


def main_phase(phases: NDArray[np.object_]) -> str:
    return TRAIN if TRAIN in phases or not len(phases) else str(phases[0])


def label_phases(steps: pd.DataFrame, trace: Trace, actions: Actions) -> pd.DataFrame:
    """Adds `phase`, `epoch` and `opens_pass`."""
    functions = steps["function"].to_numpy(object)
    named = {function: _named_phase(function) for function in set(functions)}
    phase = np.array([named[function] for function in functions], object)
    restarts = _restarts(steps, actions)
    inferred = (steps["source"] == "inferred").to_numpy()
    if (inferred & (phase == "")).any():
        # Keras traces again for a short last batch, so there a new function is not a new pass.
        function_matters = ~(steps["is_keras"].to_numpy() & restarts.any())
        stretch = np.cumsum(restarts | run_starts(inferred) | run_starts(functions) & function_matters, dtype=np.int64)
        phase = np.where(inferred & (phase == ""), _phases_by_work(steps, stretch, trace), phase)
    phase[phase == ""] = TRAIN

    recorded = steps["epoch"].where(steps["epoch"] >= 0).ffill().bfill()
    opens_pass = restarts | run_starts(phase, recorded.fillna(0).to_numpy())
    counted = np.maximum(np.cumsum(opens_pass & (phase == main_phase(phase))) - 1, 0)
    epoch = recorded.to_numpy() if recorded.notna().all() else counted
    return steps.assign(phase=phase, epoch=epoch.astype(np.int64), opens_pass=opens_pass)


def _restarts(steps: pd.DataFrame, actions: Actions) -> Mask:
    """Whether a new iterator was made before each step, or Keras reset its metrics."""
    start_ps, end_ps = bounds(steps)
    restarts = np.zeros(len(steps), bool)
    resets_metrics = actions.names.contain("^AssignVariableOp$") & bool(steps["is_keras"].any())
    # A call that begins in a gap, and holds the steps that follow, starts a pass of its own.
    holds_steps = np.searchsorted(start_ps, actions.end_ps) - np.searchsorted(start_ps, actions.start_ps) > 1
    for sign in (actions.makes_iterator, resets_metrics, holds_steps):
        times_ps = actions.start_ps[sign]
        in_gap = np.searchsorted(times_ps, start_ps[1:]) > np.searchsorted(times_ps, end_ps[:-1])
        if in_gap.sum() <= max(len(in_gap) * 0.75, 1):  # what happens before nearly every step marks nothing
            restarts[1:] |= in_gap
    return restarts


def _phases_by_work(steps: pd.DataFrame, stretch: Ints, trace: Trace) -> NDArray[np.str_]:
    """Training computes gradients. Where op names don't show them, it is the slower kind of step."""
    gradients = pd.Series(_run(steps, trace, lambda op: op.is_backward)).groupby(stretch).transform("any")
    # Keras's layers without their gradients are `evaluate`. Any other loop is the user's main one.
    if gradients.any() or (steps["is_keras"].all() and _run(steps, trace, lambda op: op.is_scoped_layer).any()):
        return np.where(gradients, TRAIN, VALIDATION)

    kind = steps["function"].groupby(stretch).transform("first")
    start_ps, end_ps = bounds(steps)
    work = trace.requests
    step = window_at(start_ps, end_ps, work.issued_ps)
    deferred_ps = sums_by(step + 1, work.busy_ps, len(steps) + 1)[1:]
    running_ps = np.maximum(end_ps - start_ps - trace.compilation.within(start_ps, end_ps), deferred_ps)
    return np.where(kind == pd.Series(running_ps).groupby(kind).median().idxmax(), TRAIN, VALIDATION)


def _run(steps: pd.DataFrame, trace: Trace, is_wanted: Callable[[Op], bool]) -> Mask:
    """Whether each step ran such an op."""
    ops = trace.ops
    wanted = np.array([is_wanted(op) for op in ops.table], bool)
    ran = np.zeros(len(steps) + 1, bool)
    start_ps, end_ps = bounds(steps)

    def mark(side: OpEvents, block: slice) -> None:
        rows = side.rows[block][wanted.take(side.op[block])]
        ran[window_at(start_ps, end_ps, trace.issued_ps(rows))] = True

    for side in (ops.host, ops.device) if wanted.any() else ():
        in_threads(partial(mark, side), blocks(0, len(side.rows)))
    return ran[:-1]
