"""Remakes the pictures in docs/images: `python -m scripts.screenshots [NAME ...]`, by default all of them."""

import io
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from PIL import Image

from tests.analysis.test_pod import all_reduce
from tests.support.browser import charts_drawn, chromium
from tests.support.gpu_host import gpu_host
from tfprof_widgets import Comparison, Profile, compare, load
from tfprof_widgets.cli import DEMO
from workloads import record

IMAGES = Path(__file__).parent.parent / "docs" / "images"


def sample(directory: Path) -> Profile:
    return load(DEMO)


def built_gpu(directory: Path) -> Profile:
    return load(gpu_host(steps=8, ops=300, gpus=1, names=7).save(directory / "built"))


def built_pod(directory: Path) -> Profile:
    for host, compute_ms in {"worker0": [20, 21, 20, 20], "worker1": [21, 20, 29, 20]}.items():
        all_reduce(compute_ms, 29, steps=16).save(directory / "built", host)
    return load(directory)


def recorded_leak(directory: Path) -> Profile:
    record(directory, "planted.memory.results_kept_in_a_list")
    return load(directory)


def recorded_pair(directory: Path) -> Comparison:
    runs = "variants.first", "variants.paused"
    record(directory, *runs)
    return compare(directory / runs[0], directory / runs[1])


PICTURES: dict[str, tuple[str, Callable[[Path], Profile | Comparison]]] = {
    "overview": ("Overview", sample),
    "input-pipeline": ("Input pipeline", sample),
    "op-stats": ("Op stats", sample),
    "trace": ("Trace", sample),
    "kernels": ("Kernels", built_gpu),
    "memory": ("Memory", recorded_leak),
    "pod": ("Pod", built_pod),
    "tf-data": ("tf.data", sample),
    "layers": ("Layers", sample),
    "comparison": ("Overview", recorded_pair),
}


def main(names: list[str]) -> None:
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        for name in names or PICTURES:
            tab, source = PICTURES[name]
            with tempfile.TemporaryDirectory() as directory:
                page.goto(source(Path(directory)).export_html(Path(directory, "report.html")).as_uri())
                page.get_by_role("tab", name=tab, exact=True).click()
                charts_drawn(page)
                picture = Image.open(io.BytesIO(page.screenshot(full_page=True)))
            picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE).save(
                IMAGES / f"{name}.png", optimize=True
            )


if __name__ == "__main__":
    main(sys.argv[1:])
