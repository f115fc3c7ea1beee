"""Independent passes over columns, side by side. NumPy lets go of the GIL in them."""

import operator
from collections.abc import Callable
from typing import Any

from tfprof_widgets.arrays import in_threads


def together(*tasks: Callable[[], Any]) -> list[Any]:
    """Each task's result. List the longest first."""
    return in_threads(operator.call, tasks)
