"""Time in Python: the program's own, dispatching eager ops, the framework's around small steps, or inside a graph."""

from collections.abc import Iterator

from tfprof_widgets.analysis.findings import remedies
from tfprof_widgets.analysis.findings.evidence import Evidence
from tfprof_widgets.analysis.findings.finding import OP_STATS, TRACE, Finding
from tfprof_widgets.analysis.loop.other_time import other_times
from tfprof_widgets.model.activity import Activity
from tfprof_widgets.model.python_side import PYTHON_OP, call_overhead_ms, small_ops_in_a_graph
from tfprof_widgets.text import in_prose
from tfprof_widgets.units import duration, share

NO_OP = Activity.PYTHON, Activity.UNTRACED

_OVERHEAD_PCT = 25
_OWN_CODE_PCT = 12
_OWN_CODE_MS = 2
"""Less than this in one place may be the framework's, or a progress bar."""
_MANY_EAGER_OPS = 20
_PYTHON_PER_EAGER_OP_MS = 0.4
"""Dispatching an op takes less than this, so more Python than that is the program's own."""


def python_faults(evidence: Evidence) -> Iterator[Finding]:
    yield from _inside_the_graph(evidence)
    # The pipeline's hold on the GIL is a fault of the input, and one slow step is an outlier.
    python_ms = (
        evidence.time_ms(*NO_OP) - evidence.contention.gil_ms - evidence.outliers.lone_ms(*NO_OP) / evidence.steps
    )
    eager_ops = evidence.headline.recurring["eager_ops"].mean()
    is_eager = eager_ops >= _MANY_EAGER_OPS
    if not (is_eager or evidence.pct(python_ms) >= _OWN_CODE_PCT):
        return
    python_ms -= evidence.blocked_ms
    own_ms = 0.0
    if evidence.pct(python_ms) >= _OWN_CODE_PCT:
        own_ms, found = _own_code(evidence, python_ms, eager_ops if is_eager else 0)
        yield from found
    if is_eager:
        yield from _eager(evidence, python_ms - own_ms, eager_ops)
    elif not own_ms and evidence.pct(python_ms) >= _OVERHEAD_PCT:
        yield _overhead(evidence, python_ms)


def _category(evidence: Evidence) -> str:
    return "All others" if evidence.time_ms(Activity.UNTRACED) > evidence.time_ms(Activity.PYTHON) else "Host compute"


def _own_code(evidence: Evidence, python_ms: float, eager_ops: float) -> tuple[float, list[Finding]]:
    places = evidence.ask_loop(other_times, evidence.host.name)
    places = places[~places["in_framework"]]
    if eager_ops:  # dispatching is spread over many gaps, and the program's own Python is not
        places = places[places["time_ms"] > _OWN_CODE_MS + _PYTHON_PER_EAGER_OP_MS * places["gaps"]]
    own_ms = min(places["time_ms"].sum(), python_ms - call_overhead_ms(evidence.host.framework) / 2)
    if own_ms < _OWN_CODE_MS or evidence.pct(own_ms) < _OWN_CODE_PCT:
        return 0, []
    worst = places.iloc[0]
    share_pct = evidence.pct(own_ms) if eager_ops or evidence.contention.gil_ms else evidence.share_pct(*NO_OP)
    most = "mostly" if worst["time_ms"] > own_ms / 2 else "the largest part"
    fault = evidence.fault(
        "python",
        share_pct,
        own_ms * (1 - 1 / remedies.STEPS_PER_REPORT) + evidence.cold_start_ms,
        remedies.of("own python", evidence.host.framework),
        subject=worst["place"].removeprefix("in "),
        message=f"Python takes {share(share_pct, 0)} {evidence.of_what} while no op runs, "
        f"{most} {in_prose(worst['place'])}.",
        tab=TRACE,
        search=_category(evidence),
    )
    return own_ms, [fault]


def _eager(evidence: Evidence, python_ms: float, eager_ops: float) -> Iterator[Finding]:
    work, running_ms = evidence.work, evidence.time_ms(Activity.HOST_OPS, Activity.LAUNCH)
    kernels_ms = 0 if evidence.uses_device else work.small_ops_ms + work.large_ops_ms
    dispatch_ms = python_ms + max(running_ms - kernels_ms - work.python_ops_ms, 0)
    if evidence.pct(dispatch_ms) < _OVERHEAD_PCT:
        return
    faster_ms = 0 if evidence.uses_device else (1 - small_ops_in_a_graph(evidence.host.framework)) * work.small_ops_ms
    yield evidence.fault(
        "eager",
        evidence.pct(dispatch_ms),
        dispatch_ms + faster_ms - min(call_overhead_ms(evidence.host.framework), dispatch_ms / 4),
        remedies.of("eager", evidence.host.framework),
        subject="eager ops",
        message=f"Each step runs about {eager_ops:,.0f} ops eagerly, one by one, and dispatching them takes "
        f"{share(evidence.pct(dispatch_ms), 0)} {evidence.of_what}.",
        tab=OP_STATS,
    )


def _overhead(evidence: Evidence, python_ms: float) -> Finding:
    share_pct = evidence.share_pct(*NO_OP)
    setting_up_ms = 0 if evidence.uses_device else max(evidence.time_ms(Activity.HOST_OPS) - evidence.work.graphs_ms, 0)
    return evidence.fault(
        "python",
        share_pct,
        (python_ms + setting_up_ms) * (1 - 1 / remedies.STEPS_PER_CALL),
        remedies.of("small steps", evidence.host.framework),
        subject="calling the step",
        message=f"Steps are so short that the Python around each call, {duration(python_ms)}, takes "
        f"{share(share_pct, 0)} {evidence.of_what}.",
        tab=TRACE,
        search=_category(evidence),
    )


def _inside_the_graph(evidence: Evidence) -> Iterator[Finding]:
    ops = evidence.host.ops
    if not ops.loc[~ops["input"], "type"].drop_duplicates().str.contains(PYTHON_OP).any():
        return
    work = evidence.work
    if (share_pct := evidence.pct(work.python_ops_ms)) >= _OWN_CODE_PCT:
        yield evidence.fault(
            "python",
            share_pct,
            work.python_ops_ms,
            remedies.PYTHON_IN_THE_GRAPH,
            subject=work.python_op,
            message=f"The step's graph waits for Python, in {in_prose(work.python_op)}, for {share(share_pct, 0)} "
            f"{evidence.of_what}.",
            tab=OP_STATS,
            search=work.python_op,
        )
