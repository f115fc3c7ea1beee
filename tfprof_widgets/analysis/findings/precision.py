"""Matrix products that miss the Tensor Cores, where using them would shorten the step."""

from collections.abc import Iterator

from tfprof_widgets.analysis.findings import remedies
from tfprof_widgets.analysis.findings.evidence import Evidence
from tfprof_widgets.analysis.findings.finding import KERNELS, Finding
from tfprof_widgets.analysis.findings.input import WAITING
from tfprof_widgets.model.activity import Activity
from tfprof_widgets.text import in_prose
from tfprof_widgets.units import share

_DEVICE_BOUND = 0.75
"""Below this the host sets the pace, and the casts give it more kernels to launch."""
_SHORTEST_KERNEL_US = 100
"""A shorter one is limited by its launch or by memory, not by arithmetic."""
_WORTH_FIXING_PCT = 15


def precision_faults(evidence: Evidence) -> Iterator[Finding]:
    narrow_ms, wide_ms = evidence.time_ms(Activity.COMPUTE_16_BIT), evidence.time_ms(Activity.COMPUTE_32_BIT)
    compute_ms = narrow_ms + wide_ms
    has_them = any(device.has_tensor_cores and device.active for device in evidence.host.devices)
    if not (has_them and compute_ms >= _DEVICE_BOUND * (evidence.step_ms - evidence.time_ms(*WAITING)) > 0):
        return
    kernels = evidence.kernels()
    misses = kernels["tensor_core_eligible"] & ~kernels["uses_tensor_cores"].fillna(True).astype(bool)
    missed = kernels[misses & (kernels["mean_us"] >= _SHORTEST_KERNEL_US)]
    if missed.empty:
        return
    missed_ms = compute_ms * missed["total_us"].sum() / kernels["total_us"].sum()
    # What the host does behind the kernels today is the next bottleneck.
    gain_ms = min(missed_ms * (1 - 1 / remedies.TENSOR_CORE_SPEED_UP), evidence.step_ms - evidence.work.launching_ms)
    if evidence.pct(gain_ms) < _WORTH_FIXING_PCT:
        return
    by_op = missed["total_us"].groupby(missed["op"].fillna(missed["name"])).sum()
    is_narrow = narrow_ms > wide_ms
    yield evidence.fault(
        "precision",
        evidence.pct(missed_ms),
        gain_ms,
        remedies.ALIGNMENT if is_narrow else remedies.of("mixed precision", evidence.host.framework),
        subject=str(by_op.idxmax()),
        message=f"Kernels that could use Tensor Cores take {share(evidence.pct(missed_ms), 0)} {evidence.of_what} "
        f"without them, {'although they are in 16' if is_narrow else 'in 32'} bits. The heaviest op is "
        f"{in_prose(by_op.idxmax())}.",
        tab=KERNELS,
        search=str(by_op.idxmax()),
    )
