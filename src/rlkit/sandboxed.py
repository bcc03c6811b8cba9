"""Each episode in a sandbox of its own, on this machine's cores or on a cluster."""

import json
import math
import sys
import threading
from collections.abc import Hashable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from typing import Any

from rlbase.errors import GraderError, UsageError
from rlbase.executors import other_versions, workers_at
from rlbase.sandbox.backends import Backend, Sandbox, choose
from rlbase.sandbox.health import with_retries
from rlbase.sandbox.limits import Limits
from rlkit.environments import Environment, runtime_archive, runtime_digest, versions
from rlkit.episode import NO_TIME_LIMIT, TASK
from rlkit.outcomes import EVERY_TRY, Finishing, Outcome, last_report, outcome_of
from rlkit.policy import Policy

START = "sys.path.insert(0, os.path.join(job, 'rlkit.zip')); from rlkit.episode import main; main(job)"


@dataclass(frozen=True)
class Allowance:
    """Of one episode."""

    cpus: int = 2
    memory_mb: int = 512
    seconds: float = 300.0

    def __post_init__(self) -> None:
        if not (self.cpus >= 1 and self.memory_mb >= 128 and 0 < self.seconds < math.inf):
            raise UsageError("An episode needs at least 1 CPU, 128 MB and a positive, finite number of seconds.")


@dataclass(frozen=True)
class Place:
    """Where episodes run. It has no bearing on their rewards."""

    jobs: int | None = None
    scheduler: str | None = None
    sandbox: Backend | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise UsageError("An evaluation needs at least 1 job.")


@dataclass
class Sandboxed:
    policy: Policy
    environment: Environment
    allowance: Allowance
    place: Place

    def outcomes(self, seeds: Iterable[tuple[int, int]]) -> Finishing:
        environment, place = self.environment, self.place
        terms = Terms(environment.libraries, _software(environment.libraries), place.sandbox)
        files = {f"policy/{name}": content for name, content in self.policy.files.items()}
        files |= {f"script/{name}": content for name, content in environment.contents.items()}
        # An event cannot travel, so what a cluster has started runs to its end.
        over = threading.Event()
        job = Job(terms, files, environment.settings, self.allowance, None if place.scheduler else over)
        if not place.scheduler:
            _sandbox(place.sandbox)
        waiting, running = iter(seeds), dict[Future[Outcome], int]()
        with ExitStack() as stack:
            say = partial(print, file=sys.stderr)
            workers = stack.enter_context(workers_at(place.scheduler, place.jobs, terms.why_unfit, say))
            stack.callback(over.set)
            shared_job, has_hinted = workers.share(job), False
            while True:
                # One more than can run, so that no core waits for us.
                for index, seed in islice(waiting, max(0, workers.width() + 1 - len(running))):
                    running[workers.executor.submit(Job.play, shared_job, seed)] = index
                if not running:
                    return
                for future in sorted(wait(running, return_when=FIRST_COMPLETED).done, key=running.__getitem__):
                    outcome = future.result()
                    if NO_TIME_LIMIT in outcome["detail"] and not has_hinted:  # Now, and not after hours of time-outs.
                        say(f"An episode timed out. {NO_TIME_LIMIT}")
                        has_hinted = True
                    try:
                        yield running.pop(future), outcome
                    except GeneratorExit:
                        for spare in running:
                            spare.cancel()
                        return


@dataclass(frozen=True)
class Terms:
    """What a machine needs, so that its rewards are those that the cache key stands for."""

    libraries: tuple[str, ...]
    versions: dict[str, str]
    backend: Backend | None

    def why_unfit(self) -> str | None:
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


class Job:
    """All that an evaluation's episodes have in common. On a cluster, it travels to each worker once."""

    def __init__(
        self,
        terms: Terms,
        files: dict[str, bytes],
        settings: dict[str, Any],
        allowance: Allowance,
        over: threading.Event | None,
    ) -> None:
        self.terms, self.files, self.settings, self.allowance, self.over = terms, files, settings, allowance, over

    def play(self, seed: int) -> Outcome:
        """One episode. A failure of the machine is retried, and is never an outcome."""
        if reason := self.terms.why_unfit():  # A worker can join after the first look.
            raise GraderError(f"A worker was refused. {reason}")
        sandbox = _sandbox(self.terms.backend)
        return with_retries(lambda: self._attempt(sandbox, seed), sandbox.backend) | {"sandbox": sandbox.backend}

    def _attempt(self, sandbox: Sandbox, seed: int) -> tuple[Outcome, set[Hashable]]:
        from rlbase.sandbox.once import run_once

        allowance = self.allowance
        files = self.files | {TASK: json.dumps([self.settings, seed]).encode(), "rlkit.zip": runtime_archive()}
        limits = Limits(memory_mb=allowance.memory_mb)
        ended = run_once(sandbox, START, files, limits, allowance.seconds, allowance.cpus, self.over)
        if not self.settings["script"] and (cause := (last_report(ended.output) or {}).get("unplayable")):
            raise UsageError(cause)
        outcome = outcome_of(ended.code, ended.output, ended.errors, ended.breach, allowance.seconds)
        may_be_an_accident = outcome["detail"].endswith(EVERY_TRY) or "No space left on device" in outcome["detail"]
        return outcome, {outcome["detail"]} if may_be_an_accident else set()
