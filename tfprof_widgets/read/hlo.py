"""What XLA's `HloProto` says about each instruction of a compiled program."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tfprof_widgets.arrays import Ints, Mask
from tfprof_widgets.read import wire
from tfprof_widgets.read.messages import Messages, WireError
from tfprof_widgets.read.plane import Plane

_F16, _BF16 = 10, 16  # xla.PrimitiveType
_MATRIX_OPCODES = ("dot", "convolution")
_WRAPPING_OPCODES = ("fusion", "call", "async-start")


class Instruction(NamedTuple):
    opcode: str
    op_type: str
    op_name: str
    is_16_bit: bool
    """Its result or one of its operands is."""
    source: str
    """The file and line of the Python that made it."""


class Programs:
    """The programs of a capture. Each is parsed when first asked for, as most never run in it."""

    def __init__(self, planes: Iterable[Plane]) -> None:
        self._protos: dict[tuple[str, str], tuple[bytes, int, int]] = {}
        self._parsed: dict[tuple[str, str], dict[str, Instruction]] = {}
        for plane in planes:
            if plane.name == "/host:metadata":
                for name, (kind, start, end) in zip(
                    plane.names, plane.find_name_stats(["Hlo Proto"])[0].tolist(), strict=True
                ):
                    if kind == wire.BLOB and (match := re.fullmatch(r"(.*)\((-?\d+)\)", name)):
                        module, program_id = match.groups()
                        for key in ((module, _unsigned(program_id)), (module, "")):
                            self._protos[key] = plane.data, start, end

    def module_of(self, program_id: str) -> str:
        wanted = _unsigned(program_id)
        return next((module for module, known in self._protos if wanted and known == wanted), "")

    def instruction(self, module: str, program_id: str, name: str) -> Instruction | None:
        """Without a `program_id`, the module's name alone finds the program."""
        key = module, _unsigned(program_id)
        if key in self._protos and key not in self._parsed:
            try:
                self._parsed[key] = _instructions(Messages.at(*self._protos[key]))
            except WireError:
                self._parsed[key] = {}  # its kernels still count, under their own names
        return self._parsed.get(key, {}).get(name)


def _unsigned(program_id: str) -> str:
    return str(int(program_id) % 2**64) if re.fullmatch(r"-?[0-9]{1,20}", program_id) else ""


def _instructions(proto: Messages) -> dict[str, Instruction]:
    module = proto.child(1)
    computations = module.children(3)
    instructions = computations.children(2)
    metadata = instructions.child(7)
    facts = instructions.text(2), metadata.text(1), metadata.text(2), _touch_16_bits(instructions).tolist()
    parsed = list(map(Instruction, *facts, _sources(metadata, module.child(17))))
    _name_after_bodies(parsed, instructions, computations.integer(5)[instructions.owners])
    return dict(zip(instructions.text(1), parsed, strict=True))


def _name_after_bodies(parsed: list[Instruction], instructions: Messages, computation_ids: Ints) -> None:
    """XLA leaves many fusions unnamed. They take the op of their body's matrix product, or else of its result.

    A body precedes its caller, so one pass names the fusions within fusions and calls too.
    """
    bodies, callers = instructions.packed_integers(38)
    body_of = dict(zip(callers.tolist(), bodies.tolist(), strict=True))
    main: dict[int, Instruction] = {}
    for index, (own, computation) in enumerate(zip(parsed, computation_ids.tolist(), strict=True)):
        source = own
        if own.opcode in _WRAPPING_OPCODES and not own.op_name and (body := body_of.get(index, -1)) in main:
            source = main[body]
            parsed[index] = source._replace(opcode=own.opcode, is_16_bit=own.is_16_bit)
        settled = computation in main and main[computation].opcode in _MATRIX_OPCODES
        if source.op_name and source.opcode != "parameter" and not settled:
            main[computation] = source


def _sources(metadata: Messages, frame_index: Messages) -> list[str]:
    """Newer XLA gives a stack frame in place of a file and line. The index's ids count from 1."""
    files = dict(enumerate(frame_index.all_texts(1), 1))
    locations = frame_index.children(3)
    places = dict(
        enumerate(zip(map(files.get, locations.integer(1).tolist()), locations.integer(3).tolist(), strict=True), 1)
    )
    frames = dict(enumerate(map(places.get, frame_index.children(4).integer(1).tolist()), 1))
    own = zip(metadata.text(3), metadata.integer(4).tolist(), metadata.integer(15).tolist(), strict=True)
    found = ((file, line) if file else frames.get(frame) for file, line, frame in own)
    return [f"{place[0]}:{place[1]}" if place and place[0] else "" for place in found]


def _touch_16_bits(instructions: Messages) -> Mask:
    shapes = instructions.child(3)
    narrow = np.isin(shapes.integer(2), (_F16, _BF16))
    elements = shapes.children(4)
    narrow[elements.owners[np.isin(elements.integer(2), (_F16, _BF16))]] = True

    # Newer XLA puts the computation in the upper half of an id, and may leave it out of an operand's.
    def within_computation(ids: Ints, computations: Ints) -> Ints:
        return computations << 32 | ids & 0xFFFFFFFF

    narrow_ids = within_computation(instructions.integer(35), instructions.owners)[narrow]
    operands, users = instructions.packed_integers(36)
    narrow[users[np.isin(within_computation(operands, instructions.owners[users]), narrow_ids)]] = True
    return narrow
