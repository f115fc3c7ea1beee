"""Confidence intervals for a change in step time, where slow steps come in spells and a few are very slow."""

import math
from typing import NamedTuple

import numpy as np

from tfprof_widgets.arrays import Floats

CONFIDENCE_PCT = 95
FEWEST_STEPS = 5
TRIMMED_SHARE = 0.2
"""Of the steps, at each end."""

_FEWEST_WAVES = 4
_MOST_WAVES = 100
_MOST_CORRELATION = 0.9


class Estimate(NamedTuple):
    value: float
    variance: float
    """Of the value. NaN where there are too few steps to tell."""
    freedom: float
    steps: int


class Change(NamedTuple):
    before_ms: float
    after_ms: float
    change_ms: float
    low_ms: float
    high_ms: float
    change_pct: float
    low_pct: float
    high_pct: float

    @property
    def past_noise(self) -> bool:
        return self.low_ms > 0 or self.high_ms < 0


def mean(times_ms: Floats) -> Estimate:
    """Of consecutive steps.

    Its variance is the power of the series' slowest cosine waves (the equal-weighted cosine estimator). A slow spell
    adds to that, and a stall that the next steps make up for does not.
    """
    count = len(times_ms)
    value = float(times_ms.mean())
    if count < FEWEST_STEPS:
        return Estimate(value, math.nan, math.nan, count)
    deviations = times_ms - value
    waves = int(np.clip(0.4 * count ** (2 / 3), _FEWEST_WAVES, _MOST_WAVES))
    frequencies = np.pi * np.arange(1, waves + 1) / count
    transform = np.fft.rfft(deviations, 2 * count)[1 : waves + 1]
    power = 2 / count * np.mean((transform * np.exp(-0.5j * frequencies)).real ** 2)
    # In a short run even those waves are faster than a spell, and show only part of its power.
    correlation = _correlation(deviations)
    shown = np.mean((1 - correlation) ** 2 / (1 - 2 * correlation * np.cos(frequencies) + correlation**2))
    return Estimate(value, float(power / shown / count), waves, count)


def trimmed_mean(times_ms: Floats) -> Estimate:
    """Without the fastest and the slowest steps. Its variance is that of the winsorised series, as in Yuen's test."""
    cut = int(TRIMMED_SHARE * len(times_ms))
    kept = np.sort(times_ms)[cut : len(times_ms) - cut]
    winsorised = mean(times_ms.clip(kept[0], kept[-1]) * len(times_ms) / len(kept))
    return winsorised._replace(value=float(kept.mean()), freedom=min(winsorised.freedom, len(kept) - 1))


def change(before: Estimate, after: Estimate) -> Change:
    """Welch's interval for the difference and Fieller's for the ratio, which agree on whether there is a change."""
    variances = _variance_beside(before, after), _variance_beside(after, before)
    total = sum(variances)
    quantile = 0.0
    if total > 0:
        quantile = t_quantile(
            1 / ((variances[0] / total) ** 2 / before.freedom + (variances[1] / total) ** 2 / after.freedom)
        )
    old, new = before.value, after.value
    margin_ms = quantile * math.sqrt(total)
    ratios = [math.nan] * 3
    if old > 0:
        ratios = [new / old, *_ratio_limits(old, new, *(quantile**2 * variance for variance in variances))]
    differences = (new - old + side * margin_ms if side else new - old for side in (0, -1, 1))
    return Change(old, new, *differences, *(100 * (ratio - 1) for ratio in ratios))


def t_quantile(freedom: float) -> float:
    """Student's, for a two-sided interval. The angle `atan(t / sqrt(freedom))` has a density that is easy to sum."""
    edges = np.linspace(0, np.pi / 2, 2001)
    mass = np.append(0, np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1)))
    return math.sqrt(freedom) * math.tan(np.interp(CONFIDENCE_PCT / 100, mass / mass[-1], edges))


def _correlation(deviations: Floats) -> float:
    """Between neighbouring steps, without the bias of a short series, and half a standard error on the safe side."""
    if not (energy := deviations @ deviations):
        return 0
    seen = deviations[1:] @ deviations[:-1] / energy
    count = len(deviations)
    return float(np.clip(seen + (1 + 3 * seen) / count + 0.5 / math.sqrt(count), 0, _MOST_CORRELATION))


def _variance_beside(own: Estimate, other: Estimate) -> float:
    """A short run may have missed the rare stalls that a longer one shows, so it is taken to be nearly as unsteady."""
    if own.steps >= other.steps or not other.value or math.isnan(own.variance):
        return own.variance
    return max(own.variance, other.variance * (own.value / other.value) ** 2 * (other.steps / own.steps - 1))


def _ratio_limits(old: float, new: float, old_margin_squared: float, new_margin_squared: float) -> tuple[float, float]:
    if math.isnan(old_margin_squared + new_margin_squared):
        return math.nan, math.nan
    old_room, new_room = old**2 - old_margin_squared, new**2 - new_margin_squared
    root = old * new + math.sqrt(max(old**2 * new_margin_squared + old_margin_squared * new_room, 0))
    return new_room / root if new_room > 0 else 0, root / old_room if old_room > 0 else math.inf
