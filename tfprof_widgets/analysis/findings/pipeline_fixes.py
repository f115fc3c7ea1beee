"""The step time after each way of changing a tf.data pipeline, and the way to advise."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pandas as pd

from tfprof_widgets.analysis.data.stages import FILE_SOURCES, Stage
from tfprof_widgets.analysis.findings.finding import Remedy
from tfprof_widgets.analysis.loop.contention import Contention
from tfprof_widgets.units import counted

_ASSUMED_CORES = 4
_NEARLY_THE_BEST = 0.8
"""A fix that changes no results is advised if it gains this much of what the best one would."""
_LEAST_GAIN = 0.08
_PREFETCH = "data = data.prefetch(tf.data.AUTOTUNE)  # last"
_IN_PARALLEL = {
    "Map": "data = data.map(fn, num_parallel_calls=tf.data.AUTOTUNE)",
    "Batch": "data = data.batch(size, num_parallel_calls=tf.data.AUTOTUNE)",
    **dict.fromkeys(("Interleave", "FlatMap"), "data = data.interleave(fn, num_parallel_calls=tf.data.AUTOTUNE)"),
    **dict.fromkeys(FILE_SOURCES, "data = files.interleave(read, num_parallel_calls=tf.data.AUTOTUNE)"),
}


class Fix(NamedTuple):
    step_ms: float
    remedy: Remedy


@dataclass(frozen=True)
class SlowPipeline:
    stages: pd.DataFrame
    """Its rows of `stage_costs`."""
    node: int
    """The slow stage."""
    lost_ms: float
    """What it costs a step: waiting, and what it takes from the model."""
    rest_ms: float
    """The step without that."""
    model_ms: float
    """The part of the rest in which the model needs all the cores."""
    contention: Contention

    @property
    def slow_stage(self) -> "pd.Series[Any]":
        return self.stages.loc[[self.node]].iloc[0]

    def at_its_costliest(self, crowded_ms: float) -> "SlowPipeline":
        """The stage that is waited for may be slow only because another takes the cores."""
        work_ms = self.stages["work_ms"].where(self._on_cores, 0)
        if not work_ms.any():
            return self
        cost_ms = self.stages["waited_ms"] + crowded_ms * work_ms / work_ms.sum()
        return replace(self, node=int(cost_ms.idxmax()))

    def best_fix(self, is_waited_for: bool) -> Fix:
        """Only less work helps a pipeline that keeps up already."""
        overlapping = [*self._prefetching(), *self._in_parallel()] if is_waited_for else []
        fixes = [*overlapping, *self._caching()]
        gains_ms = [self.lost_ms + self.rest_ms - fix.step_ms for fix in fixes]
        enough_ms = max(_NEARLY_THE_BEST * max(gains_ms, default=0), _LEAST_GAIN * (self.lost_ms + self.rest_ms))
        helpful = (fix for fix, gain_ms in zip(fixes, gains_ms, strict=True) if gain_ms >= enough_ms)
        return next(helpful, None) or self._doing_less()

    @property
    def _stage(self) -> Stage:
        stage: Stage = self.slow_stage["stage"]
        return stage

    @property
    def _cores(self) -> int:
        return self.contention.cores or _ASSUMED_CORES

    @property
    def _on_cores(self) -> "pd.Series[bool]":
        return ~self.stages["may_wait"] | self.stages["runs_python"] & (self.contention.gil_ms > 0)

    @property
    def upstream(self) -> "pd.Series[bool]":
        """The slow stage and those that feed it."""
        own = str(self.stages["long_name"][self.node])
        names = self.stages["long_name"]
        return (names == own) | names.str.startswith((f"{own}::", f"{own}["))

    def _overlapped_ms(self, kept: "pd.Series[bool]", workers: int = 0) -> float:
        """The step beside stages that work ahead of it, `workers` of them on the slow one. The slowest of the
        model, the cores and any one thread sets the pace."""
        stages = self.stages[kept]
        work_ms = stages["work_ms"] * self.contention.undisturbed ** (
            ~stages["may_wait"] & (self.contention.cores_ms > 0)
        )
        threads = pd.Series([max(stage.number("parallelism"), 1) for stage in stages["stage"]], stages.index)
        if workers:
            threads[self.node] = workers
        busy_ms = work_ms[self._on_cores[kept]].sum() / self._cores
        in_turn_ms = work_ms[threads == 1].sum()
        slowest_thread_ms = max(in_turn_ms, (work_ms / threads).max()) if len(stages) else 0
        return float(max(self.rest_ms + max(busy_ms - (self.rest_ms - self.model_ms), 0), slowest_thread_ms))

    @property
    def _limits(self) -> str:
        cores = (
            counted(self._cores, "core")
            if self.contention.cores
            else f"{_ASSUMED_CORES} cores (the capture has no count)"
        )
        python = " Its Python waits, or runs native code, without the GIL." * bool(self.stages["runs_python"].any())
        return f"The pipeline works while the model does, within {cores}.{python}"

    def _prefetching(self) -> Iterator[Fix]:
        if "::Prefetch" not in self.stages["long_name"][self.node]:
            fix = "End the pipeline with `.prefetch(tf.data.AUTOTUNE)`, so that it works during the step."
            yield Fix(self._overlapped_ms(self.stages["work_ms"] >= 0), Remedy(fix, _PREFETCH, self._limits))

    def _in_parallel(self) -> Iterator[Fix]:
        stage = self._stage
        family = {"MapAndBatch": "Map"}.get(stage.family, stage.family).removeprefix("Parallel")
        is_read_in_parallel = family in FILE_SOURCES and "ParallelInterleave" in self.stages["long_name"][self.node]
        can_widen = not ((stage.buffers and stage.is_autotuned) or is_read_in_parallel or self.contention.gil_ms)
        if family in _IN_PARALLEL and can_widen:
            fix = "Run it with `num_parallel_calls=tf.data.AUTOTUNE`, and end the pipeline with a prefetch."
            remedy = Remedy(fix, f"{_IN_PARALLEL[family]}\n{_PREFETCH}", self._limits)
            yield Fix(self._overlapped_ms(self.stages["work_ms"] >= 0, self._cores), remedy)

    def _caching(self) -> Iterator[Fix]:
        stages, stage = self.stages, self._stage
        cached = self.upstream & ~((stages.index == self.node) & ("Shuffle" in stage.family))
        is_cache = stages["long_name"].str.contains(r"Cache\w*$")
        if stages.loc[cached, "is_random"].any() or is_cache[cached].any() or not cached.any():
            return
        repeats = stages.loc[cached, "long_name"].str.contains(r"ForeverRepeat$|AndRepeat$").any()
        shuffles = stages.loc[cached, "long_name"].str.contains(r"Shuffle\w*$").any()
        where = "before the shuffle" if cached.sum() < self.upstream.sum() else "right after it"
        moved = " and ".join(["`.shuffle()`"] * bool(shuffles) + ["`.repeat()`"] * bool(repeats))
        fix = f"Put `.cache()` {where}" + f", and move {moved} after the cache" * bool(moved)
        code = f'data = data.cache()  # {where.replace("it", "the slow stage")}; .cache("/local/file") if it is large'
        assumption = "It gives the same results in each epoch, and they fit. The first epoch still pays."
        yield Fix(self._without_ms(cached), Remedy(f"{fix}, so that its work is done once.", code, assumption))

    def _doing_less(self) -> Fix:
        """When the cores are full and the results differ each time."""
        remedy = Remedy(
            "More threads would gain little. Cache what isn't random, and make the rest cheaper: resize first, "
            "work on whole batches, or move it into the model.",
            "data = data.map(decode_and_resize).cache().shuffle(1000).batch(size)\n"
            f"data = data.map(augment, num_parallel_calls=tf.data.AUTOTUNE)\n{_PREFETCH}",
            "Half of the pipeline's work goes away.",
        )
        return Fix(self.rest_ms + self.lost_ms / 2, remedy)

    def _without_ms(self, removed: "pd.Series[bool]") -> float:
        work_ms = self.stages["work_ms"]
        kept_share = work_ms[~removed].sum() / work_ms.sum() if work_ms.any() else 0
        in_proportion_ms = self.rest_ms + min(kept_share * self.lost_ms, work_ms[~removed].sum())
        return float(max(in_proportion_ms, self._overlapped_ms(~removed)))
