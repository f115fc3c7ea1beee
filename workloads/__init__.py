"""Real training runs that record the captures used by the tests, the benchmark and the demo."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

Truth = dict[str, Any]
"""What a workload knows about its own run, measured with its own clock."""


def record(directory: Path, *names: str, timeout_s: float = 400) -> None:
    """Run the workloads named `module.function` in a process of their own, on the CPU."""
    subprocess.run(
        [sys.executable, "-m", "workloads", str(directory.resolve()), *names],
        cwd=Path(__file__).parent.parent,
        env={**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3", "CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"},
        timeout=timeout_s,
        check=True,
    )
