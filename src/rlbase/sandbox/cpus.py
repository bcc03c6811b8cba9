"""Giving a process its share of the cores, and keeping it there."""

import os
import platform
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from rlbase.sandbox import seccomp

_IN_USE, _CHOOSING = Counter[int](), threading.Lock()


@contextmanager
def on_cpus(count: int) -> Iterator[None]:
    """Keep this thread, and so the process that it starts, to the cores that other jobs use least."""
    if sys.platform != "linux":
        yield
        return
    allowed = os.sched_getaffinity(0)
    with _CHOOSING:
        chosen = sorted(allowed, key=lambda cpu: (_IN_USE[cpu], (cpu + os.getpid()) % len(allowed)))[:count]
        _IN_USE.update(chosen)
    try:
        os.sched_setaffinity(0, chosen)
        yield
    finally:
        os.sched_setaffinity(0, allowed)
        with _CHOOSING:
            _IN_USE.subtract(chosen)


@contextmanager
def affinity_filters(backend: str) -> Iterator[list[int]]:
    """Descriptors of the seccomp filters that keep a process from choosing other cores. Sandlock has its own."""
    if backend != "bubblewrap" or platform.machine() not in seccomp.CALLS:
        yield []
        return
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(seccomp.deny_affinity())
        file.seek(0)
        yield [file.fileno()]
