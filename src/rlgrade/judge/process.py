"""One worker process, as the grader sees it: send a request, get plain data or the reason for none."""

import os
import signal
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from rlbase.errors import MachineError
from rlbase.files import Files
from rlbase.sandbox.backends import Sandbox, environment
from rlbase.sandbox.limits import Limits
from rlbase.sandbox.watchdog import CANCELLED, Watchdog
from rlgrade.judge.launch import Launch, SpareWorker
from rlgrade.worker import wire

START_SECONDS = 120
PRINTED_BYTES = 1000
# Parsed JSON takes about this many times its length in memory.
JSON_WEIGHT = 16


class Stopped(Exception):
    """The worker is gone because of the code that it ran. The text completes "Your code ..."."""


class OutOfTime(Stopped):
    """The worker was ended because its time was up."""


class Died(Stopped):
    """The worker ended, and no limit explains it. The cause may lie outside the code."""


class Worker:
    """A running worker, held to its limits.

    `code` is a submission's files, or else the learner's own folder, which is run where it is. `on_launch` is
    called before the wait for its libraries, and from then on the worker can be killed.
    """

    def __init__(
        self,
        code: Files | Path,
        probes: Path,
        limits: Limits,
        sandbox: Sandbox | None = None,
        spare: SpareWorker | None = None,
        on_launch: Callable[["Worker"], None] = lambda worker: None,
    ) -> None:
        self.received = 0
        files = code if isinstance(code, dict) else {}
        with ExitStack() as stack:
            if sandbox:
                launch = Launch(probes, files, partial(_confined, sandbox, limits))
            else:
                launch = (spare and spare.take()) or Launch(probes)
            stack.callback(launch.close)
            if not sandbox:
                launch.add(files)
            self._process, self._output = launch.process, launch.output
            self._watchdog = Watchdog(self._process.pid, limits, launch.scratch, self._output)
            self._watchdog.start()
            stack.callback(self._watchdog.stop)
            folders = {"folder": str(launch.job / "submission"), "copy_to": str(launch.scratch / "submission")}
            if isinstance(code, Path):
                folders = {"folder": str(code.resolve()), "copy_to": ""}
            try:
                on_launch(self)
                self.request({**folders, "rlimits": limits.rlimits() if sandbox else {}}, START_SECONDS)
            except Stopped as stop:
                # No learner code has run yet, so this is ours.
                self._printed_from = 0
                raise MachineError(f"The worker did not start: it {stop}.\n{self.printed()}".strip()) from None
            self.close = stack.pop_all().close

    @property
    def charged(self) -> float:
        """The seconds that the worker has used so far."""
        return self._watchdog.charged

    @property
    def memory(self) -> int:
        """The memory that the watchdog has measured, in bytes."""
        return self._watchdog.memory

    def kill(self) -> None:
        """End the process, from any thread. A request that waits for it raises Stopped."""
        self._watchdog.kill()

    def request(
        self, message: dict[str, Any], seconds: float, respond: Callable[[Any], Any] | None = None
    ) -> dict[str, Any]:
        """Send a request, and return the reply. Raises Stopped if none comes within `seconds`.

        `respond` answers each question that the worker asks before it replies.
        """
        self._printed_from = os.fstat(self._output.fileno()).st_size
        self._watchdog.deadline = self.charged + seconds
        try:
            reply = self._exchange(message, seconds)
            while respond and "question" in reply:
                reply = self._exchange({"answer": respond(reply["question"])}, seconds)
        finally:
            self._watchdog.deadline = None
        if breach := self._watchdog.output_breach():
            raise Stopped(breach.description)
        return reply

    def _exchange(self, message: dict[str, Any], seconds: float) -> dict[str, Any]:
        """Send one message, and return the worker's next one."""
        assert self._process.stdin and self._process.stdout
        frame = wire.encode(message)
        try:
            self._process.stdin.write(frame)
            self._process.stdin.flush()
            header, blob = wire.read_frame(self._process.stdout)
            self.received += JSON_WEIGHT * len(header) + len(blob)
            return wire.decode(header, blob)
        except (EOFError, OSError):
            raise self._cause_of_death(seconds) from None
        except ValueError as error:
            raise Stopped(f"sent a reply that cannot be read ({error})") from None

    def printed(self) -> str:
        """Return the end of what was printed during the last request."""
        self._output.seek(max(self._printed_from, os.fstat(self._output.fileno()).st_size - PRINTED_BYTES))
        return self._output.read(PRINTED_BYTES).decode(errors="replace").strip()

    def _cause_of_death(self, seconds: float) -> Stopped:
        code = self._process.wait()
        if CANCELLED.is_set():
            raise KeyboardInterrupt
        if breach := self._watchdog.breach or self._watchdog.output_breach():
            if breach.is_timeout:
                return OutOfTime(f"timed out after {seconds:.3g} seconds")
            return Stopped(breach.description)
        signal_number = -code if code < 0 else code - 128  # Both backends report a signal as a shell does.
        with suppress(ValueError):
            return Died(f"crashed the Python process ({signal.Signals(signal_number).name})")
        return Died(f"ended the Python process with exit code {code}")


def _confined(
    sandbox: Sandbox, limits: Limits, argv: list[str], job: Path, withheld: list[str]
) -> tuple[list[str], dict[str, str]]:
    return sandbox.command(argv, job, limits, withheld=withheld), environment(job / "scratch")
