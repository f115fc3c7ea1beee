"""A comparison without a browser: for the terminal, a notebook that has no kernel, and a pull request."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from tfprof_widgets.text import one_line
from tfprof_widgets.units import UNKNOWN, duration, share, size
from tfprof_widgets.views import blocks
from tfprof_widgets.views.blocks import Block, Column
from tfprof_widgets.views.comparison.overview import costs_table, memory_table, parts_table, runs_table
from tfprof_widgets.views.comparison.tabs import TIMES, WORKS, title, turnover
from tfprof_widgets.views.comparison.words import basis, quoted, signed
from tfprof_widgets.views.summary import Digest

if TYPE_CHECKING:
    from tfprof_widgets.comparison import Comparison

_TOP_ROWS = 8
_LONGEST_NAME = 160
_AMOUNTS: dict[str, Callable[[Any], str]] = {
    "us": lambda value: duration(value / 1000),
    "ms": duration,
    "pct": share,
    "bytes": size,
}
_FORMATS: dict[str, Callable[[Any], str]] = {
    **_AMOUNTS,
    **{f"+{name}": partial(signed, written=written) for name, written in _AMOUNTS.items()},
    "flag": lambda value: {0: "no", 1: "yes"}.get(value, UNKNOWN),
    "text": str,
}


def digest(comparison: Comparison) -> Digest:
    sentences = [blocks.verdict("", sentence) for sentence in (comparison.summary, *comparison.notes)]
    tables = [(heading, _cells(table, one_line)) for heading, table in _tables(comparison)]
    return Digest(title(comparison), sentences, tables)


def markdown(comparison: Comparison) -> str:
    """The verdict and the times stay in sight, and the rest folds away."""
    (heading, times), *others = ((heading, _markdown_table(table)) for heading, table in _tables(comparison))
    paragraphs = [
        f"**{comparison.summary}**",
        *(f"> {note}" for note in comparison.notes),
        f"{heading}:",
        times,
        *(f"<details><summary>{heading}</summary>\n\n{table}\n\n</details>" for heading, table in others),
    ]
    return "\n\n".join(paragraphs) + "\n"


def _tables(comparison: Comparison) -> Iterator[tuple[str, Block]]:
    """Only columns of the format `name` hold a capture's text."""
    tables = {
        f"Time ({basis(comparison)})": parts_table(comparison),
        "Beside the steady steps": costs_table(comparison),
        "Peak memory": memory_table(comparison.memory()),
    }
    for name, work in WORKS.items():
        if len(rows := work.rows(comparison)):
            columns = [Column("short", "Name", "name"), *[Column("side", "Side")] * ("side" in rows), *TIMES]
            tables[f"{name} that changed most ({turnover(rows)})"] = blocks.table(rows.head(_TOP_ROWS), columns, name)
    tables["Runs"] = runs_table(comparison)
    return ((heading, table) for heading, table in tables.items() if table["type"] == "table")


def _cells(table: Block, inert: Callable[[str], str]) -> pd.DataFrame:
    formats = {**_FORMATS, "name": lambda name: inert(_shortened(name))}
    return pd.DataFrame(
        {column["label"]: map(formats[column["format"]], table["data"][column["key"]]) for column in table["columns"]}
    )


def _shortened(name: str) -> str:
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}\N{HORIZONTAL ELLIPSIS}{name[-half:]}"


def _markdown_table(table: Block) -> str:
    # Even in a code span a pipe ends its cell, and parsers disagree on one that follows a backslash.
    cells = _cells(table, lambda name: re.sub(r"\\(?=\|)", r"\\x5c", quoted(name)).replace("|", "\\|"))
    rules = [":--" if column["format"] in ("text", "name", "flag") else "--:" for column in table["columns"]]
    return "\n".join(f"| {' | '.join(row)} |" for row in (list(cells.columns), rules, *cells.to_numpy().tolist()))
