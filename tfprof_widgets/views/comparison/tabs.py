"""The tabs of a comparison, and how a request from the front end is answered."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from tfprof_widgets.analysis.comparison.work_changes import NEW, VANISHED
from tfprof_widgets.model.scopes import BACKWARD, FORWARD, OPTIMIZER
from tfprof_widgets.text import short_kernel_name
from tfprof_widgets.views import blocks
from tfprof_widgets.views.blocks import Block, Column
from tfprof_widgets.views.comparison import charts
from tfprof_widgets.views.comparison.overview import overview
from tfprof_widgets.views.comparison.words import basis
from tfprof_widgets.views.findings import marked_partial

if TYPE_CHECKING:
    from tfprof_widgets.comparison import Comparison

_BARS = 10
TIMES = (
    Column("before_us", "Before", "us"),
    Column("after_us", "After", "us"),
    Column("change_us", "Change", "+us"),
    Column("change_pct", "Relative", "+pct"),
    Column("status", "Status", help="Whether it ran in both runs' compared steps, or is new or has vanished"),
)
_NO_OPS = "Neither capture has op events. The Op stats tab of either says how to record them."
_NAME = Column("name", "Name", "name", shown="short")
_PASSES = [
    Column(f"change_{part}_us", part.capitalize(), "+us", "Its part of the change")
    for part in (FORWARD, BACKWARD, OPTIMIZER)
]


class Work(NamedTuple):
    """A table of changes by name."""

    method: str
    columns: Sequence[Column]
    why_empty: str
    shorten: Callable[[str], str] = str

    def rows(self, comparison: Comparison) -> pd.DataFrame:
        rows: pd.DataFrame = getattr(comparison, self.method)()
        renamed = rows["before_name"].where(rows["before_name"] != rows["name"])
        return rows.assign(short=rows["name"].map(self.shorten), before_name=renamed)

    def view(self, comparison: Comparison) -> Block:
        rows, heading, code = self.rows(comparison), self.method.capitalize(), f"comparison.{self.method}()"
        if rows.empty:
            return blocks.view([blocks.card(heading, blocks.empty(self.why_empty))], code)
        top = rows.head(_BARS)
        sides = top["side"] if "side" in top and top["side"].nunique() > 1 else None
        bars = blocks.chart(
            charts.changes(
                (top["short"] if sides is None else top["short"] + " on " + sides).tolist(), top["change_us"] / 1000
            ),
            f"The {self.method} that changed most",
            link={"tab": heading},
            points={"name": top["name"].tolist()},
        )
        renamed = [Column("before_name", "Name before", "name")] * bool(rows["before_name"].notna().any())
        table = blocks.table(rows, [*self.columns, *renamed], heading, file_name=f"{self.method}_changes.csv")
        cards = [
            blocks.card("Largest changes", bars, note=f"{basis(comparison)}; summed over threads and devices"),
            blocks.card(heading, table, note=turnover(rows)),
        ]
        return blocks.view(cards, code)


def turnover(rows: pd.DataFrame) -> str:
    return ", ".join(
        [f"{len(rows):,} in all", *(f"{(rows['status'] == kind).sum():,} {kind}" for kind in (NEW, VANISHED))]
    )


WORKS = {
    "Ops": Work("ops", (Column("side", "Side"), _NAME, *TIMES, Column("type", "Type")), _NO_OPS),
    "Layers": Work("layers", (Column("side", "Side"), _NAME, *TIMES, *_PASSES), _NO_OPS),
    "Kernels": Work(
        "kernels",
        (
            _NAME,
            *TIMES,
            Column("before_count", "Launches before", "number"),
            Column("after_count", "Launches after", "number"),
        ),
        "Neither run launched a GPU kernel in its compared steps. The work of a CPU or a TPU is under Ops.",
        short_kernel_name,
    ),
}
TABS: dict[str, Callable[[Comparison], Block]] = {
    "Overview": overview,
    **{name: work.view for name, work in WORKS.items()},
}


def title(comparison: Comparison) -> str:
    return f"Comparison of {comparison.before.run} and {comparison.after.run}"


def outline(comparison: Comparison, paths: tuple[str, str]) -> dict[str, Any]:
    """It has no runs or hosts to choose from."""
    options = {
        "before_run": comparison.before.run,
        "after_run": comparison.after.run,
        "threshold_pct": comparison.threshold_pct,
        "batch_sizes": comparison.given_batch_sizes,
    }
    arguments = [*map(repr, paths), *(f"{name}={value!r}" for name, value in options.items() if value is not None)]
    return {
        "tabs": [{"name": name, "parameters": []} for name in TABS],
        "hosts": [],
        "runs": [],
        "setup": f"from tfprof_widgets import compare\n\ncomparison = compare({', '.join(arguments)})",
    }


def answer(comparison: Comparison, name: str) -> Block:
    """A view that fails reports its error, and leaves the others working."""
    try:
        view = TABS[name](comparison)
        for whose, profile in (("After: ", comparison.after), ("Before: ", comparison.before)):
            view = marked_partial(view, profile.missing_parts(), whose) if name in WORKS else view
        return view
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}
