"""The Kernels tab."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from tfprof_widgets.analysis.kernel_stats import tensor_core_time
from tfprof_widgets.analysis.overview import percent
from tfprof_widgets.text import short_kernel_name
from tfprof_widgets.units import counted, duration, share
from tfprof_widgets.views import blocks
from tfprof_widgets.views.blocks import Block, Column, Figure
from tfprof_widgets.views.charts import shares
from tfprof_widgets.views.idle import idle_by_device, idle_cards

if TYPE_CHECKING:
    from tfprof_widgets.profile import Profile

TOP_KERNELS = 10, 5, 20
"""The choices, the default first."""

_KERNEL_COLUMNS = (
    Column("rank", "Rank", "count"),
    Column("name", "Kernel", "name", shown="short_name"),
    Column("op", "Op", "name"),
    Column("count", "Count", "count"),
    Column("total_us", "Total", "us"),
    Column("mean_us", "Mean", "us"),
    Column("min_us", "Min", "us"),
    Column("max_us", "Max", "us"),
    Column("tensor_core_eligible", "Eligible", "flag", "Its op could use Tensor Cores"),
    Column("uses_tensor_cores", "Uses TC", "flag", "The kernel uses Tensor Cores, going by its name"),
    Column("occupancy_pct", "Occupancy", "pct", "Theoretical: resident threads as a share of a multiprocessor's limit"),
    Column("registers", "Registers", "count", "For each thread"),
    Column("shared_memory_bytes", "Shared", "bytes", "Static and dynamic shared memory"),
    Column("block", "Block"),
    Column("grid", "Grid"),
)
_HLO_COLUMNS = (
    Column("name", "XLA op", "name"),
    Column("category", "Category"),
    Column("op", "Framework op", "name"),
    Column("count", "Count", "count"),
    Column("self_us", "Self", "us"),
    Column("self_pct", "Share", "pct", bar=True),
)
_RATE_COLUMNS = Column("gflops_per_s", "GFLOP/s", "number"), Column("gbytes_per_s", "GB/s", "number")
_ORIGIN_COLUMNS = Column("source", "Source", "name"), Column("module", "Module")


def kernels(profile: Profile, host: str | None = None, top_kernels: int = TOP_KERNELS[0]) -> Block:
    table, instructions = profile.kernel_stats(host), profile.hlo_stats(host)
    idle = profile.device_idle(host)
    shown = _gpu_kernels(table, top_kernels) if len(table) else []
    if len(idle):
        shown[1:1] = idle_cards(idle)  # below the figures
    if len(instructions):
        shown += _instructions(profile, host, instructions)
    why = (
        "The GPU recorded no kernels. The Overview says what went wrong, and how to fix it."
        if profile.devices(host)
        else "This run used no GPU and no XLA, so it has no kernels. Its ops are in Op stats."
    )
    methods = ["device_idle"] * bool(len(idle))
    methods += ["hlo_stats"] * bool(len(instructions)) + ["kernel_stats"] * bool(len(table) or not len(instructions))
    return blocks.view(
        [*shown, idle_by_device(idle)] if shown else [blocks.card("Kernels", blocks.empty(why))],
        "\n".join(blocks.call(method, host=host) for method in methods),
    )


def _recorded(columns: Sequence[Column], table: pd.DataFrame) -> list[Column]:
    """Profilers differ in what they record of a kernel."""
    return [column for column in columns if (table[column.key].dropna() != "").any()]


def _gpu_kernels(table: pd.DataFrame, count: int) -> list[Block]:
    total_us, eligible_us = table["total_us"].sum(), tensor_core_time(table)
    of_eligible = {key: share(percent(time_us, sum(eligible_us.values()))) for key, time_us in eligible_us.items()}
    uses = {"used": "Uses them", "missed": "Misses them", "unknown": "Unknown"} if any(eligible_us.values()) else {}
    figures = blocks.figures(
        "Kernels",
        Figure(
            "Kernel time",
            duration(total_us / 1e3),
            counted(table["count"].sum(), "launch") + f" of {counted(table['name'].nunique(), 'kernel')}",
        ),
        Figure(
            "Eligible for Tensor Cores",
            share(percent(sum(eligible_us.values()), total_us)),
            "of kernel time",
        ),
        *(Figure(label, of_eligible[key], "of eligible time") for key, label in uses.items()),
    )
    choice = blocks.choice(
        "top_kernels", "Show", {number: f"top {number}" for number in sorted({*TOP_KERNELS, count})}, count
    )
    ring = shares.ring_block(
        shares.slices(table, "name", "total_us", count, short_kernel_name), "Time by kernel", {"tab": "Kernels"}, "name"
    )
    by_op = shares.ring_block(
        shares.slices(table.fillna({"op": ""}), "op", "total_us", count, lambda op: op or "no op"),
        "Kernel time by op",
        {"tab": "Kernels"},
        "op",
    )
    rows = blocks.table(
        table.assign(short_name=table["name"].map(short_kernel_name)),
        _recorded(_KERNEL_COLUMNS, table),
        "Kernels",
        file_name="kernel_stats.csv",
        selectable=True,
        link={"tab": "Trace"},
        link_columns=["name", "op"],
    )
    return [
        figures,
        blocks.card("Time by kernel", blocks.controls(choice), ring, span=6),
        blocks.card("Kernel time by op", by_op, span=6),
        blocks.card("Kernels", rows),
    ]


def _instructions(profile: Profile, host: str | None, table: pd.DataFrame) -> list[Block]:
    has_rates = bool((table["flops"] > 0).any())
    columns = _recorded([*_HLO_COLUMNS, *_RATE_COLUMNS * has_rates, *_ORIGIN_COLUMNS], table)
    by_category = shares.slices(table, "category", "self_us", label=lambda category: category or "unknown")
    ring = shares.ring_block(by_category, "XLA time by category", {"tab": "Kernels"}, "category")
    roofline = (
        [blocks.card("Roofline", blocks.chart(profile.plot.roofline(host), "Roofline"), note="for one core", span=6)]
        if has_rates
        else []
    )
    rows = blocks.table(table, columns, "XLA ops", file_name="hlo_stats.csv")
    return [
        blocks.card("XLA time by category", ring, span=6 if has_rates else 12),
        *roofline,
        blocks.card("XLA ops", rows),
    ]
