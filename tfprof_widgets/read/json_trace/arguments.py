"""The events' `args`, as a column for each key. Values stay JSON text until someone asks."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np
import pandas as pd

from tfprof_widgets.arrays import Ints, Mask, Rows, run_starts
from tfprof_widgets.read import wire
from tfprof_widgets.read.events import Texts
from tfprof_widgets.read.plane import KIND, VALUE, no_stats

# TensorFlow and JAX write every value as a string, so a number may be in quotes.
_NUMBER = re.compile(rb'"?(?:(0|-?[1-9]\d{0,19})(?:\.0)?|(-?\d+(?:\.\d+(?:[eE][-+]?\d+)?|[eE][-+]\d+)))"?')
_Value = TypeVar("_Value")


class _Column(NamedTuple):
    rows: Rows
    codes: Ints


_EMPTY = _Column(np.empty(0, np.int32), np.empty(0, np.int64))


def factorize(values: Sequence[_Value]) -> tuple[Ints, list[_Value]]:
    codes, labels = pd.factorize(np.fromiter(values, object, len(values)))
    return codes, labels.tolist()


class Arguments:
    def __init__(self) -> None:
        self._parts: dict[str, list[_Column]] = defaultdict(list)
        """What was added under each key since it was last read."""
        self._columns: dict[str, _Column] = {}
        self._json = bytearray()
        """The values, end to end. A code is the position of one."""

    def __contains__(self, key: str) -> bool:
        return key in self._parts

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._parts))

    def extend(self, first_row: int, arguments: Sequence[dict[str, msgspec.Raw]]) -> None:
        keys, names = factorize(list(chain.from_iterable(arguments)))
        values, texts = factorize(list(map(bytes, chain.from_iterable(map(dict.values, arguments)))))
        rows = np.repeat(np.arange(len(arguments), dtype=np.int32) + first_row, list(map(len, arguments)))
        codes = self._keep(texts)[values]
        order = np.argsort(keys, kind="stable")
        for name, part in zip(names, np.split(order, np.cumsum(np.bincount(keys))[:-1]), strict=False):
            self._parts[name].append(_Column(rows[part], codes[part]))

    def _keep(self, texts: Sequence[bytes]) -> Ints:
        sizes = np.fromiter(map(len, texts), np.int64, len(texts)) + 1
        codes: Ints = len(self._json) + np.cumsum(sizes) - sizes
        self._json += b"\0".join([*texts, b""])
        return codes

    def put(self, key: str, rows: Rows, values: Ints | Texts | int | str) -> None:
        """It replaces what these rows had under that key."""
        if isinstance(values, Texts):
            codes, labels = values.codes, list[object](values.labels)
        elif isinstance(values, np.ndarray):
            codes, labels = factorize(values.tolist())
        else:
            codes, labels = np.zeros(len(rows), np.int64), [values]
        if len(rows):
            self._parts[key].append(_Column(rows, self._keep(list(map(msgspec.json.encode, labels)))[codes]))

    def move(self, key: str, new_key: str, rows: Rows) -> None:
        codes = self._codes(key, rows)
        if (codes >= 0).any():
            self._parts[new_key].append(_Column(rows[codes >= 0], codes[codes >= 0]))
            self.drop(key, rows)

    def drop(self, key: str, rows: Rows) -> None:
        if key in self:
            column = self._column(key)
            kept = ~np.isin(column.rows, rows)
            self._columns[key] = _Column(column.rows[kept], column.codes[kept])

    def pass_on(self, givers: Ints, takers: Ints) -> None:
        for key in self if len(givers) else ():
            codes = self._codes(key, givers)
            self._parts[key].append(_Column(takers[codes >= 0], codes[codes >= 0]))

    def _column(self, key: str) -> _Column:
        column = self._columns.get(key, _EMPTY)
        if parts := self._parts.get(key):
            rows, codes = (np.concatenate(columns) for columns in zip(column, *parts, strict=True))
            order = np.argsort(rows, kind="stable")
            last = order[run_starts(rows[order][::-1])[::-1]]
            column = self._columns[key] = _Column(rows[last].astype(np.int32), codes[last])
            parts.clear()
        return column

    def rows(self, key: str) -> Rows:
        return self._column(key).rows

    def _codes(self, key: str, rows: Ints) -> Ints:
        column = self._column(key)
        if not len(column.rows):
            return np.full(len(rows), -1)
        found = np.minimum(np.searchsorted(column.rows, rows.astype(column.rows.dtype)), len(column.rows) - 1)
        return np.where(column.rows[found] == rows, column.codes[found], -1)

    def has(self, key: str, rows: Ints) -> Mask:
        return self._codes(key, rows) >= 0

    def _raw(self, code: int) -> bytearray:
        return self._json[code : self._json.index(0, code)]

    def text(self, code: int) -> str:
        """A string as it is, and anything else as JSON on one line."""
        raw = self._raw(code).decode(errors="replace")
        try:
            return msgspec.json.decode(raw, type=str) if raw[0] == '"' else msgspec.json.format(raw, indent=0)
        except msgspec.DecodeError:
            return raw

    def texts(self, key: str, rows: Ints) -> Texts:
        codes, used = pd.factorize(self._codes(key, rows))
        merged, labels = factorize(["" if code < 0 else self.text(code) for code in used.tolist()])
        return Texts(merged[codes], labels)

    def _typed(self, code: int) -> tuple[int, int]:
        if code < 0:
            return wire.ABSENT, 0
        raw = self._raw(code)
        if number := _NUMBER.fullmatch(raw):
            if number[2]:
                return wire.DOUBLE, int(np.float64(float(number[2])).view(np.int64))
            if -(2**63) <= (whole := int(number[1])) < 2**64:
                return (wire.INT, whole) if whole < 2**63 else (wire.UINT, whole - 2**64)
        return (wire.NO_VALUE, 0) if raw == b"null" else (wire.REF, code)

    def find(self, key: str, rows: Ints) -> Ints:
        """A block of found stats, as an xplane gives. The value of a `REF` is for `text`."""
        codes, used = pd.factorize(self._codes(key, rows))
        found = no_stats(len(used))
        found[:, : VALUE + 1] = np.array(list(map(self._typed, used.tolist())), np.int64).reshape(-1, 2)
        return found[codes]

    def integers(self, key: str, rows: Ints, missing: int = -1) -> Ints:
        found = self.find(key, rows)
        return np.where(np.isin(found[:, KIND], (wire.INT, wire.UINT)), found[:, VALUE], missing)
