import pytest
from playwright.sync_api import expect

from tests.recording.processes import closed_port, need, training_servers
from tests.support.browser import charts_drawn
from tests.support.captures import DEMO
from tests.support.notebook import code_of
from tfprof_widgets import list_runs, load


@pytest.mark.alone
def test_from_an_empty_kernel_to_the_dashboard_with_fit_and_with_a_loop_and_after_an_interrupt(open_notebook):
    need("tensorflow")
    endless = '%%tfprof --logdir "{logdir}"\nimport time\nmodel.fit(data, verbose=0)\nprint("fitted")\ntime.sleep(100)'
    notebook = open_notebook(*code_of("keras_fit")[:3], *code_of("custom_loop"), endless, "%tfprof")
    outputs = [notebook.start(index) for index in range(7)]
    expect(outputs[2].locator(".leads")).to_contain_text("input-bound", timeout=120_000)
    expect(outputs[3].get_by_role("row").filter(has_text="Trial capture")).to_contain_text("ok")
    expect(outputs[6]).to_contain_text("fitted")
    notebook.command("notebook:interrupt-kernel")
    expect(outputs[6]).to_contain_text("the capture up to the KeyboardInterrupt is saved")
    expect(outputs[6]).to_contain_text("----> 4 time.sleep(100)")
    for output, steps in ((outputs[2], 28), (outputs[5], 20), (notebook.start(7), 12)):
        output.scroll_into_view_if_needed()
        expect(output.locator(".barlayer .point").first).to_be_visible()
        charts_drawn(output)
        output.get_by_role("button", name="Show code").click()
        setup = output.locator(".code code").inner_text().splitlines()[2]
        assert len(eval(setup.removeprefix("profile = "), {"load": load}).steps()) == steps


@pytest.mark.alone
def test_the_dialog_samples_a_running_process_and_opens_the_new_run(open_notebook, tmp_path):
    with training_servers(1) as (address,):
        notebook = open_notebook(f"%cd {tmp_path}\n%load_ext tfprof\n%tfprof")
        output = notebook.start(0)
        dialog = output.get_by_role("dialog", name="Capture profile")
        expect(output).to_contain_text("No capture yet")
        dialog.get_by_label("Addresses").fill(f"127.0.0.1:{closed_port()}")
        dialog.get_by_label("Addresses").press("Enter")
        expect(dialog.get_by_role("alert")).to_contain_text("connection refused")

        dialog.get_by_label("Addresses").fill(address)
        dialog.get_by_role("button", name="Capture", exact=True).click()
        expect(dialog.get_by_role("status")).to_contain_text("Capturing for 2 s", timeout=90_000)
        expect(dialog.locator("progress")).to_be_visible()
        expect(output.locator(".leads")).to_be_visible()
        (first,) = list_runs(tmp_path / "logs")["run"]
        expect(output.locator(".selectors")).to_contain_text(first)
        assert load(tmp_path).events(name="$").empty

        expect(dialog).to_be_hidden()
        output.get_by_role("button", name="Capture profile").click()
        expect(dialog.get_by_label("Log directory")).to_have_value(str(tmp_path / "logs"))
        dialog.get_by_label("Addresses").fill(address)
        dialog.get_by_label("Duration").fill("300")
        dialog.get_by_label("Python tracer").select_option("On")
        dialog.get_by_role("button", name="Capture", exact=True).click()
        expect(dialog).to_be_hidden()
    second, _ = list_runs(tmp_path / "logs")["run"]
    expect(output.get_by_label("Run", exact=True)).to_have_value(second)
    expect(output.get_by_label("Run", exact=True).locator("option")).to_have_text([second, first])
    charts_drawn(output)
    assert not load(tmp_path).events(name="$time sleep").empty


def test_a_report_has_no_dialog(open_report):
    page = open_report(load(DEMO))
    expect(page.get_by_role("button", name="Show code")).to_be_visible()
    expect(page.get_by_text("Capture profile")).to_have_count(0)
