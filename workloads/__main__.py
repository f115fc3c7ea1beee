"""python -m workloads DIRECTORY MODULE.FUNCTION...

Each workload writes its capture and its `truth.json` to a directory of its own name. The function `*` stands for
all the planted cases of a module.
"""

import importlib
import json
import os
import sys
from pathlib import Path

directory, *names = sys.argv[1:]
for name in names:
    module_name, wanted = name.rsplit(".", 1)
    module = vars(importlib.import_module(f"workloads.{module_name}"))
    for function in (
        [key for key, value in module.items() if "is_case" in getattr(value, "__dict__", ())]
        if wanted == "*"
        else [wanted]
    ):
        logdir = Path(directory, f"{module_name}.{function}")
        truth = module[function](str(logdir))
        (logdir / "truth.json").write_text(json.dumps(truth, indent=1) + "\n")
os._exit(0)  # tf.data threads that call Python can hang an ordinary exit
