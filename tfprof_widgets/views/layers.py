"""The Layers tab."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tfprof_widgets.analysis.layers import INPUT, LAYER, PART_COLUMNS, PARTS, UNATTRIBUTED
from tfprof_widgets.analysis.overview import percent
from tfprof_widgets.arrays import Ints
from tfprof_widgets.units import duration, share
from tfprof_widgets.views import blocks
from tfprof_widgets.views.blocks import Block, Column, Figure
from tfprof_widgets.views.charts.layers import PART_COLORS, icicle
from tfprof_widgets.views.definitions import FIGURES
from tfprof_widgets.views.frameworks import why_no_layers, why_no_ops

if TYPE_CHECKING:
    from tfprof_widgets.profile import Profile

_COLUMNS = (
    Column("layer", "Layer", "name", shown="name"),
    Column("total_pct", "Share", "pct", "Of all op time on its side", bar=True),
    Column("total_us", "Total", "us", "Its own ops and those of the layers inside it"),
    *(Column(f"{part}_us", part.capitalize(), "us", FIGURES["Layers"][part.capitalize()]) for part in PARTS),
    Column("self_us", "Self", "us", "Its own ops"),
    Column("ops", "Ops", "count", "How many rows of Op stats it covers"),
)
_FEW_ROWS = 24
"""The tree opens as far as fits in this many rows."""


def layers(profile: Profile, host: str | None = None) -> Block:
    table, code = profile.layer_stats(host), blocks.call("layer_stats", host=host)
    if table.empty:
        return blocks.view([blocks.card("Layers", blocks.empty(why_no_ops(profile, host)))], code)
    side = table["side"].iloc[0]
    main = table[table["side"] == side]
    if (main["kind"] == LAYER).any():
        note = f"{side} ops" + ", without the input pipeline" * bool((main["kind"] == INPUT).any())
        picture = blocks.chart(icicle(main), "Icicle of layers")
        above = [_figures(main, side), blocks.card("Time by layer", picture, note=f"{note}; click to zoom")]
    else:  # the passes are unknown too, and would read as zero
        above = [blocks.card("Time by layer", blocks.empty(why_no_layers(profile, host)))]
    tree = blocks.card("Layers", _tree(table, profile.op_stats(host=host)), note="over the whole capture")
    return blocks.view([*above, tree], code)


def _figures(layers: pd.DataFrame, side: str) -> Block:
    roots = layers[layers["depth"] == 0]

    def figure(label: str, time_us: float) -> Figure:
        of_all = share(percent(time_us, roots["total_us"].sum()))
        return Figure(label, duration(time_us / 1e3), f"{of_all} of {side} op time")

    return blocks.figures(
        "Layers",
        *(figure(part.capitalize(), roots[f"{part}_us"].sum()) for part in PARTS),
        figure(
            "Unattributed",
            roots.loc[roots["kind"] == UNATTRIBUTED, "total_us"].sum(),
        ),
    )


def _tree(layers: pd.DataFrame, ops: pd.DataFrame) -> Block:
    """Each scope, and below it its ops. With two sides, each is a root."""
    roots = layers[layers["depth"] == 0]
    sides = roots.groupby("side", as_index=False)[["total_us", *PART_COLUMNS, "ops"]].sum()
    sides = sides.assign(layer="", name=sides["side"].str.capitalize(), self_us=np.nan, total_pct=100.0, depth=-1)
    scopes = pd.concat([layers.fillna({"parent": ""}), sides[: len(sides) * (len(sides) > 1)]], ignore_index=True)
    leaves = ops[["side", "self_us"]].assign(
        layer=ops["name"],
        name="",
        parent=ops["layer"],
        total_us=ops["self_us"],
        total_pct=ops["self_pct"],
        ops=1,
        **{f"{part}_us": ops["self_us"].where(ops["part"] == part, 0) for part in PARTS},
    )
    rows = pd.concat([scopes, leaves], ignore_index=True)
    parent = pd.Index(scopes["side"] + "/" + scopes["layer"]).get_indexer(pd.Index(rows["side"] + "/" + rows["parent"]))
    table = blocks.table(
        rows, _COLUMNS, "Layers", file_name="layer_stats.csv", link={"tab": "Op stats"}, link_columns=["side"]
    )
    bars = {f"{part}_us": color for part, color in PART_COLORS.items()}
    return blocks.tree(table, parent, len(scopes), _opened(scopes, parent), bars)


def _opened(scopes: pd.DataFrame, parent: Ints) -> list[int]:
    """On the main side: the heaviest model, and then the heaviest scopes that have layers inside, while they fit."""
    children = np.bincount(parent + 1, minlength=len(scopes) + 1)[1:]
    main = scopes[scopes["side"] == scopes["side"].iloc[0]]
    holders = main[main.index.isin(parent[: len(scopes)])].sort_values(["total_us", "depth"], ascending=[False, True])
    opened = [*holders.index[holders["depth"] < 0], *(holders.index[holders["depth"] == 0][:1].tolist() or [0])]
    shown = (parent < 0).sum() + children[opened].sum()
    for row in holders.index[:_FEW_ROWS]:
        if row not in opened and parent[row] in (-1, *opened) and shown + children[row] <= _FEW_ROWS:
            opened.append(row)
            shown += children[row]
    return opened
