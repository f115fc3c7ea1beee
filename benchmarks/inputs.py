"""The large captures that the benchmarks run on, made once and kept in build/: `python -m benchmarks.inputs`."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks import enlarging
from tests.support.captures import SHARED
from workloads import record

BUILD = Path(__file__).parent.parent / "build" / "benchmarks"


class Unavailable(Exception):
    """An input cannot be made here. The message says why."""


def recorded(workload: str) -> Path:
    if not (BUILD / workload / "truth.json").exists():
        record(BUILD, workload, timeout_s=900)
    return BUILD / workload


def file_of(logdir: Path) -> Path:
    return next(logdir.rglob("*.xplane.pb"))


def public(name: str) -> Path:
    if not (SHARED / "public" / name).exists():
        raise Unavailable(f"it needs the public capture {name} in {SHARED / 'public'}")
    return SHARED / "public" / name


def _deep_model(share: float) -> enlarging.Space:
    return enlarging.beginning(enlarging.read(file_of(recorded("keras_fit.large"))), share)


def _public_repeated(name: str, times: float) -> list[bytes]:
    return enlarging.repeated(enlarging.read(file_of(public(name))), round(times))


SHAPES: dict[str, Callable[[float], list[bytes]]] = {
    "cpu": lambda share: enlarging.repeated(_deep_model(share), 1),
    "gpu": lambda share: _public_repeated("gpu-cnn-b512-mixed", 80 * share),
    "tpu": lambda share: _public_repeated("tpu-inference", 150 * share),
    "names": lambda share: enlarging.repeated(enlarging.renamed(_deep_model(share), round(200_000 * share)), 1),
    "huge": lambda share: enlarging.repeated(_deep_model(share), 8),
}
"""The bytes of each shape of capture, at a share of its full size. `huge` has 800 MB and the others about 100."""


def _write(shape: str, share: float, path: Path) -> None:
    pieces = SHAPES[shape](share)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        file.writelines(pieces)
    partial.replace(path)


def large(shape: str, tenth: bool = False) -> Path:
    """The log directory of one of the `SHAPES`. Raises `Unavailable`."""
    logdir = BUILD / "inputs" / (f"{shape}.tenth" if tenth else shape)
    path = logdir / "plugins" / "profile" / "run" / "host.xplane.pb"
    if not path.exists():
        with ProcessPoolExecutor(1) as pool:  # so that its gigabytes count for no peak here
            pool.submit(_write, shape, 0.1 if tenth else 1, path).result()
    return logdir


def main() -> None:
    for shape in SHAPES:
        for tenth in (True, False):
            try:
                logdir = large(shape, tenth)
                print(f"{logdir}: {file_of(logdir).stat().st_size / 1e6:.0f} MB", flush=True)
            except Unavailable as reason:
                print(f"{shape} is skipped: {reason}")


if __name__ == "__main__":
    main()
