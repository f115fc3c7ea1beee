"""Events as a DataFrame."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from tfprof_widgets.analysis.trace.timeline import Timeline
from tfprof_widgets.arrays import PS_PER_MS, PS_PER_US, Ints, by_block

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
        needle, labels = name.lower(), timeline.labels
        texts = map("\n".join, zip(labels.name, labels.text, labels.op, strict=True))
        matches = np.array([needle in text.lower() for text in texts], bool)
        places = places[matches[timeline.label_of(places)]]
    return places if step is None else places[timeline.step_of(timeline.ids[places]) == step]


def event_table(timeline: Timeline, places: Ints) -> pd.DataFrame:
    """By start. Texts are categorical, since millions of events share a few of them."""
    places = places.take(np.argsort(timeline.start_ps.take(places), kind="stable"))
    ids, label, level = (by_block(of, places) for of in (timeline.ids.take, timeline.label_of, timeline.level_of))
    step = by_block(timeline.step_of, ids)
    tracks = [timeline.tracks[track] for track in timeline.levels["track"].tolist()]
    section, track = _texts(level, [each.section or None for each in tracks], [each.name for each in tracks])
    name, op = _texts(label, timeline.labels.name, [each or None for each in timeline.labels.op])
    start_ps, end_ps = timeline.start_ps, timeline.end_ps
    columns = {
        "host": pd.Categorical([timeline.host.name]).repeat(len(places)),
        "section": section,
        "track": track,
        "name": name,
        "op": op,
        "start_us": by_block(lambda own: start_ps[own] / PS_PER_US, places),
        "duration_us": by_block(lambda own: (end_ps[own] - start_ps[own]) / PS_PER_US, places),
        "self_us": by_block(lambda own: timeline.self_ps[own] / PS_PER_US, ids),
        "step": pd.arrays.IntegerArray(step, step < 0),
        "depth": by_block(np.maximum(timeline.levels["depth"].to_numpy(), 0).take, level),
        "derived": by_block(np.array([each.derived for each in tracks], bool).take, level),
        "id": ids,
    }
    return pd.DataFrame(columns, copy=False)


def _texts(codes: Ints, *choices: Collection[str | None]) -> Iterator[pd.Categorical]:
    """A column for each list of texts that the codes point into, with no category that is unused."""
    is_unused = np.ones(len(choices[0]), bool)
    is_unused[codes] = False
    for texts in choices:
        used = np.array(texts, object)
        used[is_unused] = None
        numbers, distinct_texts = pd.factorize(used)
        order = sorted(range(len(distinct_texts)), key=distinct_texts.tolist().__getitem__)
        kinds = pd.Categorical.from_codes(np.append(np.argsort(order), -1)[numbers], pd.Index(distinct_texts[order]))
        yield pd.Categorical.from_codes(by_block(kinds.codes.take, codes), dtype=kinds.dtype, validate=False)
