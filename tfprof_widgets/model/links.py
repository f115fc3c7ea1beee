"""Which event caused which, across threads and devices."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tfprof_widgets.arrays import Ints, Rows, by_block, combined, distinct, is_any_of, run_starts
from tfprof_widgets.model import loops
from tfprof_widgets.model.lanes import HOST_LANES, Lane
from tfprof_widgets.model.matching import Matcher, match
from tfprof_widgets.model.roles import DEVICE_WORK, Role
from tfprof_widgets.model.tree import Tree


class Links(NamedTuple):
    effects: Ints
    causes: Ints
    """The event that directly caused each."""


def find_links(tree: Tree) -> tuple[Links, Ints]:
    """The links, and each event's origin.

    The origin is at the far end of the links: for a kernel, in the Python thread's call. An event
    that no link leads to, nor to one of its ancestors, is its own origin.
    """
    linker = _Linker(tree)
    linker.contexts()
    linker.launches()
    linker.input_waits()
    linker.tpu_programs()
    linker.cpu_programs()
    grouped = linker.stored_groups()
    origin = np.full(len(tree.events), -1, np.int32)
    loops.trace_origins(tree.parent, linker.link, np.empty_like(origin), origin)
    linker.link[grouped] = -1  # a group says whose work an event is, but not what caused it
    effects = np.flatnonzero(linker.link >= 0)
    return Links(effects.astype(np.int32), linker.link.take(effects)), origin


def handovers(tree: Tree) -> Ints:
    """Links that pass on no step: a thread pool's tasks, elements through tf.data's buffers, and a file's own flows."""
    linker = _Linker(tree)
    causes, effects = tree.events.flows.T
    linker.link[effects] = causes
    linker.contexts(bookkeeping=True)
    produces, produce_keys, consumes, consume_keys = element_keys(tree)
    # Consuming begins with waiting, before the element exists, so its end says which one it got.
    times_ps = tree.events.start_ps[produces], tree.events.end_ps[consumes]
    linker.link[consumes] = match(produces, produce_keys, times_ps[0], consume_keys, times_ps[1])
    return linker.link


def element_keys(tree: Tree) -> tuple[Rows, Ints, Rows, Ints]:
    """The events that put an element in a tf.data buffer, and those that take one out, each with its key."""
    integers = tree.events.integers
    iterators = tree.rows(Role.ITERATOR)
    around = tree.enclosing(iterators, Role.ITERATOR, Role.PRODUCE)
    inputs = np.flatnonzero((around >= 0) & tree.plays(around, Role.PRODUCE))
    produces, first_inputs = np.unique(around[inputs], return_index=True)
    produce_keys = combined(integers("parent_id", iterators[inputs[first_inputs]]), integers("element_id", produces))

    consumes = tree.rows(Role.CONSUME)
    consumers = tree.enclosing(consumes, Role.ITERATOR)
    consumes, consumers = consumes[consumers >= 0], consumers[consumers >= 0]
    buffers, buffer = np.unique(consumers, return_inverse=True)
    return produces, produce_keys, consumes, combined(integers("id", buffers)[buffer], integers("element_id", consumes))


