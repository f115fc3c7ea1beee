"""A row of the table of speed targets."""

import time
from collections.abc import Callable, Iterable
from typing import NamedTuple


class Row(NamedTuple):
    what: str
    target: str
    measured: str
    met: bool


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def at_most(what: str, limit: float, unit: str, measured: dict[str, float]) -> Row:
    """`measured` has a figure for each case. The target is met if all of them meet it."""
    figures = "; ".join(f"{case} {float(f'{value:.3g}'):g} {unit}".strip() for case, value in measured.items())
    return Row(what, f"\N{LESS-THAN OR EQUAL TO} {limit:g} {unit}", figures, max(measured.values()) <= limit)


def print_rows(rows: Iterable[Row]) -> None:
    print("| What | Target | Measured | Met |\n|---|---|---|---|")
    for what, target, measured, met in rows:
        print(f"| {what} | {target} | {measured} | {'yes' if met else 'no'} |", flush=True)
