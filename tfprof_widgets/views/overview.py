"""The Overview tab."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from tfprof_widgets.analysis.categories import CATEGORIES, time_in
from tfprof_widgets.analysis.findings.python import NO_OP
from tfprof_widgets.analysis.op_stats import DEVICE, HOST
from tfprof_widgets.units import counted, duration, share
from tfprof_widgets.views import blocks, findings
from tfprof_widgets.views.blocks import Block, Column, Figure
from tfprof_widgets.views.charts import steps
from tfprof_widgets.views.charts.capture_time import capture_time_block
from tfprof_widgets.views.frameworks import how_to_mark_steps, why_no_ops
from tfprof_widgets.views.style import CATEGORY_COLORS

if TYPE_CHECKING:
    from tfprof_widgets.profile import Profile

_TOP_OPS = 10
_TOP_PLACES = 5
_FEW_CATEGORIES = 4
_NANOSECOND_MS = 1e-6
_WORTH_BREAKING_DOWN = 0.05
_SOURCES = {
    "marker": "from markers",
    "stored": "as TensorFlow stored them",
    "inferred": "inferred from repeated calls",
}


def overview(profile: Profile, host: str | None = None, *, charts: bool = True) -> Block:
    """Without `charts` it is small enough to travel with the widget, and needs no plotly.js."""
    value = profile.overview(host).set_index("figure")["value"].to_dict()
    headline = profile.headline(host)
    environment = profile.environment(host)

    parts = profile.capture_time(host)
    whole_capture = capture_time_block(parts) if charts else blocks.placeholder(56)
    if len(headline.slowest):
        sources = " and ".join(_SOURCES[source] for source in headline.slowest["source"].unique())
        note = f"{counted(len(headline.slowest), 'step')}, {sources}" + (
            "; the slowest host at each" * (len(environment) > 1)
        )
        chart = (
            steps.step_time_block(headline.slowest, profile.plot.step_time(host))
            if charts
            else blocks.placeholder(steps.HEIGHT)
        )
        by_step = blocks.card("Step time", chart, note=note, span=7)
    else:
        why = f"Nothing repeats in this capture, so it is summarised as a whole. {how_to_mark_steps(profile, host)}"
        by_step = blocks.card("Step time", blocks.empty(why), span=7)
    return blocks.view(
        [
            *findings.ranked(profile.findings(host)),
            _figures(value, headline.basis, environment),
            by_step,
            blocks.card("Breakdown", *_breakdown(value, explain=charts), note=headline.basis, span=5),
            blocks.card("Whole capture", whole_capture, note=_costs(parts)),
            _other_time(profile, host),
            _top_ops(profile.op_stats(host=host), why_no_ops(profile, host)),
            blocks.card("Run environment", _environment(environment), span=4),
        ],
        code="\n".join(
            blocks.call(method, host=host)
            for method in (
                "findings",
                "overview",
                "steps",
                "capture_time",
                "other_time",
                "environment",
                "plot.step_time",
            )
        ),
    )


def _other_time(profile: Profile, host: str | None) -> Block | None:
    times_ms = profile.headline(host).recurring_ms
    if not time_in(times_ms, *NO_OP).sum() > _WORTH_BREAKING_DOWN * times_ms.to_numpy().sum():
        return None
    places = profile.other_time(host)
    per = "in a mean step and the gap before it" if len(profile.headline(host).steps) else "over the whole capture"
    columns = [
        *[Column("host", "Host")] * (places["host"].nunique() > 1),
        Column("place", "Where", "name", "What was running, or what the gap lies between"),
        Column("time_ms", "Time", "ms"),
        Column("other_ms", "All others", "ms", "The part in which nothing was recorded. The rest is Host compute"),
        Column("share_pct", "Share", "pct", bar=True),
    ]
    top = places.head(_TOP_PLACES)
    note = per + f"; the largest {len(top)} of {counted(len(places), 'place')}" * (len(top) < len(places))
    link = {"tab": "Trace", "category": "All others"}
    return blocks.card("While no op runs", blocks.table(top, columns, "Time without ops", link=link), note=note)


def _figures(value: dict[Any, float], basis: str, environment: pd.DataFrame) -> Block:
    def category(key: str, label: str, detail: str = "") -> Figure:
        per = "a step" if value["steps"] else "in all"
        return Figure(label, share(value[f"{key}_pct"]), detail or f"{duration(value[f'{key}_ms'])} {per}")

    items = []
    if value["steps"]:
        deviation = f"\N{PLUS-MINUS SIGN} {duration(value['step_std_ms'])}, " if value["steps"] > 1 else ""
        items.append(Figure("Mean step time", duration(value["step_ms"]), deviation + basis))
    items.append(category("input", "Input"))
    if value["device_compute_ms"] > 0:
        precision = f"{share(value['device_16_bit_pct'], 0)} 16-bit, {share(value['device_32_bit_pct'], 0)} 32-bit"
        items.append(category("device_compute", "Device compute", precision))
    else:
        items.append(category("host_compute", "Host compute"))
    if value["gap_ms"] >= 0:
        items.append(Figure("Between steps", duration(value["gap_ms"]), "on average"))
    events = counted(int(environment["events"].sum()), "event")
    return blocks.figures("Overview", *items, Figure("Capture", duration(value["capture_ms"]), events))


def _breakdown(value: dict[Any, float], *, explain: bool) -> list[Block]:
    """The categories that took time. Where they are few, their definitions fit below them."""
    shown = [each for each in CATEGORIES if value[f"{each.key}_ms"] >= _NANOSECOND_MS]
    if not shown:
        return [blocks.empty("No time was recorded.")]
    table = pd.DataFrame(
        [(each.label, *(value[f"{each.key}_{part}"] for part in ("ms", "std_ms", "pct"))) for each in shown],
        columns=["category", "mean_ms", "std_ms", "share_pct"],
    )
    columns = [
        Column("category", "Category"),
        Column("mean_ms", "Mean" if value["steps"] else "Time", "ms"),
        *([Column("std_ms", "Deviation", "ms", "Sample standard deviation")] * (value["steps"] > 1)),
        Column("share_pct", "Share", "pct", bar=True),
    ]
    colors = [CATEGORY_COLORS[category.key] for category in shown]
    rows = blocks.table(
        table,
        columns,
        "Step time by category",
        colors=colors,
        hints=[category.definition for category in shown],
        link={"tab": "Trace"},
        link_columns=["category"],
    )
    explained = shown if explain and len(shown) <= _FEW_CATEGORIES else []
    return [rows, *(blocks.text(f"{each.label}: {each.definition}") for each in explained)]


def _costs(parts: pd.DataFrame) -> str:
    shares = parts.groupby("cost")["share_pct"].sum().sort_values(ascending=False)
    return ", ".join(f"{share(percent, 0)} {cost}" for cost, percent in shares.items())


def _top_ops(ops: pd.DataFrame, why_none: str) -> Block:
    side = DEVICE if (ops["side"] == DEVICE).any() else HOST
    top = ops[ops["side"] == side].head(_TOP_OPS)
    columns = [
        Column("self_pct", "Self time", "pct", f"Share of all {side} op time", bar=True),
        Column("cumulative_pct", "Cumulative", "pct"),
        Column("type", "Type"),
        Column("name", "Name", "name"),
    ]
    title = f"Top {_TOP_OPS} {side} ops"
    table = blocks.table(top, columns, title, link={"tab": "Op stats", "side": side}, link_columns=["name"])
    return blocks.card(
        title, table if len(top) else blocks.empty(why_none), note="by self time, over the whole capture", span=8
    )


def _environment(hosts: pd.DataFrame) -> Block:
    cores, active = int(hosts["device_cores"].sum()), int(hosts["active_cores"].sum())
    items = {
        **({"Host": str(hosts["host"].iloc[0])} if len(hosts) == 1 else {"Hosts": f"{len(hosts):,}"}),
        "Framework": ", ".join(hosts["framework"].unique()),
        "Device type": ", ".join(hosts["device_type"].unique()),
    }
    if cores:
        items["Device cores"] = f"{cores:,}" + f" ({active:,} with events)" * (active < cores)
    items["Events"] = f"{hosts['events'].sum():,}"
    if hosts["started"].notna().any():
        items["Captured"] = f"{hosts['started'].min():%Y-%m-%d %H:%M} UTC"
    return blocks.facts(items)
