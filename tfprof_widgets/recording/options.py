"""What to trace, checked before any training starts."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from tfprof_widgets.errors import ProfileError

LOGDIR = "logs"
LIMIT_S = 60.0
"""The profiler keeps every event in memory until it stops."""


@dataclass(frozen=True)
class Levels:
    host_tracer_level: int = 2
    device_tracer_level: int = 1
    python_tracer_level: int = 0

    def __post_init__(self) -> None:
        check_integer("The host tracer level", self.host_tracer_level, 1, 3)
        check_integer("The device tracer level", self.device_tracer_level, 0, 1)
        check_integer("The Python tracer level", self.python_tracer_level, 0, 1)


def check_integer(what: str, value: object, least: int, most: float = math.inf) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        bounds = f"of {least} or more" if most == math.inf else f"from {least} to {most}"
        raise ProfileError(f"{what} must be a whole number {bounds}, not {value!r}.")


def checked_limit(limit_s: object) -> float:
    if limit_s is None:
        return math.inf
    if not (isinstance(limit_s, Real) and float(limit_s) > 0):
        raise ProfileError(f"The limit must be more than 0 seconds, not {limit_s!r}.")
    return float(limit_s)
