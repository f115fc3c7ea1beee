"""Which block each of an allocator's events is about. Its totals need none of this."""

from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from tfprof_widgets.analysis.memory.allocators import Allocator, as_sizes, is_recorded
from tfprof_widgets.arrays import distinct
from tfprof_widgets.model.host import Host
from tfprof_widgets.read.events import Events

BLOCK_KEY = ["op", "allocation_bytes", "requested_bytes", "region", "data_type", "shape"]

_TEXTS = {"op": "tf_op", "region": "region_type", "shape": "shape"}
_NO_TEXT = "", "(null)"  # as some versions of XLA print a null pointer
_SIZES = "allocation_bytes", "requested_bytes", "data_type"
_DATA_TYPES = {
    **dict(
        enumerate(["float32", "float64", "int32", "uint8", "int16", "int8", "string", "complex64", "int64", "bool"], 1)
    ),
    14: "bfloat16",
    17: "uint16",
    18: "complex128",
    19: "float16",
    20: "resource",
    21: "variant",
    22: "uint32",
    23: "uint64",
}


@dataclass(frozen=True, kw_only=True)
class Ledger(Allocator):
    """Its `events` also have their `block`, and for an allocation the event that `frees` it."""

    blocks: pd.DataFrame
    """The distinct kinds of block."""


def find_blocks(host: Host, allocators: list[Allocator]) -> list[Ledger]:
    return [_ledger(host.trace.events, allocator) for allocator in allocators]


def _ledger(events: Events, allocator: Allocator) -> Ledger:
    rows, order, is_allocation = allocator.rows, allocator.order, allocator.events["is_allocation"].to_numpy()

    # Within one address, an allocation is freed by the next event if that is a free.
    address, addresses = distinct(events.integers("addr", rows, 0).take(order))
    by_address = np.argsort(address.astype(np.min_scalar_type(len(addresses))), kind="stable")
    earlier, later = by_address[:-1], by_address[1:]
    paired = (address[earlier] == address[later]) & is_allocation[earlier] & allocator.has_addresses
    frees = np.full(len(rows), len(rows))
    frees[earlier[paired]] = later[paired]

    variant, firsts = events.variants([*_TEXTS.values(), *_SIZES], rows)
    texts = {column: events.texts(stat, rows[firsts]) for column, stat in _TEXTS.items()}
    sizes = dict(zip(_SIZES, as_sizes(events.number_columns(_SIZES, rows[firsts])), strict=True))
    variant = variant.take(order)
    # Blocks are numbered in order of time, and an allocation and a free may be of one kind.
    kind = distinct(*sizes.values(), *(text.codes for text in texts.values()))[0]
    block, examples = distinct(kind.take(variant))
    examples = variant[examples]
    freed = paired & ~is_allocation[later]
    block[later[freed]] = block[earlier[freed]]
    blocks = pd.DataFrame(
        {
            column: np.array([None if label in _NO_TEXT else label for label in text.labels], object)[
                text.codes[examples]
            ]
            for column, text in texts.items()
        }
        | {stat: values[examples] for stat, values in sizes.items()}
    )
    blocks["data_type"] = blocks["data_type"].map(lambda code: _DATA_TYPES.get(code, f"type {code}" if code else None))
    if not is_recorded(events, "requested_bytes", rows):
        blocks["requested_bytes"] = np.nan
    known = {field.name: getattr(allocator, field.name) for field in fields(allocator)}
    known["events"] = allocator.events.assign(block=block, frees=frees)
    return Ledger(**known, blocks=blocks[BLOCK_KEY])
