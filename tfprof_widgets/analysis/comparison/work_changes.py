"""The change in each op, layer and kernel."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from tfprof_widgets.analysis.comparison.names import Path, pair_paths
from tfprof_widgets.analysis.comparison.side import Side
from tfprof_widgets.analysis.comparison.tables import with_change
from tfprof_widgets.analysis.comparison.unit import CAPTURE, Unit
from tfprof_widgets.analysis.comparison.work import SteadyWork
from tfprof_widgets.analysis.data.stages import merged_name
from tfprof_widgets.analysis.layers import PART_COLUMNS, layer_stats

BOTH, NEW, VANISHED = "both", "new", "vanished"

_OP_FLAGS = ["eager", "input", "communication"]
_OP_KEY = ["side", "type", "name", *_OP_FLAGS]
_CONTROL_FLOW = re.compile(
    r"^((while|body|cond|then|else|(Stateful)?PartitionedCall)?(_\d+)?/)+"
    r"|^jit\(\w+\)/(jit\(main\)/)?while/body/(closed_call/)?(?=jit\()"
)


def op_changes(sides: Sequence[Side], unit: Unit) -> pd.DataFrame:
    old, new = _ops(sides, unit)
    table = _changes(old, new, _OP_KEY, lambda side, op_type, name, *_: (side, *_scopes(name), f":{op_type}"))
    return table.assign(**{flag: table.pop(flag).astype(bool) for flag in _OP_FLAGS})


def layer_changes(sides: Sequence[Side], unit: Unit) -> pd.DataFrame:
    """A scope's time includes that of the scopes within it."""
    key, shares = ["side", "name", "depth", "kind"], ["self_us", *PART_COLUMNS]
    trees = (layer_stats(ops.rename(columns={"us": "self_us"})) for ops in _ops(sides, unit))
    old, new = (tree.assign(name=tree["layer"], us=tree["total_us"])[[*key, "us", *shares]] for tree in trees)
    table = _changes(old, new, key, lambda side, name, *_: (side, *name.split("/")))
    changes = {f"change_{share}": table.pop(f"after_{share}") - table.pop(f"before_{share}") for share in shares}
    return table.assign(**changes)


def kernel_changes(sides: Sequence[Side], unit: Unit) -> pd.DataFrame:
    old, new = _per_unit(sides, unit, lambda work: work.kernels, ["name"], {"total_us": "us", "count": "count"})
    return _changes(old, new, ["name"], lambda name: (name,))


def _ops(sides: Sequence[Side], unit: Unit) -> list[pd.DataFrame]:
    return _per_unit(sides, unit, lambda work: work.ops[work.ops["count"] > 0], _OP_KEY, {"self_us": "us"})


def _scopes(name: str) -> list[str]:
    """Without the loop that `steps_per_execution` puts around a model, or the round of a dataset's `repeat`."""
    return merged_name(_CONTROL_FLOW.sub("", name)).split("/")


def _per_unit(
    sides: Sequence[Side],
    unit: Unit,
    table_of: Callable[[SteadyWork], pd.DataFrame],
    key: list[str],
    amounts: dict[str, str],
) -> list[pd.DataFrame]:
    """For each run, rows whose amounts add up to those of its mean host."""
    whole = unit.name == CAPTURE
    columns = {column if whole else f"steady_{column}": name for column, name in amounts.items()}
    tables = []
    for side, units in zip(sides, unit.in_a_step, strict=True):
        works = side.works if whole else [work for _, work in side.training]
        shares = []
        for work in works:
            table, divisor = table_of(work), len(works) * (1 if whole else units * len(work.steps))
            shares.append(table[key].join(table[list(columns)].rename(columns=columns).astype(float) / divisor))
        rows = pd.concat(shares, ignore_index=True)
        tables.append(rows[rows["us"] > 0])
    return tables


def _changes(before: pd.DataFrame, after: pd.DataFrame, key: list[str], path_of: Callable[..., Path]) -> pd.DataFrame:
    """The largest first. Both tables have `key`, which includes `name`, and amounts, of which one is `us`."""
    amounts = [column for column in before.columns if column not in key]
    (old, old_paths), (new, new_paths) = (_by_path(table, key, amounts, path_of) for table in (before, after))
    pairs = np.array(pair_paths(old_paths, new_paths), np.int64).reshape(-1, 2)
    row_of_old = len(new) + np.arange(len(old))
    row_of_old[pairs[:, 0]] = pairs[:, 1]
    old = old.set_axis(row_of_old)
    table = pd.concat([new[key], old.loc[old.index >= len(new), key]])
    table["before_name"] = old["name"].reindex(table.index)
    table["status"] = np.where(table.index >= len(new), VANISHED, np.where(table.index.isin(old.index), BOTH, NEW))
    for amount in amounts:
        for side, own in (("before", old), ("after", new)):
            table[f"{side}_{amount}"] = own[amount].reindex(table.index, fill_value=0)
    table = with_change(table, "us")
    return table.sort_values("change_us", key=lambda values: -values.abs(), kind="stable", ignore_index=True)


def _by_path(
    table: pd.DataFrame, key: list[str], amounts: list[str], path_of: Callable[..., Path]
) -> tuple[pd.DataFrame, list[Path]]:
    numbers: dict[Path, int] = {}
    rows = zip(*(table[column].tolist() for column in key), strict=True)
    groups = table.groupby(np.array([numbers.setdefault(path_of(*row), len(numbers)) for row in rows], np.int64))
    return groups[key].first().join(groups[amounts].sum().astype(float)), list(numbers)
