"""Names for the kinds of NumPy column that every stage passes around, and how loops over them run."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba
import numpy as np
import pandas as pd
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Rows = Ints
"""Ascending positions in the event table."""
Picoseconds = Ints

PS_PER_US = 1e6
PS_PER_MS = 1e9

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def compiled(function: _Function) -> _Function:
    """Numba checks no bounds, and compiles once for each set of argument types: keep to one."""
    return cast(_Function, numba.njit(nogil=True, cache=True)(function))


def in_threads(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    if len(items) < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(function, items))


def run_starts(*columns: NDArray[Any]) -> Mask:
    """True where any column differs from its previous value, and at the first."""
    starts = np.ones(len(columns[0]), bool)
    starts[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return starts


def distinct(first: Ints, *codes: Ints) -> tuple[Ints, Ints]:
    """A number for each combination of values, and a position that has it. `codes` are small and not negative."""
    numbers, values = pd.factorize(first)
    for column in codes:
        numbers, values = pd.factorize(numbers * (int(column.max(initial=0)) + 1) + column)
    examples = np.empty(len(values), np.int64)
    examples[numbers] = np.arange(len(numbers))
    return numbers, examples


def sums_by(groups: Ints, values: NDArray[Any], count: int) -> Floats:
    return np.bincount(groups, values, count).astype(np.float64, copy=False)


def maxima_by(groups: Ints, values: Ints, floors: Ints) -> Ints:
    """Values in group -1 are left out."""
    maxima = np.append(floors, 0)
    np.maximum.at(maxima, groups, values)
    return maxima[:-1]
