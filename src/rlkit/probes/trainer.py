"""Running the user's trainer on one task, and watching what it sends."""

import os
import shlex
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import psutil

from rlbase.errors import UsageError
from rlbase.files import write_files
from rlbase.formats import printable
from rlbase.sandbox.processes import THREAD_VARIABLES, end_process
from rlbase.temporary import temporary_folder
from rlkit.probes.task import ENV_ID, LabelledTask
from rlkit.probes.trace import Trace

FIRST_LOOK = 1000  # Steps. A run is looked at here, and then each time that it has grown by a fifth.
POLL_SECONDS = 0.05
OUTPUT_LINES = 20


class TrainerError(UsageError):
    """The trainer crashed, hung or never stepped, which is no finding about how it learns."""

    def __init__(self, message: str, trace: Trace | None = None) -> None:
        super().__init__(message)
        self.trace = trace


class Cancelled(Exception):
    """The examination has ended, so this run is not needed."""


@dataclass
class Trainer:
    """A command with `{env}` in it, and perhaps `{steps}` and `{seed}`.

    It counts as hung after `patience` seconds without a step. Setting `cancelled` ends every run.
    """

    command: Sequence[str]
    patience: float = 60.0
    python_path: Sequence[str] = ()
    cancelled: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        if not any("{env}" in word for word in self.command):
            raise UsageError(
                "The trainer's command needs {env}, where the environment's id goes. For example:\n"
                "  rlgrade doctor -- python train.py --env-id {env} --total-timesteps {steps} --seed {seed}"
            )

    def run(self, labelled: LabelledTask, steps: int, seed: int, is_enough: Callable[[Trace], bool]) -> Trace:
        """Train on a task until the trainer ends or `is_enough` accepts the trace so far, and return the trace.

        Raises TrainerError if the trainer crashes, hangs or never steps.
        """
        if self.cancelled.is_set():
            raise Cancelled
        words = [_filled(word, env=ENV_ID, steps=steps, seed=seed) for word in self.command]
        output: deque[bytes] = deque(maxlen=OUTPUT_LINES)
        with temporary_folder() as folder:
            log = folder / "calls.bin"
            write_files(folder, {**labelled.files(log), log.name: b""})
            with _started(words, self._variables(folder), output) as process, log.open("rb") as calls:
                trace, problem = self._watch(process, calls, Trace.parse(labelled, steps, b""), is_enough)
        if problem:
            raise TrainerError(_explained(problem, trace, words, output), trace)
        return trace

    def _watch(
        self, process: "subprocess.Popen[bytes]", calls: IO[bytes], trace: Trace, is_enough: Callable[[Trace], bool]
    ) -> tuple[Trace, str | None]:
        """Follow the log, and return the trace with what went wrong, if anything did."""
        log, next_look, last_step_at = b"", FIRST_LOOK, time.monotonic()
        most_steps = 2 * trace.told_steps + 10_000  # For a trainer that is not told its steps, or ignores them.
        while not self.cancelled.wait(POLL_SECONDS):
            code, steps_before = process.poll(), len(trace.steps)
            if news := calls.read():
                log += news
                trace = Trace.parse(trace.labelled, trace.told_steps, log)
            # Looking at fixed counts of steps makes the result the same on a fast machine as on a slow one.
            while next_look <= len(trace.steps):
                so_far = trace.first_steps(next_look)
                if next_look >= most_steps or is_enough(so_far):
                    return so_far, None
                next_look = round(1.2 * next_look)
            if code:
                return trace, f"was ended by signal {-code}" if code < 0 else f"stopped with exit code {code}"
            if code == 0:
                return trace, None if len(trace.steps) else "ended"
            if len(trace.records) > 4 * most_steps + 4 * len(trace.steps):
                return trace, "kept calling the environment without playing episodes"
            if len(trace.steps) > steps_before:
                last_step_at = time.monotonic()
            elif time.monotonic() - last_step_at > self.patience:
                return trace, f"hung: it took no step for {self.patience:g} seconds (--patience allows more)"
        raise Cancelled

    def _variables(self, folder: Path) -> dict[str, str]:
        """Return the trainer's environment variables. Runs share the machine, so each gets one thread by default."""
        defaults = dict.fromkeys(THREAD_VARIABLES, "1") | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        path = [str(folder), *self.python_path, os.environ.get("PYTHONPATH", "")]
        ours = {"PYTHONPATH": os.pathsep.join(filter(None, path)), "PYTHONUNBUFFERED": "1", "TMPDIR": str(folder)}
        return defaults | dict(os.environ) | ours


def _filled(word: str, **values: object) -> str:
    """Replace our placeholders, and leave any other braces alone."""
    for name, value in values.items():
        word = word.replace(f"{{{name}}}", str(value))
    return word


@contextmanager
def _started(words: list[str], variables: dict[str, str], output: deque[bytes]) -> Iterator["subprocess.Popen[bytes]"]:
    """Start a command, keep its last lines in `output`, and afterwards end it with all that it started."""
    reading_end, writing_end = os.pipe()
    reader = threading.Thread(target=_keep_last_lines, args=(reading_end, output), daemon=True)
    reader.start()
    try:
        process = subprocess.Popen(
            words,
            stdin=subprocess.DEVNULL,
            stdout=writing_end,
            stderr=writing_end,
            env=variables,
            start_new_session=True,
        )
    except OSError as error:
        raise TrainerError(
            f"The trainer could not be started: {printable(words[0])}: {error.strerror}. "
            "Give the command as separate words after --, starting with the program, such as python."
        ) from error
    finally:
        os.close(writing_end)
    try:
        yield process
    finally:
        descendants = []
        with suppress(psutil.Error):
            descendants = psutil.Process(process.pid).children(recursive=True)
        end_process(process)
        for descendant in descendants:  # Some may have left the process group.
            with suppress(psutil.Error):
                descendant.kill()
        reader.join(timeout=2)


def _keep_last_lines(descriptor: int, output: deque[bytes]) -> None:
    with open(descriptor, "rb") as pipe:
        while line := pipe.readline(2000):
            output.append(line)


def _explained(problem: str, trace: Trace, words: list[str], output: deque[bytes]) -> str:
    """Return what went wrong, its likely cause, the command, and the end of the trainer's output."""
    if len(trace.steps):
        cause = f"It had taken {len(trace.steps):,} steps."
    elif len(trace.records):
        cause = (
            f"It made the environment and never stepped it. It may not take {trace.labelled.spaces()}: see --actions "
            f"and --observations. Or {trace.told_steps:,} steps may be less than one of its batches: see --steps."
        )
    else:
        cause = "It never made the environment. It has to pass {env} to gymnasium.make, and to keep PYTHONPATH."
    # A progress bar redraws its line after a carriage return, so only the last part of a line is kept.
    lines = [line.decode(errors="replace").rstrip().rpartition("\r")[2][:300] for line in list(output)]
    ending = "".join(f"\n  {printable(line)}" for line in lines)
    printed = f"The end of its output:{ending}" if lines else "It printed nothing."
    return f"The trainer {problem}. {cause}\nThe command was: {printable(shlex.join(words))}\n{printed}"
