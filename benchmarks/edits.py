"""What keeping passes saves after an edit, and that it never changes a result."""

import ast
import os
import random
import statistics
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.meter import PROJECT, RUNS, Floor, measure
from benchmarks.table import Row
from rlbase.executors import jobs_for
from rlbase.sandbox.cache import VARIABLE
from rlbase.source import parse_python
from rlgrade.audit.variants import right_variants, solution_source, wrong_variants
from rlgrade.course import MODEL, Project, projects
from rlgrade.judge.answers import Recorded
from rlgrade.judge.check import Run
from rlgrade.judge.collection import all_checks
from rlgrade.judge.stages import run_stages
from rlgrade.learner.checking import Checking
from rlgrade.learner.commands import session_for

# Set this to try only so many wrong variants of each project, or functions of each right one.
SAMPLE = int(os.environ.get("RLGRADE_BENCH_SAMPLE", "1000"))


def edit_rows(floor: Floor, folder: Path) -> Iterator[Row]:
    yield from _edit_rows(floor, folder, PROJECT, (4.5, 8, 0.5, 2.5))


def new_project_rows(floor: Floor, folder: Path) -> Iterator[Row]:
    for name in ("deep-rl", "language-models"):
        yield from _edit_rows(floor, folder, Project(PROJECT.course, name), (None,) * 4)


def _edit_rows(floor: Floor, folder: Path, project: Project, targets: tuple[float | None, ...]) -> Iterator[Row]:
    def check(name: str, source: str) -> float:
        work = folder / project.name / name
        work.mkdir(parents=True, exist_ok=True)
        (work / MODEL).write_text(source, "utf-8")
        command = (sys.executable, project.folder / "tests" / "check.py", "--implementation", work / MODEL)
        return floor.relative(lambda: measure(*command, cache=folder / f"{project.name}-{name}-cache")).wall

    solution, variants = solution_source(project), right_variants(project)
    cold = [check(f"solution-{number}", solution) for number in range(RUNS)]
    yield Row(f"{project.name}: all stages, cold: the model solution", cold, at_most=targets[0])
    yield Row("Each right variant", [check(*variant) for variant in variants.items()], at_most=targets[1])
    yield Row("Nothing changed", [check(*variant) for variant in variants.items()], at_most=targets[2])
    functions = list(dict.fromkeys(one.subject.function for one in all_checks(project)))
    edits, rng = [], random.Random(0)
    for name, source in variants.items():
        defined = [node.name for node in parse_python(source).body if isinstance(node, ast.FunctionDef)]
        chosen = [function for function in functions if function in defined]
        edits += [check(name, _edited(source, one)) for one in rng.sample(chosen, min(SAMPLE, len(chosen)))]
    yield Row("One function edited, over functions and right variants", edits, at_most=targets[3])


def _edited(source: str, function: str) -> str:
    """Return the code with a harmless statement more in one function. What JAX compiles stays the same."""
    tree = parse_python(source)
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and node.name == function:
            node.body.insert(0, parse_python("edited = True").body[0])
    return ast.unparse(tree)


def equality_rows(_: Floor, folder: Path) -> Iterator[Row]:
    """Edit the solution into each wrong variant, and compare with what grading's own run of the stages gives."""
    os.environ[VARIABLE] = str(folder / "cache")
    for project in projects(PROJECT.course):
        variants = wrong_variants(project)
        names = random.Random(0).sample(sorted(variants), min(SAMPLE, len(variants)))
        jobs = jobs_for(None)
        with ThreadPoolExecutor(jobs) as threads:
            shares = [names[start::jobs] for start in range(jobs)]
            found = [one for some in threads.map(partial(_compare, project, folder), shares) for one in some]
        different = [name for name, is_same, _ in found if not is_same]
        what = f"{project.name}: of {len(found)} wrong variants, those with another result {different or ''}"
        yield Row(what, [len(different)], "", at_most=0)
        yield Row("The checks that were kept, on average", [statistics.mean(kept for _, _, kept in found)], "")


def _compare(project: Project, folder: Path, names: list[str]) -> list[tuple[str, bool, int]]:
    """Return each variant's name, whether both runs agree on it, and how many checks were kept."""
    file = folder / f"{project.name}-{names[0]}" / MODEL
    file.parent.mkdir()
    stages, variants = range(1, len(project.settings.stages) + 1), wrong_variants(project)

    def with_store(source: str) -> tuple[list[object], int]:
        file.write_text(source, "utf-8")
        with session_for(project, file) as session:
            checking = Checking(project, session, Recorded(project), file, stages, fresh=False)
            return list(checking.results()), checking.kept

    found = []
    for name in names:
        with_store(solution_source(project))
        results, kept = with_store(variants[name].source(project))
        with session_for(project, file) as session:
            fresh = list(run_stages(project, Run(session, project.inputs(), Recorded(project)), stages[-1]))
        found.append((name, results == fresh, kept))
    return found
