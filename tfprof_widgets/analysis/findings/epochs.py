"""Costs that each epoch pays outside its training steps."""

from collections.abc import Iterator
from dataclasses import replace
from math import nan
from typing import Any

from tfprof_widgets.analysis.capture_time import ONE_OFF
from tfprof_widgets.analysis.findings import remedies
from tfprof_widgets.analysis.findings.evidence import Evidence
from tfprof_widgets.analysis.findings.finding import DATA, TRACE, Finding, Remedy
from tfprof_widgets.analysis.loop.epoch_breaks import epoch_breaks
from tfprof_widgets.analysis.overview import percent
from tfprof_widgets.model.activity import Activity
from tfprof_widgets.text import in_prose
from tfprof_widgets.units import duration, share

_VALIDATION_WAITS_PCT = 30
_BETWEEN_EPOCHS_PCT = 30
_BETWEEN_EPOCHS_MS = 400
"""Less than this matters only in epochs as short as a capture's."""
_CACHED_VALIDATION = Remedy(
    "Validation data is the same in every epoch, so cache it.",
    'validation = validation.cache().prefetch(tf.data.AUTOTUNE)  # .cache("/local/file") if it is large',
    "Its batches fit. The first epoch still pays.",
)


def epoch_faults(evidence: Evidence) -> Iterator[Finding]:
    """Their shares are of an epoch, and `gain_ms` is spread over its training steps."""
    steps = evidence.headline.slowest
    parts_ms = evidence.capture_time[evidence.capture_time["cost"] != ONE_OFF].set_index("part")["time_ms"]
    others = steps[~steps["phase"].isin(evidence.headline.steps["phase"]) & ~steps["warmup"]]
    passes = max(others["epoch"].nunique(), 1)
    # n epochs have n validations, but only n - 1 breaks between them.
    between_ms = parts_ms.get("between_epochs", 0) / max(steps["epoch"].nunique() - 1, 1)
    epoch_ms = evidence.step_ms * evidence.steps_per_epoch + parts_ms.get("validation", 0) / passes + between_ms

    def fault(kind: str, time_ms: float, gain_ms: float, remedy: Remedy, **words: Any) -> Finding:
        found = evidence.fault(kind, percent(time_ms, epoch_ms), 0, remedy, **words)
        return replace(
            found,
            gain_pct=percent(gain_ms, epoch_ms),
            gain_ms=gain_ms / evidence.steps_per_epoch,
            predicted_step_ms=nan,
            epoch_gain_ms=gain_ms,
        )

    waited_ms = others[Activity.INPUT_WAIT.value].sum() / passes
    if percent(waited_ms, epoch_ms) >= _VALIDATION_WAITS_PCT:
        pipelines = evidence.bottlenecks()
        slow = pipelines[pipelines["input_bound"] & pipelines["phase"].isin(others["phase"])]
        for worst in slow.head(1).to_dict("records"):
            message = (
                f"Waiting for {worst['phase']} data takes {share(percent(waited_ms, epoch_ms), 0)} of each epoch, "
                f"mostly in `{in_prose(worst['stage'])}`."
            )
            subject = worst["iterator"]
            yield fault("input", waited_ms, waited_ms, _CACHED_VALIDATION, subject=subject, message=message, tab=DATA)
    shortest_ms = max(_BETWEEN_EPOCHS_PCT / 100 * epoch_ms, _BETWEEN_EPOCHS_MS)
    if not (between_ms >= shortest_ms and steps["epoch"].nunique() > 1):
        return
    own_ms, callback = evidence.ask(epoch_breaks, evidence.host.name)
    if own_ms >= shortest_ms:
        yield fault(
            "python",
            own_ms,
            own_ms * (1 - 1 / remedies.EPOCHS_PER_REPORT),
            remedies.BETWEEN_EPOCHS,
            subject=callback or "between epochs",
            message=f"{duration(own_ms)} passes between one epoch and the next, "
            f"{share(percent(own_ms, epoch_ms), 0)} of an epoch{f', mostly in {callback}' * bool(callback)}.",
            tab=TRACE,
        )
