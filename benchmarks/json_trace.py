"""Time and peak memory on a 200 MB PyTorch trace, on Linux: `python -m benchmarks.json_trace`.

Each library that is installed parses the file in a process of its own.
"""

import gzip
import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from benchmarks.inputs import BUILD

_SAMPLE = Path(__file__).parent.parent / "tests" / "traces" / "torch_loops.slow_loader"
_SIZE_BYTES = 200 * 10**6
_ROUNDS = 3
_COUNTERS = "External id", "Ev Idx", "Sequence number"
_CASES = {
    "`json.loads`": ("json", "json.loads(data)"),
    "`ujson.loads`": ("ujson", "ujson.loads(data)"),
    "`orjson.loads`": ("orjson", "orjson.loads(data)"),
    "`simdjson`, its own tree only": ("simdjson", "simdjson.Parser().parse(data)"),
    "`msgspec`, to Python objects": ("msgspec", "msgspec.json.decode(data)"),
    "`msgspec`, in batches to columns": (
        "tfprof_widgets.read.json_trace.records",
        "tfprof_widgets.read.json_trace.records.read_records(data)",
    ),
    "`load` and `findings()`, from the file": ("tfprof_widgets.profile", "tfprof_widgets.load(path).findings()"),
}
_MEASURE = """
import re, sys, time, {module}
path = sys.argv[1]
data = open(path, "rb").read() if "data" in {statement!r} else None
began = time.perf_counter()
kept = {statement}
print(time.perf_counter() - began, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def _large_trace() -> Path:
    """The tests' recorded trace again and again, each time later and with new ids."""
    path = BUILD / "large.pt.trace.json"
    if not path.exists():
        BUILD.mkdir(parents=True, exist_ok=True)
        events = json.loads(gzip.decompress(next(_SAMPLE.glob("*.gz")).read_bytes()))["traceEvents"]
        length_us = max(event["ts"] for event in events) - min(event["ts"] for event in events)
        with path.open("w") as file:
            file.write('{"deviceProperties": [], "traceEvents": [')
            while file.tell() < _SIZE_BYTES:
                file.write(json.dumps(events)[1:-1] + ",\n")
                for event in events:
                    event["ts"] = round(event["ts"] + length_us, 3)
                    for key in set(_COUNTERS) & set(event.get("args", ())):
                        event["args"][key] += len(events)
            file.write("{}]}")
    return path


def main() -> None:
    path = _large_trace()
    print("| Reading | Time | Peak memory |\n|---|---|---|")
    for label, (module, statement) in _CASES.items():
        if find_spec(module):
            command = [sys.executable, "-c", _MEASURE.format(module=module, statement=statement), str(path)]
            rounds = [subprocess.check_output(command, text=True).split() for _ in range(_ROUNDS)]
            seconds, peak_kib = min((float(time_s), int(peak)) for time_s, peak in rounds)
            print(f"| {label} | {seconds:.1f} s | {peak_kib * 1024 / 1e6:,.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
