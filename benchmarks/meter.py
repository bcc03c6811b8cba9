"""Timing a command, and the floor that every time is divided by."""

import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from rlbase.sandbox.cache import VARIABLE as CACHE_VARIABLE
from rlbase.sandbox.limits import MB
from rlgrade.course import Project

PROJECT = Project(Path(__file__).resolve().parents[1], "policy-evaluation")
RLGRADE = Path(sys.executable).with_name("rlgrade")
RUNS = 3
# Set this to try only so many variants of a project, or in the edits only so many functions of each.
SAMPLE = int(os.environ.get("RLGRADE_BENCH_SAMPLE", "1000"))
MEMORY_TICK = 0.25


@dataclass
class Cost:
    """`cpu` is the whole machine's, since a sandboxed process that is killed reports its time to no one."""

    wall: float
    cpu: float = 0
    output: str = ""
    own_mb: float = 0
    worker_mb: float = 0


def measure(*command: object, cwd: Path | None = None, cache: Path | None = None, memory: bool = False) -> Cost:
    """Without a `cache` folder, the command runs cold."""
    peaks: dict[int, float] = {}
    with tempfile.TemporaryDirectory() as empty:
        before, started = _busy_seconds(), time.perf_counter()
        with start(*command, cwd=cwd, cache=cache or Path(empty)) as process:
            if memory:
                threading.Thread(target=_note_peaks, args=(process, peaks), daemon=True).start()
            output = process.communicate()[0]
        wall, cpu = time.perf_counter() - started, _busy_seconds() - before
    if process.returncode:
        sys.exit(f"{' '.join(map(str, command))} ended with {process.returncode}:\n{output}")
    return Cost(wall, cpu, output, peaks.pop(process.pid, 0), max(peaks.values(), default=0))


def start(*command: object, cache: Path, cwd: Path | None = None) -> "subprocess.Popen[str]":
    env = {name: value for name, value in os.environ.items() if not name.startswith(("JAX_", "XLA_", "PYTHON"))}
    # A notebook's kernel is the first `python` on the path.
    env |= {CACHE_VARIABLE: str(cache), "PATH": f"{Path(str(command[0])).parent}{os.pathsep}{env['PATH']}"}
    return subprocess.Popen(
        list(map(str, command)), cwd=cwd, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


class Floor:
    """The wall time of some code: by default B. A shared machine drifts, so it is taken on both sides of each run."""

    def __init__(self, code: str = "import jax.numpy as j; j.zeros(1)") -> None:
        self.code, self.seconds = code, list[float]()
        measure(RLGRADE, "check", PROJECT.name, "--implementation", "solution", "--stage", 1)  # Writes bytecode.
        self._taken = float("-inf")

    def relative(self, work: Callable[[], Cost]) -> Cost:
        """What `work` cost, with times in units of the floor."""
        before = self.seconds[-1] if time.monotonic() - self._taken < 1 else self._take()
        cost = work()
        floor = statistics.mean([before, self._take()])
        return replace(cost, wall=cost.wall / floor, cpu=cost.cpu / floor)

    def _take(self) -> float:
        self.seconds.append(measure(sys.executable, "-c", self.code).wall)
        self._taken = time.monotonic()
        return self.seconds[-1]


def _busy_seconds() -> float:
    times = psutil.cpu_times()
    return float(times.user + times.nice + times.system + times.irq + times.softirq)


def _note_peaks(process: "subprocess.Popen[str]", peaks: dict[int, float]) -> None:
    """The kernel keeps each process's high-water mark, so a burst between two looks is not missed."""
    while process.returncode is None:
        with suppress(psutil.Error, OSError, IndexError):
            for one in (root := psutil.Process(process.pid), *root.children(recursive=True)):
                status = Path(f"/proc/{one.pid}/status").read_text()
                peaks[one.pid] = int(status.split("VmHWM:")[1].split()[0]) * 1024 / MB
        time.sleep(MEMORY_TICK)
