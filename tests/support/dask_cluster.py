"""A real Dask cluster of processes, which listens on loopback only."""

import os
from contextlib import contextmanager

from distributed import Client, LocalCluster, WorkerPlugin


@contextmanager
def local_client(workers=2, **scheduler_options):
    # The scheduler serves HTTP even without a dashboard, and by default on a fixed port.
    options = {"dashboard": False, "dashboard_address": "127.0.0.1:0", **scheduler_options}
    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address=None,
            scheduler_kwargs=options,
            memory_limit=0,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


class DiesOn(WorkerPlugin):
    """The worker that starts on a host exits at once, up to `times` in all. Each death leaves a file."""

    name = "dies-on"

    def __init__(self, host, times, directory):
        self.host, self.times, self.directory = host, times, directory

    def setup(self, worker):
        self.worker = worker

    def transition(self, key, start, finish, **details):
        if finish == "executing":
            hosts = [getattr(argument, "host", None) for argument in self.worker.state.tasks[key].run_spec.args]
            if self.host in hosts and len(list(self.directory.iterdir())) < self.times:
                (self.directory / str(os.getpid())).touch()
                os._exit(1)
