"""What an instructor waits for. Each class is made of copies of one synthetic submission."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.meter import PROJECT, RLGRADE, RUNS, Cost, Floor, measure
from benchmarks.table import Row
from rlgrade.audit.variants import right_variants
from rlgrade.course import MODEL, SUBMISSION_FILES
from rlgrade.gradebook import store

CLASS_SIZE = 4
WHOLE = [PROJECT.model_submission / name for name in SUBMISSION_FILES]
CODE_ONLY = [PROJECT.model_submission / MODEL]
EMPTY = [PROJECT.template / MODEL]


def rows(floor: Floor, folder: Path) -> Iterator[Row]:
    two, one = [], []
    for _ in range(RUNS):
        two.append(graded(floor, folder, CODE_ONLY, jobs=2))
        one.append(graded(floor, folder, CODE_ONLY, jobs=1))
    whole = [graded(floor, folder, WHOLE, jobs=2) for _ in range(RUNS)]
    yield Row("Bulk, code only: CPU time a submission", [cost.cpu / CLASS_SIZE for cost in two], at_most=3.5)
    yield Row("Bulk, with the assessment and its report", [cost.cpu / CLASS_SIZE for cost in whole], at_most=8)
    yield Row("A worker's peak memory, with the assessment", [cost.worker_mb for cost in whole], "MB", at_most=450)
    gains = [alone.wall / both.wall for alone, both in zip(one, two, strict=True)]
    yield Row("Throughput of 2 jobs against 1", gains, "times", at_least=1.7)
    yield Row("Use of the cores by 2 jobs", [100 * cost.cpu / cost.wall / _cores() for cost in two], "%")


def variant_rows(floor: Floor, folder: Path) -> Iterator[Row]:
    """Grade two copies of each right variant's code, one on each core."""
    costs = {}
    for name, source in right_variants(PROJECT).items():
        (folder / MODEL).write_text(source, "utf-8")
        costs[name] = graded(floor, folder, [folder / MODEL], jobs=2, size=2).cpu / 2
        yield Row(f"Bulk, code only: CPU time for `{name}`", [costs[name]])
    yield Row("Bulk, code only: CPU time for each right variant", list(costs.values()), at_most=9)


def class_size_rows(floor: Floor, folder: Path) -> Iterator[Row]:
    small, large = ([_regraded(floor, folder, size) for _ in range(RUNS)] for size in (30, 300))
    yield Row("300 unchanged whole submissions again", [cost.wall for cost in large], at_most=3)
    growth = [many.own_mb / few.own_mb for few, many in zip(small, large, strict=True)]
    yield Row("The grader's own memory for those 300, against 30", growth, "times")
    # The cheaper the submissions, the more a cost that grows with the class would show.
    few, many = (graded(floor, folder, EMPTY, jobs=2, size=size) for size in (30, 300))
    yield Row("Time for 300 new, empty submissions, against 30", [many.wall / few.wall], "times", at_most=11)
    yield Row("The grader's own memory for those 300, against 30", [many.own_mb / few.own_mb], "times")


def graded(floor: Floor, folder: Path, files: list[Path], jobs: int, size: int = CLASS_SIZE) -> Cost:
    """With times in units of B."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        cost = floor.relative(lambda: grade_class(write_class(Path(scratch), files, size), jobs))
        for result in store.load_results(Path(scratch, "out")):
            passed = {stage.status for stage in result.stages} == {"not_implemented" if files == EMPTY else "pass"}
            if not passed or (result.overall == "accept") != (files == WHOLE):
                sys.exit(f"A benchmark's submission got another result than its own: {result.model_dump_json()}")
    return cost


def _regraded(floor: Floor, folder: Path, size: int) -> Cost:
    """One learner is graded, and the result copied for the others, which spares an hour of setting up."""
    if not (root := folder / f"class-of-{size}").exists():
        grade_class(write_class(root, WHOLE, 1), jobs=1)
        (result,) = store.load_results(out := root / "out")
        for learner in _learners(size)[1:]:
            store.save_result(out, result.model_copy(update=dict.fromkeys(("learner", "name", "lms_id"), learner)))
            shutil.copy(out / "reports" / f"{result.learner}.html", out / "reports" / f"{learner}.html")
            shutil.copytree(out / "files" / result.learner, out / "files" / learner)
        write_class(root, WHOLE, size)
    cost = floor.relative(lambda: grade_class(root, jobs=2))
    if f"{size} of the results still stood" not in cost.output:
        sys.exit(f"Unchanged submissions were graded again:\n{cost.output}")
    return cost


def write_class(root: Path, files: list[Path], size: int) -> Path:
    for learner in _learners(size):
        (root / "class" / learner).mkdir(parents=True, exist_ok=True)
        for file in files:
            shutil.copy(file, root / "class" / learner)
    return root


def _learners(size: int) -> list[str]:
    return [f"synthetic-{number:03}" for number in range(size)]


def grade_class(root: Path, jobs: int) -> Cost:
    flags = ("--project", PROJECT.name, "--out", root / "out", "--jobs", jobs, "--sandbox", "bubblewrap")
    return measure(RLGRADE, "grade", root / "class", *flags, "--seed", "bench", memory=True)


def _cores() -> int:
    return psutil.cpu_count() or 1
