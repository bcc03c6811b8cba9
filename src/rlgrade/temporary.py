"""Temporary folders that a later run removes if their owner was killed."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

PREFIX = "rlgrade-"
# Made once the folder is locked, so that a folder which is only just being made is never taken for an abandoned one.
MARK = ".remove-when-unlocked"


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """A new folder, locked while it is in use. The lock cannot outlive the process."""
    _remove_abandoned(tempfile.gettempdir())
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=PREFIX, ignore_cleanup_errors=True)))
        if stack.enter_context(_locked(folder)):
            (folder / MARK).touch()
        yield folder.resolve()


@contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    """Whether the lock could be taken. Windows and some network drives cannot lock a folder."""
    with ExitStack() as stack:
        taken = False
        with suppress(ImportError, OSError):
            if sys.platform != "win32":
                import fcntl

                descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                taken = True
        yield taken


@cache
def _remove_abandoned(parent: str) -> None:
    """Once in each process, remove the marked folders that nobody has locked."""
    for folder in Path(parent).glob(f"{PREFIX}*"):
        with suppress(OSError):
            if (folder / MARK).exists():
                with _locked(folder) as taken:
                    if taken:
                        _remove(folder)


def _remove(folder: Path) -> None:
    # Moved into a temporary folder, whose clean-up also copes with what a submission has made read-only.
    with tempfile.TemporaryDirectory(prefix=PREFIX, dir=folder.parent, ignore_cleanup_errors=True) as bin_folder:
        folder.rename(Path(bin_folder, folder.name))
