"""Choosing one of a table's memories or pipelines, which several hosts may each have."""

from typing import Any

import pandas as pd

from tfprof_widgets.errors import unknown_choice


def qualified(table: pd.DataFrame, column: str) -> list[str]:
    return [f"{host}/{name}" for host, name in zip(table["host"], table[column], strict=True)]


def chosen_row(table: pd.DataFrame, column: str, wanted: str | None) -> "pd.Series[Any]":
    """By `host/name`; else the first with that name, as after a change of host; by default the first of all."""
    name = wanted and wanted.rpartition("/")[2]
    for matches in ([key == wanted for key in qualified(table, column)], (table[column] == name) | (wanted is None)):
        if any(matches):
            return table[matches].iloc[0]
    raise unknown_choice(column, wanted, dict.fromkeys(table[column]))
