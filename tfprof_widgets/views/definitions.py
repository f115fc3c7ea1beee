"""What each headline figure means.

The dashboard shows these, and `scripts/definitions.py` writes them to the manual.
"""

from tfprof_widgets.analysis.categories import CATEGORIES
from tfprof_widgets.analysis.comparison.intervals import CONFIDENCE_PCT, TRIMMED_SHARE

_CATEGORY = {category.label: category.definition for category in CATEGORIES}
_STEADY = "Warm-up, validation and the slow first steps of epochs are left out."
_SPREAD = "the mean, the sample standard deviation, the minimum and the maximum."

FIGURES = {
    "Overview": {
        "Mean step time": f"The mean and the sample standard deviation of the steady training steps. {_STEADY}",
        **{label: _CATEGORY[label] for label in ("Input", "Device compute", "Host compute")},
        "Between steps": "From the end of one step to the start of the next in an epoch, as for callbacks and "
        "logging. It is not part of step time.",
        "Capture": "From the profiler's start to its stop, or to its last event. With several hosts, the mean.",
    },
    "Input pipeline": {
        "Input": _CATEGORY["Input"],
        "Input between steps": "Waiting for a batch outside the step's marker. It is not part of step time, but the "
        "verdict counts it.",
        "Input time": f"That time in a steady step: {_SPREAD}",
        "Step time": f"Of the steady training steps: {_SPREAD}",
    },
    "Kernels": {
        "Kernel time": "The sum of all kernels' durations, over all GPUs and the whole capture.",
        "Eligible for Tensor Cores": "The kernels of matrix products, convolutions and their like.",
        "Uses them": "Eligible kernels whose names show matrix instructions.",
        "Misses them": "Eligible kernels whose names show plain arithmetic, and an eligible op's helpers, such as "
        "transposes.",
        "Unknown": "Eligible kernels whose names don't tell, as with Triton kernels and XLA fusions.",
    },
    "Memory": {
        "Peak": "The last event with most heap and stack.",
        "Capacity": "Heap, stack and free memory at the peak.",
        "Fragmentation": "The share of the pool's free memory that lies outside its largest free piece.",
        "Lifetime peak heap": "The allocator's own record, which may date from before the capture.",
        "Allocations": "The allocations and deallocations that the capture recorded.",
        "Growth": "The rise of the steady steps' lowest heap, if over at least four steps it rarely falls, rises in "
        "each third of them, and by 16 KiB a step or more.",
    },
    "Pod": {
        "Workers": "Devices, or on a CPU run hosts.",
        "Collective time": "How long all-reduce and its like ran in a steady step, hidden or not, for a mean worker.",
        "Overlaps compute": "The part of that during which the worker also computed.",
        "Exposed": "The rest of it, as a share of the step.",
    },
    "Layers": {
        "Forward": "Ops in a layer or a loss that compute no gradient, in training and in validation.",
        "Backward": "Ops that compute gradients.",
        "Optimizer": "Ops that clip gradients and update weights.",
        "Other": "The input pipeline, and ops whose names don't tell.",
        "Unattributed": "Of those four, the ops whose names give no layer.",
    },
    "Comparison": {
        "Time per step": "The mean time from the end of one steady step to the end of the next.",
        "Typical step": f"The same without the fastest and the slowest {TRIMMED_SHARE:.0%} of the steps.",
        "Change": f"Of the time per step. Its {CONFIDENCE_PCT}% interval comes from the variation between steps.",
        "Peak memory": "The change in the peak of the first memory that both runs recorded.",
    },
}
