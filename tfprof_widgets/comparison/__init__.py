"""`compare`, and the `Comparison` that answers each question about two runs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import pandas as pd

from tfprof_widgets.analysis.comparison.costs import cost_changes
from tfprof_widgets.analysis.comparison.intervals import FEWEST_STEPS
from tfprof_widgets.analysis.comparison.side import Side
from tfprof_widgets.analysis.comparison.tables import memory_changes, step_changes
from tfprof_widgets.analysis.comparison.unit import CAPTURE, BatchSizes, common_unit
from tfprof_widgets.analysis.comparison.verdict import REGRESSED, TOO_FEW_STEPS, Judgement, judge
from tfprof_widgets.analysis.comparison.work_changes import kernel_changes, layer_changes, op_changes
from tfprof_widgets.errors import ProfileError
from tfprof_widgets.files import write_whole
from tfprof_widgets.profile import Profile, load
from tfprof_widgets.read.location import PathLike, StorageOptions
from tfprof_widgets.views.comparison import words

THRESHOLD_PCT = 5


def compare(
    before: Profile | PathLike,
    after: Profile | PathLike | None = None,
    *,
    threshold_pct: float = THRESHOLD_PCT,
    before_run: str | None = None,
    after_run: str | None = None,
    batch_sizes: Sequence[int] | None = None,
    storage_options: StorageOptions | None = None,
    client: Any = None,
) -> Comparison:
    """Compare the steady steps of two runs.

    Args:
        before: a `Profile`, or anything that `load` takes.
        after: likewise. Without it both runs are below `before`: by default the newest, and the one before that.
        threshold_pct: a slowdown up to this is no regression.
        before_run: a name from `list_runs`, as is `after_run`. By default, the newest.
        batch_sizes: before and after, in place of those that the captures record.
        storage_options: as for `load`, as is `client`.

    Raises:
        ProfileError: a run cannot be found or read, or an option is out of range.
    """
    if not (isinstance(threshold_pct, Real) and 0 <= threshold_pct < math.inf):
        raise ProfileError(f"The threshold must be a percentage of 0 or more, not {threshold_pct!r}.")
    if batch_sizes is not None and not (
        isinstance(batch_sizes, Sequence)
        and len(batch_sizes) == 2
        and all(isinstance(size, Integral) and size > 0 for size in batch_sizes)
    ):
        raise ProfileError(f"The batch sizes must be two whole numbers above 0, not {batch_sizes!r}.")
    options = {"storage_options": storage_options, "client": client}
    new = _open(before if after is None else after, after_run, **options)
    if after is None and before_run is None:
        earlier = new.runs[new.runs.index(new.run) + 1 :]
        if not earlier:
            raise ProfileError(f"{new.path} has no run before {new.run!r}. Give a second path to compare it with.")
        before_run = earlier[0]
    return Comparison(_open(before, before_run, **options), new, threshold_pct, batch_sizes)


def _open(source: Profile | PathLike, run: str | None, **options: Any) -> Profile:
    if not isinstance(source, Profile):
        return load(source, run=run, **options)
    return source if run in (None, source.run) else source.open_run(run)


class Comparison:
    """Two runs. Times are for the same amount of work in both, which `per` names."""

    def __init__(
        self, before: Profile, after: Profile, threshold_pct: float, batch_sizes: Sequence[int] | None
    ) -> None:
        self.before, self.after = before, after
        self.threshold_pct = threshold_pct
        self.given_batch_sizes = batch_sizes
        self.sides: tuple[Side, Side] = before.side(), after.side()
        recorded = [side.batch_size for side in self.sides]
        old, new = batch_sizes or recorded
        self.batch_sizes: BatchSizes = old, new
        self.unit = common_unit(*self.sides, self.batch_sizes)

    def __repr__(self) -> str:
        return f"<Comparison: {self.summary}>"

    @property
    def per(self) -> str:
        """`step`; `batch` or `N examples` where the runs' steps do different amounts; `capture` without steps."""
        return self.unit.name

    @property
    def verdict(self) -> str:
        """`regressed`, `improved`, `unchanged`, `inconclusive` or `too few steps`."""
        return self.judgement.verdict if self.is_judged else TOO_FEW_STEPS

    @property
    def regressed(self) -> bool:
        """Whether it became slower by more than both the threshold and the noise."""
        return self.verdict == REGRESSED

    @property
    def summary(self) -> str:
        """What changed, in one sentence."""
        return words.summary(self)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What else differs between the runs, or limits the comparison."""
        return tuple(words.notes(self))

    def steps(self) -> pd.DataFrame:
        """The change in the total, and in each category that adds up to it, with 95% confidence intervals."""
        return self._steps.copy()

    def ops(self) -> pd.DataFrame:
        """The change in each op's self time, the largest first."""
        return self._ops.copy()

    def layers(self) -> pd.DataFrame:
        """The change in each name scope's time, the largest first."""
        return self._layers.copy()

    def kernels(self) -> pd.DataFrame:
        """The change in each GPU kernel's time, the largest first."""
        return self._kernels.copy()

    def memory(self) -> pd.DataFrame:
        """The change in each allocator's peak."""
        return memory_changes(self.before.memory_summary(), self.after.memory_summary())

    def costs(self) -> pd.DataFrame:
        """The change in what is paid once, and in each epoch, beside the steady steps."""
        return self._costs.copy()

    def to_markdown(self) -> str:
        """A comment for a pull request."""
        from tfprof_widgets.views.comparison.digest import markdown

        return markdown(self)

    def export_html(self, path: PathLike) -> Path:
        """Write the widget as one file that needs no kernel and no network."""
        from tfprof_widgets.report import comparison_report

        return write_whole(path, comparison_report(self))

    def _ipython_display_(self, **kwargs: Any) -> None:
        from tfprof_widgets.comparison.widget import ComparisonWidget

        ComparisonWidget(self)._ipython_display_(**kwargs)

    def _repr_html_(self) -> str:
        """For notebooks without IPython."""
        from tfprof_widgets.views.comparison.digest import digest

        return digest(self).html()

    # The rest serves the views, and may change.

    @property
    def is_judged(self) -> bool:
        return min(side.steady_steps for side in self.sides) >= FEWEST_STEPS

    @cached_property
    def times(self) -> list[pd.DataFrame]:
        """Each run's compared steps, per unit."""
        if self.per == CAPTURE:
            return [side.whole_capture for side in self.sides]
        return [side.steps / units for side, units in zip(self.sides, self.unit.in_a_step, strict=True)]

    @cached_property
    def judgement(self) -> Judgement:
        old, new = (times["total_ms"].to_numpy(float) for times in self.times)
        return judge(old, new, self.threshold_pct)

    @cached_property
    def _steps(self) -> pd.DataFrame:
        return step_changes(self.times[0], self.times[1], self.judgement, judged=self.is_judged)

    @cached_property
    def _ops(self) -> pd.DataFrame:
        return op_changes(self.sides, self.unit)

    @cached_property
    def _layers(self) -> pd.DataFrame:
        return layer_changes(self.sides, self.unit)

    @cached_property
    def _kernels(self) -> pd.DataFrame:
        return kernel_changes(self.sides, self.unit)

    @cached_property
    def _costs(self) -> pd.DataFrame:
        return cost_changes(*self.sides)
