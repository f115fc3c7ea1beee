"""Records two runs and remakes docs/images/comparison.png: `python -m scripts.comparison_screenshot`."""

import tempfile
from pathlib import Path

from tests.support.browser import charts_drawn, chromium
from tfprof_widgets import compare
from workloads import record

IMAGE = Path(__file__).parent.parent / "docs" / "images" / "comparison.png"
RUNS = "variants.first", "variants.paused"

with tempfile.TemporaryDirectory() as directory:
    record(Path(directory), *RUNS)
    report = compare(*(Path(directory, run) for run in RUNS)).export_html(Path(directory, "report.html"))
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto(report.as_uri())
        charts_drawn(page)
        page.screenshot(path=IMAGE, full_page=True)
