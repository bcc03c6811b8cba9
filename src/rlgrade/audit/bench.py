"""Running the stage checks on many of the course's own solutions. Being trusted, they share a worker and a cache."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

from rlbase.sandbox import cache
from rlbase.sandbox.limits import MB
from rlbase.temporary import temporary_folder
from rlgrade.course import Project
from rlgrade.grading.grader import hidden_inputs
from rlgrade.judge.answers import Live, Recorded
from rlgrade.judge.check import Run
from rlgrade.judge.session import Session, SessionPool
from rlgrade.judge.stages import run_stages
from rlgrade.results import StageResult

# Compiled programs pile up in a worker. Past this share of the memory limit, they could fail the next run.
CROWDED = 1 / 3


class Bench(Session):
    """A session that checks one model after another in the same worker, to save starting its libraries for each."""

    def __init__(self, project: Project, folder: Path) -> None:
        super().__init__(folder, project.probes, project.settings.limits)
        self.project, self.folder, self.models = project, folder, 0
        self.recorded = Recorded(project)

    def use(self, source: str) -> Self:
        """Make this code the model that is checked next."""
        self.models += 1
        self.model, self._loaded = f"model_{self.models}.py", None
        (self.folder / self.model).write_text(source, "utf-8")
        return self

    @contextmanager
    def alone(self, source: str) -> Iterator[None]:
        """Use this code in a worker of its own, since it may change a library's settings."""
        self.close()
        self.use(source)
        try:
            yield
        finally:
            self.close()

    def inputs(self, seed: str | None) -> Run[Any]:
        """Return a run with the hidden inputs of `seed`, or with the public ones."""
        if seed is None:
            return Run(self, self.project.inputs(), self.recorded)
        return Run(self, hidden_inputs(self.project, seed), Live(self.project))

    def stages(self, seed: str | None, first: int = 1, only: set[str] | None = None) -> Iterator[StageResult]:
        """Yield the model's result at each stage from `first` on, for all functions or for those in `only`."""
        if self._worker and self._worker.memory > CROWDED * self.limits.memory_mb * MB:
            self.close()
        self._spent, self._received = 0, 0  # Each run has a whole submission's allowance.
        return run_stages(self.project, self.inputs(seed), len(self.project.settings.stages), first, only)

    def first_not_passed(self, seed: str | None, first: int = 1, only: set[str] | None = None) -> StageResult | None:
        """Return the first stage that the model does not pass, or None if it passes them all."""
        return next((stage for stage in self.stages(seed, first, only) if stage.status != "pass"), None)


Benches = SessionPool[Bench]


@contextmanager
def benches(project: Project, jobs: int) -> Iterator[Benches]:
    """Open a pool of `jobs` benches, which share a cache of compiled programs."""
    with ExitStack() as stack:
        scratch = stack.enter_context(temporary_folder())
        if cache.VARIABLE not in os.environ:
            os.environ[cache.VARIABLE] = str(scratch)
            stack.callback(os.environ.pop, cache.VARIABLE)
        yield Benches([stack.enter_context(Bench(project, Path(tempfile.mkdtemp(dir=scratch)))) for _ in range(jobs)])
