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

_JOBS_ON_CPU: Counter[int] = Counter()
_CHOOSING = threading.Lock()


@contextmanager
def on_cpus(count: int) -> Iterator[None]:
    """Pin this thread, and so any process that it starts, to the `count` cores that other jobs use least."""
    if sys.platform != "linux":
        yield
        return
    allowed = os.sched_getaffinity(0)
    with _CHOOSING:
        # The process id breaks ties, so that two graders on one machine do not both start at the first core.
        chosen = sorted(allowed, key=lambda cpu: (_JOBS_ON_CPU[cpu], (cpu + os.getpid()) % len(allowed)))[:count]
        _JOBS_ON_CPU.update(chosen)
    try:
        os.sched_setaffinity(0, chosen)
        yield
    finally:
        os.sched_setaffinity(0, allowed)
        with _CHOOSING:
            _JOBS_ON_CPU.subtract(chosen)


@contextmanager
def affinity_filters(backend: str) -> Iterator[list[int]]:
    """Yield the file descriptors of the seccomp filters that keep a process from choosing other cores.

    Only bubblewrap needs one: sandlock denies that call itself.
    """
    if backend != "bubblewrap" or platform.machine() not in seccomp.CALLS:
        yield []
        return
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(seccomp.deny_affinity())
        file.seek(0)
        yield [file.fileno()]
