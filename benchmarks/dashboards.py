"""Ten dashboards in one notebook, in real JupyterLab: `python -m benchmarks.dashboards`."""

import statistics
import tempfile
import time
from pathlib import Path

from tests.support.browser import charts_drawn, chromium
from tests.support.notebook import open_in_lab
from tests.support.servers import jupyter_server
from tfprof_widgets.cli import DEMO

_COUNT = 10
_SWITCH_TAB_MS = """async (root, name) => {
    const began = performance.now();
    Array.from(root.querySelectorAll("[role=tab]")).find((tab) => tab.textContent === name).click();
    const panel = root.querySelector("[role=tabpanel]:not([hidden])");
    do await new Promise(requestAnimationFrame); while (panel.ariaBusy || panel.querySelector("[data-waiting]"));
    return performance.now() - began;
}"""


def main() -> None:
    with tempfile.TemporaryDirectory() as directory, chromium() as browser, jupyter_server(Path(directory)) as jupyter:
        page = browser.new_page(viewport={"width": 1400, "height": 1300})
        setup = f"from tfprof_widgets import ProfileDashboard, load\nload({str(DEMO)!r})"
        notebook = open_in_lab(page, jupyter, setup, *[f"ProfileDashboard({str(DEMO)!r})"] * _COUNT)
        notebook.start(0).get_by_text("<Profile").wait_for()
        began = time.perf_counter()
        outputs = [notebook.start(index + 1) for index in range(_COUNT)]
        for output in outputs:
            charts_drawn(output)
        print(f"| All ten are loaded and drawn | {time.perf_counter() - began:.1f} s |")
        for label, tab in (("Opening Op stats for the first time", "Op stats"), ("Going back to Overview", "Overview")):
            times_ms = []
            for output in outputs:
                output.scroll_into_view_if_needed()
                times_ms.append(output.locator(".root").evaluate(_SWITCH_TAB_MS, tab))
            print(f"| {label} | {statistics.median(times_ms):.0f} ms, at most {max(times_ms):.0f} |")
        notebook.save()
        print(f"| Saved with widget state | {notebook.path.stat().st_size / _COUNT / 1e3:.0f} KB a dashboard |")


if __name__ == "__main__":
    main()
