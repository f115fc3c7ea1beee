"""The useful work: the verdict when no fault is worth fixing."""

from collections.abc import Iterator

from tfprof_widgets.analysis.categories import CATEGORIES
from tfprof_widgets.analysis.findings import remedies
from tfprof_widgets.analysis.findings.evidence import Evidence
from tfprof_widgets.analysis.findings.finding import INFO, LOW, OP_STATS, Finding, Remedy
from tfprof_widgets.analysis.findings.python import NO_OP
from tfprof_widgets.analysis.layers import LAYER, heaviest_layer, layer_stats
from tfprof_widgets.analysis.op_stats import DEVICE, HOST
from tfprof_widgets.analysis.overview import percent
from tfprof_widgets.model.activity import Activity
from tfprof_widgets.model.op_names import UNKNOWN_TYPE
from tfprof_widgets.text import in_prose
from tfprof_widgets.units import share

_ALL_CLEAR_PCT = 75
_UNEXPLAINED_PCT = 20
_ON_DEVICE = Activity.COMPUTE_16_BIT, Activity.COMPUTE_32_BIT


def compute(evidence: Evidence, is_verdict: bool) -> Iterator[Finding]:
    device_pct, host_pct = evidence.share_pct(*_ON_DEVICE), evidence.share_pct(Activity.HOST_OPS)
    if evidence.share_pct(Activity.LAUNCH) > device_pct:
        host_pct += evidence.pct(evidence.work.off_device_ms)
    side, share_pct = (DEVICE, device_pct) if device_pct > host_pct else (HOST, host_pct)
    if not share_pct > 0:
        return
    message = f"Ops on {'the device' if side == DEVICE else 'the CPU'} take {share(share_pct, 0)} {evidence.of_what}"
    subject, heaviest, link = _heaviest(evidence, side)
    message += f"{heaviest}."
    is_clear = share_pct >= _ALL_CLEAR_PCT and evidence.share_pct(Activity.UNTRACED) < _UNEXPLAINED_PCT
    if is_verdict:
        message = (
            f"The run is compute-bound. {message}"
            if is_clear
            else f"No one cause stands out. {message} {_rest(evidence, side)}"
        )
    yield Finding(
        kind="compute",
        severity=LOW if is_verdict and not is_clear else INFO,
        subject=subject,
        share_pct=share_pct,
        message=message,
        **_remedy(evidence, side)._asdict(),
        tab=link[0],
        search=link[1],
    )


def _heaviest(evidence: Evidence, side: str) -> tuple[str, str, tuple[str, str]]:
    """The subject, words for it, and where to see it: a layer if layers explain the time, or else an op."""
    ops = evidence.ops[(evidence.ops["side"] == side) & ~evidence.ops["input"] & ~evidence.ops["communication"]]
    ops = ops[ops["steady_self_us"] > 0].sort_values("steady_self_us", ascending=False)
    if ops.empty:
        return side, "", (OP_STATS, "")
    what = ops["type"].where(ops["type"] != UNKNOWN_TYPE, ops["name"])
    by_type, total_us = ops["steady_self_us"].groupby(what).sum(), ops["steady_self_us"].sum()
    op_type = str(by_type.idxmax())
    words = f"{in_prose(op_type)} is {share(percent(by_type.max(), total_us), 0)} of their time"
    layers = layer_stats(ops.assign(self_us=ops["steady_self_us"]))
    layer = heaviest_layer(layers)
    if layer is None or layers.loc[layers["kind"] == LAYER, "self_us"].sum() < total_us / 2:
        return str(ops.loc[what == op_type, "name"].iloc[0]), f", and {words}", (OP_STATS, op_type)
    name, layer_pct = str(layer["layer"]), percent(layer["self_us"], total_us)
    return name, f". {words}, and the heaviest layer is {in_prose(name)} ({share(layer_pct, 0)})", ("Layers", name)


def _rest(evidence: Evidence, side: str) -> str:
    own = _ON_DEVICE if side == DEVICE else (Activity.HOST_OPS,)
    parts = {"Python or unrecorded": evidence.share_pct(*NO_OP)} | {
        category.label: evidence.share_pct(*(set(category.activities) - {*own, *NO_OP})) for category in CATEGORIES
    }
    largest = sorted((label for label in parts if parts[label] >= 2), key=lambda label: -parts[label])
    return f"The rest: {', '.join(f'{label} {share(parts[label], 0)}' for label in largest)}."


def _remedy(evidence: Evidence, side: str) -> Remedy:
    if side == HOST and evidence.uses_device:
        return remedies.of("placement", evidence.host.framework)
    if side == HOST:
        return Remedy("To go faster, make the heaviest ops cheaper or use an accelerator.")
    return Remedy("To go faster, make the heaviest ops cheaper.")
