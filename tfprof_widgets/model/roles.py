"""The part that each event plays, decided once for each distinct name and then refined by stats."""

import re
from enum import IntEnum, auto

import numpy as np

from tfprof_widgets.arrays import Bytes, Ints, Mask, Rows, by_block, distinct, is_any_of
from tfprof_widgets.model.lanes import HOST_LANES, Lane
from tfprof_widgets.read.events import PYTORCH, Events


class Role(IntEnum):
    NONE = 0
    """Takes no part in nesting or in step time."""
    OTHER = auto()
    """Any other host event: a Python frame, an annotation, runtime code."""
    SPAN = auto()
    """Our mark of an epoch or a validation. It is no step, and says nothing of what runs in it."""
    MARKER = auto()
    CALL = auto()
    """Python calls a tf.function or a jitted function."""
    FUNCTION = auto()
    """The eager runtime runs a concrete function."""
    EAGER = auto()
    """The eager runtime runs one op."""
    GRAPH_RUN = auto()
    EXECUTION = auto()
    """Set-up is over and the work itself runs."""
    PROGRAM_RUN = auto()
    EXECUTOR = auto()
    OP = auto()
    XLA_OP = auto()
    HOST_COLLECTIVE = auto()
    ITERATOR = auto()
    PRODUCE = auto()
    CONSUME = auto()
    DATA_FUNCTION = auto()
    INPUT_WAIT = auto()
    INPUT_SEND = auto()
    """The host hands a fetched batch to the device, and waits until it is copied."""
    ENQUEUE = auto()
    COMPILE = auto()
    LAUNCH = auto()
    KERNEL = auto()
    COLLECTIVE = auto()
    COPY_IN = auto()
    COPY_OUT = auto()
    COPY_BETWEEN = auto()
    INFEED = auto()
    MODULE = auto()
    DEVICE_STEP = auto()


DEVICE_WORK = (Role.KERNEL, Role.COLLECTIVE, Role.COPY_IN, Role.COPY_OUT, Role.COPY_BETWEEN, Role.INFEED)

_OP_NAME = r"(?=[^ ]*+$)[^:]++"
"""Up to a colon, and without spaces. A class of one character is searched several times faster than one of two."""

# Each pattern is matched at the start of a name, and the first to match wins.
_Rules = dict[Role, str]
_HOST_RULES: _Rules = {
    Role.NONE: r"ThreadpoolListener::|Memory(De)?[aA]llocation$|end: ",
    Role.OTHER: r"\$",
    Role.SPAN: r"Keras (epoch \d+|validation)$",
    Role.INPUT_SEND: r"IteratorGetNext[^:]*+:_(Send|Recv)$",
    Role.INPUT_WAIT: r"(?i:IteratorGetNext)|[^:]*+:IteratorGetNext\w*$|Input fetch$",
    Role.ENQUEUE: r"[^:]*+:InfeedEnqueue|(?i:MemcpyH(To|2)D)",
    Role.FUNCTION: r"Eager(Local)?Execute: __(inference|forward|backward)_",
    Role.EAGER: r"Eager(Local)?Execute\b",
    Role.EXECUTION: r"EagerKernelExecute",
    Role.PROGRAM_RUN: r"GpuExecutable::ExecuteThunks|CpuExecutable::Execute|ThunkExecutor::Execute"
    r"|.*+(?<=:XLA GPU module)$",
    Role.GRAPH_RUN: r"(FunctionRun|SessionRun|RunGraph)$",
    Role.EXECUTOR: r"ExecutorState::Process$",
    Role.MARKER: r"TraceContext$",
    Role.CALL: r"PjitFunction\(|JaxCompiledFunction\(|PmapFunction",
    Role.COMPILE: r"tf\.function-graph_building|trace_to_jaxpr|lower_sharding_computation|backend_compile"
    r"|(Cpu|Gpu)Compiler::|PjRt\w*::Compile|HLO Transforms",
    Role.ITERATOR: r"(Reduce)?Iterator::",
    Role.PRODUCE: r"(Prefetch|Parallel\w+|MapAndBatch|ParseExample)Produce$",
    Role.CONSUME: r"(Prefetch|Parallel\w+|MapAndBatch|ParseExample)Consume$",
    Role.DATA_FUNCTION: r"InstantiatedCapturedFunction::Run",
    Role.HOST_COLLECTIVE: rf"{_OP_NAME}:Collective(Reduce|Gather|Bcast|AllToAll)\w*$",
    Role.OP: rf"{_OP_NAME}:\w+$",
}
# These are matched against a category, a space and a name.
_PYTORCH_RULES: _Rules = {
    Role.NONE: r"\S* Memory(De)?[aA]llocation(Failed)?$",
    Role.INPUT_WAIT: r"(user_annotation|cpu_op) enumerate\(Data(Loader|Pipe)\)",
    Role.HOST_COLLECTIVE: r"(user_annotation|cpu_op) (gloo|mpi|ucc):[^:]",
    Role.COMPILE: r"(user_annotation|cpu_op) .*\(dynamo_timed\)$",
    Role.CALL: r"(user_annotation|cpu_op) (Torch-Compiled Region|CompiledFunction$)",
    Role.OTHER: r"cpu_op (TorchDynamo Cache Lookup|Pregraph bytecode"
    r"|record_param_comms|AOTDispatcher |Python(DispatchMode|Subclass)|## )",
    Role.OP: r"cpu_op (autograd::engine::|torch::autograd::|\w+Backward\d*$)",
    Role.EAGER: r"cpu_op ",
}
_STREAM_RULES: _Rules = {
    Role.COPY_IN: r"(?i:Memcpy ?H(To|2)D|CopyHostToDevice)",
    Role.COPY_OUT: r"(?i:Memcpy ?D(To|2)H|CopyDeviceToHost)",
    Role.COPY_BETWEEN: r"(?i:Memcpy ?(D(To|2)D|P(To|2)P)|CopyDeviceToDevice)",
    Role.COLLECTIVE: r"(?i:(void )?[nr]ccl)",
}
_HLO_CATEGORY_RULES: _Rules = {
    Role.INFEED: r"infeed",
    Role.COPY_OUT: r"outfeed",
    Role.COLLECTIVE: r"all-reduce|all-gather|all-to-all|reduce-scatter|collective-",
}
_ROLE_OF_LANE = {Lane.IGNORED: Role.NONE, Lane.TPU_MODULES: Role.MODULE, Lane.TPU_STEPS: Role.DEVICE_STEP}


