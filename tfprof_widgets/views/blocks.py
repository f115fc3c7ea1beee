"""The blocks that a view is made of. `js/src/spec.ts` declares the same shapes."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from tfprof_widgets.arrays import Ints
from tfprof_widgets.views.definitions import FIGURES

Block = dict[str, Any]
Link = Mapping[str, Any]
"""A `tab`, and what to show there: a `search`, or values that its table's columns must have."""

Format = Literal["text", "name", "count", "number", "us", "ms", "pct", "bytes", "flag", "+us", "+ms", "+pct", "+bytes"]


class Column(NamedTuple):
    key: str
    label: str
    format: Format = "text"
    help: str = ""
    bar: bool = False
    """Draw a percentage as a bar beside its number."""
    shown: str = ""
    """The key of a shorter text to show. Search, copying and export use the whole one."""


class Figure(NamedTuple):
    label: str
    value: str
    detail: str = ""
    term: str = ""
    """Its name in `definitions.py`, if that is not its label."""


class LegendEntry(NamedTuple):
    label: str
    value: str
    color: str


def view(blocks: Sequence[Block | None], code: str) -> Block:
    """`code` is the Python that gives what the view shows."""
    return {"blocks": [block for block in blocks if block], "code": code}


def call(method: str, **arguments: object) -> str:
    given = ", ".join(f"{name}={value!r}" for name, value in arguments.items() if value not in (None, False))
    return f"profile.{method}({given})"


def card(title: str, *children: Block | None, note: str = "", span: int = 12) -> Block:
    """`span` is in twelfths of the width."""
    return {
        "type": "card",
        "title": title,
        "note": note,
        "span": span,
        "children": [child for child in children if child],
    }


def text(words: str) -> Block:
    """Code stands between backticks."""
    return {"type": "text", "words": words}


def empty(message: str) -> Block:
    return {"type": "empty", "message": message}


def verdict(kind: str, message: str, fix: str = "", link: Link | None = None, *, leads: bool = True) -> Block:
    """`kind` is a finding's, which gives it its colour."""
    return {"type": "finding", "kind": kind, "message": message, "fix": fix, "leads": leads, "link": link}


def figures(tab: str, *items: Figure) -> Block:
    defined = [item._asdict() | {"help": FIGURES[tab][item.term or item.label]} for item in items]
    return {"type": "figures", "items": defined}


def facts(items: Mapping[str, str]) -> Block:
    return {"type": "facts", "items": list(items.items())}


def toggle(parameter: str, label: str) -> Block:
    return {"parameter": parameter, "label": label}


def choice(parameter: str, label: str, options: Mapping[Any, str], value: Any) -> Block:
    return {"parameter": parameter, "label": label, "options": list(options.items()), "value": value}


def controls(*items: Block) -> Block:
    return {"type": "controls", "items": list(items)}


def chart(
    figure: go.Figure,
    label: str,
    *,
    link: Link | None = None,
    points: Mapping[str, Sequence[Any]] | None = None,
    legend: Sequence[LegendEntry] | None = None,
) -> Block:
    """A click follows `link`, completed with the clicked point's value in each of `points`.

    A point whose value is None stands for all values that the other points don't have.
    A `legend` is drawn as text of the page, which wraps, cuts long names and takes the keyboard.
    """
    if legend:
        figure.update_layout(showlegend=False, margin={"l": 0, "r": 0, "t": 0, "b": 0})
    return {
        "type": "chart",
        "label": label,
        "height": figure.layout.height,
        "figure": json.loads(figure.to_json(validate=False)),
        "link": link,
        "points": {key: list(values) for key, values in (points or {}).items()},
        "legend": legend and {"beside": figure.data[0].type == "pie", "entries": [entry._asdict() for entry in legend]},
    }


def placeholder(height: int) -> Block:
    """Keeps the place of a chart that is still to come."""
    return {"type": "chart", "label": "A chart that is loading", "height": height, "figure": None}


def table(
    frame: pd.DataFrame,
    columns: Sequence[Column],
    label: str,
    *,
    file_name: str = "",
    selectable: bool = False,
    controls: Sequence[Block] = (),
    colors: Sequence[str] | None = None,
    hints: Sequence[str] | None = None,
    link: Link | None = None,
    link_columns: Sequence[str] = (),
    filter_columns: Sequence[str] = (),
) -> Block:
    """With a `file_name` it has search, sorting and CSV export.

    A row follows `link`, completed with its values in `link_columns`. `filter_columns` are not shown, but a link to
    this table can use them.
    """
    keys = dict.fromkeys(
        filter(
            None, [*(key for column in columns for key in (column.key, column.shown)), *link_columns, *filter_columns]
        )
    )
    return {
        "type": "table",
        "label": label,
        "rows": len(frame),
        "columns": [column._asdict() for column in columns],
        "data": {key: _values(frame[key]) for key in keys},
        "fileName": file_name,
        "selectable": selectable,
        "controls": list(controls),
        "colors": colors and list(colors),
        "hints": hints and list(hints),
        "link": link,
        "linkColumns": list(link_columns),
    }


def tree(table: Block, parent: Ints, branches: int, opened: Sequence[int], bars: Mapping[str, str]) -> Block:
    """Makes a table's rows nest. Its first column holds their paths, and its second orders siblings.

    The rows from `branches` on are leaves. `bars` has the colour of each column that a row's bar is made of.
    """
    nesting = {"parent": parent.astype(np.int32), "branches": branches, "opened": list(opened), "bars": dict(bars)}
    return {**table, "tree": nesting}


def _values(column: "pd.Series[Any]") -> Any:
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(np.float64, na_value=np.nan)
    return column.astype(object).where(column.notna(), "").tolist()
