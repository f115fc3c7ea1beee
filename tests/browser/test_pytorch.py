from playwright.sync_api import expect

from tests.support.captures import TRACES
from tfprof_widgets import load


def test_relative_memory_shows_only_what_was_recorded(open_report):
    page = open_report(load(TRACES / "torch_loops.slow_loader"), "Memory")
    expect(page.get_by_text("above the start of the capture")).to_be_visible()
    expect(page.locator(".legendtext:visible")).to_have_text(["Heap", "Step starts"])
    expect(page.get_by_text("Whole capacity")).to_have_count(0)
    expect(page.get_by_role("region", name="Breakdown")).to_contain_text("6.00 MiB")
