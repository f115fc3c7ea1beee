"""What is asked of each host while its events are at hand.

A question is a module-level function of a `Host`, or a `Derived`. Its answer must pickle, and not refer to the events.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import pandas as pd

from tfprof_widgets.analysis.comparison.work import steady_work
from tfprof_widgets.analysis.data.pipelines import data_bottlenecks, data_pipelines
from tfprof_widgets.analysis.data.stage_costs import stage_costs
from tfprof_widgets.analysis.data.tables import DataTables, data_tables
from tfprof_widgets.analysis.idle import idle_times
from tfprof_widgets.analysis.kernel_stats import hlo_times, kernel_times
from tfprof_widgets.analysis.loop.other_time import other_times
from tfprof_widgets.analysis.loop.window import Loop
from tfprof_widgets.analysis.memory.allocators import Allocator, find_allocators
from tfprof_widgets.analysis.memory.blocks import Ledger, find_blocks
from tfprof_widgets.analysis.memory.tables import memory_growth, summary_row
from tfprof_widgets.analysis.pod import worker_times
from tfprof_widgets.analysis.summary import HostSummary, summarize
from tfprof_widgets.model.host import Host

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Derived(Generic[Answer]):
    """A question about the answers to others, which are worked out only once."""

    function: Callable[..., Answer]
    sources: tuple["Question[Any]", ...]


Question = Callable[[Host], Answer] | Derived[Answer]


def _host(host: Host) -> Host:
    return host


def _with_summary(function: Callable[[Host, HostSummary], Answer]) -> Derived[Answer]:
    return Derived(function, (_host, summarize))


def about_the_loop(function: Callable[[Loop], Answer]) -> Derived[Answer]:
    return Derived(function, (_with_summary(Loop),))


def _input_ops(tables: DataTables) -> pd.DataFrame:
    return tables.input_ops


def _memory_rows(host: HostSummary, allocators: list[Allocator]) -> list[dict[str, Any]]:
    return [summary_row(host.name, allocator) for allocator in allocators]


def _memory_growths(allocators: list[Ledger]) -> dict[str, pd.DataFrame]:
    return {allocator.name: memory_growth(allocator) for allocator in allocators}


DATA_TABLES = _with_summary(data_tables)
ALLOCATORS = _with_summary(find_allocators)
LEDGERS = Derived(find_blocks, (_host, ALLOCATORS))
STEADY_WORK = _with_summary(steady_work)
IDLE_TIMES = _with_summary(idle_times)
OTHER_TIMES = about_the_loop(other_times)
INPUT_OPS = Derived(_input_ops, (DATA_TABLES,))
PIPELINES = Derived(data_pipelines, (summarize, DATA_TABLES))
BOTTLENECKS = Derived(data_bottlenecks, (summarize, DATA_TABLES))
STAGE_COSTS = Derived(stage_costs, (summarize, DATA_TABLES))
MEMORY_ROWS = Derived(_memory_rows, (summarize, ALLOCATORS))
MEMORY_GROWTHS = Derived(_memory_growths, (LEDGERS,))

QUESTIONS: tuple[Question[Any], ...] = (
    summarize,
    INPUT_OPS,
    PIPELINES,
    BOTTLENECKS,
    STAGE_COSTS,
    MEMORY_ROWS,
    MEMORY_GROWTHS,
    kernel_times,
    hlo_times,
    STEADY_WORK,
    worker_times,
    OTHER_TIMES,
    IDLE_TIMES,
)
"""The answers that are kept for every host, so they may grow with ops and steps but not with events.

Any other question can be asked too. Its answer is let go like the events, and costs another reading of the file.
"""
