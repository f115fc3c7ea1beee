"""A comparison in sentences. Text from a capture stands between backticks."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import pandas as pd

from tfprof_widgets.analysis.capture_time import PER_EPOCH
from tfprof_widgets.analysis.comparison.costs import steps_in_an_epoch
from tfprof_widgets.analysis.comparison.intervals import CONFIDENCE_PCT, FEWEST_STEPS, Change
from tfprof_widgets.analysis.comparison.tables import ADDENDS, BETWEEN_STEPS
from tfprof_widgets.analysis.comparison.unit import CAPTURE, STEP
from tfprof_widgets.analysis.comparison.verdict import IMPROVED, INCONCLUSIVE, REGRESSED
from tfprof_widgets.analysis.comparison.work_changes import BOTH
from tfprof_widgets.analysis.findings.capture import capture_faults
from tfprof_widgets.analysis.findings.finding import HIGH
from tfprof_widgets.analysis.op_stats import DEVICE, HOST
from tfprof_widgets.model.op_names import DATASET_TYPE
from tfprof_widgets.text import in_prose
from tfprof_widgets.units import counted, duration, share

if TYPE_CHECKING:
    from tfprof_widgets.comparison import Comparison

_LEADING_SHARE = 0.25
"""Of its category's change, for an op to be named."""
_FEWEST_OPS_ALIKE = 10
_SHARE_KEPT = 0.99
_NOTABLE_SHARE_OF_AN_EPOCH = 1 / 3
"""Such a cost is seen only once or twice, so a smaller change may well be noise."""


def quoted(name: str) -> str:
    return "`" + (in_prose(name) or " ") + "`"


def signed(value: float, written: Callable[[float], str] = share) -> str:
    return "+\N{INFINITY}" if value == math.inf else "+" * bool(value > 0) + written(value)


def interval(low: float, high: float) -> str:
    return f"{signed(low)} to {signed(high)}"


def summary(comparison: Comparison) -> str:
    is_partial = bool(comparison.before.partial or comparison.after.partial)
    return _verdict(comparison) + " This rests on a partial capture." * is_partial


def _verdict(comparison: Comparison) -> str:
    judgement, threshold = comparison.judgement, f"{comparison.threshold_pct:g}%"
    change = judgement.deciding if comparison.is_judged else judgement.mean
    span = f"from {duration(change.before_ms)} to {duration(change.after_ms)}"
    if comparison.per == CAPTURE:
        bare = [name for name, side in zip(("before", "after"), comparison.sides, strict=True) if not side.training]
        who = "neither run has any" if len(bare) == 2 else f"the run {bare[0]} has none"
        return f"Too few steps to judge: {who}, and the whole capture's length went {span}."
    subject = f"{'typical ' * judgement.by_typical}time per {comparison.per}"
    if not comparison.is_judged:
        old, new = (side.steady_steps for side in comparison.sides)
        return (
            f"Too few steps to judge: time per {comparison.per} went {span}, but that takes {FEWEST_STEPS} steady "
            f"steps in each run to tell from noise, and these have {old:,} and {new:,}."
        )
    amount = f"({signed(change.change_pct)}; {CONFIDENCE_PCT}% interval {interval(change.low_pct, change.high_pct)})"
    if comparison.verdict in (REGRESSED, IMPROVED):
        opening = f"Slower: {subject} rose" if comparison.regressed else f"Faster: {subject} fell"
        return f"{opening} {span} {amount}{'' if judgement.by_typical else _cause(comparison, change)}."
    if comparison.verdict == INCONCLUSIVE:
        return f"No clear change: {subject} went {span} {amount}, and it takes more steps to rule out +{threshold}."
    reason = f"the threshold of {threshold}" if change.past_noise else "the noise"
    return f"No regression: {subject} went {span} {amount}, which is within {reason}."


def _cause(comparison: Comparison, total: Change) -> str:
    parts = comparison.steps().set_index("part").loc[ADDENDS]
    shares = parts["change_ms"] / total.change_ms
    part = str(shares.idxmax())
    label, change_ms = parts["label"][part], parts["change_ms"][part]
    where = {BETWEEN_STEPS: "between steps", "other": "in untraced time"}.get(part, f"in {label.lower()}")
    ops = _ops_behind(part, comparison.ops())
    ops = ops[ops["change_us"] / 1000 / change_ms > _LEADING_SHARE]
    led = f", led by {quoted(ops['name'].iloc[0])}" if len(ops) else ""
    return f", {'mostly' if shares[part] > 0.5 else 'most of all'} {where} ({signed(change_ms, duration)}){led}"


def _ops_behind(part: str, ops: pd.DataFrame) -> pd.DataFrame:
    if part == "input":  # an iterator's time is largely spent waiting for the ops of its function
        return ops[ops["input"] & (ops["type"] != DATASET_TYPE) & ~ops["type"].str.contains("Iterator")]
    return ops[
        ~ops["input"]
        & ~ops["communication"]
        & (ops["side"] == {"host_compute": HOST, "device_compute": DEVICE}.get(part))
    ]


