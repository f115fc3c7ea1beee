"""Small captures written by hand, with times in milliseconds."""

from tests.support.schemas import message
from tfprof_widgets import load

F32, BF16 = 11, 16


class Capture:
    def __init__(self, **fields):
        self.space = message("XSpace", **fields)
        self._planes = {}

    def plane(self, name, **stats):
        if name not in self._planes:
            self._planes[name] = Plane(self.space.planes.add(name=name))
        plane = self._planes[name]
        plane.add_stats(plane.message, stats)
        return plane

    def thread(self, name="python"):
        return self.plane("/host:CPU").line(name)

    def stream(self, gpu=0, name="Stream #7(Compute)"):
        return self.plane(f"/device:GPU:{gpu}").line(name)

    def program(self, module, program_id, *computations):
        """Each computation is a list of HloInstruction fields; its id is its position."""
        bodies = [{"id": index, "instructions": body} for index, body in enumerate(computations)]
        proto = message("HloProto", module={"computations": bodies}).SerializeToString()
        self.plane("/host:metadata").name_id(f"{module}({program_id})", {"Hlo Proto": proto})

    def save(self, directory, host="host"):
        directory.mkdir(parents=True, exist_ok=True)
        path = directory / f"{host}.xplane.pb"
        path.write_bytes(self.space.SerializeToString())
        return path

    def load(self, directory):
        return load(self.save(directory))


class Plane:
    def __init__(self, plane):
        self.message = plane
        self._names, self._stats, self._lines = {}, {}, {}

    def line(self, name):
        if name not in self._lines:
            self._lines[name] = Line(self, self.message.lines.add(id=len(self._lines), name=name))
        return self._lines[name]

    def name_id(self, name, stats=None):
        if name not in self._names:
            self._names[name] = len(self._names) + 1
            entry = self.message.event_metadata.add(key=self._names[name], value={"name": name})
            self.add_stats(entry.value, stats or {})
        return self._names[name]

    def add_stats(self, owner, stats):
        for name, value in stats.items():
            if name not in self._stats:
                self._stats[name] = len(self._stats) + 1
                self.message.stat_metadata.add(key=self._stats[name], value={"name": name})
            kind = (
                {str: "str", bytes: "bytes", float: "double"}.get(type(value)) or "uint64" * (value >= 2**63) or "int64"
            )
            owner.stats.add(metadata_id=self._stats[name], **{f"{kind}_value": value})


class Line:
    def __init__(self, plane, line):
        self.plane, self.message = plane, line

    def add(self, event_name, start_ms, duration_ms=0, /, of_name=None, **stats):
        """`of_name` holds the stats that every event of this name has."""
        event = self.message.events.add(
            metadata_id=self.plane.name_id(event_name, of_name),
            offset_ps=round(start_ms * 1e9),
            duration_ps=round(duration_ms * 1e9),
        )
        self.plane.add_stats(event, stats)
        return event

    def step(self, number, start_ms, duration_ms, name="train"):
        self.add(name, start_ms, duration_ms, step_num=number, _r=1)

    def call(self, function, start_ms, duration_ms, traced=False):
        self.add(function, start_ms, duration_ms, tf_function_call="traced-nonXla" if traced else "notTraced-nonXla")

    def eager(self, op, start_ms, duration_ms):
        self.add("EagerExecute", start_ms, duration_ms, eager_op=op, is_func=0)
        self.add(f"EagerLocalExecute: {op}", start_ms, duration_ms)

    def fetch(self, start_ms, duration_ms):
        self.eager("IteratorGetNext", start_ms, duration_ms)
        self.add("IteratorGetNextOp::DoCompute", start_ms, duration_ms)


def marked_steps(*durations_ms, op="dense/MatMul:MatMul"):
    """Back-to-back steps, each filled by one op."""
    capture, start_ms = Capture(), 0
    for number, duration_ms in enumerate(durations_ms):
        capture.thread().step(number, start_ms, duration_ms)
        capture.thread().add(op, start_ms, duration_ms)
        start_ms += duration_ms
    return capture
