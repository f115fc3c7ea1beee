"""A run's hosts: the small tables of all, and the events of as many as is reasonable."""

import ctypes
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cached_property
from operator import methodcaller
from typing import Any, TypeVar

from tfprof_widgets.analysis.summary import HostSummary, summarize
from tfprof_widgets.analysis.trace.timeline import Timeline
from tfprof_widgets.errors import ProfileError
from tfprof_widgets.hosts.cluster import Cluster
from tfprof_widgets.hosts.questions import Answer, Question
from tfprof_widgets.hosts.reading import Digest, Reading
from tfprof_widgets.progress import Progress
from tfprof_widgets.read.partial import lacks_planes
from tfprof_widgets.read.runs import HostFile
from tfprof_widgets.threads import cores

KEPT_FILE_BYTES = 256 * 2**20
"""A run of up to this size stays in memory whole. Of a larger one, half as much does, and the host used last."""

_READ_AT_ONCE_BYTES = 160 * 2**20
_USUAL_GZIP_RATIO = 8
_ONE_CAPTURE_NS = 3600 * 10**9
_POLL_S = 0.05
_READ_ALONE = "Copy it again, or see what is left of it with `hosts=` or `--host`."
_Outcome = tuple[HostSummary, Reading | Digest] | ProfileError
_Key = TypeVar("_Key")


