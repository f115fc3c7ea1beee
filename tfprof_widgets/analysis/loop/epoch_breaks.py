"""What runs between one epoch's steps and the next one's."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tfprof_widgets.arrays import PS_PER_MS
from tfprof_widgets.model.activity import Activity
from tfprof_widgets.model.host import Host
from tfprof_widgets.model.intervals import Intervals
from tfprof_widgets.model.python_side import CALLBACK, ITERATOR_UPKEEP
from tfprof_widgets.model.roles import Role
from tfprof_widgets.model.steps.windows import bounds


class Breaks(NamedTuple):
    own_ms: float
    """In a mean break, without what tf.data takes to end its iterators and make new ones."""
    callback: str
    """The one that takes most of that, if one does."""


def epoch_breaks(host: Host) -> Breaks:
    steps, tree, events = host.steps.table, host.trace.tree, host.trace.events
    start_ps, end_ps = bounds(steps)
    opens = np.flatnonzero(steps["opens_pass"].to_numpy()[1:]) + 1
    breaks = Intervals.covering(np.minimum(end_ps[opens - 1], start_ps[opens]), start_ps[opens])
    rows = tree.rows(Role.OTHER, Role.EAGER)
    rows = rows[host.steps.driving_lines[events.line[rows]]]
    rows = rows[breaks.within(events.start_ps[rows], events.end_ps[rows]) > 0]
    names = events.names_of(rows)
    upkeep, callbacks = rows[names.contain(ITERATOR_UPKEEP)], rows[names.contain(CALLBACK)]
    own = breaks - host.trace.covering(upkeep)
    own -= host.activities.during(Activity.INPUT_WAIT, Activity.COMPILE)
    own_ps = (own.end_ps - own.start_ps).sum()
    callbacks_ps = pd.Series(events.duration_ps(callbacks)).groupby(events.names_of(callbacks).tolist()).sum()
    callback = str(callbacks_ps.idxmax()) if callbacks_ps.max() > own_ps / 2 else ""
    return Breaks(own_ps / PS_PER_MS / max(steps["epoch"].nunique() - 1, 1), callback)
