"""Remakes the pictures in docs/images from the sample capture: `python -m scripts.screenshots`."""

import tempfile
from pathlib import Path

from tests.support.browser import charts_drawn, chromium
from tfprof_widgets import load
from tfprof_widgets.cli import DEMO

IMAGES = Path(__file__).parent.parent / "docs" / "images"
# The sample has no GPU and one worker.
TABS = "Overview", "Input pipeline", "Op stats", "Trace", "tf.data", "Layers"

with tempfile.TemporaryDirectory() as directory, chromium() as browser:
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.goto(load(DEMO).export_html(Path(directory, "report.html")).as_uri())
    for tab in TABS:
        page.get_by_role("tab", name=tab, exact=True).click()
        charts_drawn(page)
        page.screenshot(path=IMAGES / f"{tab.lower().replace(' ', '-').replace('.', '-')}.png", full_page=True)
