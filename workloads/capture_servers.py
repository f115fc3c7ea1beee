"""`capture_remote` and `tfprof capture`, against the servers in SERVERS."""

import os
import threading
import time

import tensorflow as tf

from tfprof_widgets import capture, capture_remote
from tfprof_widgets.cli import main
from workloads import Truth
from workloads.observing import outcome


def _servers() -> list[str]:
    return os.environ["SERVERS"].split(",")


def one(logdir: str) -> Truth:
    reports: list[tuple[float, str]] = []
    profile = capture_remote(f"grpc://{_servers()[0]}", 700, logdir, progress=lambda *report: reports.append(report))
    return {"progress": reports, "run": profile.run}


def command(logdir: str) -> Truth:
    codes = []
    options = ["--duration-ms=300", "--delay-ms=200", "--python", f"--logdir={logdir}", f"--html={logdir}/report.html"]
    return {**outcome(lambda: codes.append(main(["capture", ",".join(_servers()), *options]))), "codes": codes}


def while_sampled(logdir: str) -> Truth:
    """A local capture, while this process's own server is capturing it and afterwards."""
    port, capturing = int(os.environ["OWN_PORT"]), threading.Event()
    tf.profiler.experimental.server.start(port)

    def progress(done: float, text: str) -> None:
        if done > 0.2:
            capturing.set()

    def local() -> None:
        with capture(f"{logdir}/local"):
            tf.ones(3)

    remote = threading.Thread(target=lambda: capture_remote(f"127.0.0.1:{port}", 2000, logdir, progress=progress))
    remote.start()
    capturing.wait(30)
    during = outcome(local)
    remote.join()
    return {"during": during, "after": outcome(local)}


def busy(logdir: str) -> Truth:
    """Another client has the first server meanwhile."""
    capturing = threading.Event()

    def progress(done: float, text: str) -> None:
        if done > 0.05:
            capturing.set()

    other = threading.Thread(target=lambda: capture_remote(_servers()[0], 3000, f"{logdir}/other", progress=progress))
    other.start()
    capturing.wait(30)
    time.sleep(0.1)
    truth = {
        "all": outcome(lambda: capture_remote(_servers()[0], 100, f"{logdir}/all")),
        "some": outcome(lambda: capture_remote(_servers(), 100, f"{logdir}/some", delay_ms=50)),
    }
    other.join()
    return truth