class _Linker:
    """Each method adds one kind of link. The later ones only fill in what the earlier left out."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.events = tree.events
        self.link = np.full(len(tree.events), -1, np.int32)

    def _join(self, producers: Ints, producer_keys: Ints, consumers: Rows, keys: Ints) -> None:
        if len(producers) and len(consumers):
            start_ps = self.events.start_ps
            times_ps = start_ps.take(producers), start_ps.take(consumers)
            self.link[consumers] = match(producers, producer_keys, times_ps[0], keys, times_ps[1])

    def _join_on(self, producers: Rows, consumers: Rows, stats: Sequence[str], their_stats: Sequence[str] = ()) -> None:
        """The consumers' stats have the same names, unless they are given."""
        if not (len(producers) and len(consumers)):
            return
        events = self.events

        def keys(rows: Rows, own: Sequence[str]) -> Ints:
            return combined(*events.integer_columns(own, rows, missing=0))

        matcher = Matcher(producers, by_block(partial(keys, own=stats), producers), events.start_ps.take(producers))

        def producers_of(rows: Rows) -> Ints:
            return matcher.find(keys(rows, their_stats or stats), events.start_ps.take(rows))

        self.link[consumers] = by_block(producers_of, consumers)

    def _having(self, stat: str, bookkeeping: bool = False) -> Rows:
        if not self.events.any_has(stat):
            return np.empty(0, np.int64)
        return np.flatnonzero(self.events.has(stat) & (is_any_of(self.tree.role, Role.NONE) == bookkeeping))

    def _loose(self, rows: Rows) -> Rows:
        return rows.compress((self.link.take(rows) < 0) & (self.tree.parent.take(rows) < 0))

    def contexts(self, bookkeeping: bool = False) -> None:
        producers, consumers = self._having("_p", bookkeeping), self._having("_c", bookkeeping)
        self._join_on(producers, consumers, ("_pt", "_p"), ("_ct", "_c"))

    def launches(self) -> None:
        if not len(launches := self.tree.rows(Role.LAUNCH)):
            return
        work = self.tree.rows(*DEVICE_WORK)
        self._join_on(launches, work.compress(self.events.has("correlation_id", work)), ["correlation_id"])
        # ROCm puts launches on lines of their own, apart from the thread that made them.
        loose = self._loose(launches[self.events.has("hlo_op", launches)])
        runs = self.tree.rows(Role.PROGRAM_RUN)
        self._join(runs, np.zeros_like(runs), loose, np.zeros_like(loose))

    def input_waits(self) -> None:
        waits = self._loose(self.tree.rows(Role.INPUT_WAIT))
        self._join_on(self.tree.rows(Role.EXECUTOR), waits[self.events.has("id", waits)], ("id", "iter_num"))

    def tpu_programs(self) -> None:
        tree, integers = self.tree, self.events.integers
        modules = tree.rows(Role.MODULE)
        if not len(modules):
            return
        planes, start_ps = tree.plane(modules), self.events.start_ps
        programs = Matcher(modules, planes, start_ps.take(modules))

        def link_ops(rows: Rows) -> None:
            ops = self._loose(rows.compress(tree.in_lane(rows, Lane.TPU_OPS)))
            self.link[ops] = programs.find(tree.plane(ops), start_ps.take(ops))

        tree.map_rows(link_ops, *DEVICE_WORK)

        def run_key(rows: Rows, ordinals: Ints) -> Ints:
            return combined(ordinals, integers("queue_id", rows), integers("run_id", rows) % 2**28)

        loose, enqueues = self._loose(modules), self._having("run_id")
        enqueues = enqueues[self.events.are_named("^DoEnqueueProgram", enqueues)]
        ordinals = np.array([int(re.sub(r"\D", "", plane.name)[:9] or 0) for plane in self.events.planes])
        enqueued = run_key(enqueues, integers("device_ordinal", enqueues))
        self._join(enqueues, enqueued, loose, run_key(loose, ordinals[tree.plane(loose)]))

    def cpu_programs(self) -> None:
        """JAX records no link from a call to its run on the CPU, but each function's runs keep their order."""
        tree, events = self.tree, self.events
        ops = tree.rows(Role.XLA_OP)
        run_ids = events.integers("run_id", ops)
        ops = ops[run_ids != -1]
        if not len(ops):
            return
        run_of_op, examples = distinct(run_ids[run_ids != -1])
        run_starts_ps = np.full(len(examples), np.iinfo(np.int64).max)
        np.minimum.at(run_starts_ps, run_of_op, events.start_ps[ops])
        modules = events.texts("hlo_module", ops[examples]).tolist()

        calls = tree.outermost(Role.CALL)
        waiting: dict[str, deque[int]] = defaultdict(deque)
        for call, name in zip(calls.tolist(), events.names_of(calls).tolist(), strict=True):
            waiting[_function_key(name.removeprefix("PjitFunction"))].append(call)
        call_of_run = np.full(len(examples), -1)
        for run in np.argsort(run_starts_ps).tolist():
            queue = waiting[_function_key(re.sub("^p?jit", "", modules[run]))]
            if queue and events.start_ps[queue[0]] <= run_starts_ps[run]:
                call_of_run[run] = queue.popleft()
        self.link[ops] = call_of_run[run_of_op]

    def stored_groups(self) -> Rows:
        """TensorFlow before 2.11 stored its grouping, and with it some links that are otherwise lost.

        Returns the events that had no other.
        """
        events, parent = self.events, self.tree.parent
        if not events.any_has("group_id"):
            return np.empty(0, np.int64)
        is_grouped = events.has("group_id") & ~is_any_of(self.tree.role, Role.NONE)
        loose = np.flatnonzero(is_grouped & (self.link < 0) & (parent < 0))
        # An event within another of a group is of the same one, unless it is the root of its own.
        on_host = np.flatnonzero(is_grouped & ~is_any_of(self.tree.role, *DEVICE_WORK))
        above = parent.take(on_host)
        on_host = on_host.compress((above < 0) | ~is_grouped.take(above) | events.has("step_name", on_host))
        on_host = on_host[self.tree.in_lane(on_host, *HOST_LANES)]
        groups = self.events.integers("group_id", on_host)
        # A line is in order of time, so only the first of a run on it can be its group's first.
        runs = np.flatnonzero(run_starts(groups, self.events.line.take(on_host)))
        by_start = runs[np.argsort(self.events.start_ps[on_host[runs]], kind="stable")]
        firsts = by_start[np.unique(groups[by_start], return_index=True)[1]]
        loose = loose[~np.isin(loose, on_host[firsts], kind="table")]
        self._join(on_host[firsts], groups[firsts], loose, self.events.integers("group_id", loose))
        return loose


def _function_key(name: str) -> str:
    """XLA replaces the punctuation in a function's name to name its module."""
    return re.sub(r"[\W_]", "", name)
