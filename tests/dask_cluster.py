"""A real Dask scheduler and worker processes, on loopback."""

import json
import os
import subprocess
import sys

from distributed import Client
from support import until

ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, stack, folder):
        self.stack, self.folder, self.workers, file = stack, folder, [], folder / "scheduler.json"
        self.scheduler = self.start("scheduler", "--port", "0", "--scheduler-file", file)
        until(lambda: file.exists() and file.read_text().strip().endswith("}"), self.scheduler)
        self.address = json.loads(file.read_text())["address"]

    def start(self, *arguments, **environment):
        command = [sys.executable, "-m", "dask", *map(str, arguments), *ON_LOOPBACK]
        options = {"cwd": self.folder, "env": os.environ | {"TMPDIR": str(self.folder)} | environment}
        process = self.stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL, **options))
        self.stack.callback(process.kill)
        return process

    def add_workers(self, count, **environment):
        for _ in range(count):
            self.workers.append(self.start("worker", self.address, "--nthreads", 1, "--no-nanny", **environment))
        with Client(self.address) as client:
            client.wait_for_workers(len(self.workers), timeout=120)
