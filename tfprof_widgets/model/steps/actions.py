"""What the training loop did, in order: its calls and eager ops."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tfprof_widgets.arrays import Floats, Mask, Picoseconds, Rows, sums_by, united
from tfprof_widgets.model.lanes import Lane
from tfprof_widgets.model.roles import Role
from tfprof_widgets.model.trace import Trace
from tfprof_widgets.read.events import Texts

_ACTION_ROLES = Role.CALL, Role.FUNCTION, Role.EAGER
# Un-jitted JAX code calls a jitted function for each array operation.
_JAX_ARRAY_OPS = (
    r"^_?(add|sub|subtract|mul|multiply|div|true_divide|neg|negative|dot|dot_general|matmul|einsum|tanh|exp|log"
    r"|conv_general_dilated|convert_element_type|broadcast_in_dim|reshape|transpose|reduce_sum|mean|relu|integer_pow)$"
)


@dataclass(frozen=True)
class Actions:
    """The outermost calls and eager ops of the thread that runs the loop, by start."""

    trace: Trace
    rows: Rows
    names: Texts
    are_graph_runs: bool
    """There was no Python to watch, as on a remote worker, so these are runs of graphs."""

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def start_ps(self) -> Picoseconds:
        return self.trace.events.start_ps[self.rows]

    @cached_property
    def end_ps(self) -> Picoseconds:
        return self.trace.events.end_ps[self.rows]

    @cached_property
    def is_eager(self) -> Mask:
        return self.trace.tree.plays(self.rows, Role.EAGER, Role.INPUT_WAIT) | self.names.contain(_JAX_ARRAY_OPS)

    @cached_property
    def is_fetch(self) -> Mask:
        return self.names.contain("^IteratorGetNext") | self.trace.tree.plays(self.rows, Role.INPUT_WAIT)

    @cached_property
    def makes_iterator(self) -> Mask:
        # All that a new pass over a PyTorch loader leaves is the drawing of its seed, just before a fetch.
        seeds = self.names.contain("^aten::random_$") & np.roll(self.is_fetch, -2)
        return self.names.contain("^(MakeIterator|MultiDeviceIteratorInit)$") | seeds

    @cached_property
    def is_work(self) -> Mask:
        """Not the plumbing around an iterator."""
        return (
            ~self.names.contain("Iterator|^Optional|Dataset|^_EagerConst$|^aten::(empty|random_|item)$")
            & ~self.is_fetch
        )

    @cached_property
    def weight_ps(self) -> Floats:
        """How long each took, or the work it set off did, without compiling."""
        trace, work = self.trace, self.trace.requests
        action = np.searchsorted(self.start_ps, work.issued_ps, "right")
        deferred_ps = sums_by(action, work.busy_ps, len(self) + 1)[1:]
        own_ps = self.end_ps - self.start_ps - trace.compilation.within(self.start_ps, self.end_ps)
        weight_ps: Floats = np.maximum(own_ps, deferred_ps) * self.is_work
        return weight_ps

    def last_end_before(self, time_ps: int) -> int:
        ended = np.searchsorted(self.end_ps, time_ps, "right")
        return int(self.end_ps[ended - 1]) if ended else 0

    def first_start_after(self, time_ps: int, default_ps: int) -> int:
        following = np.searchsorted(self.start_ps, time_ps)
        return int(self.start_ps[following]) if following < len(self) else default_ps


def find_actions(trace: Trace) -> Actions:
    tree, events = trace.tree, trace.events

    def outside_graphs(rows: Rows) -> Rows:
        """Python that a graph calls, as in a dataset's `map`, is not the loop."""
        return rows[tree.in_lane(rows, Lane.THREAD) & (tree.enclosing(rows, Role.OP, Role.EXECUTOR, Role.ITERATOR) < 0)]

    rows = outside_graphs(united(tree.outermost(*_ACTION_ROLES), trace.loader.fetches))
    if not len(rows):
        rows = tree.by_start(outside_graphs(tree.outermost(Role.GRAPH_RUN)))
        return Actions(trace, rows, events.names_of(rows), are_graph_runs=True)
    calls = rows[~tree.plays(rows, Role.EAGER, Role.INPUT_WAIT)]
    busy = np.bincount(events.line[calls], events.duration_ps(calls)) if len(calls) else np.bincount(events.line[rows])
    rows = rows[events.line[rows] == busy.argmax()]
    return Actions(trace, rows, action_names(trace, rows), are_graph_runs=False)


def action_names(trace: Trace, rows: Rows) -> Texts:
    """The function or op that each event runs."""
    names, eager_ops = trace.events.names_of(rows), trace.events.texts("eager_op", rows)
    labels = pd.Series([*names.labels, *eager_ops.labels], dtype=object)
    codes, bare = pd.factorize(labels.str.replace(r"^Eager\w*: (.*)|^\w+Function\((.*)\)$", r"\1\2", regex=True))
    return Texts(codes[np.where(eager_ops.codes > 0, len(names.labels) + eager_ops.codes, names.codes)], list(bare))
