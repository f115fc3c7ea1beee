"""Driving a notebook that is open in JupyterLab or Notebook 7."""

import json
import time

import nbformat

from tests.support.captures import REPOSITORY

_IS_READY = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"


def code_of(name):
    """The code cells of one of our own notebooks."""
    cells = nbformat.read(REPOSITORY / "notebooks" / f"{name}.ipynb", 4).cells
    return [cell.source for cell in cells if cell.cell_type == "code"]


def open_in_lab(page, jupyter, *cells):
    path = jupyter.write(*cells)
    return Notebook(page, jupyter.address(f"lab/workspaces/{path.stem}/tree/{path.name}"), path)


class KernelBehindPage:
    _EVALUATE = None
    """A function in the page, from a Python expression to the kernel's reply."""

    def evaluate(self, expression):
        """The value of a Python expression in the notebook's kernel, as JSON."""
        reply = self.page.evaluate(self._EVALUATE, f"__import__('json').dumps({expression}).encode().hex()")
        assert reply["status"] == "ok", reply
        return json.loads(bytes.fromhex(reply["data"]["text/plain"].strip("'")))

    def expect(self, expression, value):
        """The browser's messages reach the kernel on a thread of their own, a moment later."""
        deadline = time.monotonic() + 20
        while (found := self.evaluate(expression)) != value and time.monotonic() < deadline:
            time.sleep(0.1)
        assert found == value


class Notebook(KernelBehindPage):
    _EVALUATE = (
        "async value => (await jupyterapp.shell.currentWidget.sessionContext.session.kernel"
        ".requestExecute({code: '', silent: true, user_expressions: {value}}).done).content.user_expressions.value"
    )

    def __init__(self, page, address, path):
        self.page, self.path = page, path
        page.goto(address)
        page.wait_for_function(_IS_READY, timeout=90_000)

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }", [name, arguments]
        )

    def reload(self):
        """On a busy machine JupyterLab can give up on a page's widgets, and a user would then reload again."""
        lost = self.page.get_by_text("model not found")
        for _ in range(3):
            self.page.reload()
            lost.or_(self.page.get_by_role("tablist", name="Profiler tools")).first.wait_for(timeout=90_000)
            if not lost.count():
                break

    def output(self, index):
        return self.page.locator(".jp-Cell").nth(index).locator(".jp-OutputArea")

    def start(self, index):
        """Runs a cell without waiting for it, and returns its output."""
        self.page.evaluate(
            "index => { jupyterapp.shell.currentWidget.content.activeCellIndex = index;"
            "jupyterapp.commands.execute('notebook:run-cell') }",
            index,
        )
        return self.output(index)

    def save(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
