"""What PyTorch's events mean, where their names alone don't say. For any other trace, these find nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tfprof_widgets.arrays import Bytes, Ints, Mask, Rows, united
from tfprof_widgets.model.op_names import DATASET_TYPE, Op
from tfprof_widgets.model.roles import Role
from tfprof_widgets.read.events import PYTORCH

if TYPE_CHECKING:
    from tfprof_widgets.model.tree import Tree

_OP_ROLES = Role.OP, Role.EAGER, Role.INPUT_SEND


class Loader(NamedTuple):
    fetches: Rows
    """The loop asks a `DataLoader` for a batch."""
    has_workers: Mask
    """For each fetch, whether it only waits for other processes, which the trace doesn't cover."""


def _rows(tree: Tree, *roles: Role) -> Rows:
    return tree.rows(*roles) if tree.events.framework == PYTORCH else np.empty(0, np.int64)


def find_loader(tree: Tree) -> Loader:
    fetches = _rows(tree, Role.INPUT_WAIT)
    fetches = fetches[tree.enclosing(fetches, Role.INPUT_WAIT) < 0]
    return Loader(fetches, tree.events.are_named("MultiProcessing", fetches))


def optimizer_steps(tree: Tree) -> Rows:
    rows = _rows(tree, Role.OTHER)
    rows = rows[tree.events.are_named(r"^Optimizer\.step#", rows)]
    return rows[tree.enclosing_among(rows) < 0] if len(rows) else rows


def host_op(name: str) -> Op:
    """An op has no name but its type."""
    return Op(name, DATASET_TYPE if name.startswith("enumerate(") else name)


def refine_roles(tree: Tree, role: Bytes) -> None:
    """Changes `role`, of which the tree has a copy."""
    events = tree.events
    # Python doesn't run an op itself in the backward pass or in a compiled region, and the loader's aren't the loop's.
    eager = tree.rows(Role.EAGER)
    indirect = tree.enclosing(eager, Role.OP, Role.CALL, Role.INPUT_WAIT, Role.COMPILE) >= 0
    role[eager[indirect]] = Role.OP

    launches = tree.rows(Role.LAUNCH)
    copied = events.integers("correlation_id", tree.rows(Role.COPY_IN))
    senders = launching_ops(tree, launches[np.isin(events.integers("correlation_id", launches), copied)])
    senders = senders[senders >= 0]
    role[senders[events.are_named("^aten::copy_$", senders)]] = Role.INPUT_SEND

    # The last `step()` opens one more step, which the profiler's exit closes at once.
    last = tree.by_start(tree.rows(Role.MARKER))[1:][-1:]
    working = tree.enclosing(united(eager[~indirect], tree.rows(Role.CALL, Role.LAUNCH)), Role.MARKER)
    if (working >= 0).any():
        role[np.setdiff1d(last, working)] = Role.OTHER


def launching_ops(tree: Tree, launches: Ints) -> Ints:
    """The innermost op around each launch, or -1."""
    distinct_launches, launch = np.unique(launches, return_inverse=True)
    return tree.enclosing(distinct_launches, *_OP_ROLES)[launch]


def dispatching(tree: Tree, launchers: Rows) -> Rows:
    """The ops that launch work, and those around them: their time on the host is the cost of launching it."""
    found = [launchers]
    while len(found[-1]):
        around = united(tree.enclosing(found[-1], *_OP_ROLES))
        found.append(around[around >= 0])
    return united(*found)


def helping_lines(tree: Tree) -> Ints:
    """The threads that work for the loop with no link to say so: autograd's, and those of collectives."""
    rows = _rows(tree, Role.OP, Role.HOST_COLLECTIVE)
    return united(tree.events.line[rows[tree.enclosing(rows, Role.INPUT_WAIT) < 0]])
