"""The amount of work that two runs' times are given for, so that it is the same in both."""

from typing import NamedTuple

from tfprof_widgets.analysis.comparison.side import Side
from tfprof_widgets.units import counted

STEP, BATCH, CAPTURE = "step", "batch", "capture"

BatchSizes = tuple[int | None, int | None]


class Unit(NamedTuple):
    name: str
    """It follows "per"."""
    in_a_step: tuple[float, float] = (1, 1)
    """Of each run."""


def common_unit(before: Side, after: Side, batch_sizes: BatchSizes) -> Unit:
    if not (before.training and after.training):
        return Unit(CAPTURE)
    (old_size, new_size), old, new = batch_sizes, before.batches, after.batches
    # Where only one run batches its dataset, the other's fetches may be single examples.
    if not (old and new and bool(old_size) == bool(new_size)):
        old = new = 1
    if old_size and new_size and old_size != new_size:
        return Unit(counted(old_size, "example"), (old, new * new_size / old_size))
    return Unit(STEP) if old == new else Unit(BATCH, (old, new))
