"""Time by GPU kernel, and by XLA instruction."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tfprof_widgets.analysis.tensor_cores import is_eligible, uses_tensor_cores
from tfprof_widgets.arrays import PS_PER_US, Ints, Rows, distinct, stacked, sums_by
from tfprof_widgets.model.host import Host
from tfprof_widgets.model.lanes import Lane
from tfprof_widgets.model.op_names import UNKNOWN_TYPE, Op

_MOST_REGISTERS = 1024  # some ROCm versions record noise there
_KEY = [
    "name",
    "op",
    "registers",
    "static_shared_bytes",
    "dynamic_shared_bytes",
    "block",
    "grid",
    "tensor_core_eligible",
]
_COLUMNS = [
    *("rank", "name", "op", "registers", "shared_memory_bytes", "block", "grid", "occupancy_pct"),
    *("tensor_core_eligible", "uses_tensor_cores", "count", "total_us", "mean_us", "min_us", "max_us"),
]


def _launch_shape(details: str) -> tuple[object, ...]:
    fields = dict(token.partition(":")[::2] for token in details.split())

    def number(*keys: str) -> float:
        text = next((fields[key] for key in keys if key in fields), "")
        return float(text) if re.fullmatch(r"\d{1,15}(\.\d+)?", text) else np.nan

    def dimensions(key: str) -> str | None:
        return ",".join([*fields.get(key, "1").split(","), "1", "1"][:3]) if {"grid", "block"} & set(fields) else None

    registers, shared = number("regs"), number("static_shared", "shm", "group_mem")
    if registers > _MOST_REGISTERS:
        registers = shared = np.nan
    return (
        registers,
        shared,
        number("dynamic_shared"),
        dimensions("block"),
        dimensions("grid"),
        number("occ_pct") or np.nan,
    )


def kernel_rows(host: Host) -> Rows:
    rows = host.trace.events.having("kernel_details")
    return rows[host.trace.tree.in_lane(rows, Lane.STREAM)]


def kernel_times(host: Host) -> pd.DataFrame:
    trace, events = host.trace, host.trace.events
    rows = kernel_rows(host)
    op = trace.ops.device.of(rows)
    kernel, examples = distinct(op, events.variants(("kernel_details", "equation"), rows)[0])
    names = events.names_of(rows[examples]).tolist()
    details, equations = (events.texts(stat, rows[examples]) for stat in ("kernel_details", "equation"))
    ops = [trace.ops.table[code] if code >= 0 else Op("", UNKNOWN_TYPE) for code in op[examples].tolist()]
    shapes = [_launch_shape(text) for text in details.labels]
    facts = pd.DataFrame(
        [
            (name, "" if own.name == name else own.name, is_eligible(own.type, equation), *shapes[shape])
            for name, own, equation, shape in zip(names, ops, equations.tolist(), details.codes.tolist(), strict=True)
        ],
        columns=["name", "op", "tensor_core_eligible", *_KEY[2:-1], "occupancy_pct"],
    )
    # An aggregate has a total and perhaps a minimum, but no maximum.
    count, total_us = events.occurrences(rows), events.duration_ps(rows) / PS_PER_US
    single_us = np.where(count == 1, total_us, np.nan)
    least_us = np.fmin(single_us, events.numbers("min_duration_ps", rows) / PS_PER_US)
    times = pd.DataFrame({"count": count, "total_us": total_us, "min_us": least_us, "max_us": single_us})
    return facts.join(times.groupby(kernel).agg({"count": "sum", "total_us": "sum", "min_us": "min", "max_us": "max"}))


def kernel_stats(times: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """A row for each kernel, op and launch shape, over all GPUs."""
    totals = {"occupancy_pct": "max", "count": "sum", "total_us": "sum", "min_us": "min", "max_us": "max"}
    kernels = stacked(times).groupby(_KEY, as_index=False, dropna=False).agg(totals)
    kernels = kernels.sort_values(["total_us", "name"], ascending=[False, True], ignore_index=True)
    uses = kernels["name"].map({name: uses_tensor_cores(name) for name in set(kernels["name"])}).astype("boolean")
    shared = kernels[["static_shared_bytes", "dynamic_shared_bytes"]].astype(float).sum(axis=1, min_count=1)
    return kernels.assign(
        rank=np.arange(1, len(kernels) + 1),
        op=kernels["op"].where(kernels["op"] != ""),
        registers=kernels["registers"].astype(float).round().astype("Int64"),
        shared_memory_bytes=shared.round().astype("Int64"),
        tensor_core_eligible=(kernels["tensor_core_eligible"].astype(bool) | uses.fillna(False)).astype(bool),
        uses_tensor_cores=uses,
        mean_us=kernels["total_us"] / kernels["count"],
    )[_COLUMNS]


def tensor_core_time(kernels: pd.DataFrame) -> dict[str, float]:
    """Of the time of eligible ops, the microseconds that `used` Tensor Cores, that `missed` them, and that are
    `unknown`.
    """
    eligible = kernels[kernels["tensor_core_eligible"]]
    uses = eligible["uses_tensor_cores"]
    chosen = {"used": uses.fillna(False), "missed": ~uses.fillna(True), "unknown": uses.isna()}
    return {name: float(eligible.loc[mask, "total_us"].sum()) for name, mask in chosen.items()}


_HLO_KEY = ["module", "name", "category", "op", "source"]


def hlo_times(host: Host) -> pd.DataFrame:
    trace, events = host.trace, host.trace.events
    tables = []
    for found in (trace.ops.device, trace.ops.host):
        chosen = np.flatnonzero(events.has("hlo_op", found.rows) | trace.tree.in_lane(found.rows, Lane.TPU_OPS))
        tables.append(_instructions(host, found.rows[chosen], found.op[chosen], found.self_ps[chosen]))
    return pd.concat(tables, ignore_index=True)


def _instructions(host: Host, rows: Ints, op: Ints, self_ps: np.ndarray) -> pd.DataFrame:
    trace, events = host.trace, host.trace.events
    launch, examples = events.variants(("hlo_module", "program_id", "hlo_op"), rows)
    first_rows = rows[examples]
    recorded = [
        events.texts(stat, first_rows).tolist()
        for stat in ("hlo_module", "program_id", "hlo_op", "hlo_category", "source")
    ]
    facts = []
    for row, code, module, program_id, name, category, source in zip(
        first_rows.tolist(), op[examples].tolist(), *recorded, strict=True
    ):
        name = name.rpartition("::")[2] or events.display_names[events.name[row]] or events.names[events.name[row]]
        module = module or trace.ops.programs.module_of(program_id)
        known, own = trace.ops.programs.instruction(module, program_id, name), trace.ops.table[code]
        category, source = category or (known.opcode if known else ""), source or (known.source if known else "")
        facts.append((module, name, category, "" if own.type == UNKNOWN_TYPE else own.name, source))
    count = sums_by(launch, events.occurrences(rows), len(examples))
    # A loop's figures are those of the ops inside it, which have rows of their own.
    is_leaf = np.isin(first_rows, trace.tree.leaves(first_rows))
    work = {
        stat: np.where(
            is_leaf,
            pd.to_numeric(pd.Series(events.values(stat, first_rows), dtype=object), errors="coerce") * count,
            np.nan,
        )
        for stat in ("flops", "bytes_accessed")
    }
    table = pd.DataFrame(facts, columns=_HLO_KEY, dtype=object).assign(
        count=count, self_us=sums_by(launch, self_ps, len(examples)) / PS_PER_US, **work
    )
    # An instruction that launches several kernels ran as often as the most frequent of them.
    on_stream = trace.tree.in_lane(first_rows, Lane.STREAM)
    kernel = np.where(on_stream, events.names_of(first_rows).codes, 0)
    by_kernel = table.groupby([*_HLO_KEY, kernel]).sum(min_count=1).groupby(_HLO_KEY)
    return by_kernel.sum(min_count=1).assign(count=by_kernel["count"].max()).reset_index()


def hlo_stats(times: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Rates are for one device, and only where FLOPs and bytes were recorded."""
    ops = pd.concat(times).groupby(_HLO_KEY, as_index=False).sum(min_count=1)
    ops = ops.sort_values("self_us", ascending=False, ignore_index=True).astype(
        {"count": np.int64, "flops": float, "bytes_accessed": float}
    )
    # An asynchronous op works between its start and its done, so neither's time gives a rate.
    is_async = np.array([category.endswith(("-start", "-done")) for category in ops["category"]], bool)
    seconds = ops["self_us"].where((ops["self_us"] > 0) & ~is_async) / 1e6
    return ops.assign(
        self_pct=100 * ops["self_us"] / ops["self_us"].sum(),
        gflops_per_s=ops["flops"] / seconds / 1e9,
        gbytes_per_s=ops["bytes_accessed"] / seconds / 1e9,
        flops_per_byte=ops["flops"] / ops["bytes_accessed"].where(ops["bytes_accessed"] > 0),
    )
