"""Real notebook servers on loopback, with their update checks off."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import nbformat

from tests.recording.processes import closed_port

_LAB_SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"},
    "@jupyter-widgets/jupyterlab-manager/plugin": {"saveState": True},
}
_JUPYTER_CONFIG = {
    "ServerApp": {"ip": "127.0.0.1", "allow_root": True, "jpserver_extensions": {"jupyter_lsp": False}},
    "LabApp": {
        "expose_app_in_browser": True,
        "extension_manager": "readonly",
        "news_url": None,
        "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
    },
    "JupyterNotebookApp": {"expose_app_in_browser": True},
}


def write_notebook(path, *cells):
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    nbformat.write(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel), path)
    return path


@dataclass
class Jupyter:
    directory: Path
    url: str
    token: str

    def write(self, *cells):
        return write_notebook(self.directory / f"{secrets.token_hex(4)}.ipynb", *cells)

    def address(self, path):
        return f"{self.url}{path}?token={self.token}"

    def shut_down_kernels(self, page):
        for kernel in page.request.get(self.address("api/kernels")).json():
            page.request.delete(self.address(f"api/kernels/{kernel['id']}"))


@contextmanager
def _serving(arguments, directory, environment, ready):
    log = directory / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            [sys.executable, "-u", "-m", *arguments],
            cwd=directory,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + 120
        while ready not in log.read_text():
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield server
    finally:
        server.terminate()
        server.wait(60)


@contextmanager
def jupyter_server(directory):
    """One server is JupyterLab, Notebook and Voilà, as far as they are installed."""
    home, token = directory / ".jupyter", secrets.token_hex(16)
    files = {f"lab/user-settings/{plugin}.jupyterlab-settings": values for plugin, values in _LAB_SETTINGS.items()}
    for name, values in (files | {"jupyter_server_config.json": _JUPYTER_CONFIG}).items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(json.dumps(values))
    folders = {f"JUPYTER_{name}_DIR": str(home) for name in ("CONFIG", "DATA", "RUNTIME")}
    arguments = ["jupyter_server", f"--port={closed_port()}", f"--IdentityProvider.token={token}"]
    with _serving(arguments, directory, folders | {"IPYTHONDIR": str(home)}, "is running at") as server:
        yield Jupyter(directory, json.loads((home / f"jpserver-{server.pid}.json").read_text())["url"], token)


def wait_for_port(port):
    deadline = time.monotonic() + 120
    while True:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        assert time.monotonic() < deadline
        time.sleep(0.2)


@contextmanager
def marimo_app(notebook):
    """Gives its address."""
    port, home = closed_port(), str(notebook.parent / ".home")
    arguments = ["marimo", "run", "--headless", "--no-sandbox", "--host=127.0.0.1", f"--port={port}", notebook.name]
    environment = {"MARIMO_SKIP_UPDATE_CHECK": "1"} | {
        f"XDG_{name}_HOME": home for name in ("CONFIG", "CACHE", "STATE")
    }
    with _serving(arguments, notebook.parent, environment, "URL"):
        wait_for_port(port)  # it prints its address before it listens
        yield f"http://127.0.0.1:{port}"
