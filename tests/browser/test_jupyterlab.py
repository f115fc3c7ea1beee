from playwright.sync_api import expect

from tests.support.browser import charts_drawn
from tests.support.builder import marked_steps
from tests.support.captures import DEMO


def test_the_magic_shows_a_dashboard_that_follows_the_theme(open_notebook, page):
    notebook = open_notebook(f'%load_ext tfprof\n%tfprof "{DEMO}"', "%tfprof no/such/place")
    output = notebook.start(0)
    expect(output.locator(".leads")).to_contain_text("input-bound")
    charts_drawn(output)
    expect(output.locator(".barlayer .point").first).to_be_visible()
    notebook.command("apputils:change-theme", theme="JupyterLab Dark")
    expect(output.locator(".root")).to_have_attribute("data-theme", "dark")
    notebook.command("apputils:change-theme", theme="JupyterLab Light")
    expect(notebook.start(1)).to_contain_text("does not exist")


def test_selections_and_traits_go_both_ways_and_keys_stay_in_the_widget(open_notebook, page):
    notebook = open_notebook(
        f"from tfprof_widgets import ProfileDashboard\nd = ProfileDashboard({str(DEMO)!r})\nd",
        "d.selection = d.profile.op_stats().iloc[[0]]",
        "d.tab = 'Overview'",
    )
    output = notebook.start(0)
    output.get_by_role("tab", name="Op stats").click()
    grid = output.get_by_role("grid", name="Ops", exact=True)
    rows = grid.locator(".rows [role=row]")
    rows.nth(1).click()
    rows.nth(3).click(modifiers=["Shift"])
    notebook.expect("[d.tab, d.selection['rank'].tolist()]", ["Op stats", [2, 3, 4]])
    for key in ("ArrowDown", "Space", "a", "d", "d", "x"):
        page.keyboard.press(key)
    notebook.expect("d.selection['rank'].tolist()", [2, 3, 4, 5])
    output.get_by_role("searchbox").click()
    page.keyboard.type("adam/add")
    expect(output.get_by_role("searchbox")).to_have_value("adam/add")
    expect(page.locator(".jp-Cell")).to_have_count(3)
    output.get_by_role("searchbox").fill("")

    notebook.start(1)
    expect(grid.locator("[aria-selected=true]")).to_have_count(1)
    notebook.start(2)
    expect(output.locator(".leads")).to_be_visible()


def test_the_run_and_host_selectors(open_notebook, tmp_path):
    marked_steps(7, 7).save(tmp_path / "2024_01_01_00_00_00")
    (tmp_path / "2023_01_01_00_00_00").mkdir()
    (tmp_path / "2023_01_01_00_00_00" / "broken.xplane.pb").touch()
    marked_steps(10, 10).save(tmp_path / "2025_01_01_00_00_00", "fast")
    marked_steps(30, 30).save(tmp_path / "2025_01_01_00_00_00", "slow")
    notebook = open_notebook(f"from tfprof_widgets import OverviewWidget\nw = OverviewWidget({str(tmp_path)!r})\nw")
    output = notebook.start(0)
    step_time = output.locator(".figures .value").first
    expect(step_time).to_have_text("30.0 ms")
    output.get_by_label("Host", exact=True).select_option("fast")
    expect(step_time).to_have_text("10.0 ms")
    output.get_by_label("Run", exact=True).select_option("2023_01_01_00_00_00")
    expect(output.get_by_role("alert")).to_contain_text("empty")
    output.get_by_label("Run", exact=True).select_option("2024_01_01_00_00_00")
    expect(step_time).to_have_text("7.00 ms")
    notebook.expect("[w.run, w.host]", ["2024_01_01_00_00_00", None])


def test_the_verdict_shows_while_the_cell_still_runs(open_notebook, page):
    notebook = open_notebook(
        f"from tfprof_widgets import ProfileDashboard\ndisplay(ProfileDashboard({str(DEMO)!r}))\n"
        "import time; time.sleep(100)"
    )
    expect(notebook.start(0).locator(".leads")).to_contain_text("input-bound")
    expect(page.locator(".jp-InputPrompt").first).to_have_text("[*]:")
    notebook.command("notebook:interrupt-kernel")


def test_a_long_load_shows_progress_and_then_removes_it(open_notebook, tmp_path):
    """Compiling the decoder into an empty cache makes even a small load long."""
    notebook = open_notebook(
        f"import os; os.environ['NUMBA_CACHE_DIR'] = {str(tmp_path)!r}\n"
        f"from tfprof_widgets import OpStatsWidget\nOpStatsWidget({str(DEMO)!r})"
    )
    output = notebook.start(0)
    expect(output.locator("progress")).to_be_visible()
    expect(output.get_by_role("grid")).to_be_visible()
    expect(output.locator("progress")).to_have_count(0)
