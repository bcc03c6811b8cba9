"""What a learner waits for with each right variant: cold, with nothing changed, and after an edit."""

import ast
import random
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil

from benchmarks.meter import PROJECT, RUNS, SAMPLE, Cost, Floor, measure
from benchmarks.table import Row
from benchmarks.watching import watched
from rlbase.source import parse_python
from rlgrade.audit.variants import right_variants, solution_source
from rlgrade.course import MODEL, Project
from rlgrade.judge.collection import stage_checks


@dataclass
class Work:
    """One solution, in a folder and with a cache of its own."""

    project: Project
    source: str
    folder: Path
    floor: Floor
    edits: int = 0

    def __post_init__(self) -> None:
        self.file, self.cache = self.folder / "work" / MODEL, self.folder / "cache"
        self.command = (sys.executable, self.project.folder / "tests" / "check.py", "--implementation", self.file)
        self.file.parent.mkdir(parents=True)
        self.file.write_text(self.source, "utf-8")

    def check(self, stage: int | str = "all") -> Cost:
        return self.floor.relative(lambda: measure(*self.command, "--stage", stage, cache=self.cache))

    def edit(self, function: str) -> None:
        """Save the solution with a new, harmless statement in one function. What JAX compiles stays the same."""
        self.edits += 1
        tree = parse_python(self.source)
        for node in tree.body:
            if isinstance(node, ast.FunctionDef) and node.name == function:
                node.body.insert(0, parse_python(f"edited = {self.edits}").body[0])
        self.file.write_text(ast.unparse(tree), "utf-8")

    def watch(self, functions: list[str]) -> list[Cost]:
        """Edit each function under --watch, and return the time from each save to its result."""
        self.file.write_text(self.source, "utf-8")
        return watched(self.floor, self.command, self.cache, [partial(self.edit, function) for function in functions])


def rows(floor: Floor, folder: Path) -> Iterator[Row]:
    yield from _rows(floor, folder, PROJECT, (4.5, 8, 0.5, 2.5))


def new_project_rows(floor: Floor, folder: Path) -> Iterator[Row]:
    for name in ("deep-rl", "language-models"):
        yield from _rows(floor, folder / name, Project(PROJECT.course, name), (None,) * 4)


def _rows(floor: Floor, folder: Path, project: Project, targets: tuple[float | None, ...]) -> Iterator[Row]:
    solutions = [Work(project, solution_source(project), folder / str(number), floor) for number in range(RUNS)]
    works = [Work(project, source, folder / name, floor) for name, source in right_variants(project).items()]
    yield from _with_bound(f"{project.name}: all stages, cold", [work.check() for work in solutions], targets[0])
    yield from _with_bound("Each right variant, cold", [work.check() for work in works], targets[1])
    yield Row("Nothing changed", [work.check().wall for work in works], at_most=targets[2])
    every_stage, own_stage, under_watch = [], [], []
    stage_of, rng = _first_stages(project), random.Random(0)
    for work in works:
        defined = [node.name for node in parse_python(work.source).body if isinstance(node, ast.FunctionDef)]
        functions = [function for function in stage_of if function in defined]
        chosen = rng.sample(functions, min(SAMPLE, len(functions)))
        for function in chosen:
            work.edit(function)
            every_stage.append(work.check())
            work.edit(function)
            own_stage.append(work.check(stage_of[function]))
        under_watch += work.watch(chosen)
    yield from _with_bound("One function edited", every_stage, targets[3])
    yield Row("The same, under --watch", [cost.wall for cost in under_watch])
    yield Row("The same, checked up to the function's own stage", [cost.wall for cost in own_stage])


def _with_bound(what: str, costs: list[Cost], target: float | None) -> Iterator[Row]:
    """Yield the wait, and what it would be if the work were spread perfectly over the cores."""
    yield Row(what, [cost.wall for cost in costs], at_most=target)
    yield Row("Its CPU time, divided by the cores", [cost.cpu / (psutil.cpu_count() or 1) for cost in costs])


def _first_stages(project: Project) -> dict[str, int]:
    """Return the stage in which each function is first checked."""
    stages: dict[str, int] = {}
    for stage in range(1, len(project.settings.stages) + 1):
        for check in stage_checks(project, stage):
            stages.setdefault(check.subject.function, stage)
    return stages
