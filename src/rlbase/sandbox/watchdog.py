"""One guard for every backend: the time, memory, processes, output and scratch space of a worker's whole tree."""

import os
import stat
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil

from rlbase.sandbox.limits import MB, Limits

TICK = 0.1
# In case an id is used again between two ticks.
TICKS_PER_TREE = 10
# A process that is ready to run is charged at least this share of the wall clock, so that every wait ends.
WAITING_SHARE = 1 / 30
SCRATCH_FILES = 5000
CANCELLED = threading.Event()


@dataclass(frozen=True)
class Breach:
    """A limit that a process went past. `description` completes the sentence "Your code ..."."""

    description: str
    is_timeout: bool = False


class Watchdog(threading.Thread):
    """Charges CPU time and time asleep, but not time spent waiting for a core: a busy machine costs nothing.

    Without Linux's /proc, waiting cannot be told from sleeping, and the wall clock is charged.
    """

    def __init__(
        self, pid: int, limits: Limits, scratch: Path, output: IO[bytes], cancelled: threading.Event = CANCELLED
    ) -> None:
        super().__init__(daemon=True)
        self.cancelled = cancelled
        self.root, self.limits, self.scratch, self.output = psutil.Process(pid), limits, scratch, output
        self.charged, self.memory = 0.0, 0
        self.deadline: float | None = None
        self.breach: Breach | None = None
        self.stopped = threading.Event()

    def run(self) -> None:
        tree, known, age = self.tree(), list[int](), 0
        cpu, clock = _usage(tree)[0], time.monotonic()
        while not self.stopped.wait(TICK):
            # Finding a tree reads every process on the machine, and it gains no member while they stay the same.
            if (pids := psutil.pids()) != known or (age := age + 1) >= TICKS_PER_TREE:
                tree, known, age = self.tree(), pids, 0
            new_cpu, self.memory, threads = _usage(tree)
            # A longer gap means that we were suspended, which is not the learner's doing.
            wall = min(time.monotonic() - clock, 1.0) if self.deadline is not None else 0.0
            self.charged += max(new_cpu - cpu, wall * WAITING_SHARE if any(map(_wants_to_run, tree)) else wall)
            cpu, clock = new_cpu, time.monotonic()
            self.breach = self.breach or self._breach(tree, self.memory, threads)
            if self.breach or self.cancelled.is_set():
                self.kill()

    def stop(self) -> None:
        self.stopped.set()
        self.join()
        self.kill()

    def tree(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return [self.root, *self.root.children(recursive=True)]
        return []

    def kill(self) -> None:
        """Descendants first: while the root lives, it adopts the ones that try to slip away."""
        for _ in range(100):
            if not (alive := [process for process in self.tree()[1:] if _is_alive(process)]):
                break
            for process in alive:
                with suppress(psutil.Error):
                    process.kill()
            time.sleep(0.005)
        with suppress(psutil.Error):
            self.root.kill()

    def output_breach(self) -> Breach | None:
        """Return a breach if more has been printed than the limit allows."""
        if os.fstat(self.output.fileno()).st_size > self.limits.output_mb * MB:
            return Breach(f"printed more than the limit of {self.limits.output_mb} MB of output")
        return None

    def _breach(self, tree: list[psutil.Process], memory: int, threads: int) -> Breach | None:
        limits, deadline = self.limits, self.deadline
        if deadline is not None and self.charged > deadline:
            return Breach("timed out", is_timeout=True)
        if len(tree) > limits.processes:
            return Breach(f"started more than the limit of {limits.processes} processes")
        if threads > limits.threads:
            return Breach(f"started more than the limit of {limits.threads} threads")
        if memory > limits.memory_mb * MB:
            return Breach(f"used more than the limit of {limits.memory_mb} MB of memory")
        if _nameless_bytes(tree, self.output) + _folder_bytes(self.scratch) > limits.scratch_mb * MB:
            allowed = f"{limits.scratch_mb} MB or {SCRATCH_FILES} files"
            return Breach(f"wrote more than the limit of {allowed} to its scratch folder")
        return self.output_breach()


def _usage(tree: list[psutil.Process]) -> tuple[float, int, int]:
    cpu, memory, threads = 0.0, 0, 0
    for process in tree:
        with suppress(psutil.Error), process.oneshot():
            cpu += sum(process.cpu_times()[:4])
            memory += process.memory_info().rss
            threads += process.num_threads()
    return cpu, memory, threads


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    return False


def _listing(folder: str | Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as found:
        return list(found)
    return []


def _wants_to_run(process: psutil.Process) -> bool:
    for thread in _listing(f"/proc/{process.pid}/task"):
        with suppress(OSError):
            if Path(thread, "stat").read_bytes().rpartition(b") ")[2][:1] in (b"R", b"D"):
                return True
    return False


def _nameless_bytes(tree: list[psutil.Process], output: IO[bytes]) -> int:
    """Files that are open but deleted, or held in memory: no folder lists them."""
    sizes = {}
    for process in tree:
        for descriptor in _listing(f"/proc/{process.pid}/fd"):
            with suppress(OSError):
                file = descriptor.stat()
                if stat.S_ISREG(file.st_mode) and not file.st_nlink:
                    sizes[file.st_dev, file.st_ino] = file.st_size
    printed = os.fstat(output.fileno())
    sizes.pop((printed.st_dev, printed.st_ino), None)
    return sum(sizes.values())


def _folder_bytes(folder: Path) -> float:
    pending, total, count = _listing(folder), 0, 0
    while pending:
        entry, count = pending.pop(), count + 1
        if count > SCRATCH_FILES:
            return float("inf")
        with suppress(OSError):
            total += entry.stat(follow_symlinks=False).st_size
            pending += _listing(entry.path) if entry.is_dir(follow_symlinks=False) else []
    return total