def role_table(*roles: Role) -> Mask:
    table = np.zeros(len(Role), bool)
    table[list(roles)] = True
    return table


def _classify(names: list[str], rules: _Rules, default: Role) -> Bytes:
    # With its group last, a pattern is passed over as soon as its first letter differs.
    match = re.compile("|".join(f"(?:{pattern})(?P<{role.name}>)" for role, pattern in rules.items())).match
    roles: dict[str | None, int] = {role.name: role.value for role in rules}
    return np.array([roles[found.lastgroup] if found else default.value for found in map(match, names)], np.uint8)


def _with_categories(events: Events) -> list[str]:
    examples = distinct(events.name)[1]
    categories = dict(zip(events.name[examples].tolist(), events.texts("cat", examples).tolist(), strict=True))
    return [f"{categories.get(code, '')} {name}" for code, name in enumerate(events.names)]


def assign_roles(events: Events, lanes: Ints) -> Bytes:
    role_of_name = np.zeros(len(events.names), np.uint8)
    lane_of_plane = {line.plane: lane for line, lane in zip(events.lines, lanes.tolist(), strict=True) if lane}
    for plane, lane in lane_of_plane.items():
        names = slice(*events.first_names[plane : plane + 2])
        if lane == Lane.STREAM:
            role_of_name[names] = _classify(events.names[names], _STREAM_RULES, Role.KERNEL)
        elif lane in HOST_LANES and events.framework == PYTORCH:
            role_of_name[names] = _classify(_with_categories(events)[names], _PYTORCH_RULES, Role.OTHER)
        elif lane in HOST_LANES:
            role_of_name[names] = _classify(events.names[names], _HOST_RULES, Role.OTHER)
    role = by_block(role_of_name.take, events.name)
    for line, lane in zip(events.lines, map(Lane, lanes.tolist()), strict=True):
        if lane in _ROLE_OF_LANE:
            role[line.rows] = _ROLE_OF_LANE[lane]
        elif lane == Lane.TPU_OPS:
            categories = events.texts("hlo_category", np.arange(line.rows.start, line.rows.stop))
            role[line.rows] = _classify(categories.labels, _HLO_CATEGORY_RULES, Role.KERNEL)[categories.codes]
    _refine_by_stats(events, role)
    return role


def _refine_by_stats(events: Events, role: Bytes) -> None:
    def on_host(stat: str, *roles: Role) -> Rows:
        """Only the host's events have these roles."""
        if not events.any_has(stat):
            return np.empty(0, np.int64)
        return np.flatnonzero(events.has(stat) & is_any_of(role, *roles))

    plain = Role.OTHER, Role.OP
    role[on_host("correlation_id", *plain, Role.ENQUEUE, Role.INPUT_WAIT)] = Role.LAUNCH
    role[on_host("hlo_op", *plain)] = Role.XLA_OP
    role[on_host("tf_function_call", *plain)] = Role.CALL
    role[on_host("_ipl_stage_name", *plain, Role.ITERATOR)] = Role.INPUT_WAIT
    roots = on_host("_r", *plain)
    role[roots[events.integers("_r", roots) > 0]] = Role.MARKER
    role[on_host("step_num", *plain)] = Role.MARKER
    role[on_host("step_name", *plain)] = Role.MARKER

    eager = np.flatnonzero(role == Role.EAGER.value)
    role[eager[events.integers("is_func", eager) == 1]] = Role.FUNCTION
    asynchronous = events.having("_a")
    role[asynchronous[events.integers("_a", asynchronous) == 1]] = Role.NONE
    role[events.aggregates] = Role.NONE
