"""PyTorch's traces, as its profiler's library Kineto has written them since 1.8."""

import re

import msgspec
import numpy as np

from tfprof_widgets.arrays import Ints, Rows, distinct
from tfprof_widgets.read.events import DERIVED_LINE_IDS, PYTORCH, Texts
from tfprof_widgets.read.json_trace.draft import HOST_PLANE, Draft, Thread
from tfprof_widgets.read.json_trace.pytorch_memory import translate_memory
from tfprof_widgets.read.json_trace.records import header_field

_OPS, _ANNOTATIONS = "cpu_op|Operator", "user_annotation"
_KERNELS = "kernel|Kernel"
_DEVICE_WORK = f"{_KERNELS}|gpu_memcpy|gpu_memset|Memcpy|Memset"
_RUNTIME_CALLS = r"\w+_(runtime|driver)|Runtime"
_BESIDE_A_STREAM = {
    "gpu_user_annotation": "Annotations",
    "cuda_sync": "Synchronisation",
    "cuda_profiler_range": "Counters",
}
_LAUNCH_SHAPE = {
    "registers per thread": "regs",
    "shared memory": "static_shared",
    "grid": "grid",
    "block": "block",
    "est. achieved occupancy %": "occ_pct",
}


class _Device(msgspec.Struct, rename="camel"):
    id: int
    name: str = ""
    total_global_mem: int = 0


def wrote(draft: Draft) -> bool:
    return bool(
        "deviceProperties" in draft.header
        or len(draft.named("^PyTorch Profiler"))
        or len(draft.in_category(f"{_OPS}|{_ANNOTATIONS}|cuda_runtime|python_function"))
    )


def translate(draft: Draft) -> None:
    draft.framework = PYTORCH
    # The profiler's notes of its own start and stop are no part of the program.
    draft.is_event[draft.in_category("Trace")] = False
    draft.is_event[draft.named("^(Iteration Start: |Record Window End$)")] = False
    _start_at_the_first_event(draft)
    ops = _tell_ops_from_annotations(draft)
    _number_steps(draft)
    devices = {device.id: device for device in header_field(draft.header, "deviceProperties", list[_Device]) or []}
    translate_memory(draft, ops, {number: device.total_global_mem for number, device in devices.items()})
    _correlate(draft)
    _describe_kernels(draft)
    _place_on_devices(draft, devices)
    if b"Exceeded max GPU buffer count" in b"".join(draft.header.values()):
        draft.warnings.append("GPU events dropped: the profiler's buffers were full.")


def _start_at_the_first_event(draft: Draft) -> None:
    """The profiler's own span includes its warm-up, of which nothing is recorded."""
    if draft.is_event.any():
        skipped_ns = int(draft.start_ps[draft.is_event].min()) // 1000
        draft.count_from(draft.origin_ps + skipped_ns * 1000)
        draft.start_unix_ns = draft.start_unix_ns and draft.start_unix_ns + skipped_ns


def _tell_ops_from_annotations(draft: Draft) -> Rows:
    """Returns the ops. Early versions have one category for both, so there the name decides."""
    ops = draft.in_category(_OPS)
    if not ("Ev Idx" in draft.arguments or len(draft.in_category(_ANNOTATIONS))):
        is_op = draft.names_of(ops).contain(r"::|Backward\d*$")
        draft.arguments.put("cat", ops[~is_op], _ANNOTATIONS)
        ops = ops[is_op]
    draft.arguments.put("cat", ops, "cpu_op")
    return ops


def _number_steps(draft: Draft) -> None:
    rows = draft.named(r"^ProfilerStep#\d+$")
    rows = rows[draft.categories.contain(f"^({_OPS}|{_ANNOTATIONS})$")[rows]]
    names = draft.names_of(rows)
    draft.arguments.put("step_num", rows, Texts(names.codes, [name.partition("#")[2] for name in names.labels]))
    draft.arguments.put("graph_type", rows, "ProfilerStep")


def _correlate(draft: Draft) -> None:
    """Every call of the runtime has a correlation, but only one that puts work on a device is a launch."""
    arguments = draft.arguments
    work, calls = draft.in_category(_DEVICE_WORK), draft.in_category(_RUNTIME_CALLS)
    launches = calls[np.isin(arguments.integers("correlation", calls), arguments.integers("correlation", work))]
    arguments.move("correlation", "correlation_id", np.union1d(work, launches))


def _describe_kernels(draft: Draft) -> None:
    rows = draft.in_category(_KERNELS)
    parts = {short: draft.arguments.texts(key, rows) for key, short in _LAUNCH_SHAPE.items()}
    shape, examples = distinct(*(part.codes for part in parts.values()))

    def details(example: int) -> str:
        values = {short: re.sub(r'[][ "]|\.0\b', "", part.labels[part.codes[example]]) for short, part in parts.items()}
        return " ".join(f"{short}:{value}" for short, value in values.items() if value)

    draft.arguments.put("kernel_details", rows, Texts(shape, list(map(details, examples.tolist()))))


def _place_on_devices(draft: Draft, devices: dict[int, _Device]) -> None:
    """A device is a process whose id is its number."""

    def place(rows: Ints, title: str = "", line_id: int = 0) -> None:
        def on_its_gpu(thread: Thread) -> Thread:
            number = re.sub(r"\D", "", draft.processes[thread.pid].labels) or re.sub(r"\D", "", thread.pid) or 0
            stream = f"Stream #{thread.tid.removeprefix('stream ')}"
            return Thread("", thread.tid, f"{stream} {title}".strip(), f"/device:GPU:{number}", line_id)

        draft.move(rows, on_its_gpu)

    place(draft.in_category(_DEVICE_WORK))
    for category, title in _BESIDE_A_STREAM.items():
        place(draft.in_category(category), title, DERIVED_LINE_IDS[-1])

    def on_another_device(thread: Thread) -> Thread:
        kind, _, number = draft.processes[thread.pid].labels.partition(" ")
        is_device = kind.isupper() and number.isdigit()
        return thread._replace(plane=f"/device:{kind}:{number}", line_id=DERIVED_LINE_IDS[-1]) if is_device else thread

    draft.move(np.flatnonzero(draft.is_event), on_another_device)
    # A process sees all of its machine's GPUs, and leaves the others to other ranks.
    planes = {draft.threads[thread].plane for thread in np.unique(draft.thread[draft.is_event]).tolist()}
    used = {plane for plane in planes if plane.startswith("/device:GPU:")}
    others = sorted(plane.removeprefix("/device:") for plane in planes - used - {HOST_PLANE})
    for number, device in devices.items():
        if (plane := f"/device:GPU:{number}") in used or (not used and not others and number == min(devices)):
            draft.plane_stats[plane] = {"gpu_device_name": device.name}
    if others:
        draft.errors.append(f"The trace has events of {', '.join(others)}, which are drawn but count in no figure.")
