"""Temporary folders that a later run removes if their owner was killed."""

import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO

PREFIX = "rlgrade-"
# Empty until its owner holds its lock, so that a folder which is only just being made is not taken for abandoned.
LOCK = ".in-use"
_SWEEPING = threading.Lock()


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """Yield a new temporary folder, and delete it afterwards.

    It is locked while in use. The lock ends with the process, which is how a later run knows an abandoned folder.
    """
    with _SWEEPING:
        _remove_abandoned(tempfile.gettempdir())
    with (
        tempfile.TemporaryDirectory(prefix=PREFIX, ignore_cleanup_errors=True) as folder,
        Path(folder, LOCK).open("wb", buffering=0) as lock,
    ):
        if _take(lock):
            lock.write(b"locked")
        yield Path(folder).resolve()


def _take(lock: IO[bytes]) -> bool:
    """Try to lock a file, and return whether that worked. On Windows it never does, so nothing is removed there."""
    with suppress(OSError):
        if sys.platform != "win32":
            os.lockf(lock.fileno(), os.F_TLOCK, 0)
            return True
    return False


@cache
def _remove_abandoned(parent: str) -> None:
    """Remove the temporary folders whose lock nobody holds.

    This runs once, before this process makes its first folder, because a process can always take its own locks.
    """
    for file in Path(parent).glob(f"{PREFIX}*/{LOCK}"):
        with suppress(OSError), file.open("r+b") as lock:
            if file.stat().st_size and _take(lock):
                _remove(file.parent)


def _remove(folder: Path) -> None:
    # Moved into a temporary folder, whose clean-up also copes with what a submission has made read-only.
    with tempfile.TemporaryDirectory(prefix=PREFIX, dir=folder.parent, ignore_cleanup_errors=True) as holder:
        folder.rename(Path(holder, folder.name))
