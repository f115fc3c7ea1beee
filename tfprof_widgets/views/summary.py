"""The Overview without a browser: for the terminal, and for a notebook that has no kernel."""

from __future__ import annotations

import html
import io
import re
import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tfprof_widgets.text import printable
from tfprof_widgets.units import duration, share
from tfprof_widgets.views.blocks import Block
from tfprof_widgets.views.overview import overview

if TYPE_CHECKING:
    from tfprof_widgets.profile import Profile

_FORMATS = {"ms": duration, "pct": share}


@dataclass
class Digest:
    title: str
    findings: list[Block]
    tables: list[tuple[str, pd.DataFrame]]
    """Each has a heading. Blank column names mean that it needs none."""

    def print(self, console: Console) -> None:
        console.print(Text(printable(self.title), "dim"))
        for finding in self.findings:
            console.print()
            console.print(Text(printable(finding["message"]), "bold"))
            if finding["fix"]:
                console.print(Text(printable(f"Next step: {finding['fix']}")))
            if gain := finding.get("gain"):
                console.print(Text(f"{gain['headline']} {gain['detail']} {finding['assumption']}"))
            if finding["leads"] and finding.get("code"):
                console.print(Text(textwrap.indent(finding["code"], "    "), "cyan"), soft_wrap=True)
        for heading, cells in self.tables:
            console.print()
            console.print(Text(heading, "bold"))
            console.print(_terminal_table(cells))

    def text(self) -> str:
        console = Console(file=(text := io.StringIO()), width=110, force_jupyter=False, color_system=None)
        self.print(console)
        return text.getvalue()

    def html(self) -> str:
        parts = [f"<p>{html.escape(self.title)}</p>"]
        for finding in self.findings:
            message, fix = (
                re.sub("`([^`]*)`", r"<code>\1</code>", html.escape(finding[key])) for key in ("message", "fix")
            )
            parts.append(f"<p><b>{message}</b>{fix and '<br>Next step: '}{fix}</p>")
            if gain := finding.get("gain"):
                parts.append(f"<p>{gain['headline']} {gain['detail']}</p>")
            if finding["leads"] and finding.get("code"):
                parts.append(f"<pre>{html.escape(finding['code'])}</pre>")
        for heading, cells in self.tables:
            table = cells.to_html(index=False, header=_has_header(cells), border=0)
            parts.append(f"<h4>{html.escape(heading)}</h4>{table}")
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


class Summary(Digest):
    def __init__(self, profile: Profile, host: str | None = None) -> None:
        super().__init__(f"Run {profile.run}", [], [])
        for block in overview(profile, host, charts=False)["blocks"]:
            if block["type"] == "finding":
                self.findings.append(block)
            elif block["type"] == "figures":
                rows = [(item["label"], item["value"], item["detail"]) for item in block["items"]]
                self.tables.append(("Headline", pd.DataFrame(rows, columns=["", " ", "  "])))
            elif block["title"] == "Whole capture":
                parts = profile.capture_time(host)
                columns = {"Part": parts["label"], "Cost": parts["cost"], "Time": parts["time_ms"].map(duration)}
                self._add(block, pd.DataFrame({**columns, "Share": parts["share_pct"].map(share)}))
            elif block["children"][0]["type"] == "chart":
                self.title += f": {block['note']}"
            else:
                self._add(block, _cells(block["children"][0]))

    def _add(self, card: Block, cells: pd.DataFrame) -> None:
        self.tables.append((card["title"] + (f" ({card['note']})" if card["note"] else ""), cells))


def _cells(block: Block) -> pd.DataFrame:
    if block["type"] == "facts":
        return pd.DataFrame(block["items"], columns=["", " "])
    if block["type"] == "empty":
        return pd.DataFrame({"": [block["message"]]})
    formats: Any = _FORMATS
    return pd.DataFrame(
        {
            column["label"]: map(formats.get(column["format"], str), block["data"][column["key"]])
            for column in block["columns"]
        }
    )


def _has_header(cells: pd.DataFrame) -> bool:
    return bool(cells.columns[0])


def _terminal_table(cells: pd.DataFrame) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, show_header=_has_header(cells), header_style="dim")
    for name in cells.columns:
        numeric = cells[name].str.fullmatch(r"[-+]?[\d.,]+ ?(%|.?s|.?.?B)|\N{EN DASH}").all()
        table.add_column(name, justify="right" if numeric else "left", no_wrap=bool(numeric), overflow="fold")
    for row in cells.itertuples(index=False):
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table
