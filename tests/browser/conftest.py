import pytest

from tests.support.browser import charts_drawn, chromium, jupyterlab


@pytest.fixture(scope="package")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport={"width": 1400, "height": 1300})
    yield context.new_page()
    context.close()


@pytest.fixture
def open_report(page, tmp_path):
    """Every test that opens a report also checks that it fetched nothing and logged no error."""
    trouble = []
    page.on(
        "request",
        lambda request: (
            request.url.startswith(("data:", "blob:")) or request.is_navigation_request() or trouble.append(request.url)
        ),
    )
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))

    def open_(profile, tab="Overview"):
        page.goto(profile.export_html(tmp_path / "report.html").as_uri())
        page.get_by_role("tab", name=tab, exact=True).click()
        charts_drawn(page)
        return page

    yield open_
    assert trouble == []


@pytest.fixture(scope="package")
def lab(tmp_path_factory):
    with jupyterlab(tmp_path_factory.mktemp("lab")) as started:
        yield started


@pytest.fixture
def open_notebook(lab, page):
    opened = []

    def open_(*cells):
        opened.append(lab.open(page, *cells))
        return opened[-1]

    yield open_
    if opened:
        page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
