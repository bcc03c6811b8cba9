"""That kept passes change no result: the solution is edited into each wrong variant, and checked both ways."""

import os
import queue
import random
import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks.meter import PROJECT, SAMPLE, Floor
from benchmarks.table import Row
from rlbase.executors import jobs_for
from rlbase.sandbox.cache import VARIABLE
from rlgrade.audit.variants import solution_source, wrong_variants
from rlgrade.course import MODEL, Project, projects
from rlgrade.judge.answers import Recorded
from rlgrade.judge.check import Run
from rlgrade.judge.stages import run_stages
from rlgrade.learner.checking import Checking
from rlgrade.learner.commands import session_for
from rlgrade.results import StageResult


class Compared(NamedTuple):
    """One variant's results after the solution's run and in a run as in grading, and how many checks were kept."""

    name: str
    after_edit: list[StageResult]
    fresh: list[StageResult]
    kept: int


class Learner:
    """A folder in which the solution has passed, and to which it returns before each edit."""

    def __init__(self, project: Project, folder: Path) -> None:
        self.project, self.file = project, folder / MODEL
        self.stages = range(1, len(project.settings.stages) + 1)
        folder.mkdir()
        checking, results = self._check(solution_source(project))
        assert checking.passes and {stage.status for stage in results} == {"pass"}
        self.store = checking.passes.store
        self.solutions_passes = self.store.read()

    def compare(self, name: str, source: str) -> Compared:
        self.store.write(self.solutions_passes)
        checking, after_edit = self._check(source)
        with session_for(self.project, self.file) as session:
            run = Run(session, self.project.inputs(), Recorded(self.project))
            fresh = list(run_stages(self.project, run, self.stages[-1]))
        return Compared(name, after_edit, fresh, checking.kept)

    def _check(self, source: str) -> tuple[Checking, list[StageResult]]:
        self.file.write_text(source, "utf-8")
        with session_for(self.project, self.file) as session:
            checking = Checking(self.project, session, Recorded(self.project), self.file, self.stages, fresh=False)
            return checking, list(checking.results())


def rows(_: Floor, folder: Path) -> Iterator[Row]:
    os.environ[VARIABLE] = str(folder / "cache")
    for project in projects(PROJECT.course):
        found = list(compare_variants(project, folder))
        for what, differs in (("a check's status or a mistake's name", _verdicts_differ), ("any word", _texts_differ)):
            names = [one.name for one in found if differs(one)]
            yield Row(
                f"{project.name}: of {len(found)} variants, those in which {what} differs {names}", [len(names)], ""
            )
        yield Row("The checks that were kept, on average", [statistics.mean(one.kept for one in found)], "")


def compare_variants(project: Project, folder: Path) -> Iterator[Compared]:
    """Compare both runs for each of a project's wrong variants, with one variant on each core."""
    variants, jobs = wrong_variants(project), jobs_for(None)
    free: queue.SimpleQueue[Learner] = queue.SimpleQueue()

    def compare(name: str) -> Compared:
        learner = free.get()
        try:
            return learner.compare(name, variants[name].source(project))
        finally:
            free.put(learner)

    with ThreadPoolExecutor(jobs) as threads:
        for learner in threads.map(lambda job: Learner(project, folder / f"{project.name}-{job}"), range(jobs)):
            free.put(learner)
        yield from threads.map(compare, random.Random(0).sample(sorted(variants), min(SAMPLE, len(variants))))


def _verdicts_differ(one: Compared) -> bool:
    def verdicts(stages: list[StageResult]) -> list[object]:
        return [(stage.status, stage.checks, [finding.mistake for finding in stage.findings]) for stage in stages]

    return verdicts(one.after_edit) != verdicts(one.fresh)


def _texts_differ(one: Compared) -> bool:
    """A variant that draws from an unseeded generator has other numbers in its findings on every run."""
    return one.after_edit != one.fresh
