"""python -m fuzz TARGET [libFuzzer's options, or files to run once]

A run goes on after a failure, and keeps the first input for each place that raised in build/fuzz/TARGET/failures.
"""

import gc
import importlib
import logging
import os
import sys
import traceback
import warnings
from pathlib import Path
from types import FunctionType

import atheris

WORK = Path(__file__).parents[1] / "build" / "fuzz"


def _instrument(target: str) -> None:
    """Function by function, since Numba cannot compile an instrumented one."""
    importlib.import_module("tfprof_widgets.read.json_trace")
    prefixes = ("tfprof_widgets.read", *(("zipfile", "tarfile", "gzip") if target == "archive" else ()))
    for each in gc.get_objects():
        is_chosen = type(each) is FunctionType and str(each.__module__).startswith(prefixes)
        if is_chosen and not hasattr(each.__globals__.get(each.__name__), "py_func"):
            atheris.instrument_func(each)


def main(name: str, *options: str) -> None:
    # Numba's cache does not know whether its code checks bounds, so this code is kept apart.
    os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(WORK / "numba"))
    from fuzz.targets import TARGETS
    from tfprof_widgets import ProfileError

    if TARGETS[name].is_guided:
        _instrument(name)
    else:
        options = ("-len_control=0", "-max_len=16", *options)
    logging.disable()
    warnings.filterwarnings("error", module="tfprof_widgets")
    corpus, failures = (WORK / name / folder for folder in ("corpus", "failures"))
    for folder in (corpus, failures):
        folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(TARGETS[name].seeds()):
        (corpus / f"seed{number}").write_bytes(seed)
    replays = any(not option.startswith("-") for option in options)

    @atheris.instrument_func  # type: ignore[untyped-decorator]
    def run(data: bytes) -> None:
        try:
            TARGETS[name].run(data)
        except ProfileError:
            pass
        except Exception as error:
            if replays:
                raise
            *_, last = (each for each in traceback.extract_tb(error.__traceback__) if "-packages" not in each.filename)
            if not (kept := failures / f"{Path(last.filename).stem}-{last.lineno}-{type(error).__name__}").exists():
                kept.write_bytes(data)
                print(f"FAILED: {kept}", *traceback.format_exception(error)[-4:], file=sys.stderr)

    defaults = ["-timeout=60", "-max_len=2048", "-print_final_stats=1", f"-artifact_prefix={failures}/"]
    atheris.Setup([sys.argv[0], *defaults, *options, *[str(corpus)] * (not replays)], run)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
