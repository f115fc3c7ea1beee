"""The Overview tab of a comparison."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from tfprof_widgets.analysis.categories import CATEGORIES
from tfprof_widgets.analysis.comparison.intervals import CONFIDENCE_PCT
from tfprof_widgets.analysis.comparison.tables import ADDENDS, BETWEEN_STEPS, STEP, TOTAL, TYPICAL
from tfprof_widgets.analysis.comparison.unit import CAPTURE
from tfprof_widgets.units import duration, size
from tfprof_widgets.views import blocks
from tfprof_widgets.views.blocks import Block, Column, Figure
from tfprof_widgets.views.comparison import charts as drawn
from tfprof_widgets.views.comparison.words import basis, interval, machines, signed, step_contents
from tfprof_widgets.views.definitions import FIGURES
from tfprof_widgets.views.style import CATEGORY_COLORS

if TYPE_CHECKING:
    from tfprof_widgets.comparison import Comparison

DEFINITIONS = {
    TOTAL: FIGURES["Comparison"]["Time per step"],
    TYPICAL: FIGURES["Comparison"]["Typical step"],
    BETWEEN_STEPS: FIGURES["Overview"]["Between steps"],
    **{category.key: category.definition for category in CATEGORIES},
}
_TIMES = (
    Column("before_ms", "Before", "ms"),
    Column("after_ms", "After", "ms"),
    Column("change_ms", "Change", "+ms"),
    Column("change_pct", "Relative", "+pct"),
)
_INTERVAL = f"{CONFIDENCE_PCT}% interval"


def overview(comparison: Comparison, *, charts: bool = True) -> Block:
    """Without `charts` it is small enough to travel with the widget, and needs no plotly.js."""
    parts, memory = shown_parts(comparison), comparison.memory()
    by_step = by_part = blocks.placeholder(drawn.HEIGHT)
    if charts:
        bars = parts[parts["part"] != TYPICAL]
        figure = drawn.changes(bars["label"].tolist(), bars["change_ms"], bars["high_ms"] - bars["change_ms"])
        by_part = blocks.chart(figure, "Change by category")
        by_step = blocks.chart(drawn.both_runs(comparison.times), "Time of each step in both runs")
    if comparison.per == CAPTURE:
        by_step = blocks.empty("It takes steps in both runs to compare them step by step.")
    whiskers = f"with {_INTERVAL}s; grey is within the noise" if comparison.is_judged else ""
    return blocks.view(
        [
            blocks.verdict(comparison.verdict, comparison.summary),
            *(blocks.verdict("capture", note, leads=False) for note in comparison.notes),
            _figures(comparison, memory),
            blocks.card("Step by step", by_step, note="dotted lines are the means", span=6),
            blocks.card("Change by category", by_part, note=whiskers, span=6),
            blocks.card("Time", parts_table(comparison), note=basis(comparison)),
            blocks.card("Beside the steady steps", costs_table(comparison), note="not part of the verdict"),
            blocks.card("Peak memory", memory_table(memory), note="over the whole capture"),
            blocks.card("Runs", runs_table(comparison)),
        ],
        code="\n".join(f"comparison.{name}" for name in ("summary", "steps()", "costs()", "memory()")),
    )


def shown_parts(comparison: Comparison) -> pd.DataFrame:
    parts = comparison.steps()
    hidden = [STEP] if comparison.is_judged else [STEP, TYPICAL]
    is_empty = parts["part"].isin(ADDENDS) & ~(parts["before_ms"] + parts["after_ms"] > 0)
    return parts[~is_empty & ~parts["part"].isin(hidden)]


def _figures(comparison: Comparison, memory: pd.DataFrame) -> Block:
    total, per = comparison.judgement.mean, f"per {comparison.per}"
    noise = (
        f"{_INTERVAL} {interval(total.low_pct, total.high_pct)}" if comparison.is_judged else "too few steps to judge"
    )
    items = [
        Figure("Before", duration(total.before_ms), f"{per}, in {comparison.before.run}", "Time per step"),
        Figure("After", duration(total.after_ms), f"{per}, in {comparison.after.run}", "Time per step"),
        Figure("Change", signed(total.change_pct), noise),
    ]
    for peak in memory.dropna(subset="change_bytes").head(1).to_records():
        detail = f"{size(peak.before_bytes)} to {size(peak.after_bytes)}"
        items.append(Figure("Peak memory", signed(peak.change_pct), f"{peak.memory}: {detail}"))
    return blocks.figures("Comparison", *items)


def parts_table(comparison: Comparison) -> Block:
    parts = shown_parts(comparison)
    judged = (
        Column("low_ms", f"{CONFIDENCE_PCT}% from", "+ms", "The lower end of the change's confidence interval"),
        Column("high_ms", "to", "+ms", "Its upper end"),
        Column("significant", "Clear", "flag", "Past the noise: the interval excludes zero"),
    )
    return blocks.table(
        parts,
        [Column("label", "Part of the time"), *_TIMES, *judged * comparison.is_judged],
        "Change in time by category",
        colors=[CATEGORY_COLORS.get(part, "transparent") for part in parts["part"]],
        hints=[DEFINITIONS[part] for part in parts["part"]],
    )


def costs_table(comparison: Comparison) -> Block:
    costs = comparison.costs().dropna(subset=["before_ms", "after_ms"], how="all")
    if costs.empty:
        return blocks.empty("Neither capture holds a warm-up, a validation or the turn of an epoch.")
    return blocks.table(
        costs, [Column("label", "Part"), Column("cost", "Cost"), *_TIMES], "One-off and per-epoch costs"
    )


def memory_table(memory: pd.DataFrame) -> Block:
    if memory.empty:
        return blocks.empty("Neither capture has memory events.")
    columns = [
        Column("memory", "Memory", "name"),
        Column("before_bytes", "Before", "bytes"),
        Column("after_bytes", "After", "bytes"),
        Column("change_bytes", "Change", "+bytes"),
        Column("change_pct", "Relative", "+pct"),
    ]
    growth = [
        Column(f"{side}_growth_bytes_per_step", f"Growth {side}", "bytes", "In each step")
        for side in ("before", "after")
    ]
    grows = bool((memory[[column.key for column in growth]] > 0).to_numpy().any())
    return blocks.table(memory, columns + growth * grows, "Change in peak memory")


def runs_table(comparison: Comparison) -> Block:
    profiles = comparison.before, comparison.after
    runs = {
        "side": ["Before", "After"],
        "run": [profile.run for profile in profiles],
        "machines": [machines(profile.environment()) for profile in profiles],
        "contents": list(map(step_contents, (side.batches for side in comparison.sides), comparison.batch_sizes)),
    }
    columns = [
        Column("side", "Side"),
        Column("run", "Run", "name"),
        Column("machines", "Set-up", "name"),
        Column("contents", "A step is"),
    ]
    return blocks.table(pd.DataFrame(runs), columns, "The two runs")
