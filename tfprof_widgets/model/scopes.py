"""Which layer an op belongs to, and in which pass, as far as its name tells."""

import re
from collections import defaultdict
from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from tfprof_widgets.arrays import Ints, Mask

FORWARD, BACKWARD, OPTIMIZER, OTHER = "forward", "backward", "optimizer", "other"

Path = tuple[str, ...]


class Scope(NamedTuple):
    path: Path
    """Empty if the name has no layer."""
    part: str
    """Forward, backward, optimizer or other."""
    in_loop: bool
    function: str
    """JAX's outermost jitted function, unless the op only draws random numbers."""


class _Word(Enum):
    """What one part of a name is."""

    LAYER = auto()
    GRADIENT = auto()
    DIFFERENTIATED = auto()
    LOOP = auto()
    WRAPPER = auto()
    OPTIMIZER = auto()
    INSIDE_OP = auto()
    """A scope that one op, or one function of TensorFlow's, opens."""
    OP_OR_LAYER = auto()
    """The same, but layers are given such names too."""


# Each pattern matches a whole part, short of its numbers, and the first to match wins.
_RULES = {
    _Word.GRADIENT: r"gradient_tape|gradients|transpose\(|while(_\d+)?_grad",
    _Word.DIFFERENTIATED: r"jvp\(",
    _Word.LOOP: r"while|scan",
    _Word.WRAPPER: r"|~|\w+\(|.*->.*|body|cond|body_pred|then|else|branch_\d+_fun|cond(_\d+)?_grad|replica|tower"
    r"|(Stateful)?PartitionedCall(_\d+)?(_grad)?|Func|cluster|ArithmeticOptimizer|ConstantFolding(Ctrl)?"
    r"|checkpoint|remat\d?|rematted_computation|closed_call|core_call|custom_[jv][jv]p_call\w*|p?jit|shard_map",
    _Word.OPTIMIZER: r"(?i:(ada(m|m_?w|max|grad|delta|factor|belief)|nadam|radam|sgd|rms_?prop|ftrl|lamb|lars|lion|muon"
    r"|adam_?weight_?decay|gradient_?descent|optax|apply_(gradients|updates))|\w*optimizer(\.update)?)",
    _Word.INSIDE_OP: r".+_grad|Tensordot|AssignMovingAvg|Read|Tensor(Array|List)\w+|\w+CrossEntropyWithLogits|Assert"
    r"|einsum|moments|batchnorm|embedding_lookup|(stateless_)?random_(uniform|normal)|stateless_dropout|weighted_loss"
    r"|clip_by_(value|norm)|logistic_loss|GroupCrossDeviceControlEdges|pivot_[tf]",
    _Word.OP_OR_LAYER: r"(Batch)?MatMul(V\d)?|BiasAdd|Conv[123]D|(Max|Avg)Pool(\dD)?|Cast|Reshape|ExpandDims|Squeeze"
    r"|GatherV2|Size|Placeholder|ReadVariableOp|Identity|(?i:add|mul|sub|pow|matmul)|convolution|depthwise|truediv|div_no_nan|transpose"
    r"|strided_slice|concat|split|packed|range|zeros|ones|input|output|update",
}
_INSIDE_OP = _Word.INSIDE_OP  # an enum's attribute is slow to look up
_NAMING = _Word.LAYER, _INSIDE_OP, _Word.OP_OR_LAYER
_WORD = re.compile("|".join(rf"(?P<{word.name}>(?:{pattern})(?:_\d+)*)" for word, pattern in _RULES.items()))
_JITTED = re.compile(r"\b(?:p?jit|(?:xla_)?pmap)\([^()]*\)")
_RANDOM = re.compile(r"jit\(_?(threefry|random|normal|uniform|bernoulli)")
# The last parts of the ops that TensorFlow adds on behalf of another: always as `<op>/…`, and sometimes.
_OF_AN_OP = re.compile(r"_\d+$|accumulator|TensorListPopBack")
_HELPER = re.compile(r"(Cast|ReadVariableOp|Const|Identity|shape|axis|dim|perm|stack|start|limit|delta|[xy])(_\d+)?$")
_NUMBER = re.compile(r"_\d+$")
_DOUBLE_NUMBER = re.compile(r"_\d+_\d+$")
_FEWEST_SUFFIXED_LAYERS = 3

UPDATE_TYPE = re.compile(r"(Resource)?(Sparse)?Apply[A-Z]")
BACKWARD_TYPE = re.compile(r"Grad(V\d)?$|Backprop")
ARITHMETIC_TYPES = frozenset(
    ("add", "sub", "mul", "div", "neg", "sqrt", "rsqrt", "square", "pow", "integer_pow", "sign", "select_n")
)
"""JAX's names for what an optimizer's update is made of."""


def _split(names: list[str]) -> tuple[Ints, list[str], Mask]:
    """Each name's scope as a number, those scopes, and whether each has an op that is more than a helper."""
    texts: dict[str, int] = {}
    lasts: dict[str, int] = {}
    own, last = [], []
    for name in names:
        text, _, ending = name.partition("[")[0].rpartition("/")
        own.append(texts.setdefault(text, len(texts)))
        last.append(lasts.setdefault(ending, len(lasts)))
    of_an_op, helps = (
        np.array([bool(pattern.match(each)) for each in lasts], bool)[last] for pattern in (_OF_AN_OP, _HELPER)
    )
    scopes = np.array(list(texts), object)[own]
    scopes[of_an_op] = [text.rpartition("/")[0] for text in scopes[of_an_op]]
    scope, found = pd.factorize(scopes)
    return scope, found.tolist(), np.bincount(scope[~(of_an_op | helps)], minlength=len(found)) > 0


