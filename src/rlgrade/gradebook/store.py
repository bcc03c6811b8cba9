"""The --out folder. A reader sees a file whole or not at all."""

import hashlib
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from rlbase.errors import UsageError
from rlbase.files import save
from rlbase.formats import explain
from rlbase.pages.figures import Row
from rlgrade.results import Batch, Decision, Result, Review, Summary, overall

Stored = TypeVar("Stored", bound=BaseModel)
MEND_RESULT = "Run `rlgrade grade` again on a download that holds this learner, which makes a new result."
MEND_REVIEW = "Correct the file, or delete it and review this learner again."
MEND_BATCH = "Restore it from a backup, or delete it and run `rlgrade grade` again with the roster. Results are kept."


class Damaged(UsageError):
    """A stored file cannot be used. The text names it, and says how to mend it."""


@contextmanager
def exclusive(out: Path, project: str) -> Iterator[Batch | None]:
    """Hold `out` against other graders, and give its batch so far. The lock cannot outlive the process."""
    from filelock import FileLock, Timeout

    lock = FileLock(out / ".grading.lock", blocking=False)
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise UsageError(f"Another grader is working in {out}. Wait for it, or choose another folder.") from None
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise UsageError(f"Results cannot be written to {out}: {error.strerror}.") from None
    try:
        batch = load_batch(out) if (out / "batch.json").exists() else None
        if batch and batch.project != project:
            raise UsageError(f"{out} holds results of {batch.project}. Choose another folder for {project}.")
        for folder in ("results", "history/*", "files/*"):
            for left_by_a_kill in out.glob(f"{folder}/.*.partial"):
                left_by_a_kill.unlink()
        yield batch
    finally:
        lock.release()


@contextmanager
def writing(out: Path) -> Iterator[None]:
    """Take a turn at writing decisions and pages, so that no page is made from what someone else is replacing."""
    from filelock import FileLock

    with FileLock(out.resolve() / ".review.lock", is_singleton=True):  # One thread may take it twice.
        yield


def result_file(out: Path, learner: str) -> Path:
    return out / "results" / f"{learner}.json"


def review_file(out: Path, learner: str) -> Path:
    return out / "reviews" / f"{learner}.json"


def save_batch(out: Path, batch: Batch) -> None:
    save(out / "batch.json", batch.model_copy(update={"version": 2}))


def save_result(out: Path, result: Result) -> None:
    save(result_file(out, result.learner), result)


def load_result(out: Path, learner: str, kind: type[Result] = Result) -> Result | None:
    file = result_file(out, learner)
    if not file.is_file():
        return None
    if (result := _load(file, kind, MEND_RESULT)).learner != learner:
        raise Damaged(f"{file} is the result of {result.learner!r}. Give it that name, or move it away.")
    if result.version == 1:
        from rlgrade.gradebook.migrations import complete_version_1

        whole = _load(file, Result, MEND_RESULT)
        complete_version_1(whole)
        return kind.model_validate(whole.model_dump())
    return result


def set_aside(out: Path, learner: str) -> Path:
    """Move a damaged result into the learner's history, where nothing reads it. Returns its new place."""
    file = result_file(out, learner)
    kept = out / "history" / learner / f"damaged-{hashlib.sha256(file.read_bytes()).hexdigest()[:8]}.json"
    kept.parent.mkdir(parents=True, exist_ok=True)
    return file.replace(kept)


def learners(out: Path) -> list[str]:
    return sorted(file.stem for file in (out / "results").glob("[!.]*.json"))


def load_results(out: Path, kind: type[Result] = Result) -> Iterator[Result]:
    return filter(None, (load_result(out, learner, kind) for learner in learners(out)))


def retire(out: Path, result: Result) -> None:
    """Keep a result that is about to be replaced."""
    if last_retired(out, result.learner) != result:
        save(out / "history" / result.learner / f"{_last_number(out, result.learner) + 1}.json", result)


def last_retired(out: Path, learner: str) -> Result | None:
    """None if there is none, or if it is damaged: no grade rests on it."""
    with suppress(Damaged):
        if number := _last_number(out, learner):
            return _load(out / "history" / learner / f"{number}.json", Result, "")
    return None


