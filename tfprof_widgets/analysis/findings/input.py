"""The loop waits for its data, or the pipeline takes the cores from the model."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from tfprof_widgets.analysis.categories import time_in
from tfprof_widgets.analysis.data.loader import loader_fix
from tfprof_widgets.analysis.data.pipelines import INPUT_BOUND_PCT
from tfprof_widgets.analysis.findings import remedies
from tfprof_widgets.analysis.findings.evidence import Evidence
from tfprof_widgets.analysis.findings.finding import DATA, INFO, TRACE, Finding
from tfprof_widgets.analysis.findings.pipeline_fixes import SlowPipeline
from tfprof_widgets.analysis.step_times import EPOCH_START
from tfprof_widgets.model.activity import Activity
from tfprof_widgets.text import in_prose
from tfprof_widgets.units import duration, share

WAITING = Activity.INPUT_WAIT, Activity.INFEED

_BOUND_PCT = 30
_CROWDING_PCT = 15
"""Any pipeline takes some, and this is an estimate, so it is only a remark until it makes the run input-bound."""
_EXPLAINED_BY_ITS_FIX = "Map", "ParallelMap", "MapAndBatch", "Shuffle", "ShuffleAndRepeat"


def input_faults(evidence: Evidence) -> Iterator[Finding]:
    waited_pct, contention = evidence.share_pct(*WAITING), evidence.contention
    crowded_ms = min(contention.cores_ms, evidence.time_ms(Activity.HOST_OPS)) + contention.gil_ms
    share_pct, waits = waited_pct + evidence.pct(crowded_ms), waited_pct >= INPUT_BOUND_PCT
    if not (waits or share_pct >= _CROWDING_PCT):
        return
    lost_ms = evidence.time_ms(*WAITING) + (crowded_ms or evidence.cold_start_ms)
    pipeline = _slow_pipeline(evidence, waits, lost_ms)
    if pipeline is None:
        if waits:
            yield _of_a_loader(evidence)
        return
    waited_for = pipeline.slow_stage
    if waits and evidence.pct(crowded_ms) >= INPUT_BOUND_PCT:
        pipeline = pipeline.at_its_costliest(crowded_ms)
    worst = pipeline.slow_stage
    stage, is_cached = worst["stage"], worst["is_cached"]
    if is_cached and evidence.headline.recurring["epoch"].nunique() > 1 and not waits:
        return  # only the first epoch paid for it

    where, is_waited_for = _named(worst), waits and worst.name == waited_for.name
    taken = "the GIL and the cores" if contention.gil_ms else "the cores"
    if waits:
        message = f"{_waiting(evidence)}, mostly in {_named(waited_for)}."
        if evidence.pct(crowded_ms) >= INPUT_BOUND_PCT:
            more = f"{taken} from the model, for about {share(evidence.pct(crowded_ms), 0)} more"
            message += (
                f" It also takes {more}." if is_waited_for else f" The pipeline also takes {more}, mostly in {where}."
            )
    else:
        message = (
            f"The loop hardly waits for data, but {where} takes {taken} from the model, which costs about "
            f"{share(share_pct, 0)} {evidence.of_what}."
        )
    step_ms, remedy = pipeline.best_fix(waits)
    if is_cached:
        step_ms, remedy = pipeline.rest_ms, remedies.FILLING_A_CACHE
    elif worst["hides_its_stages"] or worst["pipeline"].startswith("Device"):
        step_ms, remedy = pipeline.rest_ms, remedies.UNSEEN_STAGE
    elif is_waited_for and stage.family not in _EXPLAINED_BY_ITS_FIX:
        remedy = remedy._replace(fix=f"{remedy.fix} The tf.data tab has other ways for this stage.")
    gain_ms = evidence.step_ms - step_ms
    words = {"subject": stage.iterator, "message": message, "tab": DATA, "search": worst["long_name"]}
    fault = evidence.fault("input", share_pct, gain_ms, remedy, **words)
    yield fault if waits or share_pct >= _BOUND_PCT else replace(fault, severity=INFO)


def input_verdict(waited_pct: float) -> str:
    """For a run that waits long enough for it to be worth fixing."""
    return "The run is input-bound" if waited_pct >= _BOUND_PCT else "Input holds the run back"


def _named(stage: "pd.Series[Any]") -> str:
    op = f" ({in_prose(stage['heaviest_op'])})" if pd.notna(stage["heaviest_op"]) else ""
    return f"`{in_prose(stage['stage'].call)}`{op}"


def _waiting(evidence: Evidence) -> str:
    waited_pct, recurring = evidence.share_pct(*WAITING), evidence.headline.recurring
    stalls_ms = time_in(recurring[recurring["kind"] == EPOCH_START], *WAITING)
    part = f"{share(waited_pct, 0)} {evidence.of_what}"
    if stalls_ms.sum() > evidence.time_ms(*WAITING) * evidence.steps / 2:
        return f"Each epoch starts by waiting {duration(stalls_ms.mean())} for its first batch, {part}"
    return f"{input_verdict(waited_pct)}: {part} is spent waiting for data"


def _slow_pipeline(evidence: Evidence, waits: bool, lost_ms: float) -> SlowPipeline | None:
    recurring, pipelines = evidence.headline.recurring, evidence.bottlenecks()
    pipelines = pipelines[pipelines["phase"].isin(recurring["phase"]) | recurring.empty]
    # The loop's wait may be over the threshold while the pipeline's own part of it is just under.
    is_waited_for = pipelines["input_bound"] | (pipelines["waited_pct"] >= evidence.share_pct(*WAITING) / 2)
    pipelines = pipelines[is_waited_for if waits else pipelines["host"] == evidence.host.name]
    if pipelines.empty:
        return None
    worst = pipelines.iloc[0]
    stages = evidence.stages(worst["host"])
    if not waits:
        busiest = stages[stages["pipeline"].isin(pipelines["pipeline"])].groupby("pipeline")["work_ms"].sum().idxmax()
        worst = pipelines[pipelines["pipeline"] == busiest].iloc[0]
    stages = stages[stages["pipeline"] == worst["pipeline"]]
    model_ms = 0 if evidence.uses_device else max(evidence.time_ms(Activity.HOST_OPS) - evidence.contention.cores_ms, 0)
    node = int(stages.index[stages["long_name"] == worst["long_name"]][0])
    return SlowPipeline(stages, node, lost_ms, evidence.step_ms - lost_ms, model_ms, evidence.contention)


def _of_a_loader(evidence: Evidence) -> Finding:
    """One that is no tf.data pipeline, so that only the waiting is seen."""
    waited_ms = evidence.time_ms(*WAITING)
    fix = loader_fix(evidence.input_ops())
    remedy, workers = (remedies.more_workers(fix), remedies.MORE_WORKERS) if fix else (remedies.ONE_THREAD_AHEAD, 1)
    step_ms = max(evidence.step_ms - waited_ms, waited_ms / workers)
    return evidence.fault(
        "input",
        evidence.share_pct(*WAITING),
        evidence.step_ms - step_ms,
        remedy,
        subject="input pipeline",
        message=f"{_waiting(evidence)}.",
        tab=TRACE,
        search="Input",
    )


def until_input_bound(fault: Finding, evidence: Evidence) -> Finding:
    """A pipeline that keeps up today may set the pace once another fault is fixed."""
    if fault.kind == "input" or not fault.predicted_step_ms >= 0:
        return fault
    pipelines = evidence.bottlenecks()
    feeding = pipelines[pipelines["phase"].isin(evidence.headline.recurring["phase"])]
    gain_ms = evidence.step_ms - feeding["shortest_step_ms"].max()
    if not 0 < gain_ms < fault.gain_ms:
        return fault
    kept = gain_ms / fault.gain_ms
    return replace(
        fault,
        gain_pct=fault.gain_pct * kept,
        gain_ms=gain_ms,
        predicted_step_ms=evidence.step_ms - gain_ms,
        epoch_gain_ms=fault.epoch_gain_ms * kept,
        assumption=f"{fault.assumption} The input pipeline then sets the pace.",
    )
