"""One row of `findings()`."""

from dataclasses import dataclass

HIGH, MEDIUM, LOW, INFO = "high", "medium", "low", "info"


@dataclass(frozen=True, kw_only=True)
class Finding:
    kind: str
    severity: str
    subject: str
    share_pct: float = float("nan")
    gain_pct: float = float("nan")
    """The step time saved if this time vanished and nothing else changed."""
    message: str
    fix: str
    """Code in it stands between backticks."""
    tab: str = ""
    """The tab with the evidence."""
    search: str = ""
    """What to look for there: in a table some text, and in the trace a step-time category."""
