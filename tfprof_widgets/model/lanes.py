"""What each line of a capture is, and which devices the host has."""

import re
from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np

from tfprof_widgets.arrays import Ints
from tfprof_widgets.read.events import DERIVED_LINE_IDS, Events, Line
from tfprof_widgets.read.plane import Plane

_NVIDIA_FAMILIES = {
    (3, 0): "Kepler",
    (5, 0): "Maxwell",
    (6, 0): "Pascal",
    (7, 0): "Volta",
    (7, 5): "Turing",
    (8, 0): "Ampere",
    (8, 9): "Ada",
    (9, 0): "Hopper",
    (10, 0): "Blackwell",
}


class Lane(IntEnum):
    IGNORED = 0
    """Derived from other lines, or of a kind that takes no part in any sum."""
    THREAD = auto()
    DATA_THREAD = auto()
    """A thread of tf.data's, which works ahead of the steps."""
    STREAM = auto()
    TPU_OPS = auto()
    TPU_MODULES = auto()
    TPU_STEPS = auto()


HOST_LANES = (Lane.THREAD, Lane.DATA_THREAD)
_TPU_LANES = {"XLA Ops": Lane.TPU_OPS, "XLA Modules": Lane.TPU_MODULES, "Steps": Lane.TPU_STEPS}


@dataclass(frozen=True)
class Device:
    plane: int
    name: str
    kind: str
    """GPU or TPU."""
    model: str
    active: bool
    """Whether the capture has any of its events."""
    peak_gflops_per_s: float
    peak_gbytes_per_s: float
    has_tensor_cores: bool
    """False too where the capture doesn't say."""


def is_derived(line: Line) -> bool:
    """TensorFlow made it from other lines before saving the file."""
    return line.id in DERIVED_LINE_IDS


def _device_kind(plane: Plane) -> str | None:
    match = re.fullmatch(r"/device:(GPU|TPU):\d+", plane.name)
    return match[1] if match else None


def _lane(plane: Plane, line: Line) -> Lane:
    kind = _device_kind(plane)
    if kind == "TPU":
        return _TPU_LANES.get(line.name, Lane.IGNORED)
    if is_derived(line):
        return Lane.IGNORED
    if kind == "GPU":
        return Lane.STREAM
    if plane.name.startswith("/host:"):
        return Lane.DATA_THREAD if line.name.startswith("tf_data_") else Lane.THREAD
    return Lane.IGNORED


def find_lanes(events: Events) -> Ints:
    """A `Lane` for each line."""
    return np.array([_lane(events.planes[line.plane], line) for line in events.lines], np.int8)


def find_devices(events: Events, lanes: Ints) -> list[Device]:
    active = {
        line.plane for line, lane in zip(events.lines, lanes, strict=True) if lane and line.rows.stop > line.rows.start
    }
    return [
        Device(
            index,
            plane.name.removeprefix("/device:"),
            kind,
            _model(plane, kind),
            index in active,
            1e3 * _peak(plane, "peak_teraflops_per_second"),
            _peak(plane, "peak_hbm_bw_gigabytes_per_second"),
            _has_tensor_cores(plane, kind),
        )
        for index, plane in enumerate(events.planes)
        if (kind := _device_kind(plane))
    ]


def _peak(plane: Plane, stat: str) -> float:
    value = plane.stat(stat)
    return float(value) if isinstance(value, int | float) and value > 0 else np.nan


def _has_tensor_cores(plane: Plane, kind: str) -> bool:
    """From Volta on, except the GTX 16 series. AMD's Instinct cards have matrix cores."""
    model, major = _model(plane, kind), plane.stat("compute_cap_major")
    is_nvidia = str(plane.stat("device_vendor") or "Nvidia").lower() == "nvidia"
    return isinstance(major, int) and major >= 7 and "GTX" not in model if is_nvidia else "Instinct" in model


def _model(plane: Plane, kind: str) -> str:
    if name := plane.stat("device_type_string") or plane.stat("gpu_device_name"):
        return str(name)
    if kind == "TPU":
        return kind
    vendor = str(plane.stat("device_vendor") or "Nvidia")
    major, minor = plane.stat("compute_cap_major"), plane.stat("compute_cap_minor")
    if vendor.lower() == "nvidia" and isinstance(major, int):
        capability = major, minor if isinstance(minor, int) else 0
        if families := [family for first, family in _NVIDIA_FAMILIES.items() if first <= capability]:
            return f"Nvidia GPU ({families[-1]})"
    return f"{vendor} GPU"
