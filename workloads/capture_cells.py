"""`%%tfprof` in a real IPython shell."""

import os
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from workloads import Truth
from workloads.observing import outcome

_shell: Any = InteractiveShell.instance(colors="nocolor")
_shell.run_cell("%load_ext tfprof")


def _run(cell: str) -> Truth:
    results = []
    truth = outcome(lambda: results.append(_shell.run_cell(cell, store_history=True)))
    return {**truth, "success": results[0].success, "value": repr(results[0].result)}


def options(logdir: str) -> Truth:
    truth = _run(
        f'%%tfprof --logdir "{logdir}/my logs" --python --host-level 3 --html {logdir}/report.html -o found\n'
        "import tensorflow as tf\n"
        "def my_own_function(x):\n    return x + 1\n"
        "totals = [int(my_own_function(tf.constant(n))) for n in range(3)]\n"
        "sum(totals)"
    )
    namespace = _shell.user_ns
    return {**truth, "totals": namespace["totals"], "run": namespace["found"].run, "latest": _run("%tfprof")}


def failure(logdir: str) -> Truth:
    cell = "import tensorflow as tf\n\ntf.ones(3) + 1\nratio = 1 / 0"
    return {**_run(f"%%tfprof --logdir {logdir}\n{cell}"), "latest": _run("%tfprof")}


def limit(logdir: str) -> Truth:
    cell = f"import glob, time\nwhile not glob.glob('{logdir}/plugins/*/*/*'): time.sleep(0.01)\n'went on'"
    return _run(f"%%tfprof --logdir {logdir} --limit 0.1\n{cell}")


def jax_from_an_empty_kernel(logdir: str) -> Truth:
    """It must come first in its process."""
    os.environ.pop("KERAS_BACKEND", None)
    return _run(
        f"%%tfprof --logdir {logdir}\nimport os\nos.environ['KERAS_BACKEND'] = 'jax'\nimport keras\n"
        "float(keras.ops.sum(keras.ops.ones((64, 64)) @ keras.ops.ones((64, 64)))), keras.backend.backend()"
    )
