"""Reading a framework op's name and type out of an event's name."""

import re
import sys
from functools import lru_cache
from typing import NamedTuple

UNKNOWN_TYPE = "Unknown"
DATASET_TYPE = "Dataset"
EAGER_PREFIX = "EagerLocalExecute: "

_COPY = re.compile(r"Memcpy[HD](?:To|2)[HD]", re.IGNORECASE)
_TF_OP = re.compile(r"([A-Za-z0-9.][A-Za-z0-9_./>-]*):([A-Z_][A-Za-z0-9_]*)")
_JAX_TYPE = re.compile(r"([a-z_][a-z0-9_]*)(?:\[.*\])?")
_TF_1_GRADIENTS = re.compile(r"gradients(_\d+)?/")
_BACKWARD_TYPE = re.compile(r"Grad(V\d)?$|Backprop|Apply[A-Z]|^AssignSubVariableOp$|Backward\d*$")


class Op(NamedTuple):
    name: str
    type: str

    @property
    def is_backward(self) -> bool:
        """Part of computing or applying gradients."""
        name = self.name
        return (
            _is_backward_type(self.type)
            or "gradient_tape/" in name
            or "transpose(jvp(" in name
            or bool(_TF_1_GRADIENTS.search(name))
        )

    @property
    def is_scoped_layer(self) -> bool:
        """A matrix product or convolution that kept its name scope, as its gradient would have."""
        return "/" in self.name and ("MatMul" in self.type or "Conv" in self.type)


@lru_cache(2**12)
def _is_backward_type(op_type: str) -> bool:
    return bool(_BACKWARD_TYPE.search(op_type))


def is_function(name: str) -> bool:
    """A concrete tf.function, which runs as if it were one op."""
    return name.startswith(("__inference_", "__forward_", "__backward_"))


def parse_op(text: str) -> Op | None:
    if match := _TF_OP.fullmatch(text):
        name, op_type = match.groups()
        return None if is_function(op_type) else Op(name, sys.intern(op_type))
    name, colon, suffix = text.partition(":")
    if not colon:
        copy = _COPY.match(text)
        return Op(text, copy[0]) if copy else None
    if name in ("Iterator", "ReduceIterator"):
        return Op(text, DATASET_TYPE)
    if is_function(suffix) or name in ("", "XlaModule"):
        return None
    op_type = suffix or re.sub(r"_\d+$", "", re.sub(r"\[.*\]$", "", name).rpartition("/")[2])
    if match := _JAX_TYPE.fullmatch(op_type):
        return Op(name, match[1])
    return None if suffix else Op(name, op_type)
