"""The bytes of a JSON trace into a column for each field of its records."""

import decimal
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import repeat
from operator import attrgetter
from typing import Any, TypeVar

import msgspec
import numpy as np

from tfprof_widgets.arrays import Floats, Ints, Mask
from tfprof_widgets.read.events import Texts
from tfprof_widgets.read.json_trace.arguments import Arguments, factorize

_BATCH = 2_000
"""Only so many records are Python objects at a time."""
_UNTIMED = decimal.Decimal(-(2**62))
# A float holds a Unix time in microseconds only to a quarter of one.
_EXACT = decimal.Context(prec=40, Emax=24, traps=[decimal.Overflow, decimal.InvalidOperation])
_PS_PER_US = 10**6
_CONTROLS_AS_SPACES = bytes.maketrans(bytes(range(32)), b" " * 32)
_NOT_A_TRACE = 'it is JSON, but no trace: that is a list of events, or an object with "traceEvents".'
_Field = TypeVar("_Field")
_Id = int | float | str | None


class TraceError(Exception):
    """Its message follows "Cannot read <file>: "."""


class _Record(msgspec.Struct, gc=False):
    ph: str = ""
    name: _Id = ""
    cat: str | None = ""
    pid: _Id = ""
    tid: _Id = ""
    ts: decimal.Decimal = _UNTIMED
    dur: float | None = 0.0
    id: _Id = ""
    id2: dict[str, _Id] | None = None
    bp: str | None = ""
    args: dict[str, msgspec.Raw] | None = None


_TEXT_FIELDS = "ph", "name", "cat", "pid", "tid", "id", "bp"
_decode_records = msgspec.json.Decoder(list[_Record], strict=False).decode


@dataclass(frozen=True)
class Records:
    header: dict[str, msgspec.Raw]
    """The object form's other keys."""
    texts: dict[str, Texts]
    """By field. A number is the same as its digits in quotes, as PyTorch writes one thread both ways."""
    timed: Mask
    whole_us: Ints
    rest_ps: Ints
    duration_us: Floats
    arguments: Arguments


def header_field(header: dict[str, msgspec.Raw], key: str, kind: type[_Field]) -> _Field | None:
    """None if it is missing or of another shape: anyone may add keys to a trace."""
    try:
        return msgspec.json.decode(header.get(key, b""), type=kind)
    except ValueError:
        return None


def read_records(data: bytes) -> Records:
    try:
        try:
            return _parse(data)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, UnicodeError):
            return _parse(_mended(data))
    except msgspec.ValidationError:
        raise TraceError(_NOT_A_TRACE) from None
    except (msgspec.DecodeError, RecursionError) as error:
        if "truncated" in str(error):
            raise TraceError("it is truncated. Wait until it is fully written, or copy it again.") from None
        raise TraceError(f"it is damaged, or is not a JSON trace ({error}).") from None


def _mended(data: bytes) -> bytes:
    """PyTorch copies names and Windows paths into its JSON unescaped, and writes `inf`, `nan` and `N/A` bare."""
    data = data.decode(json.detect_encoding(data), "replace").encode().translate(_CONTROLS_AS_SPACES)
    data = re.sub(rb'\\(["\\/bfnrt]|u[0-9a-fA-F]{4})?', lambda escape: escape[0] if escape[1] else rb"\\", data)
    return re.sub(rb'": *(?:-?(?i:inf|infinity|nan)|N/A)(?= *[,}])', b'":null', data)


def _parse(data: bytes) -> Records:
    header: dict[str, msgspec.Raw] = {}
    if re.match(rb"\s*\[", data):
        listed = msgspec.json.decode(_closed(data), type=list[msgspec.Raw])
    else:
        header = msgspec.json.decode(data, type=dict[str, msgspec.Raw])
        if "traceEvents" not in header:
            raise TraceError(_NOT_A_TRACE)
        listed = msgspec.json.decode(header.pop("traceEvents"), type=list[msgspec.Raw])

    count, arguments = len(listed), Arguments()
    codes = {field: np.empty(count, np.int32) for field in _TEXT_FIELDS}
    labels: dict[str, dict[str, int]] = {field: {"": 0} for field in _TEXT_FIELDS}
    whole_us, rest_ps, duration_us = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count)
    for first in range(0, count, _BATCH):
        part = slice(first, first + _BATCH)
        records = _decoded(listed[part], first)
        for field, known in labels.items():
            own_codes, own = factorize(list(map(attrgetter(field), records)))
            numbers = [known.setdefault(_text(label), len(known)) for label in own]
            codes[field][part] = np.array([*numbers, 0])[own_codes]  # a null's code is -1
        whole_us[part], rest_ps[part] = _times(map(attrgetter("ts"), records))
        duration_us[part] = list(map(attrgetter("dur"), records))
        arguments.extend(first, [record.args or {} for record in records])
    texts = {field: Texts(codes[field], list(labels[field])) for field in _TEXT_FIELDS}
    if not header and count and not texts["ph"].codes.any():
        raise TraceError(_NOT_A_TRACE)
    return Records(header, texts, whole_us != int(_UNTIMED), whole_us, rest_ps, duration_us, arguments)


def _text(label: _Id) -> str:
    """A trace that went through a DataFrame has 7.0 for 7."""
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)


def _closed(data: bytes) -> bytes:
    """The array form may end after any event, with or without a comma and its bracket."""
    ending = re.search(rb"[}\[](\s*,)?\s*(\]\s*)?\Z", data[-4096:])
    if not ending or (ending[2] and not ending[1]):
        return data
    return data[: len(data) - len(ending[0]) + 1] + b"]"


def _decoded(listed: list[msgspec.Raw], first: int) -> list[_Record]:
    try:
        records = _decode_records(b"[%b]" % b",".join(listed))
    except msgspec.ValidationError as error:
        where = re.sub(r"\$\[(\d+)\]", lambda index: f"traceEvents[{first + int(index[1])}]", str(error))
        raise TraceError(f"it is not in the Trace Event Format ({where}).") from None
    for record in filter(attrgetter("id2"), records):
        record.id = str(record.id2)
    return records


def _times(times_us: Iterable[decimal.Decimal]) -> tuple[Ints, Ints]:
    try:
        exact_ps = map(_EXACT.multiply, times_us, repeat(decimal.Decimal(_PS_PER_US)))
        times_ps: Any = np.fromiter(map(round, exact_ps), object)
        return (times_ps // _PS_PER_US).astype(np.int64), (times_ps % _PS_PER_US).astype(np.int64)
    except (ArithmeticError, ValueError):
        raise TraceError('an event\'s "ts" is not a time in microseconds.') from None