class Hosts:
    def __init__(self, files: Sequence[HostFile], progress: Progress, cluster: Cluster | None = None) -> None:
        self.summaries: dict[str, HostSummary] = {}
        self.unreadable: dict[str, str] = {}
        """The error of each host that was left out."""
        self._files = {file.host: file for file in files}
        self.cluster = cluster
        self._digests: dict[str, Digest] = {}
        self._readings: dict[str, Reading] = {}
        self._fetched: dict[tuple[Question[Any], str], Any] = {}
        """The latest answers from the cluster that are not in a digest."""
        self._lock = threading.RLock()
        files = list(self._files.values())
        outcomes = (
            cluster.run(_summary_and_digest, [(file, None) for file in files], progress)
            if cluster
            else self._on_threads(files, progress)
        )
        for name, outcome in zip(self._files, _without_cut_hosts(outcomes), strict=True):
            if isinstance(outcome, ProfileError):
                self.unreadable[name] = str(outcome)
                continue
            self.summaries[name], rest = outcome
            if isinstance(rest, Digest):
                self._digests[name] = rest
            else:
                self._readings[name] = rest
        if self._digests:
            _return_free_memory()
        if not self.summaries:
            raise ProfileError("\n".join(dict.fromkeys(self.unreadable.values())))

    def answer(self, question: Question[Answer], name: str) -> Answer:
        """See `questions.py` for what a question is, and which answers are kept."""
        with self._lock:
            kept = self._digests[name].answers if name in self._digests else {}
            if question in kept:
                answer: Answer = kept[question]
            elif not self._is_remote(name):
                answer = self._use(name).answer(question)
            else:
                if (question, name) not in self._fetched:
                    (self._fetched[question, name],) = self._on_cluster(methodcaller("answer", question), [name])
                answer = self._fetched[question, name]
                _keep_latest(self._fetched, (question, name), lambda key: self._digests[key[1]].size_bytes)
            return answer

    def timeline(self, name: str) -> Timeline:
        """With a cluster, only this brings a host's events to this process."""
        with self._lock:
            return self._use(name).timeline(self.offset_ps(name))

    def from_timelines(self, function: Callable[[Timeline], Answer], names: Sequence[str]) -> list[Answer]:
        """`function` runs on the cluster if there is one, so it must pickle."""
        work = methodcaller("from_timeline", function, self._offsets_ps)
        with self._lock:
            remote = [name for name in names if self._is_remote(name)]
            found = dict(zip(remote, self._on_cluster(work, remote), strict=True)) if remote else {}
            return [found[name] if name in found else function(self.timeline(name)) for name in names]

    def offset_ps(self, name: str) -> int:
        """How long after the first host's capture this one's began, where the files say and it is plausible."""
        return self._offsets_ps[name]

    @cached_property
    def _offsets_ps(self) -> dict[str, int]:
        starts_ns = {host: summary.start_unix_ns or 0 for host, summary in self.summaries.items()}
        first_ns = min(starts_ns.values())
        together = first_ns and max(starts_ns.values()) - first_ns < _ONE_CAPTURE_NS
        return {host: (start_ns - first_ns) * 1000 if together else 0 for host, start_ns in starts_ns.items()}

    def _is_remote(self, name: str) -> bool:
        """A profile outlives its cluster, and then reads here."""
        return name not in self._readings and self.cluster is not None and self.cluster.is_open

    def _on_cluster(self, work: Callable[[Reading], Answer], names: Sequence[str]) -> list[Answer]:
        assert self.cluster
        results = []
        for outcome in self.cluster.run(work, [(self._files[name], self._digests[name].checksum) for name in names]):
            if isinstance(outcome, ProfileError):
                raise outcome
            results.append(outcome)
        return results

    def _use(self, name: str) -> Reading:
        """A host's events, read again if they were let go."""
        if name not in self._readings:
            # Room is made first, so that two large hosts are never in memory together.
            self._let_go(KEPT_FILE_BYTES // 2 - self._digests[name].size_bytes)
            self._readings[name] = Reading(self._files[name], self._digests[name].checksum)
        reading = self._readings[name] = self._readings.pop(name)  # now the last to be let go
        return reading

    def _let_go(self, kept_bytes: int) -> None:
        while self._readings and sum(reading.size_bytes for reading in self._readings.values()) > kept_bytes:
            oldest = next(iter(self._readings))
            if oldest not in self._digests:
                self._digests[oldest] = self._readings[oldest].digest()
            del self._readings[oldest]
            _return_free_memory()

    def _on_threads(
        self, files: list[HostFile], progress: Progress
    ) -> list[tuple[HostSummary, Reading | Digest] | ProfileError]:
        expected = [file.size_bytes * (_USUAL_GZIP_RATIO if file.is_gzipped else 1) + 1 for file in files]
        room_bytes = KEPT_FILE_BYTES if sum(expected) <= KEPT_FILE_BYTES else 0
        stages = [(0.0, f"Reading {file.host}") for file in files]

        def read(index: int) -> tuple[HostSummary, Reading | Digest] | ProfileError:
            nonlocal room_bytes
            try:
                reading = Reading(files[index], None, lambda done, text: stages.__setitem__(index, (done, text)))
                with self._lock:
                    room_bytes -= reading.size_bytes
                    stays = room_bytes >= 0 or len(files) == 1
                # One reading is cheaper than one for each question.
                return (reading.answer(summarize), reading) if stays else _summary_and_digest(reading)
            except ProfileError as error:
                return ProfileError(str(error))  # its traceback would keep the file's bytes
            finally:
                stages[index] = 1.0, ""

        at_once = len(files) if room_bytes else max(1, _READ_AT_ONCE_BYTES // max(expected))
        pool = ThreadPoolExecutor(min(cores(), at_once))
        try:
            futures = [pool.submit(read, index) for index in range(len(files))]
            while wait(futures, _POLL_S).not_done:
                now = list(stages)
                done = sum(share * size for (share, _), size in zip(now, expected, strict=True)) / sum(expected)
                progress(done, next((text for _, text in now if text), "Finishing"))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return [future.result() for future in futures]


def _without_cut_hosts(outcomes: Sequence[_Outcome]) -> Sequence[_Outcome]:
    """Beside a whole host, one that has lost planes would only falsify the run's figures."""
    cut = [not isinstance(each, ProfileError) and lacks_planes(each[0].errors) for each in outcomes]
    if all(is_cut or isinstance(each, ProfileError) for each, is_cut in zip(outcomes, cut, strict=True)):
        return outcomes
    return [
        ProfileError(f"The file of {each[0].name} is truncated or damaged. {_READ_ALONE}")
        if is_cut and not isinstance(each, ProfileError)
        else each
        for each, is_cut in zip(outcomes, cut, strict=True)
    ]


def _summary_and_digest(reading: Reading) -> tuple[HostSummary, Digest]:
    return reading.answer(summarize), reading.digest()


def _return_free_memory() -> None:
    """glibc keeps what a thread has freed for that thread, so the next host would otherwise come on top of it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _keep_latest(cache: dict[_Key, Any], used: _Key, size_of: Callable[[_Key], int]) -> None:
    cache[used] = cache.pop(used)
    while len(cache) > 1 and sum(map(size_of, cache)) > KEPT_FILE_BYTES:
        del cache[next(iter(cache))]
