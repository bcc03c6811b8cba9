"""Playing each episode in a sandboxed process of its own, on this machine's cores or on a cluster."""

import json
import math
import sys
import threading
import weakref
from collections.abc import Hashable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from typing import Any

from rlbase.errors import GraderError, UsageError
from rlbase.executors import other_versions, workers_at
from rlbase.formats import printable
from rlbase.sandbox.backends import Backend, Sandbox, choose
from rlbase.sandbox.health import with_retries
from rlbase.sandbox.limits import Limits
from rlbase.sandbox.once import run_once
from rlbase.sandbox.warm import WarmSandbox, can_fork
from rlkit.evaluation.environments import Environment, versions
from rlkit.evaluation.episode import NO_TIME_LIMIT, TASK
from rlkit.evaluation.outcomes import EVERY_TRY, Outcome, OutcomeStream, last_report, outcome_of
from rlkit.evaluation.runtime import runtime_archive, runtime_digest
from rlkit.policy.format import Policy

# How the code that a sandbox runs begins. `job` is its folder.
START = "sys.path.insert(0, os.path.join(job, 'rlkit.zip')); from rlkit.evaluation.episode import main, serve"


@dataclass(frozen=True)
class Allowance:
    """The CPUs, memory and time that one episode may use."""

    cpus: int = 2
    memory_mb: int = 512
    seconds: float = 300.0

    def __post_init__(self) -> None:
        if not (self.cpus >= 1 and self.memory_mb >= 128 and 0 < self.seconds < math.inf):
            raise UsageError("An episode needs at least 1 CPU, 128 MB and a positive, finite number of seconds.")


@dataclass(frozen=True)
class Placement:
    """Where episodes run: in `jobs` local sandboxes at once, or on the Dask cluster at `scheduler`."""

    jobs: int | None = None
    scheduler: str | None = None
    sandbox: Backend | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise UsageError("An evaluation needs at least 1 job.")


@dataclass
class SandboxedRunner:
    """Plays each episode of a policy in a new sandboxed process, several at once."""

    policy: Policy
    environment: Environment
    allowance: Allowance
    placement: Placement

    def outcomes(self, seeds: Iterable[tuple[int, int]]) -> OutcomeStream:
        """Play each (index, seed), and yield (index, outcome) as it finishes. Closing the stream starts no more."""
        placement = self.placement
        cancelled = threading.Event()
        # An event cannot be sent to a cluster, so an episode that has started there runs to its end.
        job = self._job(None if placement.scheduler else cancelled)
        if not placement.scheduler:
            _sandbox(placement.sandbox)  # If no sandbox works here, say so before any episode starts.
        waiting = iter(seeds)
        running: dict[Future[Outcome], int] = {}
        has_hinted = False
        with ExitStack() as stack:
            stack.callback(job.close)
            say = partial(print, file=sys.stderr)
            why_unfit = job.requirements.why_unfit
            workers = stack.enter_context(workers_at(placement.scheduler, placement.jobs, why_unfit, say))
            stack.callback(cancelled.set)
            shared_job = workers.share(job)
            while True:
                room = max(0, workers.width() + 1 - len(running))  # One more than can run, so that no core idles.
                for index, seed in islice(waiting, room):
                    running[workers.executor.submit(EpisodeJob.play, shared_job, seed)] = index
                if not running:
                    return
                finished = wait(running, return_when=FIRST_COMPLETED).done
                for future in sorted(finished, key=running.__getitem__):
                    outcome = future.result()
                    if NO_TIME_LIMIT in outcome["detail"] and not has_hinted:  # At once, not after hours of time-outs.
                        say(f"An episode timed out. {NO_TIME_LIMIT}")
                        has_hinted = True
                    try:
                        yield running.pop(future), outcome
                    except GeneratorExit:
                        for unwanted in running:
                            unwanted.cancel()
                        return

    def _job(self, cancelled: threading.Event | None) -> "EpisodeJob":
        environment = self.environment
        libraries = (*environment.libraries, *self.policy.libraries)
        requirements = WorkerRequirements(libraries, _software(libraries), self.placement.sandbox)
        files = {f"policy/{name}": content for name, content in self.policy.files.items()}
        files |= {f"script/{name}": content for name, content in environment.contents.items()}
        preloaded = [*environment.preloaded, *self.policy.libraries]
        return EpisodeJob(requirements, files, environment.settings, self.allowance, cancelled, preloaded)


