"""Whether a run became slower."""

import math
from typing import NamedTuple

import numpy as np

from tfprof_widgets.analysis.comparison.intervals import Change, change, mean, trimmed_mean
from tfprof_widgets.arrays import Floats

REGRESSED, IMPROVED = "regressed", "improved"
UNCHANGED = "unchanged"
"""No change past the threshold, and the interval leaves no room for a regression."""
INCONCLUSIVE = "inconclusive"
TOO_FEW_STEPS = "too few steps"


class Judgement(NamedTuple):
    verdict: str
    mean: Change
    typical: Change
    by_typical: bool
    """A few stalls left the mean in doubt, and the other steps decided."""

    @property
    def deciding(self) -> Change:
        return self.typical if self.by_typical else self.mean


def judge(before_ms: Floats, after_ms: Floats, threshold_pct: float) -> Judgement:
    overall, typical = (change(estimate(before_ms), estimate(after_ms)) for estimate in (mean, trimmed_mean))
    by_typical = (
        not overall.past_noise
        and typical.past_noise
        and abs(typical.change_pct) > threshold_pct
        # Time that only moved between steps, as when a stall is spread evenly, is no change.
        and overall.low_pct <= typical.change_pct <= overall.high_pct
        and overall.high_ms - overall.low_ms > 2 * (typical.high_ms - typical.low_ms)
        and _borne_out(typical, before_ms, after_ms, threshold_pct)
    )
    deciding = typical if by_typical else overall
    if math.isnan(overall.low_ms):
        verdict = TOO_FEW_STEPS
    elif deciding.past_noise and abs(deciding.change_pct) > threshold_pct:
        verdict = REGRESSED if deciding.change_ms > 0 else IMPROVED
    else:
        verdict = UNCHANGED if overall.high_pct <= threshold_pct else INCONCLUSIVE
    return Judgement(verdict, overall, typical, by_typical)


def _borne_out(typical: Change, before_ms: Floats, after_ms: Floats, threshold_pct: float) -> bool:
    """One stall may be chance. Several that cancel the change are part of the run."""
    old, new = (np.sort(times_ms)[:-1].mean() for times_ms in (before_ms, after_ms))
    return bool(np.sign(typical.change_ms) * (new - old) > old * threshold_pct / 100)
