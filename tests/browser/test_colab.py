"""What Colab does to a widget, in a stand-in for its page."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.support.browser import charts_drawn, demo_verdict, visit_every_tab
from tests.support.captures import DEMO
from tests.support.colab import colab
from tfprof_widgets import load


@pytest.fixture
def notebook(page, jupyter):
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    with colab(page, jupyter) as opened:
        opened.run(f"from tfprof_widgets import *\nprofile = load({str(DEMO)!r})")
        yield opened
    assert errors == []


def test_each_output_works_alone_in_its_frame_with_every_kind_of_buffer(notebook):
    output = notebook.run(f'%load_ext tfprof\n%tfprof "{DEMO}"')
    visit_every_tab(output)
    expect(output.locator(".tex2jax_ignore")).to_be_hidden()
    root_px = output.locator(".root").bounding_box()["height"]
    assert root_px > 1000
    output.wait_for_function("px => innerHeight >= px", arg=root_px)
    for buffers in ("ArrayBuffer", "DataView"):
        output = notebook.run("OverviewWidget(profile)", buffers)
        output.frame_element().scroll_into_view_if_needed()
        expect(output.locator(".barlayer .point").first).to_be_visible()
        expect(output.locator(".leads")).to_contain_text(demo_verdict())


def test_the_theme_traits_downloads_and_copying_cross_the_sandbox(notebook, page):
    page.emulate_media(color_scheme="dark")
    output = notebook.run("ops = OpStatsWidget(profile)\nops")
    charts_drawn(output)
    expect(output.locator(".root")).to_have_attribute("data-theme", "light")
    output.evaluate("document.documentElement.setAttribute('theme', 'dark')")
    expect(output.locator(".root")).to_have_attribute("data-theme", "dark")
    expect(output.get_by_role("button", name="Full screen")).to_have_count(0)

    rows = output.get_by_role("grid", name="Ops", exact=True).locator(".rows [role=row]")
    rows.nth(2).get_by_role("gridcell").first.click()
    notebook.expect("ops.selection['rank'].tolist()", [3])
    notebook.run("ops.selection = profile.op_stats().head(2)")
    expect(rows.and_(output.locator("[aria-selected=true]"))).to_have_count(2)

    with page.expect_download() as download:
        output.get_by_role("button", name="Export CSV").click()
    assert pd.read_csv(download.value.path())["name"].tolist() == load(DEMO).op_stats()["name"].tolist()

    output.get_by_role("button", name="Show code").click()
    output.get_by_role("button", name="Copy code").click()
    page.context.grant_permissions(["clipboard-read"])
    assert page.evaluate("navigator.clipboard.readText()") == output.locator(".code code").text_content()
