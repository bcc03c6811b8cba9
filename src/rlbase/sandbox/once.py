"""Running some Python once, in a sandbox that is made for it and ends with it."""

import os
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from typing import IO

from rlbase.errors import MachineError
from rlbase.files import Files, write_files
from rlbase.sandbox.backends import Sandbox, environment
from rlbase.sandbox.cpus import affinity_filters, on_cpus
from rlbase.sandbox.health import require_disk_space
from rlbase.sandbox.limits import Limits
from rlbase.sandbox.processes import THREAD_VARIABLES, end_process
from rlbase.sandbox.watchdog import CANCELLED, Breach, Watchdog
from rlbase.temporary import temporary_folder

KEPT_BYTES = 2**16
# Runs before the code. It prints a null byte, so that no output at all means that the sandbox never started.
PRELUDE = """
import os, sys
for name, value in {rlimits}.items():
    import resource
    hard = resource.getrlimit(getattr(resource, name))[1]
    resource.setrlimit(getattr(resource, name), (value if hard < 0 else min(value, hard),) * 2)
os.write(1, b"\\0\\n")
job = os.path.dirname(os.getcwd())
"""


@dataclass
class FinishedProcess:
    """How a sandboxed process ended: its exit code, what it printed, and any limit that it went past.

    `output` and `errors` are the last KEPT_BYTES of standard output and standard error.
    """

    code: int
    output: str
    errors: str
    breach: Breach | None


def run_once(
    sandbox: Sandbox,
    code: str,
    files: Files,
    limits: Limits,
    seconds: float,
    cpus: int,
    cancelled: threading.Event | None = None,
) -> FinishedProcess:
    """Run Python source in a new sandbox for at most `seconds`, and return how it ended.

    The code finds `files`, read-only, in the folder that its variable `job` names. Raises MachineError if the sandbox
    does not start, and KeyboardInterrupt if `cancelled` is set.
    """
    cancelled = cancelled or CANCELLED
    with (
        temporary_folder() as job,
        tempfile.TemporaryFile("a+b", buffering=0) as output,
        tempfile.TemporaryFile("a+b", buffering=0) as errors,
        on_cpus(cpus),
        affinity_filters(sandbox.backend) as filters,
    ):
        write_files(job, files)
        scratch = job / "scratch"
        scratch.mkdir()
        prelude = PRELUDE.format(rlimits=limits.rlimits() if sys.platform == "linux" else {})
        command = sandbox.command(
            [sys.executable, "-B", "-X", "utf8", "-P", "-c", prelude + code], job, limits, filters
        )
        env = dict(os.environ) if sandbox.backend == "none" else environment(scratch)
        env |= dict.fromkeys(THREAD_VARIABLES, "1") | {"PYTHONHASHSEED": "0"}
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            env=env,
            cwd=scratch,
            start_new_session=True,
            pass_fds=filters,
        )
        try:
            watchdog = Watchdog(process.pid, limits, scratch, output, cancelled)
            watchdog.deadline = seconds
            watchdog.start()
            try:
                process.wait()
            finally:
                watchdog.stop()
        finally:
            end_process(process)
        if cancelled.is_set():
            raise KeyboardInterrupt
        breach = watchdog.breach or watchdog.output_breach()
        finished = FinishedProcess(process.returncode, _tail(output), _tail(errors), breach)
        if finished.code:
            require_disk_space()
        has_started = os.fstat(output.fileno()).st_size > 0
        if not has_started and not breach:
            cause = finished.errors.strip() or f"exit code {finished.code}"
            raise MachineError(f"The sandbox did not start: {cause}")
        return finished


def _tail(file: IO[bytes]) -> str:
    """Return the end of what a process printed. The cut may split a character, so bad bytes are replaced."""
    file.seek(max(0, os.fstat(file.fileno()).st_size - KEPT_BYTES))
    return file.read(KEPT_BYTES).decode(errors="replace")
