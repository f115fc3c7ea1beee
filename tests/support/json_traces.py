"""Small JSON traces, written as PyTorch's profiler writes them. Times are in microseconds."""

import itertools
import json

from tfprof_widgets import load

FETCH = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"
WORKER_FETCH = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"
MAIN, AUTOGRAD = 100, 101
CAPACITY = 16 * 2**30


class TorchTrace:
    def __init__(self):
        self.events = []
        self._ids = itertools.count(1)

    def event(self, cat, name, ts, dur, tid=MAIN, pid=MAIN, **args):
        args["Ev Idx"] = len(self.events)
        self.events.append(
            {"ph": "X", "cat": cat, "name": name, "pid": pid, "tid": tid, "ts": ts, "dur": dur, "args": args}
        )

    def note(self, name, ts, dur, tid=MAIN):
        self.event("user_annotation", name, ts, dur, tid)

    def op(self, name, ts, dur, tid=MAIN):
        self.event("cpu_op", name, ts, dur, tid)

    def launch(self, op, ts, kernel, kernel_ts, kernel_dur, tid=MAIN, stream=7, cat="kernel"):
        """An op of 10 µs that launches one kernel or copy."""
        correlation = next(self._ids)
        shape = {"grid": [8, 2, 1], "block": [128, 1, 1], "registers per thread": 32, "shared memory": 1024}
        self.op(op, ts, 10, tid)
        self.event("cuda_runtime", "cudaLaunchKernel", ts + 2, 5, tid, correlation=correlation)
        self.event(cat, kernel, kernel_ts, kernel_dur, stream, 1, correlation=correlation, **shape)

    def memory(self, ts, change, total, address=0, name="[memory]"):
        args = {"Device Type": 1, "Device Id": 1, "Addr": address, "Bytes": change, "Total Allocated": total}
        self.events.append({"ph": "i", "s": "t", "name": name, "pid": MAIN, "tid": MAIN, "ts": ts, "args": args})

    def save(self, path, **header):
        devices = [{"id": number, "name": "NVIDIA H100", "totalGlobalMem": CAPACITY} for number in range(2)]
        on_gpu = any(event["pid"] == 1 for event in self.events)
        path.write_text(json.dumps({"deviceProperties": devices * on_gpu, "traceEvents": self.events} | header))
        return path

    def load(self, directory, **header):
        return load(self.save(directory / "worker.pt.trace.json", **header))
