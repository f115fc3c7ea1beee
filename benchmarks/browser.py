"""JupyterLab and reports in real Chromium: `python -m benchmarks.browser [SHAPE ...]`."""

import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.inputs import large
from benchmarks.interactions import painted, time_interactions, visit
from benchmarks.target import Row, at_most, print_rows, seconds
from tests.support.browser import chromium
from tests.support.notebook import open_in_lab
from tests.support.servers import jupyter_server
from tfprof_widgets import load
from tfprof_widgets.cli import DEMO
from tfprof_widgets.views.tabs import TABS

_VIEWPORT = {"width": 1600, "height": 1000}
_WARMED_UP = "__import__('tfprof_widgets').recording.warm_up._process.wait()"


def _worst(shape: str, figures: dict[str, float]) -> dict[str, float]:
    print(shape, {name: round(figure, 2) for name, figure in figures.items()}, file=sys.stderr)
    name = max(figures, key=figures.__getitem__)
    return {f"{shape}: {name}": figures[name]}


def _in_jupyterlab(browser: Any, directory: Path, shapes: Sequence[str]) -> list[Row]:
    first_s, later_s = {}, {}
    tabs_s: dict[str, float] = {}

    def run(notebook: Any, cell: int) -> None:
        painted(notebook.start(cell), "Overview")

    with jupyter_server(directory) as jupyter:
        for shape in shapes:
            page = browser.new_page(viewport=_VIEWPORT)
            cell = f'%tfprof "{large(shape)}"'
            notebook = open_in_lab(page, jupyter, "%load_ext tfprof", cell, cell)
            notebook.start(0)
            notebook.evaluate(_WARMED_UP)
            first_s[shape] = seconds(partial(run, notebook, 1))
            later_s[shape] = seconds(partial(run, notebook, 2))
            output = notebook.output(2)
            tabs_s |= _worst(shape, {tab: seconds(partial(visit, output, tab)) for tab in list(TABS)[1:]})
            jupyter.shut_down_kernels(page)
            page.close()
    return [
        at_most("Running the cell to a painted Overview in JupyterLab, 100 MB", 2, "s", later_s),
        at_most("The same as a kernel's first dashboard, with its imports and plotly.js", 2, "s", first_s),
        at_most("First visit to a tab in JupyterLab, 100 MB: the slowest", 0.5, "s", tabs_s),
    ]


def _in_reports(browser: Any, directory: Path, shapes: Sequence[str]) -> list[Row]:
    written_s, painted_s = {}, {}
    actions_ms: dict[str, float] = {}

    def write(logdir: Path, path: Path) -> None:
        load(logdir).export_html(path)

    def paint(page: Any, path: Path) -> None:
        page.goto(path.as_uri(), wait_until="commit")
        painted(page.locator("body"), "Overview")

    small = load(DEMO).export_html(directory / "small.html")
    page = browser.new_page(viewport=_VIEWPORT)
    small_s = seconds(partial(paint, page, small))
    for shape in shapes:
        page.close()
        page, path = browser.new_page(viewport=_VIEWPORT), directory / "large.html"
        written_s[shape] = seconds(partial(write, large(shape), path))
        painted_s[shape] = seconds(partial(paint, page, path))
        actions_ms |= _worst(shape, time_interactions(page))
    return [
        at_most("A sort, filter, hover, zoom or frame of the trace, 100 MB: the slowest", 50, "ms", actions_ms),
        at_most("Report of a 2 MB capture: its size", 4, "MB", {"": small.stat().st_size / 1e6}),
        at_most("Report of a 2 MB capture: painted", 1, "s", {"": small_s}),
        at_most("Report of a 100 MB capture: loaded and written", 5, "s", written_s),
        at_most("Report of a 100 MB capture: painted", 3, "s", painted_s),
    ]


def measure(shapes: Sequence[str] = ("cpu", "gpu", "tpu", "names")) -> list[Row]:
    with tempfile.TemporaryDirectory() as directory, chromium() as browser:
        return [*_in_jupyterlab(browser, Path(directory), shapes), *_in_reports(browser, Path(directory), shapes)]


if __name__ == "__main__":
    print_rows(measure(sys.argv[1:]) if sys.argv[1:] else measure())
