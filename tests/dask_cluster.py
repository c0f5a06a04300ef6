"""A throwaway Dask scheduler and its worker processes, on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

from distributed import Client

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder):
        self._folder, self.processes = folder, []
        self._start("dask_scheduler", "--port", "0", "--scheduler-file", folder / "scheduler.json")

    def _start(self, program, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.{program}", *_LOOPBACK, *arguments]
        # Nothing tells a worker where the store is.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("TIELINE_")}
        with (self._folder / "log").open("a") as log:
            self.processes.append(subprocess.Popen(command, env=environment, cwd=self._folder, stdout=log, stderr=log))

    def add_worker(self):
        self._start("dask_worker", self.address, "--no-nanny", "--nthreads", "1", "--local-directory", self._folder)

    def connect(self):
        while True:
            assert self.processes[0].poll() is None, (self._folder / "log").read_text()
            try:
                self.address = json.loads((self._folder / "scheduler.json").read_text())["address"]
                return Client(self.address, set_as_default=False, timeout=300)
            except (OSError, ValueError):
                time.sleep(0.1)


@contextmanager
def running(folder, workers):
    cluster = Cluster(folder)
    try:
        with cluster.connect() as cluster.client:
            for _ in range(workers):
                cluster.add_worker()
            if workers:
                cluster.client.wait_for_workers(workers, timeout=300)
            yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()
