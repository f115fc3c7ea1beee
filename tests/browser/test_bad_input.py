from playwright.sync_api import expect

from tests.support.browser import charts_drawn
from tests.support.gpu_host import gpu_host
from tfprof_widgets import compare, load

# Each has the length of the text that it replaces in the file.
MARKUP = {
    b"model/dense_": b"<img src=x>/",
    b"model/history": b"</script>/%{x",
    b"ampere_sgemm_128x64_nn": b"<a href='#x'>k</a><b>k",
    b"Root::Batch::Map": b"Root::<i>x</i>::",
    b"GPU_0_bfc": b"<a href>g",
}


def test_in_every_tab_a_partial_capture_is_marked_and_names_stay_text(open_report, tmp_path):
    for run, ops in (("before", 2), ("after", 9)):
        capture = gpu_host(6, ops)
        capture.space.warnings.append("cut here")
        path = capture.save(tmp_path / run, "<img src=h>")
        data = path.read_bytes()
        for name, markup in MARKUP.items():
            data = data.replace(name, markup)
        path.write_bytes(data[:-2])
    profile = load(tmp_path / "after")
    for shown, with_the_name in ((profile, "Layers"), (compare(tmp_path / "before", profile), "Ops")):
        page = open_report(shown, with_the_name)
        expect(page.locator(".main-svg:visible").first).to_contain_text("<img src=x>")
        for tab in page.get_by_role("tab").all():
            tab.click()
            expect(page.get_by_role("tabpanel").locator(".finding").first).to_contain_text("partial")
            charts_drawn(page)
            expect(page.locator(".root a, .root img, .root script, .root [role=alert]")).to_have_count(0)


def test_the_policy_of_a_report_forbids_the_network_and_other_scripts(page, tmp_path):
    page.route("http://**", lambda route: route.fulfill(body=""))  # should the policy fail, nothing leaves the test
    page.goto(gpu_host(1, 1).load(tmp_path).export_html(tmp_path / "report.html").as_uri())
    page.evaluate("""() => {
        window.refused = new Set();
        addEventListener("securitypolicyviolation", (event) => refused.add(event.effectiveDirective));
        const url = "http://report.invalid/";
        fetch(url).catch(() => {});
        document.body.insertAdjacentHTML("beforeend", `<img src="${url}"><iframe src="${url}"></iframe>`);
        document.body.append(Object.assign(document.createElement("script"), { text: "window.ran = true" }));
    }""")
    page.wait_for_function("refused.size === 4")
    refused = ["connect-src", "frame-src", "img-src", "script-src-elem"]
    assert page.evaluate("[[...refused].sort(), window.ran]") == [refused, None]
