"""Events as a DataFrame."""

import numpy as np
import pandas as pd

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
        needle = name.lower()
        matches = np.array([needle in f"{each.name}\n{each.text}\n{each.op}".lower() for each in timeline.labels], bool)
        places = places[matches[timeline.label_of(places)]]
    return places if step is None else places[timeline.step_of(timeline.ids[places]) == step]


def event_table(timeline: Timeline, places: Ints) -> pd.DataFrame:
    """By start. Texts are categorical, since millions of events share a few of them."""
    places = places[np.argsort(timeline.start_ps[places], kind="stable")]
    ids, label = timeline.ids[places], timeline.label_of(places)
    level = timeline.level_of(places)
    track = timeline.levels["track"].to_numpy()[level]
    step = timeline.step_of(ids)

    def texts(choices: list[str | None], codes: Ints) -> pd.Categorical:
        return pd.Categorical(np.array(choices, object)).take(codes).remove_unused_categories()

    columns = {
        "host": texts([timeline.host.name], np.zeros(len(places), np.int64)),
        "section": texts([each.section or None for each in timeline.tracks], track),
        "track": texts([each.name for each in timeline.tracks], track),
        "name": texts([each.name for each in timeline.labels], label),
        "op": texts([each.op or None for each in timeline.labels], label),
        "start_us": timeline.start_ps[places] / PS_PER_US,
        "duration_us": (timeline.end_ps[places] - timeline.start_ps[places]) / PS_PER_US,
        "self_us": timeline.self_ps[ids] / PS_PER_US,
        "step": pd.arrays.IntegerArray(step, step < 0),
        "depth": np.maximum(timeline.levels["depth"].to_numpy(), 0)[level],
        "derived": np.array([each.derived for each in timeline.tracks], bool)[track],
        "id": ids,
    }
    return pd.DataFrame(columns, columns=EVENT_COLUMNS, copy=False)
