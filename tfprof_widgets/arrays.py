"""Names for the kinds of NumPy column that every stage passes around, and how loops over them run."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tfprof_widgets.threads import in_threads

Bytes = NDArray[np.uint8]
Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Rows = Ints
"""Ascending positions in the event table."""
Picoseconds = Ints

PS_PER_US = 1e6
PS_PER_MS = 1e9

LONG_BLOCK = 8
"""How many times longer a block of bytes may be than one of numbers."""

_BLOCK_ROWS = 2**16
_FEW_VALUES = 1024
_KEY_MIXER = np.int64(-0x61C8864680B583EB)

_Function = TypeVar("_Function", bound=Callable[..., Any])
_jit: Any = numba.njit  # its stubs lack the options that save compile time


def compiled(function: _Function) -> _Function:
    """Numba checks no bounds, and compiles once for each set of argument types: keep to one."""
    loop = _jit(nogil=True, no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError):  # neither the package nor the home directory can be written to
        loop.enable_caching()
    return cast(_Function, loop)


def inlined(function: _Function) -> _Function:
    """A part of `compiled` loops, which Python cannot call. It allocates nothing, and so counts no references."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True, "_nrt": False}
    return cast(_Function, _jit(**options)(function))


def blocks(first: int, stop: int, scale: int = 1) -> list[slice]:
    """Short enough that the arrays made for one stay in the processor's cache."""
    rows = scale * _BLOCK_ROWS
    return [slice(start, min(start + rows, stop)) for start in range(first, stop, rows)]


def by_block(function: Callable[..., NDArray[Any]], *columns: NDArray[Any]) -> NDArray[Any]:
    """`function(*columns)` on every core and in little memory, for a function that treats each row on its own."""
    if len(columns[0]) <= _BLOCK_ROWS:
        return function(*columns)
    sample = function(*(column[:0] for column in columns))
    result = np.empty((*sample.shape[:-1], len(columns[0])), sample.dtype)

    def fill(block: slice) -> None:
        result[..., block] = function(*(column[block] for column in columns))

    in_threads(fill, blocks(0, len(columns[0])))
    return result


def is_any_of(column: Bytes, *values: int) -> Mask:
    """Comparing bytes is many times faster than looking them up."""
    found = np.zeros(len(column), bool)
    for block in blocks(0, len(column), LONG_BLOCK):
        for value in values:
            found[block] |= column[block] == np.uint8(value)
    return found


def run_starts(*columns: NDArray[Any]) -> Mask:
    """True where any column differs from its previous value, and at the first."""
    starts = np.zeros(len(columns[0]), bool)
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def united(*parts: Ints) -> Ints:
    """`np.union1d`, which takes a hundred times as long over parts that are in order already."""
    values = np.sort(np.concatenate(parts), kind="stable")
    return values[run_starts(values)]


def combined(first: Ints, *others: Ints) -> Ints:
    """One key for several. Two combinations share one as rarely as two 64-bit hashes do."""
    for column in others:
        first = first * _KEY_MIXER
        first += column
    return first


def distinct(*columns: Ints) -> tuple[Ints, Ints]:
    """A number for each combination of values, in order of appearance, and the position at which each appears."""
    numbers = pd.factorize(combined(*columns), size_hint=_FEW_VALUES)[0]
    firsts, highest = [numbers[:0]], -1
    for block in blocks(0, len(numbers)):
        if (top := numbers[block].max()) > highest:
            firsts.append(np.maximum.accumulate(numbers[block]).searchsorted(np.arange(highest, top) + 1) + block.start)
            highest = top
    return numbers, np.concatenate(firsts)


def stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """An empty table would change the columns' types, and pandas 2 warns of it."""
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)


def sums_by(groups: Ints, values: NDArray[Any], count: int) -> Floats:
    return np.bincount(groups, values, count).astype(np.float64, copy=False)


def maxima_by(groups: Ints, values: Ints, floors: Ints) -> Ints:
    """Values in group -1 are left out."""
    maxima = np.append(floors, 0)
    np.maximum.at(maxima, groups, values)
    return maxima[:-1]
