"""When work was handed to a device, and when the host waited for one."""

import numpy as np

from tfprof_widgets.arrays import Ints, Picoseconds, Rows
from tfprof_widgets.model.host import Host
from tfprof_widgets.model.lanes import HOST_LANES
from tfprof_widgets.model.roles import Role
from tfprof_widgets.model.trace import Trace

_BLOCKING = (
    r"^(?:cu|cuda|hip)\w*Synchronize|BlockHostUntil|Buffer::(?:Await|ToLiteral)|TensorHandle(?:::)?Resolve"
    r"|^np\.asarray\(jax\.Array\)|^\$.* (?:block_until_ready|try_to_block|device_get|_value|_numpy)$"
)


def launch_of(trace: Trace, work: Rows) -> Ints:
    """The host event that handed over each piece of work, or -1.

    On a TPU that is the one which enqueued its program, or failing that the program itself.
    """
    outermost = work.copy()
    while len(nested := np.flatnonzero(trace.tree.parent[outermost] >= 0)):
        outermost[nested] = trace.tree.parent[outermost[nested]]
    launch = trace.link[outermost]
    enqueue = np.where((launch >= 0) & trace.tree.plays(launch, Role.MODULE), trace.link[launch], -1)
    return np.where(enqueue >= 0, enqueue, launch)


def waits_for_results(host: Host) -> tuple[Picoseconds, Picoseconds]:
    """The start and end of each blocking call of the training loop, and of each copy that it asked for from a device.

    A copy counts from its launch, since TensorFlow waits for one without recording that it does.
    """
    trace, events = host.trace, host.trace.events
    calls = trace.tree.rows(Role.LAUNCH, Role.OTHER)
    calls = calls[events.are_named(_BLOCKING, calls) & trace.tree.in_lane(calls, *HOST_LANES)]
    copies = trace.tree.rows(Role.COPY_OUT)
    copies = copies[(trace.link[copies] >= 0) & trace.tree.plays(trace.link[copies], Role.LAUNCH)]
    calls, copies = (rows[host.activities.serves_the_loop(rows)] for rows in (calls, copies))
    return events.start_ps[np.append(calls, trace.link[copies])], events.end_ps[np.append(calls, copies)]
