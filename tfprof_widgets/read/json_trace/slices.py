"""The Trace Event Format's own rules: which records make an event, when it is, and on which thread."""

import numpy as np

from tfprof_widgets.arrays import PS_PER_US, Ints, Mask, Rows, distinct, run_starts
from tfprof_widgets.read.events import Texts
from tfprof_widgets.read.json_trace.draft import Draft, Process, Thread
from tfprof_widgets.read.json_trace.records import Records, header_field
from tfprof_widgets.units import counted

_FURTHEST_US = 10 * 86_400 * 10**6
"""From the trace's median time. Profilers stamp an event that they failed to time with 0."""
_PLAUSIBLE_UNIX_NS = range(10**18, 4 * 10**18)
_COMPLETE, _INSTANT, _BEGIN, _END, _COUNTER, _METADATA = "X", "iIRP", "B", "E", "C", "M"
_ASYNC_BEGIN, _ASYNC_END, _ASYNC_INSTANT, _FLOW = "bS", "eF", "nTp", "stf"
_READ = _COMPLETE + _INSTANT + _BEGIN + _END + _COUNTER + _ASYNC_BEGIN + _ASYNC_END + _ASYNC_INSTANT + _FLOW


def find_slices(records: Records) -> Draft:
    phases, texts = records.texts["ph"], records.texts
    is_read = phases.contain(f"^[{_READ}]$")
    middle_us = int(np.median(records.whole_us[timed])) if (timed := is_read & records.timed).any() else 0
    duration_us = np.nan_to_num(records.duration_us * phases.contain(f"^{_COMPLETE}$")).clip(0)
    timed &= (np.abs(records.whole_us - middle_us) < _FURTHEST_US) & (duration_us < _FURTHEST_US)

    def having(letters: str) -> Rows:
        return np.flatnonzero(timed & phases.contain(f"^[{letters}]$"))

    origin_us = int(records.whole_us[timed].min(initial=middle_us))
    start_ps = np.where(timed, (records.whole_us - origin_us) * int(PS_PER_US) + records.rest_ps, 0)
    thread, threads, processes = _threads(records)
    draft = Draft(
        header=records.header,
        is_event=timed & ~phases.contain(f"^[{_END}{_ASYNC_END}{_FLOW}]$"),
        start_ps=start_ps,
        end_ps=start_ps + np.rint(np.where(timed, duration_us, 0) * PS_PER_US).astype(np.int64),
        origin_ps=origin_us * int(PS_PER_US),
        names=texts["name"],
        categories=texts["cat"],
        thread=thread,
        threads=threads,
        processes=processes,
        arguments=records.arguments,
    )
    start_ns = (header_field(records.header, "baseTimeNanoseconds", int) or 0) + origin_us * 1000
    draft.start_unix_ns = start_ns if start_ns in _PLAUSIBLE_UNIX_NS else None
    draft.arguments.put("cat", rows := np.flatnonzero(texts["cat"].codes), _of(texts["cat"], rows))

    def keys(rows: Rows, *fields: str) -> Ints:
        return distinct(*(texts[field].codes[rows] for field in fields))[0]

    last_ps = int(draft.end_ps.max(initial=0))
    rows, begins = having(_BEGIN + _END), phases.contain(f"^[{_BEGIN}{_ASYNC_BEGIN}]$")
    unpaired = _pair(draft, rows, thread[rows], begins[rows], last_ps)
    rows = having(_ASYNC_BEGIN + _ASYNC_END)
    unpaired += _pair(draft, rows, keys(rows, "id", "cat", "name"), begins[rows], last_ps)
    rows, slices = having(_FLOW), having(_COMPLETE + _BEGIN)
    _bind_flows(draft, slices, rows, keys(rows, "id", "cat", "name"), _of(phases, rows), _of(texts["bp"], rows))
    _set_apart(draft, having(_ASYNC_BEGIN + _ASYNC_INSTANT), "Async", texts["cat"])
    rows = having(_COUNTER)
    _hold_until_next(draft, rows, keys(rows, "pid", "name", "id"), last_ps)
    _set_apart(draft, rows, "Counter", texts["name"])

    unread = ~is_read & ~phases.contain(f"^{_METADATA}?$")
    kinds = ", ".join(sorted({phases.labels[code] for code in np.unique(phases.codes[unread])}))
    for count, what in (
        (unpaired, "without an end, drawn up to the end of the trace, or without a beginning, left out"),
        ((is_read & ~timed).sum(), "with no time, or one over ten days from the rest, left out"),
        (unread.sum(), f'of a kind that is not read ("ph": {kinds})'),
    ):
        if count:
            draft.warnings.append(f"The trace has {counted(int(count), 'event')} {what}.")
    return draft


