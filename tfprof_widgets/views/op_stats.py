"""The Op stats tab."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfprof_widgets.views import blocks
from tfprof_widgets.views.blocks import Block, Column
from tfprof_widgets.views.charts import shares
from tfprof_widgets.views.frameworks import why_no_ops

if TYPE_CHECKING:
    from tfprof_widgets.profile import Profile

_COLUMNS = (
    Column("rank", "Rank", "count"),
    Column("side", "Side"),
    Column("type", "Type"),
    Column("name", "Name", "name"),
    Column("self_us", "Self", "us", "Without the ops that ran inside it"),
    Column("self_pct", "Share", "pct", "Of all self time on its side", bar=True),
    Column("cumulative_pct", "Cumulative", "pct", "This op and those above it on its side"),
    Column("count", "Count", "count", "On a device: how often its most frequent kernel ran"),
    Column("mean_self_us", "Mean self", "us"),
    Column("total_us", "Total", "us", "Including the ops that ran inside it"),
    Column("mean_us", "Mean", "us"),
    Column("eager", "Eager", "flag", "Python ran it directly at least once, outside any graph or compiled function"),
)


def op_stats(profile: Profile, host: str | None = None, idle: bool = False) -> Block:
    ops = profile.op_stats(idle, host)
    code = blocks.call("op_stats", idle=idle, host=host)
    if ops.empty:
        return blocks.view([blocks.card("Ops", blocks.empty(why_no_ops(profile, host)))], code)
    rings = []
    for side, own in ops.groupby("side"):
        for by, noun in (("type", "type"), ("name", "op")):
            parts = shares.slices(own, by, "self_us")
            title = f"{str(side).capitalize()} self time by {noun}"
            rings.append(
                blocks.card(title, shares.ring_block(parts, title, {"tab": "Op stats", "side": side}, by), span=6)
            )
    idle_toggle = blocks.toggle("idle", "Include idle time")
    table = blocks.table(
        ops,
        _COLUMNS,
        "Ops",
        file_name="op_stats.csv",
        selectable=True,
        controls=[idle_toggle],
        link={"tab": "Trace"},
        link_columns=["side", "name"],
        filter_columns=["layer"],
    )
    return blocks.view([*rings, blocks.card("Ops", table, note="over the whole capture")], code)