def _last_number(out: Path, learner: str) -> int:
    return max((int(f.stem) for f in (out / "history" / learner).glob("*.json") if f.stem.isdecimal()), default=0)


def kept_files(out: Path, learner: str, digests: dict[str, str]) -> Path:
    """Named after its contents, so that a resubmission never overwrites what was graded before."""
    name = hashlib.sha256(json.dumps(digests, sort_keys=True).encode()).hexdigest()[:16]
    return out / "files" / learner / f"{name}.zip"


def load_files(out: Path, result: Result) -> dict[str, bytes]:
    path = kept_files(out, result.learner, result.files)
    mend = "Run `rlgrade grade` again on the same download, which writes them anew."
    try:
        with zipfile.ZipFile(path) as archive:
            files = {name: archive.read(name) for name in result.files}
    except Exception as error:  # A damaged zip raises nearly anything.
        raise Damaged(f"The graded files in {path} cannot be read: {error}. {mend}") from None
    if changed := [name for name in files if hashlib.sha256(files[name]).hexdigest() != result.files[name]]:
        raise Damaged(f"{', '.join(changed)} in {path} is not what was graded: its digest differs. {mend}")
    return files


def load_review(out: Path, learner: str) -> Review:
    file = review_file(out, learner)
    if not file.exists():
        return Review()
    if "decisions" not in (review := _load(file, Review, MEND_REVIEW)).model_fields_set:
        raise Damaged(f"{file} is damaged: decisions: is missing. {MEND_REVIEW}")
    return review


def add_decision(out: Path, learner: str, decision: Decision) -> None:
    with writing(out):
        save(review_file(out, learner), Review(decisions=[*load_review(out, learner).decisions, decision]))


def with_decisions(out: Path, result: Result) -> Result:
    """A copy for showing and exporting. A decision counts for as long as the evidence under it is the same."""
    criteria = {name: criterion.model_copy() for name, criterion in result.criteria.items()}
    for name, decision in {d.criterion: d for d in load_review(out, result.learner).decisions}.items():
        if criterion := criteria.get(name):
            criterion.decision = decision
            if criterion.reviewed and decision.verdict != criterion.verdict:
                criterion.verdict = decision.verdict
                criterion.next_step = "" if decision.verdict == "accept" else decision.comment
    shown = result.model_copy(update={"criteria": criteria, "overall": overall(criteria) if criteria else None})
    _list_lapsed_decisions(shown)
    return shown


def _list_lapsed_decisions(result: Result) -> None:
    """Add to what changed since the last grading each override that counted then, and no longer does."""
    if not result.changes:
        return
    result.changes = result.changes.model_copy(deep=True)
    for name, criterion in result.criteria.items():
        if not (decision := criterion.decision) or not criterion.flagged:
            continue
        if result.changes.digests.get(name, decision.evidence) != decision.evidence:
            continue  # It had lapsed before the last grading.
        if decision.verdict != decision.machine_verdict or decision.share is not None:
            what = f"{criterion.title}, as decided by {decision.reviewer}"
            now = f"lapsed, because the evidence changed: {criterion.verdict.replace('_', ' ')}"
            result.changes.table.rows.append(Row(cells=[what, decision.verdict.replace("_", " "), now]))


def class_rows(out: Path) -> list[Result]:
    return [row for learner in learners(out) if (row := class_row(out, learner))]


def class_row(out: Path, learner: str) -> Result | None:
    summary = load_result(out, learner, Summary)
    return summary and with_decisions(out, summary)


def load_batch(out: Path) -> Batch:
    if not (out / "batch.json").is_file():
        raise UsageError(f"{out} holds no results. Give the --out folder of `rlgrade grade`.")
    batch = _load(out / "batch.json", Batch, MEND_BATCH)
    if batch.version == 1:  # Its points stay what they were, until the instructor switches.
        batch.point_options.scheme = "verdicts"
    return batch


def _load(file: Path, kind: type[Stored], mend: str) -> Stored:
    try:
        return kind.model_validate_json(file.read_text("utf-8-sig"))
    except ValueError as error:
        cause = explain(error) if isinstance(error, ValidationError) else "it is not UTF-8"
        raise Damaged(f"{file} is damaged, or comes from a newer rlgrade: {cause}. {mend}") from None
