"""How a reader says that part of a capture is missing.

It is one of the capture's errors, so it also survives an export of the trace. Its remedy is on a second line.
"""

from collections.abc import Iterable

PARTIAL = "The capture is partial: "
PLANES_LOST = "Steps and their categories may be wrong, so no cause is diagnosed."


def partial_note(what: str, remedy: str) -> str:
    return f"{PARTIAL}{what}\n{remedy}"


def lacks_planes(errors: Iterable[str]) -> bool:
    """A device or the host's threads may be missing altogether, so what is left can seem idle or busy when it isn't."""
    return any(PLANES_LOST in error for error in errors)
