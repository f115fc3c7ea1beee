"""Which framework op each event is, or worked for."""

import re
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from tfprof_widgets.arrays import Floats, Ints, Mask, Rows, blocks, by_block, collector_paused, distinct, united
from tfprof_widgets.model import pytorch
from tfprof_widgets.model.lanes import HOST_LANES, Lane
from tfprof_widgets.model.op_names import EAGER_PREFIX, UNKNOWN_TYPE, Op, is_function, parse_op
from tfprof_widgets.model.roles import DEVICE_WORK, Role
from tfprof_widgets.model.tree import Tree
from tfprof_widgets.read.events import PYTORCH, Texts
from tfprof_widgets.read.hlo import Programs
from tfprof_widgets.threads import in_threads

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
_16_BIT_SHAPE = "half|bfloat16"


@dataclass(frozen=True)
class OpEvents:
    """The op events of one side, host or device."""

    rows: Rows
    op: Ints
    """An index into `Ops.table`."""
    total_ps: Ints
    self_ps: Floats
    """Without the ops directly inside."""
    eager: Mask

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
    rows_16_bit: Rows
    programs: Programs
    launchers: Rows
    """Where kernels don't name their op, the host's op events that launched them."""


def find_ops(tree: Tree, origin: Ints) -> Ops:
    finder = _OpFinder(tree, origin)
    host = finder.on_host()
    device, rows_16_bit, launchers = finder.on_device(host)
    return Ops(list(finder.numbers), finder.types(), host, device, rows_16_bit, finder.programs, launchers)


class _OpFinder:
    def __init__(self, tree: Tree, origin: Ints) -> None:
        self.tree, self.events, self.origin = tree, tree.events, origin
        self.numbers: dict[Op, int] = {}
        self.programs = Programs(tree.events.planes)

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
        op = self._named_ops(events.name.take(rows))
        xla = np.flatnonzero(events.has("hlo_op", rows))
        op[xla] = self._credit(rows[xla])[0]
        is_eager = by_block(self._is_eager, rows)
        keep = op >= 0
        keep[self._doubled(rows, op, np.flatnonzero(is_eager & keep))] = False
        rows, op, is_eager = rows[keep], op[keep], is_eager[keep]
        return self._timed(rows, op, is_eager)

    @collector_paused()
    def _named_ops(self, names: Ints) -> Ints:
        texts = self.events.names
        read_op = pytorch.host_op if self.events.framework == PYTORCH else _host_op
        used = np.zeros(len(texts), bool)
        in_threads(lambda block: used.put(names[block], True), blocks(0, len(names)))
        op_of_name = np.full(len(texts), -1, np.int32)
        op_of_name[used] = list(map(self._number, map(read_op, compress(texts, used.tolist()))))
        return by_block(op_of_name.take, names)

    def _doubled(self, rows: Rows, op: Ints, eager: Ints) -> Ints:
        """An eager op that has an op event of its own must not count twice."""
        eager = eager[~self.tree.plays(rows[eager], Role.EAGER)]
        runtime_call = self._runtime_call(rows[eager])
        wrappers = np.minimum(np.searchsorted(rows, runtime_call), len(rows) - 1)
        op_type = self.types().codes
        doubled: Mask = (rows[wrappers] == runtime_call) & (op_type[op[wrappers]] == op_type[op[eager]])
        return wrappers[doubled]

    def on_device(self, host: OpEvents) -> tuple[OpEvents, Rows, Rows]:
        rows = self._events_of(DEVICE_WORK, Lane.STREAM, Lane.TPU_OPS)
        op, is_16_bit = self._credit(rows)
        launcher = pytorch.launching_ops(
            self.tree, self.origin[rows[: None if self.events.framework == PYTORCH else 0]]
        )
        launched = np.flatnonzero(launcher >= 0)
        op[launched] = host.of(launcher[launched])
        credited = rows[op >= 0]
        device = self._timed(credited, op[op >= 0], by_block(self._is_eager, credited))
        return device, rows[is_16_bit], united(launcher[launched])

    def _credit(self, rows: Rows) -> tuple[Ints, Mask]:
        """The op that each kernel or XLA instruction worked for, and whether it did so in 16 bits."""
        events = self.events
        stats = [
            events.texts(stat, rows) for stat in ("hlo_module", "program_id", "hlo_op", "tf_op", "level 0", "name")
        ]
        combination, examples = distinct(events.name[rows], *(stat.codes for stat in stats))
        is_copy = self.tree.plays(rows[examples], Role.COPY_IN, Role.COPY_OUT, Role.COPY_BETWEEN)
        is_copy &= self.tree.in_lane(rows[examples], Lane.STREAM)
        ops, narrow = np.empty(len(examples), np.int64), np.empty(len(examples), bool)
        for index, example in enumerate(examples.tolist()):
            module, program_id, hlo_op, tf_op, early_tf_op, scope = (stat.labels[stat.codes[example]] for stat in stats)
            name = events.name[rows[example]]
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
            narrow[index] = bool(_16_BIT_KERNEL.search(events.names[name]) or (instruction and instruction.is_16_bit))
        is_16_bit = narrow[combination]
        shaped = events.has("shape", rows)
        is_16_bit[shaped] = events.texts("shape", rows[shaped]).contain(_16_BIT_SHAPE)
        return ops[combination], is_16_bit

    def _runtime_call(self, rows: Rows) -> Ints:
        """The nearest eager op or function run around each event, or else around its origin."""
        roles = Role.EAGER, Role.FUNCTION
        call = self.tree.enclosing(rows, *roles)
        elsewhere = np.flatnonzero(call < 0)
        call[elsewhere] = self.tree.enclosing(self.origin[rows[elsewhere]], *roles)
        return call

    def _is_eager(self, rows: Rows) -> Mask:
        stored = self.events.has("is_eager", rows)
        unsaid = rows[~stored]
        call = self._runtime_call(unsaid)
        eager = np.empty(len(rows), bool)
        eager[~stored] = self.tree.plays(unsaid, Role.EAGER) | (call >= 0) & self.tree.plays(call, Role.EAGER)
        eager[stored] = self.events.integers("is_eager", rows[stored]) == 1
        return eager

    def _total_ps(self, rows: Rows) -> Ints:
        total_ps = self.events.duration_ps(rows)
        on_device_clock = np.flatnonzero(self.events.has("device_duration_ps", rows))
        total_ps[on_device_clock] = self.events.integers("device_duration_ps", rows[on_device_clock])
        return total_ps

    def _nested(self, rows: Rows) -> tuple[Ints, Ints]:
        """The positions of those that lie inside another, and of those others."""
        around = self.tree.enclosing_among(rows)
        nested = np.flatnonzero(around >= 0)
        return nested, np.searchsorted(rows, around[nested])

    def _timed(self, rows: Rows, op: Ints, eager: Mask) -> OpEvents:
        nested, around = self._nested(rows)
        total_ps = by_block(self._total_ps, rows)
        self_ps = total_ps.astype(np.float64)
        np.subtract.at(self_ps, around, self_ps[nested])
        if len(self.events.aggregates):
            aggregates = np.flatnonzero(self.tree.plays(rows, Role.NONE))
            recorded_ps = self.events.integers("self_duration_ps", rows[aggregates])
            self_ps[aggregates[recorded_ps >= 0]] = recorded_ps[recorded_ps >= 0]
        return OpEvents(rows, op, total_ps, np.maximum(self_ps, 0, out=self_ps), eager)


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
