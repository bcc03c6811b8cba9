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
        return Compared(name, after_edit, self._fresh(), checking.kept)

    def _fresh(self) -> list[StageResult]:
        with session_for(self.project, self.file) as session:
            run = Run(session, self.project.inputs(), Recorded(self.project))
            return list(run_stages(self.project, run, self.stages[-1]))

    def _check(self, source: str) -> tuple[Checking, list[StageResult]]:
        self.file.write_text(source, "utf-8")
        with session_for(self.project, self.file) as session:
            checking = Checking(self.project, session, Recorded(self.project), self.file, self.stages, fresh=False)
            return checking, list(checking.results())


def rows(_: Floor, folder: Path) -> Iterator[Row]:
    for project in _projects():
        found = _compare_each_variant(project, folder)
        wrong = [one.name for one in found if _verdicts(one.after_edit) != _verdicts(one.fresh)]
        what = f"{project.name}: of {len(found)} variants, a status or a mistake's name differs in {wrong}"
        yield Row(what, [len(wrong)], "", at_most=0)
        # Unseeded draws and memory addresses differ between any two runs, so these are listed for a person to read.
        reworded = [one.name for one in found if one.after_edit != one.fresh]
        yield Row(f"Any word differs in {reworded}", [len(reworded)], "")
        yield Row("The checks that were kept, on average", [statistics.mean(one.kept for one in found)], "")


def _projects() -> list[Project]:
    """Return the projects that RLGRADE_BENCH_PROJECTS names, or else all of them."""
    names = os.environ.get("RLGRADE_BENCH_PROJECTS", "").split()
    return [Project(PROJECT.course, name) for name in names] or list(projects(PROJECT.course))


def _compare_each_variant(project: Project, folder: Path) -> list[Compared]:
    """Check each wrong variant both ways, with one variant on each core."""
    os.environ[VARIABLE] = str(folder / "cache")
    variants, jobs = wrong_variants(project), jobs_for(None)
    free: queue.SimpleQueue[Learner] = queue.SimpleQueue()

    def in_a_free_folder(name: str) -> Compared:
        learner = free.get()
        try:
            return learner.compare(name, variants[name].source(project))
        finally:
            free.put(learner)

    with ThreadPoolExecutor(jobs) as threads:
        for learner in threads.map(lambda job: Learner(project, folder / f"{project.name}-{job}"), range(jobs)):
            free.put(learner)
        names = random.Random(0).sample(sorted(variants), min(SAMPLE, len(variants)))
        return list(threads.map(in_a_free_folder, names))


def _verdicts(stages: list[StageResult]) -> list[object]:
    """Return the statuses and the names of the mistakes, without the findings' words."""
    return [(stage.status, stage.checks, [finding.mistake for finding in stage.findings]) for stage in stages]
