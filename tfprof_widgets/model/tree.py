"""Events with their roles, nested within each line."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tfprof_widgets.arrays import Bytes, Ints, Mask, Rows, in_threads
from tfprof_widgets.model import loops
from tfprof_widgets.model.lanes import Lane, find_lanes
from tfprof_widgets.model.pytorch import refine_roles
from tfprof_widgets.model.roles import Role, assign_roles
from tfprof_widgets.read.events import PYTORCH, Events


def role_table(*roles: Role) -> Mask:
    table = np.zeros(len(Role), bool)
    table[list(roles)] = True
    return table


@dataclass(frozen=True)
class Tree:
    events: Events
    lanes: Ints
    role: Bytes
    parent: Ints
    _rows: dict[Role, Rows] = field(default_factory=dict)

    def rows(self, *roles: Role) -> Rows:
        for role in roles:
            if role not in self._rows:
                self._rows[role] = np.flatnonzero(self.role == role.value)
        parts = [self._rows[role] for role in roles]
        return parts[0] if len(parts) == 1 else np.sort(np.concatenate(parts), kind="stable")

    def plays(self, rows: Ints, *roles: Role) -> Mask:
        return role_table(*roles).take(self.role.take(rows))

    def in_lane(self, rows: Ints, *lanes: Lane) -> Mask:
        return np.isin(self.lanes, lanes).take(self.events.line.take(rows))

    def plane(self, rows: Ints) -> Ints:
        return self._plane_of_line[self.events.line[rows]]

    def enclosing(self, rows: Ints, *roles: Role) -> Ints:
        """Each event's nearest ancestor on its line with one of the roles, or -1."""
        return self._enclosing(rows, self.role, role_table(*roles))

    def enclosing_among(self, rows: Rows) -> Ints:
        """Each event's nearest ancestor that is one of `rows` too, or -1."""
        among = np.zeros(len(self.role), np.uint8)
        among[rows] = 1
        return self._enclosing(rows, among, np.array([False, True]))

    def _enclosing(self, rows: Ints, kind: Bytes, wanted: Mask) -> Ints:
        found = np.empty(len(rows), np.int64)
        loops.find_enclosing(rows.astype(np.int64, copy=False), self.parent, kind, wanted, found)
        return found

    def outermost(self, *roles: Role) -> Rows:
        rows = self.rows(*roles)
        return rows[self.enclosing(rows, *roles) < 0]

    def leaves(self, rows: Rows) -> Rows:
        """On a TPU a `while` or a call contains the ops that do its work."""
        is_leaf: Mask = self.parent[np.minimum(rows + 1, len(self.parent) - 1)] != rows
        return rows[is_leaf]

    def by_start(self, rows: Rows) -> Ints:
        return rows[np.argsort(self.events.start_ps[rows], kind="stable")]

    @cached_property
    def _plane_of_line(self) -> Ints:
        return np.array([line.plane for line in self.events.lines], np.int64)


def build_tree(events: Events) -> Tree:
    lanes = find_lanes(events)
    role = assign_roles(events, lanes)
    parent = np.empty(len(events), np.int32)
    in_threads(
        lambda line: loops.nest(line.rows.start, line.rows.stop, events.end_ps, events.start_ps, role, parent),
        events.lines,
    )
    # Kernels that overlap on a stream don't contain each other.
    for line, lane in zip(events.lines, lanes, strict=True):
        if lane == Lane.STREAM:
            parent[line.rows] = -1
    # Only its EagerExecute says so when a function's name doesn't.
    eager = np.flatnonzero((role == Role.EAGER.value) & (parent >= 0))
    role[eager[role[parent[eager]] == Role.FUNCTION]] = Role.FUNCTION
    if events.framework == PYTORCH:
        refine_roles(Tree(events, lanes, role.copy(), parent), role)
    return Tree(events, lanes, role, parent)
