"""Events as a DataFrame."""

from collections import ChainMap
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd

from tfprof_widgets.analysis.together import together
from tfprof_widgets.analysis.trace.timeline import Timeline
from tfprof_widgets.arrays import PS_PER_MS, PS_PER_US, Ints

EVENT_COLUMNS = [
    "host",
    "section",
    "track",
    "name",
    "op",
    "start_us",
    "duration_us",
    "self_us",
    "step",
    "depth",
    "derived",
    "id",
]
_TIMES = "start", "duration", "self"


def find_events(
    timeline: Timeline, start_ms: float | None, end_ms: float | None, name: str | None, step: int | None, derive: bool
) -> Ints:
    """The places of the events that meet every condition given."""
    in_file = np.array([track.ids.start < len(timeline.host.trace.events) for track in timeline.tracks], bool)
    places = timeline.places_within(
        -np.inf if start_ms is None else round(start_ms * PS_PER_MS, 0),
        np.inf if end_ms is None else round(end_ms * PS_PER_MS, 0),
        np.flatnonzero(in_file[timeline.levels["track"].to_numpy()] | derive),
    )
    if name is not None:
        needle, labels = name.lower(), timeline.labels
        texts = map("\n".join, zip(labels.name, labels.text, labels.op, strict=True))
        matches = np.array([needle in text.lower() for text in texts], bool)
        places = places[matches[timeline.label_of(places)]]
    return places if step is None else places[timeline.step_of(timeline.ids[places]) == step]


def event_table(timeline: Timeline, places: Ints) -> pd.DataFrame:
    """Of ascending places, by start. Texts are categorical, since millions of events share a few of them."""
    ids, start_ps = timeline.ids.take(places), timeline.start_ps.take(places)
    order, step, level, label = together(
        lambda: np.argsort(start_ps, kind="stable"),
        lambda: timeline.step_of(ids),
        lambda: timeline.level_of(places),
        lambda: timeline.label_of(places),
    )
    tracks = [timeline.tracks[track] for track in timeline.levels["track"].tolist()]

    def of_levels() -> dict[str, Any]:
        section, track = _texts(level, order, [each.section or None for each in tracks], [each.name for each in tracks])
        depth = np.maximum(timeline.levels["depth"].to_numpy(), 0).take(level.take(order))
        derived = np.array([each.derived for each in tracks], bool).take(level).take(order)
        return {"section": section, "track": track, "depth": depth, "derived": derived}

    def of_labels() -> dict[str, Any]:
        name, op = _texts(label, order, timeline.labels.name, [each or None for each in timeline.labels.op])
        return {"name": name, "op": op}

    def times() -> dict[str, Any]:
        times_ps = start_ps, timeline.end_ps.take(places) - start_ps, timeline.self_ps.take(ids)
        return {f"{time}_us": ps.take(order) / PS_PER_US for time, ps in zip(_TIMES, times_ps, strict=True)}

    def identities() -> dict[str, Any]:
        host = pd.Categorical([timeline.host.name]).repeat(len(places))
        steps = step.take(order)
        return {"host": host, "step": pd.arrays.IntegerArray(steps, steps < 0), "id": ids.take(order)}

    columns = ChainMap(*together(times, of_levels, of_labels, identities))
    return pd.DataFrame({name: columns[name] for name in EVENT_COLUMNS}, copy=False)


def _texts(codes: Ints, order: Ints, *choices: Collection[str | None]) -> Iterator[pd.Categorical]:
    """A column for each list of texts that the codes point into, with no category that is unused."""
    is_used = np.bincount(codes, minlength=len(choices[0])) > 0
    for texts in choices:
        kinds = pd.Categorical(np.array(texts, object))
        kinds[~is_used] = None
        kinds = kinds.remove_unused_categories()
        yield pd.Categorical.from_codes(kinds.codes.take(codes).take(order), dtype=kinds.dtype, validate=False)
