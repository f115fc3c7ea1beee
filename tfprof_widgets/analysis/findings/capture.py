"""What is wrong with the capture itself."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from tfprof_widgets.analysis.findings.finding import HIGH, LOW, Finding
from tfprof_widgets.analysis.summary import HostSummary
from tfprof_widgets.read.partial import PARTIAL, lacks_planes
from tfprof_widgets.text import in_prose, printable
from tfprof_widgets.units import counted

_NO_GPU = "No GPU detected"  # any CUDA build says so on a machine without one
_MOST_REPORTS = 20
_SEE_LOG = "Figures may be incomplete. Its log has the details."
_DROPPED = f"{PARTIAL}the profiler dropped GPU events, so device times are too low."
_KNOWN_FAULTS = {
    "Insufficient privilege to run libcupti": (
        "The GPU was not traced, because CUPTI lacked the privilege.",
        "Put `options nvidia NVreg_RestrictProfilingToAdminUsers=0` in a file under /etc/modprobe.d and reboot, "
        "or start Docker with `--cap-add=SYS_ADMIN`. Then capture again.",
    ),
    "Failed to load libcupti": (
        "The GPU was not traced, because CUPTI failed to load.",
        "Install the CUPTI of your CUDA version and put it on the library path before Python starts, as in "
        "`export LD_LIBRARY_PATH=/usr/local/cuda/extras/CUPTI/lib64:$LD_LIBRARY_PATH`. Then capture again.",
    ),
    "GPU events dropped": (_DROPPED, "Capture fewer steps: ten are usually enough."),
}


def _fault(severity: str, message: str, fix: str) -> Finding:
    return Finding(kind="capture", severity=severity, subject="", message=message, fix=fix)


def capture_faults(hosts: Sequence[HostSummary], unreadable: Mapping[str, str]) -> list[Finding]:
    """Each fault once, with the hosts that have it as its subject."""
    hosts_with: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for name, error in unreadable.items():
        hosts_with[HIGH, f"{PARTIAL}host {in_prose(name)} is missing from these figures.", error].append(name)
    for host in hosts:
        for fault in dict.fromkeys(_faults_of(host)):
            hosts_with[fault].append(host.name)
    return [replace(_fault(*fault), subject=", ".join(names)) for fault, names in hosts_with.items()]


def missing_parts(hosts: Sequence[HostSummary], unreadable: Mapping[str, str]) -> list[Finding]:
    """The faults that make a capture partial."""
    return [fault for fault in capture_faults(hosts, unreadable) if fault.message.startswith(PARTIAL)]


def _last_steps_without_kernels(host: HostSummary) -> int:
    """A tracer can stop recording and not say so. One such step may only have been cut by the capture's end."""
    steps = host.steps[host.steps["kernel_launch_ms"] > 0]
    has_kernels = (steps["device_compute_ms"] + steps["collective_ms"] > 0).to_numpy()
    untraced = int(has_kernels[::-1].argmax()) if has_kernels.any() else 0
    return untraced if untraced > 1 and has_kernels[:-untraced].all() else 0


def _faults_of(host: HostSummary) -> Iterator[tuple[str, str, str]]:
    reported = [text for text in dict.fromkeys((*host.errors, *host.warnings)) if _NO_GPU not in text]
    unknown = []
    for text in reported:
        known = [advice for sign, advice in _KNOWN_FAULTS.items() if sign in text]
        if known:
            yield HIGH, *known[0]
        elif text.startswith("This trace is partial"):
            yield HIGH, text, "Figures cover only the part that it has."
        elif text.startswith("The trace has"):
            yield HIGH if text in host.errors else LOW, text, "Figures may be incomplete."
        elif text.startswith(PARTIAL):
            message, _, fix = text.partition("\n")
            yield HIGH, in_prose(message), printable(fix)
        else:
            unknown.append(text)
    for text in unknown[:_MOST_REPORTS]:
        yield HIGH if text in host.errors else LOW, f"The profiler reported: {in_prose(text.strip())}", _SEE_LOG
    if len(unknown) > _MOST_REPORTS:
        yield LOW, f"The profiler reported {counted(len(unknown) - _MOST_REPORTS, 'other thing')}.", _SEE_LOG
    if lacks_planes(host.errors):  # which explains any silence
        return

    if untraced := _last_steps_without_kernels(host):
        yield (
            LOW,
            f"The last {untraced:,} steps launched work, but the device recorded none, so its time is too low.",
            "Capture fewer steps, and wait for the last one's results before the capture ends.",
        )
    silent = [device.name for device in host.devices if not device.active]
    if not host.events:
        yield HIGH, "The capture has no events.", "Run the training between the profiler's start and its stop."
    elif silent and host.uses_device:
        message = f"{len(silent)} of {counted(len(host.devices), 'device')} recorded no events ({', '.join(silent)})."
        yield LOW, message, "If they should be working, distribute the model over them; otherwise nothing is wrong."
    elif silent and not any("libcupti" in text for text in reported):
        kind = host.devices[0].kind
        listings = {"JAX": "jax.devices()", "PyTorch": "torch.profiler.supported_activities()"}
        listing = listings.get(host.framework, f'tf.config.list_physical_devices("{kind}")')
        yield (
            HIGH,
            f"A {kind} is present but recorded no events: the model ran on the CPU, or the {kind} was not traced.",
            f"Check that `{listing}` lists it, and look in the training log for libraries that failed to load.",
        )
