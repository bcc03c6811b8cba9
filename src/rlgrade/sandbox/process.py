"""One worker process, as the grader sees it: send a request, get plain data or the reason for none."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import rlgrade
from rlgrade.errors import GraderError
from rlgrade.sandbox.backends import Sandbox, environment
from rlgrade.sandbox.limits import Limits
from rlgrade.sandbox.watchdog import CANCELLED, Watchdog
from rlgrade.worker import wire

START_SECONDS = 120
PRINTED_BYTES = 1000
# Parsed JSON takes about this many times its length in memory.
JSON_WEIGHT = 16
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
Files = dict[str, bytes]


class Stopped(Exception):
    """The worker is gone because of the code that it ran. The text completes "Your code ..."."""


class Worker:
    """`code` is a submission's files, to run in `sandbox`, or the learner's own folder, to run in place."""

    def __init__(self, code: Files | Path, probes: Path, limits: Limits, sandbox: Sandbox | None = None) -> None:
        self.received = 0
        with ExitStack() as stack:
            job = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rlgrade-", ignore_cleanup_errors=True)))
            job = job.resolve()
            scratch = job / "scratch"
            _stage(job, code, probes)
            argv = [sys.executable, "-u", "-X", "utf8", "-P", "-m", "rlgrade.worker"]
            env = environment(scratch) if sandbox else dict(os.environ)
            env |= dict.fromkeys(THREAD_VARIABLES, "1") | {"PYTHONHASHSEED": "0", "RLGRADE_SCRATCH": str(scratch)}
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(job / "runtime"), env.get("PYTHONPATH")]))
            self._output = stack.enter_context(tempfile.TemporaryFile("a+b", buffering=0))
            self._process = subprocess.Popen(
                sandbox.command(argv, job, limits) if sandbox else argv,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._output,
                env=env,
                cwd=scratch,
                start_new_session=True,
            )
            self._watchdog = Watchdog(self._process.pid, limits, scratch, self._output)
            self._watchdog.start()
            stack.callback(self._stop)
            place = {"folder": str(job / "submission"), "copy_to": str(scratch / "submission")}
            if isinstance(code, Path):
                place = {"folder": str(code.resolve()), "copy_to": ""}
            try:
                self.request({**place, "rlimits": limits.rlimits() if sandbox else {}}, START_SECONDS)
            except Stopped as stop:
                # No learner code has run yet, so this is ours.
                raise GraderError(f"The worker did not start: it {stop}.\n{self.printed()}") from None
            self.close = stack.pop_all().close

    @property
    def charged(self) -> float:
        return self._watchdog.charged

    @property
    def memory(self) -> int:
        return self._watchdog.memory

    def request(self, message: dict[str, Any], seconds: float) -> dict[str, Any]:
        assert self._process.stdin and self._process.stdout
        frame = wire.encode(message)
        self._printed_from = os.fstat(self._output.fileno()).st_size
        self._watchdog.deadline = self.charged + seconds
        try:
            self._process.stdin.write(frame)
            self._process.stdin.flush()
            header, blob = wire.read_frame(self._process.stdout)
            self.received += JSON_WEIGHT * len(header) + len(blob)
            reply = wire.decode(header, blob)
        except (EOFError, OSError):
            raise Stopped(self._cause_of_death(seconds)) from None
        except ValueError as error:
            raise Stopped(f"sent a reply that cannot be read ({error})") from None
        finally:
            self._watchdog.deadline = None
        if breach := self._watchdog.output_breach():
            raise Stopped(breach)
        return reply

    def printed(self) -> str:
        """The end of what was printed during the last request."""
        self._output.seek(max(self._printed_from, os.fstat(self._output.fileno()).st_size - PRINTED_BYTES))
        return self._output.read(PRINTED_BYTES).decode(errors="replace").strip()

    def _cause_of_death(self, seconds: float) -> str:
        code = self._process.wait()
        if CANCELLED.is_set():
            raise KeyboardInterrupt
        if breach := self._watchdog.breach or self._watchdog.output_breach():
            return f"timed out after {seconds:.3g} seconds" if breach == "timed out" else breach
        # Both backends report a signal as a shell does.
        with suppress(ValueError):
            return f"crashed the Python process ({signal.Signals(-code if code < 0 else code - 128).name})"
        return f"ended the Python process with exit code {code}"

    def _stop(self) -> None:
        self._watchdog.stopped.set()
        self._watchdog.join()
        self._watchdog.kill()
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        with suppress(OSError), self._process:
            pass  # Leaving the block closes the pipes and reaps the process.


def _stage(job: Path, code: Files | Path, probes: Path) -> None:
    """Copy in all that the worker may see of the engine, the project and the submission."""
    engine, runtime = Path(rlgrade.__file__).parent, job / "runtime"
    sources = shutil.ignore_patterns("__pycache__")
    shutil.copytree(engine / "worker", runtime / "rlgrade" / "worker", ignore=sources)
    shutil.copy(engine / "__init__.py", runtime / "rlgrade")
    shutil.copytree(probes, runtime / "rlgrade_probes", ignore=sources)
    (job / "scratch").mkdir()
    for name, content in code.items() if isinstance(code, dict) else ():
        target = job / "submission" / name
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
