"""What the workloads that use our own capturing report about it."""

import io
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout

from workloads import Truth


def outcome(action: Callable[[], object]) -> Truth:
    """What it printed, and what it raised."""
    output, raised = io.StringIO(), ""
    with redirect_stdout(output), redirect_stderr(output):
        try:
            action()
        except (Exception, KeyboardInterrupt) as error:
            raised = f"{type(error).__name__}: {error}"
    return {"said": output.getvalue(), "raised": raised}
