"""Telling a failure of the machine from one of the code that ran on it."""

import tempfile
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import psutil

from rlbase.errors import MachineError
from rlbase.sandbox.backends import Backend, why_unusable
from rlbase.sandbox.limits import MB

ATTEMPTS = 3
PAUSE_SECONDS = 0.5
MIN_FREE_MEMORY_MB = 128
Outcome = TypeVar("Outcome")


def with_retries(attempt: Callable[[], tuple[Outcome, set[Hashable]]], backend: Backend) -> Outcome:
    """Run `attempt` until its outcome can be blamed on the code alone. Raises MachineError if it never can.

    `attempt` also returns its accidents: deaths of a process that no limit explains, each named by where it happened.
    They are the code's own if the machine is healthy and they recur, in the same places or in every attempt.
    """
    earlier: list[set[Hashable]] = []
    problem = ""
    for number in range(ATTEMPTS):
        if problem:
            time.sleep(number * PAUSE_SECONDS)
        kills_before = _out_of_memory_kills()
        try:
            outcome, accidents = attempt()
            if not accidents:
                return outcome
            _require_health(kills_before, backend)
        except (MachineError, OSError) as error:
            problem = str(error)
            continue
        in_the_same_places = accidents <= set().union(*earlier)
        in_every_attempt = len(earlier) == ATTEMPTS - 1
        if in_the_same_places or in_every_attempt:
            return outcome
        earlier.append(accidents)
    raise MachineError(f"The machine failed in {ATTEMPTS} tries: {problem}")


def require_disk_space() -> None:
    """Raise MachineError unless a megabyte can be written to the temporary folder."""
    try:
        with tempfile.TemporaryFile() as file:
            file.write(bytes(MB))
    except OSError as error:
        advice = "Free some space there, or set TMPDIR to another folder."
        raise MachineError(f"The temporary folder cannot be written to: {error.strerror}. {advice}") from None


def _require_health(kills_before: int, backend: Backend) -> None:
    """Raise MachineError if the disk is full, memory ran out, or the sandbox cannot run an empty program."""
    require_disk_space()
    if _out_of_memory_kills() > kills_before or psutil.virtual_memory().available < MIN_FREE_MEMORY_MB * MB:
        raise MachineError("The machine ran out of memory. Free some, or give a smaller --jobs.")
    if reason := why_unusable(backend):
        raise MachineError(f"Even an empty program does not run: {reason}")


def _out_of_memory_kills() -> int:
    """Return how many processes Linux has killed for lack of memory since it started."""
    with suppress(OSError):
        for line in Path("/proc/vmstat").read_text("ascii").splitlines():
            if line.startswith("oom_kill "):
                return int(line.split()[1])
    return 0
