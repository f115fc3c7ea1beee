"""What a `Profile` stands on: a run's hosts, and the answers that are kept."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Self, TypeVar

import pandas as pd

from tfprof_widgets.analysis.comparison.side import Side
from tfprof_widgets.analysis.data.tables import DataTables
from tfprof_widgets.analysis.findings.capture import missing_parts
from tfprof_widgets.analysis.findings.finding import Finding
from tfprof_widgets.analysis.headline import Headline, find_headline
from tfprof_widgets.analysis.memory.blocks import Ledger
from tfprof_widgets.analysis.summary import HostSummary
from tfprof_widgets.analysis.trace.timeline import Timeline
from tfprof_widgets.arrays import PS_PER_MS
from tfprof_widgets.errors import ProfileError, unknown_choice
from tfprof_widgets.hosts import Hosts
from tfprof_widgets.hosts.cluster import Cluster
from tfprof_widgets.hosts.questions import DATA_TABLES, LEDGERS, STEADY_WORK, Question
from tfprof_widgets.model.lanes import Device
from tfprof_widgets.progress import Paced, Progress, noting_compilation, shown_progress
from tfprof_widgets.read.location import Location
from tfprof_widgets.read.runs import choose_run, find_runs

_Answer = TypeVar("_Answer")


class LoadedRun:
    """Its properties are public. Its methods serve the views, and may change."""

    def __init__(self, location: Location, run: str, runs: list[str], hosts: Hosts) -> None:
        self.path = location.name
        """As it was given, but without credentials."""
        self.run = run
        self.runs = runs
        """Every run that was below `path`, the newest first."""
        self._location = location
        self._hosts = hosts
        self._answers: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    @classmethod
    def read(
        cls,
        location: Location,
        cluster: Cluster | None,
        run: str | None,
        hosts: str | Iterable[str] | None,
        progress: Progress | None,
    ) -> Self:
        with shown_progress() as shown, noting_compilation(progress or shown) as noted:
            paced = Paced(noted)
            runs = find_runs(location, paced.stage(up_to=0.5))
            chosen = choose_run(runs, run)
            files = {file.host: file for file in chosen.files}
            names = list(files) if hosts is None else [hosts] if isinstance(hosts, str) else list(hosts)
            for name in names or [""]:
                if name not in files:
                    raise unknown_choice("host", name, files)
            read = Hosts([files[name] for name in names], paced.stage(up_to=1), cluster)
        loaded = cls(location, chosen.name, [found.name for found in runs], read)
        for sentence in loaded.partial:  # a table has no place to say so
            logging.getLogger("tfprof_widgets").warning("tfprof: %s: %s", loaded.run, sentence)
        return loaded

    def __repr__(self) -> str:
        return f"<Profile {self.run!r} of {', '.join(self.hosts)}{' (partial)' * bool(self.partial)}>"

    @property
    def hosts(self) -> list[str]:
        return list(self._hosts.summaries)

    @property
    def unreadable(self) -> dict[str, str]:
        """The hosts that were left out, each with its error."""
        return dict(self._hosts.unreadable)

    @property
    def partial(self) -> list[str]:
        """What is missing from the capture, with the remedy. It is empty if the capture is whole."""
        return [f"{fault.message} {fault.fix}" for fault in self.missing_parts()]

    def missing_parts(self, host: str | None = None) -> list[Finding]:
        return missing_parts(self._summaries(host), self.unreadable)

    def data(self, host: str) -> DataTables:
        return self._hosts.answer(DATA_TABLES, host)

    def allocator(self, memory: str, host: str) -> Ledger:
        return next(each for each in self._hosts.answer(LEDGERS, host) if each.name == memory)

    def devices(self, host: str | None = None) -> list[Device]:
        return [device for summary in self._summaries(host) for device in summary.devices]

    def side(self) -> Side:
        return Side(self._summaries(None), self.headline(), self._each(STEADY_WORK, None))

    def offset_ms(self, host: str) -> float:
        return self._hosts.offset_ps(host) / PS_PER_MS

    def timeline(self, host: str) -> Timeline:
        return self._hosts.timeline(self._summaries(host)[0].name)

    def typical_step(self, host: str) -> int | None:
        steps = self.headline(host).steps.sort_values("step_ms")
        return int(steps["step"].iloc[(len(steps) - 1) // 2]) if len(steps) else None

    def headline(self, host: str | None = None) -> Headline:
        return self._cached(find_headline, self._summaries(host), key=host)

    def _summaries(self, host: str | None) -> list[HostSummary]:
        if host is None:
            return list(self._hosts.summaries.values())
        if host in self._hosts.unreadable:
            raise ProfileError(self._hosts.unreadable[host])
        if host not in self._hosts.summaries:
            raise unknown_choice("host", host, self.hosts)
        return [self._hosts.summaries[host]]

    def _each(self, question: Question[_Answer], host: str | None) -> list[_Answer]:
        return [self._hosts.answer(question, summary.name) for summary in self._summaries(host)]

    def _cached(self, question: Callable[..., _Answer], *arguments: Any, key: Hashable) -> _Answer:
        with self._lock:
            if (question, key) not in self._answers:
                self._answers[question, key] = question(*arguments)
            answer: _Answer = self._answers[question, key]
            return answer

    def _table(self, question: Callable[..., pd.DataFrame], *arguments: Any, key: Hashable) -> pd.DataFrame:
        return self._cached(question, *arguments, key=key).copy()
