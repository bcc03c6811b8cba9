"""Reading a whole graded folder, so that a damaged or missing file is named and costs no other learner anything."""

from collections.abc import Collection
from pathlib import Path

from rlgrade.gradebook import store
from rlgrade.results import Batch, Result, Summary


def read_rows(out: Path, batch: Batch) -> tuple[list[Result], list[str]]:
    """Return a row for each learner with their decisions applied, and a line for each damaged or missing file.

    A learner whose files cannot be read gets a row with the status `error`.
    """
    rows, problems = [], []
    for learner in expected_learners(out):
        try:
            rows.append(read_learner(out, batch, learner, Summary))
        except store.Damaged as damage:
            rows.append(damaged_row(batch, learner, str(damage)))
            problems.append(str(damage))
    return rows, problems


def expected_learners(out: Path) -> list[str]:
    """Return everyone with a result, and everyone whose report shows that they had one."""
    with_reports = {file.stem for file in (out / "reports").glob("[!.]*.html")}
    return sorted(with_reports.union(store.learners(out)))


def read_learner(out: Path, batch: Batch, learner: str, kind: type[Result] = Result) -> Result:
    """Return one learner's result with their decisions applied. Raises Damaged, with the way to mend it."""
    file = store.result_file(out, learner)
    if (result := store.load_result(out, learner, kind)) is None:
        drop = f"To drop this learner instead, delete {out / 'reports' / learner}.html too."
        raise store.Damaged(f"{file} is missing. {store.MEND_RESULT} {drop}")
    require_parts(out, result, batch.criteria, len(batch.rubric.stages) if batch.rubric else None)
    for decision in store.load_review(out, learner).decisions:
        if decision.criterion not in batch.criteria:
            about = f"a decision on {decision.criterion!r}, which is none of {', '.join(batch.criteria)}"
            raise store.Damaged(f"{store.review_file(out, learner)} has {about}. {store.MEND_REVIEW}")
    return store.with_decisions(out, result)


def require_parts(out: Path, result: Result, criteria: Collection[str], stage_count: int | None) -> None:
    """Raise Damaged unless a stored result has these criteria and, if their number is known, every stage."""
    if result.status == "error":
        return
    file = store.result_file(out, result.learner)
    if set(result.criteria) != set(criteria):
        found, wanted = ", ".join(result.criteria) or "none", ", ".join(criteria)
        raise store.Damaged(f"{file} has the criteria {found}, and the class has {wanted}. {store.MEND_RESULT}")
    if stage_count is None:
        return
    numbers = [stage.stage for stage in result.stages]
    expected = list(range(1, stage_count + 1)) if result.status == "graded" else []
    if numbers != expected:
        raise store.Damaged(f"{file} has the stages {numbers}, and should have {expected}. {store.MEND_RESULT}")


def damaged_row(batch: Batch, learner: str, problem: str) -> Result:
    """Return what the class page shows in place of a learner whose files cannot be read."""
    return Result(
        project=batch.project,
        title=batch.title,
        learner=learner,
        name=learner,
        status="error",
        problem=problem,
        sandbox="",
        graded_at="",
    )
