"""The Pod tab."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from tfprof_widgets.analysis.overview import percent
from tfprof_widgets.analysis.pod import comparable, stragglers
from tfprof_widgets.analysis.step_times import STEADY
from tfprof_widgets.text import in_prose
from tfprof_widgets.units import counted, duration, share
from tfprof_widgets.views import blocks
from tfprof_widgets.views.blocks import Block, Figure
from tfprof_widgets.views.charts import pod as charts

if TYPE_CHECKING:
    from tfprof_widgets.profile import Profile

_NO_STEPS = "Workers are compared step by step, and nothing repeats in this capture. Capture several steps."


def pod(profile: Profile, host: str | None = None) -> Block:
    workers = profile.pod_stats(host)
    code = blocks.call("pod_stats", host=host)
    if workers.empty:
        return blocks.view([blocks.card("Workers", blocks.empty(_NO_STEPS))], code)
    steady = workers[workers["kind"] == STEADY] if (workers["kind"] == STEADY).any() else workers
    step_ms = steady.groupby("step")["step_ms"].max().sort_values()
    typical = int(step_ms.index[(len(step_ms) - 1) // 2])
    by_step = {
        "type": "frames",
        "chart": blocks.chart(profile.plot.pod(typical, host), "Each worker's time in one step"),
        "opening": typical,
        **charts.frames(workers),
    }
    shown = [
        _verdict(workers),
        _figures(steady, profile.environment(host)),
        blocks.card("Workers in one step", by_step),
    ]
    if comparable(workers)["worker"].nunique() > 1:
        heat = blocks.chart(
            profile.plot.stragglers(host),
            "Lateness by worker and step",
            link={"tab": "Pod"},
            points={"step": sorted(set(workers["step"].tolist()))},
        )
        note = "each worker's own time, without waiting for others, beyond the median worker's; a click shows that step"
        shown.append(blocks.card("Stragglers", heat, note=note))
    return blocks.view(shown, "\n".join([code, blocks.call("plot.stragglers", host=host)]))


def _verdict(workers: pd.DataFrame) -> Block:
    count, late = comparable(workers)["worker"].nunique(), stragglers(workers)
    if count == 1:
        return blocks.verdict("other", "Only one worker computes, so there is none to compare it with.")
    if late.empty:
        few = workers["step"].nunique() < 3
        return blocks.verdict(
            "other" if few else "compute",
            "There are too few steps to tell a straggler."
            if few
            else f"None of the {count} busy workers is usually late.",
        )
    worst = late.iloc[0]
    others = f" So {'is' if len(late) == 2 else 'are'} {counted(len(late) - 1, 'other')}." * (len(late) > 1)
    message = (
        f"{in_prose(late.index[0])} is a straggler: usually {duration(worst['late_ms'])} late, "
        f"with the extra time in {worst['cause']}.{others}"
    )
    return blocks.verdict("straggler", message)


def _figures(steady: pd.DataFrame, hosts: pd.DataFrame) -> Block:
    silent = int((hosts["device_cores"] - hosts["active_cores"]).sum())
    where = f"on {counted(len(hosts), 'host')}" + f"; {counted(silent, 'device')} recorded nothing" * bool(silent)
    total_ms, hidden_ms = comparable(steady)[["collective_total_ms", "collective_overlap_ms"]].mean()
    shares = [
        Figure("Overlaps compute", share(percent(hidden_ms, total_ms)), "of collective time"),
        Figure("Exposed", share(percent(total_ms - hidden_ms, steady["step_ms"].mean())), "of step time"),
    ]
    return blocks.figures(
        "Pod",
        Figure("Workers", f"{steady['worker'].nunique():,}", where),
        Figure("Collective time", duration(total_ms) if total_ms else "none", "for a worker in a step"),
        *shares * bool(total_ms),
    )
