import time
from collections.abc import Callable


def timed_steps(step: Callable[[], object], count: int) -> list[float]:
    """Call `step` `count` times and return each call's milliseconds."""
    times = []
    for _ in range(count):
        began = time.perf_counter()
        step()
        times.append((time.perf_counter() - began) * 1e3)
    return times
