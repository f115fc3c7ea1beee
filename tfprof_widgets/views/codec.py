"""A spec as one packet of bytes, for the notebook and the report alike. `js/src/codec.ts` is the other half.

A packet is gzip of: the JSON's length as a little-endian uint64, the JSON, and the arrays, each
starting at a multiple of 8. In the JSON an array is `{"$array": [dtype, offset, length]}`.
"""

import gzip
import json
import struct
from typing import Any

import numpy as np

_ALIGNMENT = 8


def encode(spec: Any, level: int = 1) -> bytes:
    arrays: list[bytes] = []
    size = 0

    def place(value: Any) -> Any:
        nonlocal size
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.name in ("int64", "uint64", "object"):
            raise TypeError(f"JavaScript has no exact form of {value!r}")
        reference = {"$array": [value.dtype.name, size, value.size]}
        arrays.append(value.tobytes() + bytes(-value.nbytes % _ALIGNMENT))
        size += len(arrays[-1])
        return reference

    text = json.dumps(spec, default=place, allow_nan=False, separators=(",", ":")).encode()
    text += b" " * (-len(text) % _ALIGNMENT)
    return gzip.compress(b"".join([struct.pack("<Q", len(text)), text, *arrays]), level, mtime=0)
