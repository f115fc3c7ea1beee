"""The Input pipeline tab."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from tfprof_widgets.analysis.data.input_ops import ENQUEUING, WAITING
from tfprof_widgets.analysis.data.loader import loader_fix
from tfprof_widgets.analysis.findings.input import input_verdict
from tfprof_widgets.analysis.pod import comparable
from tfprof_widgets.units import duration, share
from tfprof_widgets.views import blocks, findings
from tfprof_widgets.views.blocks import Block, Column, Figure
from tfprof_widgets.views.charts import steps
from tfprof_widgets.views.frameworks import why_no_input

if TYPE_CHECKING:
    from tfprof_widgets.profile import Profile

_WORTH_SHOWING = 0.01
_LEAST_WORK_PCT = 10
_COLUMNS = (
    Column("op", "Input op", "name"),
    Column("count", "Count", "count"),
    Column("total_ms", "Total", "ms"),
    Column("total_pct", "Total %", "pct", "Of the summed self time, so this column can add up to more than 100"),
    Column("self_ms", "Self", "ms"),
    Column("self_pct", "Self %", "pct", bar=True),
    Column("category", "Category"),
)


def input_pipeline(profile: Profile, host: str | None = None) -> Block:
    summary, ops = profile.input_summary(host).set_index("figure"), profile.input_ops(host)
    headline = profile.headline(host)
    crowding = None if summary["value"]["input_bound"] else findings.crowding(profile.findings(host))
    shown = [crowding or _verdict(summary, ops)]
    if len(headline.slowest) and (len(ops) or headline.slowest["input_ms"].any() or summary["value"]["waited_pct"] > 0):
        several = comparable(profile.pod_stats(host))["worker"].nunique() > 1
        by_step = steps.step_time_block(headline.slowest, profile.plot.input_time(host))
        shown += [
            _figures(summary),
            blocks.card("Step time and input", by_step, span=7 if several or len(ops) else 12),
        ]
        if several:
            spread = blocks.chart(profile.plot.input_range(host), "Input time across workers")
            shown.append(blocks.card("Input time across workers", spread, note="least, mean and most", span=5))
    else:
        several = True
    if len(ops):
        breakdown = blocks.chart(
            profile.plot.input_breakdown(host).update_layout(height=170 if several else steps.HEIGHT),
            "Host input time by category",
            link={"tab": "Input pipeline"},
            points={"category": profile.input_breakdown(host)["category"].tolist()},
        )
        note = "summed over threads, over the whole capture"
        table = blocks.table(ops, _COLUMNS, "Input ops", file_name="input_ops.csv", selectable=True)
        shown += [
            blocks.card("Host side", breakdown, note=note, span=12 if several else 5),
            blocks.card("Input ops", table),
        ]
    else:
        shown.append(blocks.card("Host side", blocks.empty(why_no_input(profile, host))))
    methods = "input_summary", "input_breakdown", "plot.input_time", "input_ops"
    return blocks.view(shown, "\n".join(blocks.call(method, host=host) for method in methods))


def _verdict(summary: pd.DataFrame, ops: pd.DataFrame) -> Block:
    value, text = summary["value"], summary["text"]
    waited = f"{share(value['waited_pct'], 0)} {text['waited_pct']} is spent waiting for data"
    # Where buffers were mostly waited on, the work that filled them is not in the capture.
    is_recorded = ops.loc[ops["category"] != WAITING, "self_pct"].sum() >= _LEAST_WORK_PCT
    largest = (
        f" {text['largest_pct']} is {share(value['largest_pct'], 0)} of the host's input work."
        if value["largest_pct"] > 0 and is_recorded
        else ""
    )
    if value["input_bound"]:
        fix = loader_fix(ops)
        link = {"tab": "tf.data"} if len(ops) and not fix else {"tab": "Trace", "category": "Input"}
        message = f"{input_verdict(value['waited_pct'])}: {waited}.{largest}"
        return blocks.verdict("input", message, fix or "Find the stage that it waits for.", link)
    if (ops["category"] == ENQUEUING).all() and not value["waited_pct"] > 0:
        return blocks.verdict("other", "The capture shows no input pipeline, so a wait for data cannot be seen.")
    copies = value["input_pct"] - value["waited_pct"]
    copying = f" Copying batches to the device takes {share(copies, 0)}." if copies >= 5 else ""
    return blocks.verdict("compute", f"The pipeline keeps up: {waited}.{copying}")


def _figures(summary: pd.DataFrame) -> Block:
    value = summary["value"]

    def spread(label: str, key: str) -> Figure:
        mean, deviation, least, most = (duration(value[f"{key}_{part}_ms"]) for part in ("mean", "std", "min", "max"))
        detail = (
            f"\N{PLUS-MINUS SIGN} {deviation}, from {least} to {most}" if value[f"{key}_std_ms"] >= 0 else "one step"
        )
        return Figure(label, mean, detail)

    input_share = Figure("Input", share(value["input_pct"]), f"of {summary['text']['input_pct']}")
    between = Figure(
        "Input between steps",
        duration(value["gap_input_ms"]),
        "the fetch lies outside the step's marker",
    )
    outside = [between] * bool(value["gap_input_ms"] > _WORTH_SHOWING * value["step_mean_ms"])
    return blocks.figures(
        "Input pipeline", *outside, input_share, spread("Input time", "input"), spread("Step time", "step")
    )
