"""Real training in processes of its own. TFPROF_TEST_PYTHON names another interpreter, as one with Colab's versions."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from threading import Timer

import pytest

from tests.support.captures import REPOSITORY, truth_of

PYTHON = os.environ.get("TFPROF_TEST_PYTHON", sys.executable)
_ENVIRONMENT = {"TF_CPP_MIN_LOG_LEVEL": "3", "CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"}


def need(*packages):
    for package in packages:
        if sys.executable == PYTHON and not find_spec(package):
            pytest.skip(f"{package} is not installed")


def run_workloads(directory, names, **environment):
    """Gives the log directory and the truth of each, by its name."""
    subprocess.run(
        [PYTHON, "-m", "workloads", str(directory), *names],
        cwd=REPOSITORY,
        env=os.environ | _ENVIRONMENT | {"IPYTHONDIR": str(directory / "ipython")} | environment,
        timeout=300,
        check=True,
    )
    return {name: (directory / name, truth_of(directory / name)) for name in names}


def closed_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def training_servers(count):
    """Gives their loopback addresses."""
    need("tensorflow")
    with ExitStack() as stack:
        processes = {}
        while len(processes) < count:
            if (port := closed_port()) not in processes:
                processes[port] = process = stack.enter_context(
                    subprocess.Popen(
                        [PYTHON, "-m", "workloads.served", str(port)],
                        cwd=REPOSITORY,
                        env=os.environ | _ENVIRONMENT,
                        stdin=subprocess.PIPE,
                        stdout=subprocess.PIPE,
                        text=True,
                    )
                )
                stack.callback(process.kill)
                (deadline := Timer(400, process.kill)).start()
                stack.callback(deadline.cancel)
        for process in processes.values():
            assert process.stdout.readline() == "training\n"
        yield [f"127.0.0.1:{port}" for port in processes]
