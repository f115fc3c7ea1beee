"""The machine's Chromium, and a real JupyterLab on loopback."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)

_QUIET_LAB = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"},
}


@contextmanager
def chromium():
    """CHROMIUM names the program; else it is found on PATH, or is the one from `playwright install chromium`."""
    found = os.environ.get("CHROMIUM") or next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=found)
        yield browser
        browser.close()


def charts_drawn(scope):
    expect(scope.locator("[role=tabpanel]:visible:not([aria-busy])").first).to_be_visible()
    expect(scope.locator("[data-waiting]:visible")).to_have_count(0)


class Lab:
    def __init__(self, directory, url, token):
        self.directory, self.url, self.token = directory, url, token

    def open(self, page, *cells):
        name = f"{secrets.token_hex(4)}.ipynb"
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        nbformat.write(
            nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel),
            self.directory / name,
        )
        page.goto(f"{self.url}lab/workspaces/{name[:8]}/tree/{name}?token={self.token}")
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'", timeout=90_000
        )
        return Notebook(page)


class Notebook:
    def __init__(self, page):
        self.page = page

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }", [name, arguments]
        )

    def start(self, index):
        """Runs a cell without waiting for it, and returns its output."""
        self.page.evaluate(
            "index => { jupyterapp.shell.currentWidget.content.activeCellIndex = index;"
            "jupyterapp.commands.execute('notebook:run-cell') }",
            index,
        )
        return self.page.locator(".jp-Cell").nth(index).locator(".jp-OutputArea")

    def evaluate(self, expression):
        """The value of a Python expression in the notebook's kernel, as JSON."""
        reply = self.page.evaluate(
            "async value => (await jupyterapp.shell.currentWidget.sessionContext.session.kernel"
            ".requestExecute({code: '', silent: true, user_expressions: {value}}).done).content.user_expressions.value",
            f"__import__('json').dumps({expression}).encode().hex()",
        )
        assert reply["status"] == "ok", reply
        return json.loads(bytes.fromhex(reply["data"]["text/plain"].strip("'")))

    def expect(self, expression, value):
        """The browser's messages reach the kernel on a thread of their own, a moment later."""
        deadline = time.monotonic() + 20
        while (found := self.evaluate(expression)) != value and time.monotonic() < deadline:
            time.sleep(0.1)
        assert found == value


@contextmanager
def jupyterlab(directory):
    home, token = directory / ".jupyter", secrets.token_hex(16)
    for plugin, settings in _QUIET_LAB.items():
        path = home / "lab" / "user-settings" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=18888", f"--IdentityProvider.token={token}"),
        *("--expose-app-in-browser", "--LabApp.extension_manager=readonly", "--LabApp.news_url=None"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    folders = {f"JUPYTER_{name}_DIR": str(home) for name in ("CONFIG", "DATA", "RUNTIME")}
    with (directory / "server.log").open("w") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options],
            cwd=directory,
            env=os.environ | folders,
            stdout=log,
            stderr=log,
        )
        try:
            deadline = time.monotonic() + 60
            while "is running at" not in (directory / "server.log").read_text():
                assert server.poll() is None, (directory / "server.log").read_text()
                assert time.monotonic() < deadline
                time.sleep(0.2)
            yield Lab(directory, json.loads((home / f"jpserver-{server.pid}.json").read_text())["url"], token)
        finally:
            server.terminate()
            server.wait(30)
