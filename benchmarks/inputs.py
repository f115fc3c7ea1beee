"""The large captures that the benchmarks run on. They are made once and kept in build/."""

from pathlib import Path

from workloads import record

BUILD = Path(__file__).parent.parent / "build" / "benchmarks"


def recorded(workload: str) -> Path:
    if not (BUILD / workload / "truth.json").exists():
        record(BUILD, workload, timeout_s=900)
    return BUILD / workload
