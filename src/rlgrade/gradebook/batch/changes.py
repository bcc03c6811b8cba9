"""Whether a stored result still stands, and how a new one differs from it."""

from rlbase.pages.figures import Row, Table
from rlgrade.results import Changes, Result

MAX_FILES_SHOWN = 30


def cause_of_change(old: Result, new: Result, same_seed: bool) -> str | None:
    """Why `old` does not answer for `new`'s files and grader. `same_seed` makes another seed a cause too."""
    if old.status == "error":
        return "the grader had failed"
    if old.files != new.files or ("refused" in (old.status, new.status) and old.problem != new.problem):
        return "other files were handed in"
    if old.grader != new.grader:
        return "the checks, their limits or their libraries changed"
    if old.sandbox == "none" != new.sandbox:
        return "it had run without a sandbox"
    return "the hidden inputs changed" if same_seed and old.seed != new.seed else None


def changes(old: Result, new: Result, other_cause: str = "the grader had failed") -> Changes:
    """`other_cause` is why it was graded again if nothing about it changed."""
    rows = [
        Row(cells=[what, before.replace("_", " "), now.replace("_", " ")])
        for what, now in _outcomes(new).items()
        if (before := _outcomes(old).get(what, "none")) != now
    ]
    files = [name for name in sorted(old.files | new.files) if old.files.get(name) != new.files.get(name)]
    for name in files[:MAX_FILES_SHOWN]:
        now = "removed" if name not in new.files else "changed" if name in old.files else "added"
        rows.append(Row(cells=[name, "", now]))
    table = Table(title="What changed", columns=["What", "Before", "Now"], rows=rows)
    digests = {name: criterion.digest for name, criterion in old.criteria.items()}
    cause = cause_of_change(old, new, True) or other_cause
    return Changes(since=old.graded_at, cause=cause, table=table, digests=digests)


def _outcomes(result: Result) -> dict[str, str]:
    outcomes: dict[str, str] = {criterion.title: criterion.verdict for criterion in result.criteria.values()}
    return outcomes | {f"Stage {stage.stage}": stage.status for stage in result.stages}
