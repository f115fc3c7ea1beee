"""The tf.data tab."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tfprof_widgets.analysis.data.pipelines import stages_by_call
from tfprof_widgets.analysis.findings.finding import DATA
from tfprof_widgets.text import in_prose
from tfprof_widgets.units import duration, share
from tfprof_widgets.views import blocks, findings
from tfprof_widgets.views.blocks import Block, Column
from tfprof_widgets.views.choosing import chosen_row, qualified
from tfprof_widgets.views.frameworks import why_no_pipelines

if TYPE_CHECKING:
    from tfprof_widgets.profile import Profile

_PIPELINE_COLUMNS = (
    Column("label", "Pipeline"),
    Column("side", "Side"),
    Column("waited_pct", "Waited for", "pct", "The share of its steps' time, without warm-up", bar=True),
    Column("min_us", "Min", "us", "The time that one call took"),
    Column("mean_us", "Mean", "us"),
    Column("max_us", "Max", "us"),
    Column("calls", "Calls", "count"),
    Column("slow_calls", "Slow calls", "count", "Over 50 \N{MICRO SIGN}s"),
)
_OP_COLUMNS = (
    Column("name", "Slowest ops in its function", "name"),
    Column("count", "Count", "count"),
    Column("self_ms", "Self", "ms"),
)
_MOST_BRANCHES_BESIDE_FACTS = 4
_SLOWEST_OPS = 8
_TIMES = "start_ms", "total_ms", "self_ms", "calls", "blocking_ms", "critical"


def options(profile: Profile, host: str | None) -> list[str]:
    return qualified(profile.data_pipelines(host), "pipeline")


def data(profile: Profile, host: str | None = None, pipeline: str | None = None) -> Block:
    pipelines = profile.data_pipelines(host)
    code = "\n".join(blocks.call(method, host=host) for method in ("data_bottlenecks", "data_pipelines"))
    if pipelines.empty:
        return blocks.view([blocks.card("Pipelines", blocks.empty(why_no_pipelines(profile, host)))], code)
    labels = [
        name + (f" ({phase})" if pd.notna(phase) else "")
        for name, phase in zip(pipelines["pipeline"], pipelines["phase"], strict=True)
    ]
    pipelines = pipelines.assign(label=labels, key=qualified(pipelines, "pipeline"))
    chosen = chosen_row(pipelines, "pipeline", pipeline)
    several_hosts = pipelines["host"].nunique() > 1
    names = {row.key: f"{row.host}, " * several_hosts + row.label for row in pipelines.to_records(index=False)}
    bottlenecks = profile.data_bottlenecks(host)
    own = bottlenecks[(bottlenecks["host"] == chosen["host"]) & (bottlenecks["pipeline"] == chosen["pipeline"])]
    table = blocks.table(
        pipelines.assign(pipeline=pipelines["key"]),
        [*[Column("host", "Host")] * several_hosts, *_PIPELINE_COLUMNS],
        "Pipelines",
        link={"tab": "tf.data"},
        link_columns=["pipeline"],
    )
    graph = _graph(
        profile, chosen, blocks.choice("pipeline", "Pipeline", names, chosen["key"]), bool(own["input_bound"].any())
    )
    is_wide = graph["branches"] > _MOST_BRANCHES_BESIDE_FACTS
    return blocks.view(
        [
            _crowding(profile.findings(host), bottlenecks) or _verdict(bottlenecks.iloc[0], several_hosts),
            blocks.card("Pipelines", table),
            blocks.card(
                "Stages",
                graph,
                note="data flows downwards; a click opens the call in the trace",
                span=12 if is_wide else 8,
            ),
            blocks.card(
                "Slowest stage", *_slowest_stage(profile, own), note=chosen["label"], span=12 if is_wide else 4
            ),
        ],
        f"{code}\nprofile.data_iterators({chosen['pipeline']!r}, host={chosen['host']!r})",
    )


def _crowding(found: pd.DataFrame, bottlenecks: pd.DataFrame) -> Block | None:
    """The stage that costs most need not be one that is waited for."""
    waited_for = bottlenecks.loc[bottlenecks["input_bound"], "long_name"]
    return findings.crowding(found[(found["tab"] == DATA) & ~found["search"].isin(waited_for) | waited_for.empty])


def _verdict(worst: pd.Series[Any], several_hosts: bool) -> Block:
    which = f"the {worst['phase']} pipeline" if pd.notna(worst["phase"]) else "its pipeline"
    where = f" of {in_prose(worst['host'])}" * several_hosts
    if worst["input_bound"]:
        message = (
            f"The loop waits for {which}{where} {share(worst['waited_pct'], 0)} of "
            f"the time, mostly in `{in_prose(worst['stage'])}`."
        )
        return blocks.verdict("input", message, worst["fix"])
    headroom = f" A batch could take {duration(worst['headroom_ms'])} longer to make before it did." * bool(
        worst["headroom_ms"] > 0
    )
    return blocks.verdict(
        "compute",
        f"No stage holds training back: it waits for {which}{where} "
        f"{share(worst['waited_pct'])} of the time.{headroom}",
    )


def _slowest_stage(profile: Profile, own: pd.DataFrame) -> list[Block | None]:
    if own.empty:
        return [blocks.empty("A device's pipeline only relays batches from the host's. Look at that one.")]
    worst = own.iloc[0]
    facts = {
        "Stage": worst["stage"],
        "Iterator": worst["iterator"],
        "Long name": worst["long_name"],
        "Share of the wait" if worst["input_bound"] else "Share of the work": share(worst["stage_pct"], 0),
    }
    if pd.notna(worst["headroom_ms"]):
        facts["Headroom"] = f"{duration(worst['headroom_ms'])} a batch"
    tables = profile.data(worst["host"])
    node = tables.nodes.index[
        (tables.nodes["pipeline"] == worst["pipeline"]) & (tables.nodes["long_name"] == worst["long_name"])
    ][0]
    ops = tables.function_ops[tables.function_ops["node"] == node]
    link = {"tab": "Trace", "side": "host", "host": worst["host"]}
    return [
        blocks.facts(facts),
        blocks.table(ops.head(_SLOWEST_OPS), _OP_COLUMNS, "Ops in its function", link=link, link_columns=["name"])
        if len(ops)
        else None,
        blocks.text(worst["fix"]) if worst["fix"] and worst.name != 0 else None,
    ]


def _graph(profile: Profile, chosen: pd.Series[Any], selector: Block, input_bound: bool) -> Block:
    """Every call's numbers travel at once, so that stepping through ranks needs no kernel."""
    host, pipeline = chosen["host"], chosen["pipeline"]
    overall = profile.data_iterators(pipeline, None, host)
    by_call = stages_by_call(profile.data(host), pipeline).sort_values("rank")
    by_call["start_ms"] += profile.offset_ms(host)
    position = pd.Series(np.arange(len(overall)), overall["node"])
    is_slowest = by_call.index.isin(by_call.groupby("rank")["blocking_ms"].idxmax())
    rows = pd.concat(
        [overall.assign(rank=-1, bottleneck=overall["bottleneck"] & input_bound), by_call.assign(bottleneck=is_slowest)]
    )
    return {
        "type": "graph",
        "host": host,
        "selector": selector,
        "branches": int((~overall["node"].isin(overall["parent"])).sum()),
        "ranks": int(chosen["calls"]),
        "nodes": {
            **{key: overall[key].tolist() for key in ("stage", "iterator", "long_name")},
            "parent": overall["parent"].map(position).fillna(-1).to_numpy(np.int32),
        },
        "rows": {
            "node": position[rows["node"]].to_numpy(np.int32),
            **{key: rows[key].to_numpy(float) for key in ("rank", "bottleneck", *_TIMES)},
        },
    }
