"""What the checks found, for a terminal, a notebook or code."""

import html
import re
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

OK, WARNING, FAILED, SKIPPED = "ok", "warning", "failed", "skipped"
_COLORS = {OK: "#1a9850", WARNING: "#b8860b", FAILED: "#d73027", SKIPPED: "gray"}


@dataclass(frozen=True)
class Check:
    check: str
    status: str
    detail: str
    fix: str = ""


@dataclass(frozen=True, repr=False)
class Checkup:
    checks: list[Check]

    @property
    def ok(self) -> bool:
        """Whether no check failed."""
        return all(check.status != FAILED for check in self.checks)

    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(map(asdict, self.checks))

    def __repr__(self) -> str:
        lines = []
        for check in self.checks:
            lines.append(f"{check.status:<8} {check.check:<14} {check.detail}")
            if check.fix:
                lines.append(f"{'':<23} Fix: {check.fix}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        def row(check: Check) -> str:
            status = f'<b style="color: {_COLORS[check.status]}">{check.status}</b>'
            words = _prose(check.detail) + (f"<br><b>Fix:</b> {_prose(check.fix)}" if check.fix else "")
            return "".join(f'<td style="text-align: left">{cell}</td>' for cell in (status, check.check, words))

        return f"<table>{''.join(f'<tr>{row(check)}</tr>' for check in self.checks)}</table>"


def _prose(text: str) -> str:
    # In an element of its own, a dollar sign starts no formula.
    return re.sub(r"`([^`]*)`", r"<code>\1</code>", html.escape(text))
