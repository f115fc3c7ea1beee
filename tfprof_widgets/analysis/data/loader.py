"""What to do about a `DataLoader` that training waits for."""

import pandas as pd

from tfprof_widgets.analysis.data.input_ops import LOADING, WORKERS

_FIXES = {
    LOADING: "The `DataLoader` makes each batch in the training process. Give it `num_workers=4`, or about one for "
    "each free core, with `persistent_workers=True` and, for a GPU, `pin_memory=True`.",
    WORKERS: "The `DataLoader`'s workers don't keep up. Raise `num_workers` if cores are free, and set "
    "`persistent_workers=True`; otherwise make `__getitem__` cheaper, as by decoding and resizing once beforehand.",
}


def loader_fix(input_ops: pd.DataFrame) -> str | None:
    """None where the run has no loader."""
    fetches = input_ops[input_ops["category"].isin(list(_FIXES))]
    return _FIXES[fetches.nlargest(1, "total_ms")["category"].iloc[0]] if len(fetches) else None
