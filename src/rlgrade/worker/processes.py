"""Making `multiprocessing` behave at grading as it does on a learner's own machine."""

import ctypes
import mmap
import os
import sys
from importlib import import_module
from typing import Any

# A pool starts a process for each core, and on a large server that would pass the limit on processes.
MAX_CORES = 4
SEMAPHORE_BYTES = 64


def prepare(sandboxed: bool) -> None:
    """Cap the number of cores that Python reports, and make `multiprocessing` fork and lock in a sandbox.

    Call this once, before any of the learner's code.
    """
    cores = min(os.cpu_count() or 1, MAX_CORES)
    for name in ("cpu_count", "process_cpu_count"):
        if hasattr(os, name):
            setattr(os, name, lambda: cores)
    if sys.platform != "linux":
        return
    if sys.version_info >= (3, 14):
        # Forking is not the default there. set_start_method would make the learner's own call of it fail.
        contexts = import_module("multiprocessing.context")
        contexts._default_context._default_context = contexts.ForkContext()
    if sandboxed:
        _replace_named_semaphores()


def _replace_named_semaphores() -> None:
    """Keep locks in memory that forked children share, if this sandbox has no /dev/shm of its own to name them in."""
    extension: Any = import_module("_multiprocessing")
    named = extension.SemLock
    try:
        named(1, 1, 1, f"/rlgrade-{os.getpid()}", True)
        return
    except OSError:
        libc = ctypes.CDLL(None)
    kept_alive = []

    class SemLock:
        SEM_VALUE_MAX = named.SEM_VALUE_MAX

        def __new__(cls, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> Any:
            memory = mmap.mmap(-1, SEMAPHORE_BYTES)
            kept_alive.append(memory)
            address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
            libc.sem_init(ctypes.c_void_p(address), 1, value)
            return named._rebuild(address, kind, maxvalue, None)

    extension.SemLock = SemLock
