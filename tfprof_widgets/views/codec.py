"""A spec as one packet of bytes, for the notebook and the report alike. `js/src/codec.ts` is the other half.

A packet is gzip of: the JSON's length as a little-endian uint64, the JSON, and the arrays. In the JSON
an array is `{"$array": [dtype, offset, length, is it deltas]}`. An array is stored as all its first bytes,
then all its second bytes and so on, which compresses several times better.
"""

import gzip
import json
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Deltas:
    """Values that lie close together travel as their differences."""

    values: np.ndarray


def encode(spec: Any, level: int = 1) -> bytes:
    arrays: list[bytes] = []
    size = 0

    def place(value: Any) -> Any:
        nonlocal size
        if isinstance(value, np.generic):
            return value.item()
        if is_deltas := isinstance(value, Deltas):
            value = np.diff(value.values, prepend=value.values.dtype.type(0))
        if not isinstance(value, np.ndarray) or value.dtype.name in ("int64", "uint64", "object"):
            raise TypeError(f"JavaScript has no exact form of {value!r}")
        reference = {"$array": [value.dtype.name, size, value.size, is_deltas]}
        arrays.append(np.ascontiguousarray(value).view(np.uint8).reshape(-1, value.itemsize).T.tobytes())
        size += len(arrays[-1])
        return reference

    text = json.dumps(spec, default=place, allow_nan=False, separators=(",", ":")).encode()
    return gzip.compress(b"".join([struct.pack("<Q", len(text)), text, *arrays]), level, mtime=0)