_DEEPEST = 100
"""Deeper scopes count towards the one at this level, since each level repeats the path above it."""


def read_scopes(names: list[str]) -> tuple[Ints, list[Scope]]:
    """The distinct scopes of a program's ops, and which of them each op has."""
    scope, texts, works = _split(names)

    # A gradient or a helper may be in a scope that is named after its op.
    known = set(names)
    found = [_read(text.rpartition("/")[0] if text.removeprefix("gradient_tape/") in known else text) for text in texts]
    layers = {each.path for each, own in zip(found, works.tolist(), strict=True) if own and each.part == FORWARD}
    paths = {each.path: _layer_around(each.path, layers) for each in found if not each.function}
    renamed = _keras_3_names(paths.values())
    for index, each in enumerate(found):
        path = paths.get(each.path, each.path)
        if path != each.path or path in renamed:
            part = OTHER if each.part == FORWARD and not path else each.part
            found[index] = each._replace(path=renamed.get(path, path), part=part)
    return scope, found


@lru_cache(2**12)
def _word(part: str) -> _Word:
    stem, _, number = part.rpartition("_")
    return _classify(stem if stem and number.isdecimal() else part)


@lru_cache(2**12)
def _classify(stem: str) -> _Word:
    return _Word[str(match.lastgroup)] if (match := _WORD.fullmatch(stem)) else _Word.LAYER


def _read(text: str) -> Scope:
    """The same path for a layer's forward and backward ops, in any replica, loop or function."""
    is_jax = "(" in text
    function = match[0] if is_jax and not _RANDOM.search(text) and (match := _JITTED.match(text)) else ""
    if is_jax:
        text = _JITTED.sub("", text).replace("(", "(/").replace(")", "")
    path: list[str] = []
    part, in_loop, resumes = OTHER, False, False
    for name in text.split("/", _DEEPEST)[:_DEEPEST]:
        word = _word(name)
        if word is _INSIDE_OP and not is_jax and part != OPTIMIZER:
            break
        if word in _NAMING or (word is _Word.OPTIMIZER and part in (FORWARD, BACKWARD)):
            # A loop's body, a function and a gradient each repeat the scopes around them.
            if resumes and name in path:
                del path[path.index(name) :]
            if part != OPTIMIZER and not (is_jax and path[-1:] == [name]):
                path.append(name)
            resumes = False
        elif word is _Word.OPTIMIZER:
            path, part = path if part == OPTIMIZER else [*path, name], OPTIMIZER
        else:
            resumes, in_loop = True, in_loop or word is _Word.LOOP
            if word is _Word.GRADIENT:  # an optimizer's `minimize` takes the gradients in its own scope
                path, part = [] if part == OPTIMIZER else path, BACKWARD
            elif word is _Word.DIFFERENTIATED and part == OTHER:
                part = FORWARD
    if len(path) > 1 and path[-1] == "dropout" and "drop" in path[-2]:
        path.pop()
    return Scope(tuple(path), FORWARD if path and part == OTHER else part, in_loop, function)


def _layer_around(path: Path, layers: set[Path]) -> Path:
    """A scope that has an op's name is a layer only if a forward op works in it."""
    while path and _word(path[-1]) is _Word.OP_OR_LAYER and (path not in layers or _is_in_namesake(path)):
        path = path[:-1]
    return path


def _is_in_namesake(path: Path) -> bool:
    """As `conv1d/Conv1D` is, which holds the ops that make up the convolution."""
    return len(path) > 1 and path[-1].lower().startswith(("conv", "depthwise")) and "conv" in path[-2].lower()


def _keras_3_names(paths: Iterable[Path]) -> dict[Path, Path]:
    """Many releases of Keras 3 number every scope of a model once more: `dense_1` is then the layer `dense`, and
    `dense_1_2` is `dense_1`. This gives the true paths, for the models in which all scopes fit that pattern.
    """
    models: dict[str, set[Path]] = defaultdict(set)
    for path in paths:
        if len(path) > 1 and path[0].endswith("_1"):
            models[path[0]].add(path)
    renamed = {}
    for model in models.values():
        names = {name for path in model for name in path}
        layers = {name for path in model for name in path[:2]}
        has_evidence = len(layers) > _FEWEST_SUFFIXED_LAYERS or any(map(_DOUBLE_NUMBER.search, layers))
        if has_evidence and all(_is_renumbered(name, names) for name in layers):
            for path in model:
                renamed[path] = tuple(_NUMBER.sub("", name) if _is_renumbered(name, names) else name for name in path)
    return renamed | {path[:1]: own[:1] for path, own in renamed.items()}


def _is_renumbered(name: str, names: set[str]) -> bool:
    """A scope gets a later number if its layer is called again, or if another layer has the name with `_1`."""
    stem, _, number = name.rpartition("_")
    is_later = number.isdecimal() and (f"{stem}_1_1" in names or (number[-1] in "13579" and f"{stem}_1" in names))
    return number == "1" or is_later or bool(_DOUBLE_NUMBER.search(name))
