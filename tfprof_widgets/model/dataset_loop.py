"""`for batch in dataset:` inside a tf.function, which TensorFlow runs as the last stage of the dataset itself."""

from typing import NamedTuple

import numpy as np

from tfprof_widgets.arrays import Rows
from tfprof_widgets.model.roles import Role
from tfprof_widgets.model.tree import Tree

_WRAPPERS = "(Root|Model|MaxIntraOpParallelism|PrivateThreadPool|Prefetch|TakeWhile)"


class DatasetLoop(NamedTuple):
    fetches: Rows
    """The iterator events in which the loop waits for a batch."""
    bodies: Rows
    """The runs of the loop's body."""


def find_dataset_loop(tree: Tree) -> DatasetLoop:
    events = tree.events
    rows = tree.rows(Role.ITERATOR)
    rows = rows[events.are_named("^ReduceIterator::", rows)]
    names = events.names_of(rows)
    scans = rows[names.contain(f"^ReduceIterator::({_WRAPPERS}::)*Scan$")]

    def in_a_scan(inner: Rows) -> Rows:
        return inner[np.isin(tree.enclosing(inner, Role.ITERATOR), scans)] if len(scans) else inner[:0]

    return DatasetLoop(in_a_scan(rows), in_a_scan(tree.rows(Role.DATA_FUNCTION)))