def notes(comparison: Comparison) -> Iterator[str]:
    before, after = comparison.before, comparison.after
    if comparison.times[0].equals(comparison.times[1]):
        yield "Both runs have exactly the same times, so this is probably one capture twice."
    for name, profile, side in zip(("Before", "After"), (before, after), comparison.sides, strict=True):
        faults = capture_faults(side.hosts, profile.unreadable)
        yield from (f"{name}: {quoted(fault.message)}" for fault in faults if fault.severity == HIGH)
    old, new = (machines(profile.environment()) for profile in (before, after))
    if old != new:
        yield f"The runs are on different set-ups, {quoted(old)} and {quoted(new)}. Times are not scaled for that."
    if comparison.per != CAPTURE:
        old, new = (side.headline.steps["phase"].iloc[0] for side in comparison.sides)
        if old != new:
            yield f"These are different kinds of step: {old} before and {new} after."
        if comparison.is_judged and comparison.judgement.by_typical:
            mean = comparison.judgement.mean
            yield (
                f"A few slow steps leave the mean in doubt ({signed(mean.change_pct)}; "
                f"{interval(mean.low_pct, mean.high_pct)}), so the verdict is on typical steps."
            )
        if comparison.verdict in (REGRESSED, IMPROVED) and comparison.per == STEP and _all_alike(comparison):
            yield (
                "The same ops ran, and most changed by a similar share. That also happens when the machine itself is "
                "busier in one run, so repeat the runs to be sure."
            )
        yield from _work_notes(comparison)
        yield from _epoch_notes(comparison)


def _all_alike(comparison: Comparison) -> bool:
    """The median host op changed by at least half as much as the total, and hardly any came or went."""
    ops = comparison.ops()
    ops = ops[ops["side"] == HOST]
    kept = ops[ops["status"] == BOTH]
    time_us = ops["before_us"] + ops["after_us"]
    if len(kept) < _FEWEST_OPS_ALIKE or time_us[kept.index].sum() < _SHARE_KEPT * time_us.sum():
        return False
    return bool(kept["change_pct"].median() / comparison.judgement.deciding.change_pct > 0.5)


def machines(hosts: pd.DataFrame) -> str:
    frameworks, models = (", ".join(sorted(set(hosts[column]))) for column in ("framework", "device_type"))
    cores = int(hosts["active_cores"].sum())
    devices = f"{cores:,} \N{MULTIPLICATION SIGN} {models}" if cores else "CPU"
    return f"{frameworks}, {counted(len(hosts), 'host')}, {devices}"


def step_contents(batches: int | None, batch_size: int | None) -> str:
    count = counted(batches, "batch") if batches else "batches"
    return f"{count} of {f'{batch_size:,}' if batch_size else 'unknown size'}" if batches or batch_size else "unknown"


def _work_notes(comparison: Comparison) -> Iterator[str]:
    sizes, batches = comparison.batch_sizes, [side.batches for side in comparison.sides]
    old, new = map(step_contents, batches, sizes)
    if comparison.per != STEP:
        yield f"A step is {old} before and {new} after, so times are per {comparison.per}."
    elif (batches[0] or 1) != (batches[1] or 1):
        yield f"A step is {old} before and {new} after. They may do different amounts of work, and are not scaled."
    if all(sizes):
        return
    remedy = "If it changed, say so with `batch_sizes=(before, after)` or `--batch-sizes`."
    if any(sizes):
        yield f"Only the run {'before' if sizes[0] else 'after'} records its batch size. {remedy}"
    elif batches[0] and batches[1]:
        lengths = (
            steps_in_an_epoch(comparison.sides[0]) * batches[0],
            steps_in_an_epoch(comparison.sides[1]) * batches[1],
        )
        if abs(lengths[0] - lengths[1]) >= max(batches[0], batches[1]):
            yield (
                f"Neither run records its batch size, and they hold {lengths[0]:,.0f} and {lengths[1]:,.0f} batches "
                f"of an epoch. {remedy}"
            )


def _epoch_notes(comparison: Comparison) -> Iterator[str]:
    costs, side = comparison.costs().dropna(subset="change_ms"), comparison.sides[0]
    costs = costs[costs["cost"] == PER_EPOCH]
    epoch_ms = side.steps["total_ms"].mean() * steps_in_an_epoch(side) + costs["before_ms"].sum()
    if abs(change_ms := costs["change_ms"].sum()) > _NOTABLE_SHARE_OF_AN_EPOCH * epoch_ms:
        yield (
            f"Outside its steady steps, each epoch takes {duration(abs(change_ms))} "
            f"{'more' if change_ms > 0 else 'less'}, which is {share(100 * abs(change_ms) / epoch_ms, 0)} of an epoch "
            "before. The verdict does not count that."
        )


def basis(comparison: Comparison) -> str:
    if comparison.per == CAPTURE:
        return "whole captures"
    old, new = (len(times) for times in comparison.times)
    steady = "steady " * all(side.steady_steps for side in comparison.sides)
    assumed = "" if all(comparison.batch_sizes) else ", taking batches to be of one size"
    return f"per {comparison.per}, over {old:,} and {new:,} {steady}steps{assumed}"
