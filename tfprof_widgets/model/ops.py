"""Which framework op each event is, or worked for."""

import re
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd

from tfprof_widgets.arrays import (
    Floats,
    Ints,
    Mask,
    Picoseconds,
    Rows,
    by_block,
    sums_by,
    united,
)
from tfprof_widgets.collector import collector_paused
from tfprof_widgets.model import pytorch
from tfprof_widgets.model.lanes import HOST_LANES, Lane
from tfprof_widgets.model.op_names import EAGER_PREFIX, UNKNOWN_TYPE, Op, is_function, parse_op
from tfprof_widgets.model.roles import DEVICE_WORK, Role
from tfprof_widgets.model.tree import Tree
from tfprof_widgets.read.clock import FURTHEST_PS
from tfprof_widgets.read.events import PYTORCH, Events, Texts
from tfprof_widgets.read.hlo import Programs

_16_BIT_KERNEL = re.compile(
    r"half|bfloat16|c10::Half|BFloat16|fp16|(?<![a-z])b?f16|h884|h1688|h16816|hgemm|nvjet_\w*?[ht]s[ht]_|^Cijk_\w+?_[BH]{1,2}S?_?BH_"
)
_HOST_OP_ROLES = (
    Role.OP,
    Role.ITERATOR,
    Role.HOST_COLLECTIVE,
    Role.INPUT_WAIT,
    Role.INPUT_SEND,
    Role.ENQUEUE,
    Role.XLA_OP,
    Role.EAGER,
)
_NAMING_STATS = "hlo_module", "program_id", "hlo_op", "tf_op", "level 0", "name"
_16_BIT_SHAPE = "half|bfloat16"


@dataclass(frozen=True)
class OpEvents:
    """The op events of one side, host or device."""

    events: Events
    rows: Rows
    op: Ints
    """An index into `Ops.table`."""
    eager: Mask
    holders: Ints
    """The positions of those that have ops directly inside."""
    held_ps: Floats

    def times_ps(self, block: slice) -> tuple[Floats, Floats]:
        """With and without the ops inside. They are floats, whose sums cannot overflow."""
        whole_ps = _total_ps(self.events, self.rows[block]).astype(np.float64)
        own_ps, inside = whole_ps.copy(), slice(*self.holders.searchsorted([block.start, block.stop]))
        own_ps[self.holders[inside] - block.start] -= self.held_ps[inside]
        return whole_ps, np.maximum(own_ps, 0, out=own_ps)

    @cached_property
    def self_ps(self) -> Floats:
        return self.times_ps(slice(0, len(self.rows)))[1]

    def of(self, rows: Rows) -> Ints:
        """Each event's op, or -1."""
        if not len(self.rows):
            return np.full(len(rows), -1)
        found = np.searchsorted(self.rows, rows).clip(max=len(self.rows) - 1)
        return np.where(self.rows[found] == rows, self.op[found].astype(np.int64), -1)


@dataclass(frozen=True)
class Ops:
    table: list[Op]
    types: Texts
    """Of the ops in `table`."""
    host: OpEvents
    device: OpEvents
    is_16_bit: Mask
    """For each event."""
    programs: Programs
    launchers: Rows
    """Where kernels don't name their op, the host's op events that launched them."""


def _total_ps(events: Events, rows: Rows) -> Picoseconds:
    """A TPU's own clock is the finer one."""
    lengths_ps = events.duration_ps(rows)
    on_device_clock = np.flatnonzero(events.has("device_duration_ps", rows))
    finer_ps = events.integers("device_duration_ps", rows[on_device_clock])
    is_sound = (finer_ps >= 0) & (finer_ps <= FURTHEST_PS)
    lengths_ps[on_device_clock[is_sound]] = finer_ps[is_sound]
    return lengths_ps


def find_ops(tree: Tree, origin: Ints) -> Ops:
    finder = _OpFinder(tree, origin)
    host = finder.on_host()
    device, is_16_bit, launchers = finder.on_device(host)
    return Ops(list(finder.numbers), finder.types(), host, device, is_16_bit, finder.programs, launchers)


