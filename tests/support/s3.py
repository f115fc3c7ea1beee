"""A real S3 server on loopback, behind a relay that records what passes."""

import re
import shutil
import socket
import socketserver
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from urllib.parse import unquote_plus

import pytest

from tests.support.captures import REPOSITORY

KEY, SECRET = "dummy-key", "dummy/secret+0123456789"
_LOOPBACK = "127.0.0.1"


def options_for(port, **changes):
    """With an endpoint, a region and credentials, a client looks for none of them elsewhere."""
    endpoint = {"endpoint_url": f"http://{_LOOPBACK}:{port}", "client_kwargs": {"region_name": "us-east-1"}}
    return {"key": KEY, "secret": SECRET, **endpoint, **changes}


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, server_port):
        super().__init__((_LOOPBACK, 0), None)
        self.server_port, self.port = server_port, self.server_address[1]
        self._streams = []

    def finish_request(self, client, address):
        with socket.create_connection((_LOOPBACK, self.server_port)) as server:
            threading.Thread(target=self._copy, args=(server, client), daemon=True).start()
            self._copy(client, server)

    def _copy(self, source, target):
        self._streams.append(stream := bytearray())
        with suppress(OSError):
            while data := source.recv(2**16):
                stream += data
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def forget(self):
        for stream in self._streams:
            stream.clear()

    def _all(self, pattern):
        return [
            unquote_plus(found.decode()) for stream in self._streams for found in re.findall(pattern, bytes(stream))
        ]

    @property
    def requests(self):
        return self._all(rb"((?:GET|HEAD) \S+) HTTP/1\.1\r\n")

    @property
    def listed_keys(self):
        return self._all(rb"<Contents><Key>(.*?)</Key>")

    @property
    def passed_bytes(self):
        return sum(map(len, self._streams))


@contextmanager
def s3_server(directory):
    program = shutil.which("minio", path=REPOSITORY / ".tools/s3/bin") or shutil.which("minio")
    if not program:
        pytest.skip("there is no S3 server: run scripts/install-s3-server")
    with socket.create_server((_LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    environment = {
        "HOME": str(directory),
        "MINIO_ROOT_USER": KEY,
        "MINIO_ROOT_PASSWORD": SECRET,
        **dict.fromkeys(("MINIO_UPDATE", "MINIO_CALLHOME_ENABLE", "MINIO_BROWSER"), "off"),
    }
    command = [program, "server", "--quiet", "--address", f"{_LOOPBACK}:{port}", directory / "data"]
    with subprocess.Popen(command, env=environment) as process, Relay(port) as relay:
        try:
            _wait_until_ready(process, port)
            threading.Thread(target=relay.serve_forever, args=(0.05,), daemon=True).start()
            yield relay
            relay.shutdown()
        finally:
            process.kill()


def _wait_until_ready(process, port):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        connection = HTTPConnection(_LOOPBACK, port, timeout=5)
        with suppress(OSError):
            connection.request("GET", "/minio/health/cluster")
            if connection.getresponse().status == 200:
                return connection.close()
        connection.close()
        time.sleep(0.1)
    raise RuntimeError("MinIO did not start")
