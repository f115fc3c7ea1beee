"""Time to the overview beside XProf and xprof-rs: `python -m benchmarks.peers [LOGDIR]`."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from benchmarks.inputs import BUILD, recorded
from tfprof_widgets import list_runs, load
from tfprof_widgets.cli import DEMO

_XPROF = """
import glob, sys
from xprof.convert.raw_to_tool_data import xspace_to_tool_data
data, _ = xspace_to_tool_data(glob.glob(sys.argv[1] + "/**/*.xplane.pb", recursive=True), "overview_page", {})
sys.exit(not data)
"""

# A child's peak memory starts at its parent's, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""

_Measure = Callable[[Path], tuple[float, float | None]]
"""Seconds, and the peak megabytes of a whole process."""


def _install(*packages: str) -> Path:
    """Each peer gets an environment of its own, as their protobufs clash with TensorFlow's."""
    environment = BUILD / packages[0]
    if not environment.exists():
        uv = Path(__file__).parent.parent / "scripts" / "uv"
        subprocess.run([uv, "venv", "--quiet", environment], check=True)
        subprocess.run([uv, "pip", "install", "--quiet", "--python", environment, *packages], check=True)
    return environment / "bin"


def _process(*command: str | Path) -> _Measure:
    def measure(logdir: Path) -> tuple[float, float]:
        with tempfile.TemporaryDirectory() as caches:
            launch = [sys.executable, "-S", "-c", _LAUNCHER, *command, logdir]
            seconds, peak_mb = subprocess.check_output(launch, env={**os.environ, "TMPDIR": caches}).split()
        return float(seconds), float(peak_mb)

    return measure


def _in_kernel(logdir: Path) -> tuple[float, None]:
    began = time.perf_counter()
    profile = load(logdir, progress=lambda done, text: None)
    profile.overview(), profile.steps(), profile.op_stats()
    return time.perf_counter() - began, None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logdir", nargs="?", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    logdir = options.logdir or recorded("keras_fit.large")
    measures = {
        "ours, in a running kernel": _in_kernel,
        "ours, `tfprof summary`": _process(sys.executable, "-m", "tfprof_widgets", "summary"),
        "xprof-rs `get_overview`": _process(_install("xprof-rs") / "xprof-rs", "get_overview"),
        "XProf `overview_page`": _process(_install("xprof", "setuptools") / "python", "-c", _XPROF),
    }
    _in_kernel(DEMO)
    results: dict[str, list[tuple[float, float | None]]] = {name: [] for name in measures}
    for _ in range(options.rounds):
        for name, measure in measures.items():
            with tempfile.TemporaryDirectory() as directory:  # a fresh copy, so that no tool finds a cached result
                results[name].append(measure(Path(shutil.copytree(logdir, Path(directory, "logs")))))

    size_mb, events = list_runs(logdir)["size_bytes"].iloc[0] / 1e6, load(logdir).environment()["events"].sum()
    print(f"{size_mb:.0f} MB, {events:,} events, {os.cpu_count()} cores, {options.rounds} rounds\n")
    print("| Tool | Median | Range | Against ours in a kernel | Peak memory |\n|---|---|---|---|---|")
    ours_s = median(seconds for seconds, _ in next(iter(results.values())))
    for name, runs in results.items():
        times_s, peak_mb = [seconds for seconds, _ in runs], runs[-1][1]
        spread, memory = f"{min(times_s):.2f} to {max(times_s):.2f} s", f"{peak_mb:,.0f} MB" if peak_mb else ""
        print(f"| {name} | {median(times_s):.2f} s | {spread} | {median(times_s) / ours_s:.1f}x | {memory} |")


if __name__ == "__main__":
    main()
