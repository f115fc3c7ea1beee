"""The Trace tab in real Chromium, in JupyterLab and in a report: `python -m benchmarks.trace`."""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.inputs import recorded
from tests.support.browser import charts_drawn, chromium
from tests.support.notebook import open_in_lab
from tests.support.servers import jupyter_server
from tfprof_widgets import load
from tfprof_widgets.cli import DEMO

# Reading a pixel back makes the browser finish rasterising, so that is counted in the frame.
_TIME_FRAMES = """canvas => {
    const request = window.requestAnimationFrame;
    const probe = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
    window.frameTimes = [];
    window.requestAnimationFrame = callback => request(now => {
        const began = performance.now();
        callback(now);
        if (performance.now() - began < 0.2) return;
        probe.drawImage(canvas, 0, 0);
        probe.getImageData(0, 0, 1, 1);
        frameTimes.push(performance.now() - began);
    });
}"""
_ZOOM_LEVELS = 7


def _measure(page: Any) -> str:
    charts_drawn(page)
    began = time.perf_counter()
    page.get_by_role("tab", name="Trace").click()
    page.locator(".timeline:not([data-waiting])").wait_for(timeout=120_000)
    painted_s = time.perf_counter() - began
    canvas = page.locator(".tracks")
    page.locator(".scroller").focus()
    canvas.hover()
    canvas.evaluate(_TIME_FRAMES)
    page.keyboard.press("f")
    slowest_ms = []
    for _ in range(_ZOOM_LEVELS):  # from the whole trace down to microseconds
        page.wait_for_timeout(300)
        page.locator(".trace-status:empty").wait_for(state="attached", timeout=120_000)
        page.evaluate("frameTimes.length = 0")
        for key in "dadw":
            page.keyboard.press(key, delay=350)
        slowest_ms.append(np.percentile(page.evaluate("frameTimes"), 95))
    return f"{painted_s:.2f} s | {max(slowest_ms):.1f} ms"


def main() -> None:
    print(
        "| Capture | Events | Where | Tab to first paint | Frame, 95th percentile, worst zoom |\n|---|---|---|---|---|"
    )
    captures = {"demo": DEMO, "100 MB": recorded("keras_fit.large"), "300 MB": recorded("keras_fit.ten_million_events")}
    with tempfile.TemporaryDirectory() as directory, chromium() as browser, jupyter_server(Path(directory)) as lab:
        for name, logdir in captures.items():
            profile = load(logdir)
            events = profile.environment()["events"].sum()
            report = profile.export_html(Path(directory, "report.html"))
            del profile
            page = browser.new_page(viewport={"width": 1600, "height": 1000})
            output = open_in_lab(page, lab, f'%load_ext tfprof\n%tfprof "{logdir}"').start(0)
            output.locator(".leads").wait_for(timeout=120_000)
            print(f"| {name} | {events:,} | JupyterLab | {_measure(page)} |")
            page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
            began = time.perf_counter()
            page.goto(report.as_uri())
            charts_drawn(page)
            where = f"report of {report.stat().st_size / 1e6:.1f} MB, open in {time.perf_counter() - began:.1f} s"
            print(f"| {name} | {events:,} | {where} | {_measure(page)} |")
            page.close()


if __name__ == "__main__":
    main()
