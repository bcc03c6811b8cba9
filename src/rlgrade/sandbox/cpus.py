"""Giving a process its share of the cores, and keeping it there."""

import os
import platform
import struct
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

# For each machine: the kernel's mark for its calling convention, and the number of sched_setaffinity in it.
SETAFFINITY = {"x86_64": (0xC000003E, 203), "aarch64": (0xC00000B7, 122), "riscv64": (0xC00000F3, 122)}
X32_CALLS = 0x40000000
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
    if backend != "bubblewrap" or platform.machine() not in SETAFFINITY:
        yield []
        return
    convention, setaffinity = SETAFFINITY[platform.machine()]
    load, jump_if_equal, jump_if_at_least, finish, allow, deny = 0x20, 0x15, 0x35, 0x06, 0x7FFF0000, 0x00050001
    instructions = [
        (load, 0, 0, 4),  # Another convention numbers its calls in another way, so all of them are denied.
        (jump_if_equal, 0, 3, convention),
        (load, 0, 0, 0),
        (jump_if_at_least, 1, 0, X32_CALLS),
        (jump_if_equal, 0, 1, setaffinity),
        (finish, 0, 0, deny),
        (finish, 0, 0, allow),
    ]
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(b"".join(struct.pack("HBBI", *row) for row in instructions))
        file.seek(0)
        yield [file.fileno()]
