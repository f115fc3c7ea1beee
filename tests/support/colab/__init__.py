"""A stand-in for Colab's page, in front of a real kernel. docs/notebooks.md lists what it copies from Colab."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.notebook import KernelBehindPage

# As much of Colab's module as anywidget uses to turn on the custom widget manager.
_COLAB_MODULE = """
import sys, types
widgets = types.SimpleNamespace(_installed_url=None)
sys.modules["google.colab.output"] = types.SimpleNamespace(
    _widgets=widgets, enable_custom_widget_manager=lambda: setattr(widgets, "_installed_url", "manager.js")
)
"""


class Colab(KernelBehindPage):
    _EVALUATE = "evaluate"

    def __init__(self, page, jupyter, port):
        self.page = page
        kernel = page.request.post(jupyter.address("api/kernels")).json()["id"]
        page.goto(f"http://127.0.0.1:{port}/notebook.html")
        page.evaluate("connect", jupyter.address(f"api/kernels/{kernel}/channels").replace("http", "ws", 1))
        self.run(_COLAB_MODULE)

    def run(self, code, buffers="Uint8Array"):
        """Runs a cell to its end, and gives its frame."""
        name = self.page.evaluate("cell => run(...cell)", [code, buffers])
        return self.page.frame(name)


@contextmanager
def colab(page, jupyter):
    handler = partial(SimpleHTTPRequestHandler, directory=Path(__file__).parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield Colab(page, jupyter, server.server_port)
        finally:
            server.shutdown()
