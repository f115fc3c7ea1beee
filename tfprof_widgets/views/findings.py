"""Findings as blocks."""

from typing import Any

import pandas as pd

from tfprof_widgets.analysis.findings.finding import AT_BEST, INFO, Finding
from tfprof_widgets.units import duration, share
from tfprof_widgets.views import blocks
from tfprof_widgets.views.blocks import Block


def finding(row: Any, *, leads: bool) -> Block:
    """`row` has the columns of `findings()`."""
    sought = {"Trace": "category", "Memory": "memory"}.get(row.tab, "search")
    link = {"tab": row.tab, sought: row.search} if row.tab else None
    if link and pd.notna(row.step):
        link |= {"host": row.host, "step": int(row.step)}
    block = blocks.verdict(row.kind, row.message, row.fix, link, leads=leads)
    assumed = (
        row.assumption if row.assumption.startswith(AT_BEST) or not row.assumption else f"Assumed: {row.assumption}"
    )
    is_remark = row.severity == INFO and row.kind == "straggler"
    return block | ({"fix": ""} if is_remark else {"gain": _gain(row), "code": row.code, "assumption": assumed})


def ranked(findings: pd.DataFrame) -> list[Block]:
    """Warnings about the capture stand above the verdict."""
    rows = [finding(row, leads=index == 0) for index, row in enumerate(findings.itertuples())]
    rows = [row for row in rows if row["leads"] or row["kind"] != "compute"]
    return sorted(rows, key=lambda row: row["kind"] != "capture")


def marked_partial(view: Block, faults: list[Finding], whose: str = "") -> Block:
    """For a tab that does not list the findings."""
    marks = [blocks.verdict(fault.kind, whose + fault.message, fault.fix, leads=False) for fault in faults]
    return view | {"blocks": [*marks, *view["blocks"]]}


def crowding(findings: pd.DataFrame) -> Block | None:
    """For a tab that sees only waiting: a pipeline can also cost the model its cores."""
    rows = findings[
        (findings["kind"] == "input") & (findings["severity"] != INFO) & findings["predicted_step_ms"].notna()
    ]
    return next((finding(row, leads=True) | {"link": None} for row in rows.itertuples()), None)


def _gain(row: Any) -> dict[str, str] | None:
    if not row.gain_pct > 0:
        return None
    saves = f"Saves {'up to' if row.assumption.startswith(AT_BEST) else 'about'} {share(row.gain_pct, 0)}"
    if row.predicted_step_ms >= 0:
        was, becomes = duration(row.predicted_step_ms + row.gain_ms), duration(row.predicted_step_ms)
        epoch = f", or {duration(row.epoch_gain_ms)} an epoch" * bool(row.epoch_gain_ms > 0)
        detail = f"{was} \N{RIGHTWARDS ARROW} {becomes}: {duration(row.gain_ms)} less a step{epoch}."
        return {"headline": f"{saves}.", "detail": detail}
    if row.epoch_gain_ms > 0:
        return {"headline": f"{saves} of an epoch.", "detail": f"{duration(row.epoch_gain_ms)} in each."}
    return {"headline": f"{saves} of the capture.", "detail": ""}