def _of(texts: Texts, rows: Rows) -> Texts:
    return Texts(texts.codes[rows], texts.labels)


def _threads(records: Records) -> tuple[Ints, list[Thread], dict[str, Process]]:
    pids, tids = records.texts["pid"], records.texts["tid"]
    metadata = np.flatnonzero(records.texts["ph"].contain(f"^{_METADATA}$"))
    described = zip(
        *(_of(records.texts[field], metadata).tolist() for field in ("name", "pid", "tid")),
        *(records.arguments.texts(key, metadata).tolist() for key in ("name", "labels")),
        strict=True,
    )
    said = {(kind, pid, tid * (kind == "thread_name")): name or labels for kind, pid, tid, name, labels in described}
    thread, examples = distinct(pids.codes, tids.codes)
    threads = [
        Thread(pid, tid, said.get(("thread_name", pid, tid)) or (f"Thread {tid}" if tid.isdigit() or not tid else tid))
        for pid, tid in zip(_of(pids, examples).tolist(), _of(tids, examples).tolist(), strict=True)
    ]
    processes = {
        pid: Process(said.get(("process_name", pid, ""), ""), said.get(("process_labels", pid, ""), ""))
        for pid in pids.labels
    }
    return thread, threads, processes


def _pair(draft: Draft, rows: Rows, key: Ints, begins: Mask, last_ps: int) -> int:
    """An end closes the latest open beginning with its key. Returns how many records have no partner."""
    order = np.lexsort((draft.start_ps[rows], key))
    depth = np.cumsum(np.where(begins[order], 1, -1)) + ~begins[order]
    by_depth = np.lexsort((depth, key[order]))
    order, depth = order[by_depth], depth[by_depth]
    rows, begins = rows[order], begins[order]
    opened = np.flatnonzero(begins[:-1] & ~begins[1:] & ~run_starts(key[order], depth)[1:])
    draft.end_ps[rows[begins]] = last_ps
    draft.end_ps[rows[opened]] = draft.start_ps[rows[opened + 1]]
    draft.arguments.pass_on(rows[opened + 1], rows[opened])
    return len(rows) - 2 * len(opened)


def _bind_flows(draft: Draft, slices: Rows, rows: Rows, key: Ints, phases: Texts, binding: Texts) -> None:
    """Each point of a flow lies in an event, except that the last one by default comes before its event."""
    if not len(rows):
        return
    starts, finishes = phases.contain("s"), phases.contain("f")
    bound = draft.around(slices, rows)
    if len(early := np.flatnonzero(finishes & ~binding.contain("e"))):
        bound[early] = draft.following(slices, rows[early])
    order = np.lexsort((finishes, ~starts, draft.start_ps[rows], key))
    before, after = order[:-1], order[1:]
    continues = (key[before] == key[after]) & ~finishes[before] & ~starts[after]
    flows = np.column_stack([bound[before], bound[after]])
    draft.flows = flows[continues & (flows.min(axis=1) >= 0) & (flows[:, 0] != flows[:, 1])]


def _hold_until_next(draft: Draft, rows: Rows, key: Ints, last_ps: int) -> None:
    """A counter's sample is drawn as an event that lasts until the next."""
    order = np.lexsort((draft.start_ps[rows], key))
    is_last = run_starts(key[order][::-1])[::-1]
    draft.end_ps[rows[order]] = np.where(is_last, last_ps, np.roll(draft.start_ps[rows[order]], -1))


def _set_apart(draft: Draft, rows: Rows, kind: str, titles: Texts) -> None:
    """These belong to a process, not a thread, and take no part in its time."""
    draft.arguments.put("_a", rows, 1)
    codes, examples = distinct(draft.thread[rows], titles.codes[rows])
    pids = [draft.threads[thread].pid for thread in draft.thread[rows[examples]].tolist()]
    draft.thread[rows] = codes + len(draft.threads)
    draft.threads += [
        Thread(pid, "", f"{kind} {title}".strip())
        for pid, title in zip(pids, _of(titles, rows[examples]).tolist(), strict=True)
    ]
