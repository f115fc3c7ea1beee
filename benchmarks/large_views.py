"""A table of 100,000 rows and a memory timeline of a million events, in Chromium: `python -m
benchmarks.large_views`.
"""

import random
import tempfile
from pathlib import Path
from statistics import median, quantiles

from tests.support.browser import charts_drawn, chromium
from tests.support.builder import Capture

_SCROLL = """async grid => {
    const times = [];
    for (let last = await new Promise(requestAnimationFrame); times.length < 200; ) {
        grid.scrollTop += 120;
        const now = await new Promise(requestAnimationFrame);
        times.push(now - last);
        last = now;
    }
    return times;
}"""
# Each of these runs until the next frame has been drawn.
_TIMED = """async element => {{
    const began = performance.now();
    {};
    await new Promise(requestAnimationFrame);
    await new Promise(done => setTimeout(done));
    return performance.now() - began;
}}"""
_ZOOM = "await Plotly.relayout(element, {{'xaxis.range[0]': 1000, 'xaxis.range[1]': {}}})"
_SET_VALUE = "element.value = {!r}; element.dispatchEvent(new Event('{}'))"


def _capture() -> Capture:
    capture, sizes, heap = Capture(), random.Random(0), 0
    for index in range(100_000):
        capture.thread().add(f"layer_{index}/MatMul:MatMul", index, sizes.random())
    for index in range(1_000_000):
        size = 2 ** (10 + index % 10) * (1 if index % 20 < 10 else -1)
        heap += size
        name = "MemoryAllocation" if size > 0 else "MemoryDeallocation"
        capture.thread("allocator").add(
            name, index / 10, addr=index % 10, allocation_bytes=abs(size), bytes_allocated=heap
        )
    return capture


def main() -> None:
    with tempfile.TemporaryDirectory() as directory, chromium() as browser:
        report = _capture().load(Path(directory)).export_html(Path(directory, "report.html"), trace_budget_mb=0)
        page = browser.new_page(viewport={"width": 1400, "height": 1200})
        page.goto(report.as_uri())
        page.get_by_role("tab", name="Op stats").click()
        charts_drawn(page)
        frames_ms = page.get_by_role("grid", name="Ops", exact=True).evaluate(_SCROLL)
        sorts_ms = [
            page.get_by_role("button", name=name, exact=True).evaluate(_TIMED.format("element.click()"))
            for name in ("Name", "Total", "Mean")
        ]
        searches_ms = [
            page.get_by_role("searchbox").evaluate(_TIMED.format(_SET_VALUE.format(text, "input")))
            for text in ("1", "12", "123")
        ]
        page.get_by_role("tab", name="Memory").click()
        charts_drawn(page)
        zooms_ms = [
            page.locator(".plot:visible").evaluate(_TIMED.format(_ZOOM.format(end_ms)))
            for end_ms in (90_000, 10_000, 1100)
        ]
        moments_ms = [
            page.get_by_label("Moment in ms").evaluate(_TIMED.format(_SET_VALUE.format(at, "change")))
            for at in ("99000", "50000", "70000")
        ]
    print("| Action | Time |\n|---|---|")
    print(f"| Scrolling 100,000 rows, between frames (95th percentile) | {quantiles(frames_ms, n=20)[-1]:.0f} ms |")
    timed = {
        "Sorting them": sorts_ms,
        "Searching them": searches_ms,
        "Zooming a million memory events": zooms_ms,
        "What was live at a moment": moments_ms,
    }
    for action, times_ms in timed.items():
        print(f"| {action} (median of three) | {median(times_ms):.0f} ms |")


if __name__ == "__main__":
    main()
