"""One row of `findings()`."""

from dataclasses import dataclass
from math import nan
from typing import NamedTuple

HIGH, MEDIUM, LOW, INFO = "high", "medium", "low", "info"
OVERVIEW, OP_STATS, TRACE, KERNELS, POD, DATA = "Overview", "Op stats", "Trace", "Kernels", "Pod", "tf.data"
AT_BEST = "At best:"
"""How an assumption begins if the gain is a bound, not a forecast."""


class Remedy(NamedTuple):
    fix: str
    """Code in it stands between backticks."""
    code: str = ""
    """To paste. It never holds text from a capture."""
    assumption: str = ""
    """What the predicted gain rests on."""


@dataclass(frozen=True, kw_only=True)
class Finding:
    kind: str
    severity: str
    subject: str
    share_pct: float = nan
    gain_pct: float = nan
    gain_ms: float = nan
    predicted_step_ms: float = nan
    epoch_gain_ms: float = nan
    message: str
    fix: str
    code: str = ""
    assumption: str = ""
    tab: str = ""
    """The tab with the evidence."""
    search: str = ""
    """What to look for there: text in a table, a step-time category in the trace, or a stage's long name."""
    host: str | None = None
    step: int | None = None
    """A step of `host` that shows it."""
