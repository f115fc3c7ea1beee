"""The Memory tab."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tfprof_widgets.analysis.findings.memory import faults_of
from tfprof_widgets.analysis.memory.tables import heap_after, unseen_blocks
from tfprof_widgets.analysis.overview import percent
from tfprof_widgets.units import duration, share, size
from tfprof_widgets.views import blocks, findings
from tfprof_widgets.views.blocks import Block, Column, Figure
from tfprof_widgets.views.charts import memory as charts
from tfprof_widgets.views.choosing import chosen_row, qualified
from tfprof_widgets.views.codec import Deltas
from tfprof_widgets.views.frameworks import framework_of

if TYPE_CHECKING:
    from tfprof_widgets.profile import Profile

_HOW_TO_RECORD = {
    "TensorFlow": "GPUs and TPUs record them, in the xplane file but not in `trace.json.gz`. On a CPU only oneDNN's "
    "allocator does: set `TF_ENABLE_ONEDNN_OPTS=1` before importing TensorFlow, and capture again.",
    "JAX": "GPUs and TPUs record them, in the xplane file but not in `trace.json.gz`. A CPU records none.",
    "PyTorch": "Pass `profile_memory=True` to `torch.profiler.profile`, and capture again.",
}
_RELATIVE = (
    "The trace doesn't say how much of this memory was in use when it began, "
    "so sizes here are changes since then, and the capacity is unknown."
)
_NO_ADDRESSES = (
    "The trace has no addresses, so nothing says which blocks were live. Later versions of PyTorch add them."
)
_BREAKDOWN_COLUMNS = (
    Column("op", "Op", "name"),
    Column("total_bytes", "Total", "bytes"),
    Column("allocation_bytes", "Allocated", "bytes", "For one block"),
    Column("requested_bytes", "Requested", "bytes", "For one block"),
    Column("count", "Count", "count"),
    Column("region", "Region"),
    Column("data_type", "Data type"),
    Column("shape", "Shape"),
)
_GROWTH_COLUMNS = (
    Column("op", "Op", "name"),
    Column("bytes_per_step", "Kept in each step", "bytes"),
    Column("blocks", "Blocks", "count"),
)


def options(profile: Profile, host: str | None) -> list[str]:
    return qualified(profile.memory_summary(host), "memory")


def memory(profile: Profile, host: str | None = None, memory: str | None = None) -> Block:
    memories = profile.memory_summary(host)
    code = blocks.call("memory_summary", host=host)
    if memories.empty:
        why = f"The capture has no allocator events. {_HOW_TO_RECORD.get(framework_of(profile, host), '')}"
        return blocks.view([blocks.card("Memory", blocks.empty(why.strip()))], code)
    chosen = chosen_row(memories, "memory", memory)
    name, host = chosen["memory"], chosen["host"]
    keys = qualified(memories, "memory")
    labels = dict(zip(keys, keys if memories["host"].nunique() > 1 else memories["memory"], strict=True))
    growth = profile.memory_growth(name, host)
    faults = [
        findings.finding(fault, leads=True) | {"link": None}
        for fault in faults_of(
            chosen.to_dict(), profile.memory_growth, profile.environment(chosen["host"])["framework"].iloc[0]
        )
    ]
    return blocks.view(
        [
            blocks.controls(blocks.choice("memory", "Memory", labels, f"{host}/{name}")),
            *faults,
            blocks.text(_RELATIVE) if chosen["relative"] else None,
            _figures(chosen),
            blocks.card("What grows", blocks.table(growth, _GROWTH_COLUMNS, "What grows")) if len(growth) else None,
            *_history(profile, chosen),
        ],
        "\n".join(
            [
                code,
                *(
                    blocks.call(method, memory=name, host=host)
                    for method in ("memory_timeline", "plot.memory", "memory_breakdown")
                ),
            ]
        ),
    )


def _figures(memory: pd.Series[Any]) -> Block:
    sizes = {part: memory[f"{part}_bytes"] for part in ("heap", "stack", "free")}
    parts = ", ".join(f"{part} {size(size_bytes)}" for part, size_bytes in sizes.items() if pd.notna(size_bytes))
    growth = memory["growth_bytes_per_step"]
    if_recorded = {
        "capacity_bytes": Figure(
            "Capacity",
            size(memory["capacity_bytes"]),
            f"{share(percent(memory['peak_bytes'], memory['capacity_bytes']))} used at the peak",
        ),
        "fragmentation_pct": Figure(
            "Fragmentation",
            share(memory["fragmentation_pct"]),
            "at the peak",
        ),
        "lifetime_peak_bytes": Figure(
            "Lifetime peak heap", size(memory["lifetime_peak_bytes"]), "since the process began"
        ),
    }
    return blocks.figures(
        "Memory",
        Figure(
            f"Peak, at {duration(memory['peak_ms'])}",
            size(memory["peak_bytes"]),
            "above the start of the capture" if memory["relative"] else parts,
            "Peak",
        ),
        *(figure for column, figure in if_recorded.items() if pd.notna(memory[column])),
        Figure("Allocations", f"{memory['allocations']:,}", f"{memory['deallocations']:,} deallocations"),
        Figure(
            "Growth",
            "none" if growth == 0 else size(growth),
            "in each step" if growth >= 0 else "too few steps to tell",
        ),
    )


def _history(profile: Profile, memory: pd.Series[Any]) -> list[Block]:
    name, host = memory["memory"], memory["host"]
    if profile.allocator(name, host).has_addresses:
        return [_explorer(profile, memory)]
    chart = blocks.chart(profile.plot.memory(name, host), "Memory over time")
    return [blocks.card("Timeline", chart), blocks.card("Breakdown", blocks.empty(_NO_ADDRESSES))]


def _explorer(profile: Profile, memory: pd.Series[Any]) -> Block:
    """Every event and every block's lifetime travels, so that zooming and "what was live here" need no kernel."""
    name, host = memory["memory"], memory["host"]
    allocator = profile.allocator(name, host)
    events = allocator.events.assign(time_ms=allocator.events["time_ms"] + profile.offset_ms(host))
    failed_at_ms, prominence = allocator.failed_at_ms, charts.prominence(events)
    kinds = allocator.blocks.assign(count=0, total_bytes=0)
    return {
        "type": "memory",
        "chart": blocks.chart(charts.memory_figure(events, prominence, profile.steps(host)), "Memory over time"),
        "unitBytes": charts.unit_of(events)[0],
        "mostPoints": charts.MOST_POINTS,
        "events": {
            "time": events["time_ms"].to_numpy(float),
            **{key: Deltas(events[f"{key}_bytes"].fillna(0).to_numpy(float)) for key in ("stack", "heap", "free")},
            "fragmentation": events["fragmentation_pct"].to_numpy(np.float32),
            "prominence": prominence,
            "step": Deltas(events["step"].to_numpy(np.int32)),
            "block": events["block"].to_numpy(np.int32),
            # How many events later an allocation is freed; 0 marks a deallocation.
            "lasts": np.where(events["is_allocation"], events["frees"] - events.index, 0).astype(np.int32),
        },
        "heapBefore": heap_after(allocator, -1),
        "earlier": unseen_blocks(allocator),
        "blocks": blocks.table(kinds, _BREAKDOWN_COLUMNS, "Live blocks", file_name="memory_breakdown.csv"),
        "opening": {
            "event": allocator.peak if failed_at_ms is None else allocator.event_at(failed_at_ms),
            "label": "at the peak" if failed_at_ms is None else "when it ran out",
            "at_ms": None if failed_at_ms is None else float(memory["out_of_memory_ms"]),
        },
    }