@dataclass(frozen=True)
class WorkerRequirements:
    """The software and the sandbox that a machine needs, so that its rewards match the cache key."""

    libraries: tuple[str, ...]
    versions: dict[str, str]
    backend: Backend | None

    def why_unfit(self) -> str | None:
        """Return why this machine does not meet the requirements, or None if it does."""
        try:
            _sandbox(self.backend)
            return other_versions(_software(self.libraries), self.versions)
        except UsageError as error:
            return str(error)


@cache
def _sandbox(backend: Backend | None) -> Sandbox:
    return Sandbox(choose(backend))


def _software(libraries: tuple[str, ...]) -> dict[str, str]:
    return versions(libraries) | {"rlkit": runtime_digest()}


class EpisodeJob:
    """All that an evaluation's episodes have in common. On a cluster, it is sent to each worker once."""

    def __init__(
        self,
        requirements: WorkerRequirements,
        files: dict[str, bytes],
        settings: dict[str, Any],
        allowance: Allowance,
        cancelled: threading.Event | None,
        preloaded: Sequence[str] = (),
    ) -> None:
        self.requirements = requirements
        self.files = files
        self.settings = settings
        self.allowance = allowance
        self.cancelled = cancelled
        self.preloaded = list(preloaded)
        self._idle: list[WarmSandbox] = []
        weakref.finalize(self, _close, self._idle)

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave the warm sandboxes behind when this is sent to another process."""
        return EpisodeJob, (self.requirements, self.files, self.settings, self.allowance, None, self.preloaded)

    def close(self) -> None:
        """End the warm sandboxes. On a cluster, that happens when the worker lets go of the job."""
        _close(self._idle)

    def play(self, seed: int) -> Outcome:
        """Play one episode. A failure of the machine is tried again, and never becomes an outcome."""
        warm = None
        with suppress(IndexError):
            warm = self._idle.pop()
        # A worker can join after the others were checked, and a new sandbox gets whatever is installed by then.
        if not (warm and warm.is_warm) and (reason := self.requirements.why_unfit()):
            raise GraderError(f"A worker was refused. {reason}")
        sandbox = _sandbox(self.requirements.backend)
        if warm is None and can_fork(sandbox):
            code = f"{START}; serve(job, {self.preloaded!r}, {sandbox.backend != 'none'})"
            warm = WarmSandbox(sandbox, code, self._files(None), self._limits, self.allowance.cpus)
        try:
            outcome = with_retries(lambda: self._attempt(sandbox, warm, seed), sandbox.backend)
        except BaseException:
            # A cluster's worker keeps the traceback, and with it this job, so nothing else would end these.
            if warm:
                warm.close()
            self.close()
            raise
        if warm:
            self._idle.append(warm)
        return outcome | {"sandbox": sandbox.backend}

    @property
    def _limits(self) -> Limits:
        return Limits(memory_mb=self.allowance.memory_mb)

    def _files(self, seed: int | None) -> dict[str, bytes]:
        return self.files | {TASK: json.dumps([self.settings, seed]).encode(), "rlkit.zip": runtime_archive()}

    def _attempt(self, sandbox: Sandbox, warm: WarmSandbox | None, seed: int) -> tuple[Outcome, set[Hashable]]:
        """Play once. Also returns any failure that the machine may have caused, which `with_retries` looks into."""
        seconds, cpus = self.allowance.seconds, self.allowance.cpus
        if warm:
            ended = warm.run(str(seed), seconds, self.cancelled)
        else:
            code = f"{START}; main(job)"
            ended = run_once(sandbox, code, self._files(seed), self._limits, seconds, cpus, self.cancelled)
        if not self.settings["script"]:
            report = last_report(ended.output) or {}
            if report.get("unplayable"):
                raise UsageError(printable(str(report["unplayable"])))
        outcome = outcome_of(ended.code, ended.output, ended.errors, ended.breach, seconds)
        may_be_an_accident = outcome["detail"].endswith(EVERY_TRY) or "No space left on device" in outcome["detail"]
        return outcome, {outcome["detail"]} if may_be_an_accident else set()


def _close(sandboxes: list[WarmSandbox]) -> None:
    with suppress(IndexError):  # Another thread may take the last one at any moment.
        while True:
            sandboxes.pop().close()
