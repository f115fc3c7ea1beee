"""python -m workloads DIRECTORY MODULE.FUNCTION...

Each workload writes its capture and its `truth.json` to a directory of its own name.
"""

import importlib
import json
import os
import sys
from pathlib import Path

directory, *names = sys.argv[1:]
for name in names:
    module, function = name.rsplit(".", 1)
    logdir = Path(directory, name)
    truth = getattr(importlib.import_module(f"workloads.{module}"), function)(str(logdir))
    (logdir / "truth.json").write_text(json.dumps(truth, indent=1) + "\n")
os._exit(0)  # tf.data threads that call Python can hang an ordinary exit
