"""Numbers as people read them: about three significant digits, with a unit."""

import math

UNKNOWN = "\N{EN DASH}"


def _fixed(value: float, decimals: int) -> str:
    """A tie rounds away from zero, as it does in the page's tables."""
    return f"{math.nextafter(value, 2 * value):,.{decimals}f}"


def number(value: float) -> str:
    if not math.isfinite(value):
        return UNKNOWN
    decimals = 0 if value == 0 else max(0, 2 - math.floor(math.log10(abs(float(f"{value:.3g}")))))
    return _fixed(value, min(decimals, 3))


def duration(milliseconds: float) -> str:
    if not math.isfinite(milliseconds):
        return UNKNOWN
    if abs(milliseconds) >= 999.5:
        return f"{number(milliseconds / 1000)} s"
    if 0 < abs(milliseconds) < 0.9995:
        return f"{number(milliseconds * 1000)} \N{MICRO SIGN}s"
    return f"{number(milliseconds)} ms"


def size(size_bytes: float) -> str:
    if not math.isfinite(size_bytes):
        return UNKNOWN
    power = min(int(math.log2(max(abs(size_bytes), 1)) / 10), 4)
    return (
        f"{number(size_bytes / 1024**power)} {('', 'Ki', 'Mi', 'Gi', 'Ti')[power]}B"
        if power
        else f"{size_bytes:,.0f} B"
    )


def share(percent: float, decimals: int = 1) -> str:
    return f"{_fixed(percent, decimals)}%" if math.isfinite(percent) else UNKNOWN


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('ch') else 's'}"
