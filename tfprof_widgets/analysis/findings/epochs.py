"""Costs that each epoch pays outside its training steps."""

from collections.abc import Iterator

from tfprof_widgets.analysis.capture_time import ONE_OFF
from tfprof_widgets.analysis.findings.evidence import Evidence
from tfprof_widgets.analysis.findings.finding import HIGH, Finding
from tfprof_widgets.analysis.overview import percent
from tfprof_widgets.model.activity import Activity
from tfprof_widgets.units import duration, share

_VALIDATION_WAITS_PCT = 30
_BETWEEN_EPOCHS_PCT = 50
_BETWEEN_EPOCHS_MS = 400
"""Remaking iterators takes a good part of this, and is most of any tiny run."""


def with_epoch_faults(of_steps: list[Finding], evidence: Evidence) -> list[Finding]:
    """Each goes ahead of the first fault of the training steps that costs an epoch less."""
    parts = evidence.capture_time[evidence.capture_time["cost"] != ONE_OFF].set_index("part")["time_ms"]
    epochs_ms = parts.sum()
    in_steps = 1 - percent(parts.get("validation", 0) + parts.get("between_epochs", 0), epochs_ms) / 100
    merged = list(of_steps)
    for fault in (
        *_validation_input(evidence, epochs_ms),
        *_between_epochs(evidence, parts.get("between_epochs", 0), epochs_ms),
    ):
        cheaper = (
            at for at, other in enumerate(merged) if other in of_steps and other.gain_pct * in_steps < fault.share_pct
        )
        merged.insert(next(cheaper, len(merged)), fault)
    return merged


def _validation_input(evidence: Evidence, epochs_ms: float) -> Iterator[Finding]:
    steps = evidence.headline.slowest
    others = steps[~steps["phase"].isin(evidence.headline.steps["phase"]) & ~steps["warmup"]]
    share_pct = percent(others[Activity.INPUT_WAIT.value].sum(), epochs_ms)
    if not share_pct >= _VALIDATION_WAITS_PCT:
        return
    pipelines = evidence.bottlenecks()
    for worst in (
        pipelines[pipelines["input_bound"] & pipelines["phase"].isin(others["phase"])].head(1).to_dict("records")
    ):
        message = (
            f"Waiting for {worst['phase']} data takes {share(share_pct, 0)} of "
            f"each epoch, mostly in `{worst['stage']}`."
        )
        yield Finding(
            kind="input",
            severity=HIGH,
            subject=worst["iterator"],
            share_pct=share_pct,
            message=message,
            fix=worst["fix"],
            tab="tf.data",
        )


def _between_epochs(evidence: Evidence, between_ms: float, epochs_ms: float) -> Iterator[Finding]:
    share_pct = percent(between_ms, epochs_ms)
    each_ms = between_ms / max(evidence.headline.slowest["epoch"].nunique() - 1, 1)
    if share_pct >= _BETWEEN_EPOCHS_PCT and each_ms >= _BETWEEN_EPOCHS_MS:
        yield Finding(
            kind="python",
            severity=HIGH,
            subject="between epochs",
            share_pct=share_pct,
            message=f"{duration(each_ms)} passes between one epoch and the next, "
            f"{share(share_pct, 0)} of the time that repeats.",
            fix="Look at what runs there: callbacks, checkpoints, or building the dataset "
            "again. Do it less often, or make epochs longer.",
            tab="Trace",
        )