class _OpFinder:
    def __init__(self, tree: Tree, origin: Ints) -> None:
        self.tree, self.events, self.origin = tree, tree.events, origin
        self.numbers: dict[Op, int] = {}
        self.programs = Programs(tree.events.planes)
        self._has_eager_ops = bool(len(tree.rows(Role.EAGER)))

    def _number(self, op: Op | None) -> int:
        return self.numbers.setdefault(op, len(self.numbers)) if op else -1

    def types(self) -> Texts:
        codes, labels = pd.factorize(np.array([op.type for op in self.numbers], object), size_hint=1)
        return Texts(codes, labels.tolist())

    def _events_of(self, roles: tuple[Role, ...], *lanes: Lane) -> Rows:
        """With the lanes' aggregates, which have no role."""
        rows, aggregates = self.tree.rows(*roles), self.events.aggregates
        return united(rows, aggregates[self.tree.in_lane(aggregates, *lanes)]) if len(aggregates) else rows

    def on_host(self) -> OpEvents:
        events = self.events
        rows = self._events_of(_HOST_OP_ROLES, *HOST_LANES)
        op = self._named_ops(rows)
        xla = np.flatnonzero(events.has("hlo_op", rows))
        op[xla] = self._credit(rows[xla])[0]
        is_eager = by_block(self._is_eager, rows)
        keep = op >= 0
        keep[self._doubled(rows, op, np.flatnonzero(is_eager & keep))] = False
        rows = rows[keep]
        op, is_eager = op[keep], is_eager[keep]
        return self._timed(rows, op, is_eager)

    @collector_paused()
    def _named_ops(self, rows: Rows) -> Ints:
        read_op = pytorch.host_op if self.events.framework == PYTORCH else _host_op
        return self.events.by_name(lambda name: self._number(read_op(name)), rows, np.int32)

    def _doubled(self, rows: Rows, op: Ints, eager: Ints) -> Ints:
        """An eager op that has an op event of its own must not count twice."""
        eager = eager[~self.tree.plays(rows[eager], Role.EAGER)]
        runtime_call = self._runtime_call(rows[eager])
        wrappers = np.minimum(np.searchsorted(rows, runtime_call), len(rows) - 1)
        table = list(self.numbers)
        used, codes = np.unique(np.append(op[wrappers], op[eager]), return_inverse=True)
        types = pd.factorize(np.array([table[each].type for each in used.tolist()], object))[0].take(codes)
        doubled: Mask = (rows[wrappers] == runtime_call) & (types[: len(eager)] == types[len(eager) :])
        return wrappers[doubled]

    def on_device(self, host: OpEvents) -> tuple[OpEvents, Mask, Rows]:
        rows = self._events_of(DEVICE_WORK, Lane.STREAM, Lane.TPU_OPS)
        op, is_16_bit = self._credit(rows)
        launcher = pytorch.launching_ops(
            self.tree, self.origin[rows[: None if self.events.framework == PYTORCH else 0]]
        )
        launched = np.flatnonzero(launcher >= 0)
        op[launched] = host.of(launcher[launched])
        credited = rows[op >= 0]
        device = self._timed(credited, op[op >= 0], by_block(self._is_eager, credited))
        by_event = np.zeros(len(self.events), bool)
        by_event[rows] = is_16_bit
        return device, by_event, united(launcher[launched])

    def _credit(self, rows: Rows) -> tuple[Ints, Mask]:
        """The op that each kernel or XLA instruction worked for, and whether it did so in 16 bits."""
        events = self.events
        variant, examples = events.variants(_NAMING_STATS, rows)
        values = zip(*(events.texts(stat, rows[examples]).tolist() for stat in _NAMING_STATS), strict=True)
        is_copy = self.tree.plays(rows[examples], Role.COPY_IN, Role.COPY_OUT, Role.COPY_BETWEEN)
        is_copy &= self.tree.in_lane(rows[examples], Lane.STREAM)
        ops, narrow = np.empty(len(examples), np.int32), np.empty(len(examples), bool)
        is_narrow = cache(_16_BIT_KERNEL.search)
        for index, (name, own) in enumerate(zip(events.name[rows[examples]].tolist(), values, strict=True)):
            module, program_id, hlo_op, tf_op, early_tf_op, scope = own
            hlo_op = hlo_op.rpartition("::")[2]
            instruction = self.programs.instruction(module, program_id, hlo_op)
            if program_id and not (hlo_op or tf_op):  # a TPU's op is named after its instruction
                short_name = events.display_names[name] or events.names[name]
                instruction = self.programs.instruction(self.programs.module_of(program_id), program_id, short_name)
            if instruction and instruction.op_name:
                op = _xla_op(instruction.op_name, instruction.op_type)
            elif hlo_op:
                op = _xla_op(scope, "") if scope else _launcher(tf_op, instruction is None) or Op(hlo_op, UNKNOWN_TYPE)
            elif label := tf_op or early_tf_op:
                op = parse_op(label) or Op(label, UNKNOWN_TYPE)
            else:
                op = Op(events.display_names[name] or events.names[name], UNKNOWN_TYPE)
            unclaimed_copy = is_copy[index] and not (hlo_op or tf_op or early_tf_op)
            ops[index] = -1 if unclaimed_copy else self._number(op)
            narrow[index] = bool(is_narrow(events.names[name]) or (instruction and instruction.is_16_bit))
        is_16_bit = narrow.take(variant)
        shaped = events.has("shape", rows)
        is_16_bit[shaped] = events.texts("shape", rows[shaped]).contain(_16_BIT_SHAPE)
        return ops.take(variant), is_16_bit

    def _runtime_call(self, rows: Rows) -> Ints:
        """The nearest eager op or function run around each event, or else around its origin."""
        roles = Role.EAGER, Role.FUNCTION
        call = self.tree.enclosing(rows, *roles)
        elsewhere = np.flatnonzero(call < 0)
        call[elsewhere] = self.tree.enclosing(self.origin[rows[elsewhere]], *roles)
        return call

    def _is_eager(self, rows: Rows) -> Mask:
        stored = self.events.has("is_eager", rows)
        eager = np.zeros(len(rows), bool)
        eager[stored] = self.events.integers("is_eager", rows[stored]) == 1
        if self._has_eager_ops:
            unsaid = rows[~stored]
            call = self._runtime_call(unsaid)
            eager[~stored] = self.tree.plays(unsaid, Role.EAGER) | (call >= 0) & self.tree.plays(call, Role.EAGER)
        return eager

    def _timed(self, rows: Rows, op: Ints, eager: Mask) -> OpEvents:
        events = self.events
        nested, around = self.tree.nested_among(rows)
        holders, held_ps = np.searchsorted(rows, around), _total_ps(events, nested)
        if len(events.aggregates):
            aggregates = np.flatnonzero(self.tree.plays(rows, Role.NONE))
            recorded_ps = events.integers("self_duration_ps", rows[aggregates])
            aggregates, recorded_ps = aggregates[recorded_ps >= 0], recorded_ps[recorded_ps >= 0]
            holders = np.append(holders, aggregates)
            held_ps = np.append(held_ps, _total_ps(events, rows[aggregates]) - recorded_ps)
        holders, holder = np.unique(holders, return_inverse=True)
        return OpEvents(events, rows, op, eager, holders, sums_by(holder, held_ps, len(holders)))


def _host_op(name: str) -> Op | None:
    if name.startswith(EAGER_PREFIX):
        op_type = name.removeprefix(EAGER_PREFIX)
        return Op(op_type, op_type)
    return parse_op(name)


def _xla_op(name: str, op_type: str) -> Op:
    return Op(name, op_type) if op_type else parse_op(f"{name.replace(':', '_')}:") or Op(name, UNKNOWN_TYPE)


def _launcher(tf_op: str, without_proto: bool) -> Op | None:
    """An XLA kernel's `tf_op` is its op only where it isn't the wrapper that ran the whole program."""
    op = parse_op(tf_op) if without_proto else None
    wrapper = op and (is_function(op.name) or re.search("Xla(Run|Launch)|PartitionedCall", op.type))
    return None if wrapper else op
