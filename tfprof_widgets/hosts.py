"""Reading a run's hosts, and keeping as many of their events in memory as is reasonable."""

import os
import threading
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, TypeVar

from tfprof_widgets.analysis.data.tables import data_tables
from tfprof_widgets.analysis.kernel_stats import hlo_times, kernel_times
from tfprof_widgets.analysis.memory.allocators import find_allocators
from tfprof_widgets.analysis.pod import worker_times
from tfprof_widgets.analysis.summary import HostSummary, summarize
from tfprof_widgets.analysis.trace.timeline import Timeline, build_timeline
from tfprof_widgets.errors import ProfileError
from tfprof_widgets.model.host import Host, build_host
from tfprof_widgets.progress import Progress
from tfprof_widgets.read.runs import HostFile
from tfprof_widgets.read.xspace import read_xspace

KEPT_FILE_BYTES = 512 * 2**20
"""Events are kept for this much of the files, and always for the host that was used last."""

_READ_AT_ONCE_BYTES = 256 * 2**20
_ONE_CAPTURE_NS = 3600 * 10**9
_PROGRESS_INTERVAL_S = 0.4
_QUESTIONS = data_tables, kernel_times, hlo_times, find_allocators, worker_times
_Answer = TypeVar("_Answer")
_STAGES = "Reading", "Decoding", "Finding the steps of", "Summarising"


@dataclass
class _Kept:
    model: Host
    data: bytes
    timeline: Timeline | None = None


class Hosts:
    def __init__(self, files: Sequence[HostFile], progress: Progress) -> None:
        self.summaries: dict[str, HostSummary] = {}
        self.unreadable: dict[str, str] = {}
        """The error of each host that was left out."""
        self._files = {file.host: file for file in files}
        self._kept: dict[str, _Kept] = {}
        self._answers: dict[tuple[Callable[[Host], Any], str], Any] = {}
        self._checksums: dict[str, int] = {}
        self._stages: dict[str, int] = {}
        self._lock = threading.RLock()
        self._summarize_all(progress)

    def answer(self, question: Callable[[Host], _Answer], name: str) -> _Answer:
        """One of the small tables that are made from a host's events when first asked for."""
        with self._lock:
            if (question, name) not in self._answers:
                self._answers[question, name] = question(self._use(name).model)
            answer: _Answer = self._answers[question, name]
            return answer

    def timeline(self, name: str) -> Timeline:
        with self._lock:
            kept = self._use(name)
            kept.timeline = kept.timeline or build_timeline(kept.model, self.offset_ps(name))
            return kept.timeline

    def offset_ps(self, name: str) -> int:
        """How long after the first host's capture this one's began, where the files say and it is plausible."""
        starts_ns = {host: summary.start_unix_ns or 0 for host, summary in self.summaries.items()}
        first_ns = min(starts_ns.values())
        together = first_ns and max(starts_ns.values()) - first_ns < _ONE_CAPTURE_NS
        return (starts_ns[name] - first_ns) * 1000 if together else 0

    def _use(self, name: str) -> _Kept:
        """A host's events, read again if they were let go."""
        with self._lock:
            if name not in self._kept:
                return self._read(self._files[name])
            kept = self._kept[name] = self._kept.pop(name)  # now the last to be let go
            return kept

    def _summarize_all(self, progress: Progress) -> None:
        largest = max(file.size_bytes for file in self._files.values())
        pool = ThreadPoolExecutor(max(1, min(os.cpu_count() or 1, _READ_AT_ONCE_BYTES // max(largest, 1))))
        try:
            pending = {name: pool.submit(self._summarize, file) for name, file in self._files.items()}
            while unfinished := wait(pending.values(), _PROGRESS_INTERVAL_S).not_done:
                name = next(name for name, future in pending.items() if future in unfinished)
                done = sum(list(self._stages.values())) / (len(_STAGES) * len(pending))
                progress(done, f"{_STAGES[min(self._stages.get(name, 0), len(_STAGES) - 1)]} {name}")
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        for name, future in pending.items():
            try:
                self.summaries[name] = future.result()
            except ProfileError as error:
                self.unreadable[name] = str(error)
        if not self.summaries:
            raise ProfileError("\n".join(self.unreadable.values()))

    def _summarize(self, file: HostFile) -> HostSummary:
        model = self._read(file).model
        summary = summarize(model)
        if sum(each.size_bytes for each in self._files.values()) > KEPT_FILE_BYTES and len(self._files) > 1:
            # These events will be let go, and one reading is cheaper than one for each question.
            self._answers |= {(question, file.host): question(model) for question in _QUESTIONS}
        self._stages[file.host] = len(_STAGES)
        return summary

    def _read(self, file: HostFile) -> _Kept:
        data = file.read()
        if file.host in self._checksums and zlib.crc32(data) != self._checksums[file.host]:
            raise ProfileError(f"{file.path} has changed since it was loaded. Load the run again.")
        self._stages[file.host] = 1
        events = read_xspace(data, file.path)
        self._stages[file.host] = 2
        kept = _Kept(build_host(file.host, events), data)
        self._stages[file.host] = 3
        with self._lock:
            self._kept[file.host] = kept
            while len(self._kept) > 1 and sum(len(each.data) for each in self._kept.values()) > KEPT_FILE_BYTES:
                oldest = next(iter(self._kept))
                self._checksums[oldest] = zlib.crc32(self._kept.pop(oldest).data)
        return kept
