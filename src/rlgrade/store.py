"""The --out folder. A reader sees a file whole or not at all."""

import hashlib
import io
import json
import os
import time
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from rlgrade.errors import UsageError
from rlgrade.results import Batch, Decision, Result, Review, Summary, Versioned, explain, overall

Stored = TypeVar("Stored", bound=Versioned)


def write_atomically(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        error.filename = str(path)  # A full disk names no file, and the partial one would mean nothing.
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_zip(path: Path, files: dict[str, bytes]) -> None:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name, time.localtime()[:6])
            entry.external_attr = (0o100755 if files[name].startswith(b"#!") else 0o100644) << 16
            archive.writestr(entry, files[name], zipfile.ZIP_DEFLATED)
    write_atomically(path, content.getvalue())


def save(path: Path, content: Versioned) -> None:
    write_atomically(path, content.model_dump_json(indent=1) + "\n")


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


def save_batch(out: Path, batch: Batch) -> None:
    save(out / "batch.json", batch)


def save_result(out: Path, result: Result) -> None:
    save(out / "results" / f"{result.learner}.json", result)


def load_result(out: Path, learner: str, kind: type[Result] = Result) -> Result | None:
    file = out / "results" / f"{learner}.json"
    if not file.is_file():
        return None
    if (result := _load(file, kind)).learner != learner:
        raise UsageError(f"{file} is the result of {result.learner!r}. Give it that name, or move it away.")
    return result


def learners(out: Path) -> list[str]:
    return sorted(file.stem for file in (out / "results").glob("[!.]*.json"))


def load_results(out: Path, kind: type[Result] = Result) -> Iterator[Result]:
    return filter(None, (load_result(out, learner, kind) for learner in learners(out)))


def retire(out: Path, result: Result) -> None:
    """Keep a result that is about to be replaced."""
    if (earlier := last_retired(out, result.learner)) != result:
        number = _last_number(out, result.learner) + 1 if earlier else 1
        save(out / "history" / result.learner / f"{number}.json", result)


def last_retired(out: Path, learner: str) -> Result | None:
    number = _last_number(out, learner)
    return _load(out / "history" / learner / f"{number}.json", Result) if number else None


def _last_number(out: Path, learner: str) -> int:
    return max((int(f.stem) for f in (out / "history" / learner).glob("*.json") if f.stem.isdecimal()), default=0)


def kept_files(out: Path, learner: str, digests: dict[str, str]) -> Path:
    """Named after its contents, so that a resubmission never overwrites what was graded before."""
    name = hashlib.sha256(json.dumps(digests, sort_keys=True).encode()).hexdigest()[:16]
    return out / "files" / learner / f"{name}.zip"


def load_files(out: Path, result: Result) -> dict[str, bytes]:
    path = kept_files(out, result.learner, result.files)
    try:
        with zipfile.ZipFile(path) as archive:
            files = {name: archive.read(name) for name in result.files}
    except (OSError, KeyError, zipfile.BadZipFile, zlib.error) as error:
        raise UsageError(f"The graded files in {path} cannot be read: {error}") from None
    if changed := [name for name in files if hashlib.sha256(files[name]).hexdigest() != result.files[name]]:
        raise UsageError(f"{', '.join(changed)} in {path} is not what was graded: its digest differs.")
    return files


def load_review(out: Path, learner: str) -> Review:
    file = out / "reviews" / f"{learner}.json"
    return _load(file, Review) if file.exists() else Review()


def add_decision(out: Path, learner: str, decision: Decision) -> None:
    from filelock import FileLock

    with FileLock(out / ".review.lock"):
        save(out / "reviews" / f"{learner}.json", Review(decisions=[*load_review(out, learner).decisions, decision]))


def with_decisions(out: Path, result: Result) -> Result:
    """A copy for showing and exporting. A decision counts for as long as the evidence under it is the same."""
    criteria = {name: criterion.model_copy() for name, criterion in result.criteria.items()}
    for name, decision in {d.criterion: d for d in load_review(out, result.learner).decisions}.items():
        if criterion := criteria.get(name):
            criterion.decision = decision
            if criterion.reviewed and decision.verdict != criterion.verdict:
                criterion.verdict = decision.verdict
                criterion.next_step = "" if decision.verdict == "accept" else decision.comment
    return result.model_copy(update={"criteria": criteria, "overall": overall(criteria) if criteria else None})


def class_rows(out: Path) -> list[Result]:
    return [row for learner in learners(out) if (row := class_row(out, learner))]


def class_row(out: Path, learner: str) -> Result | None:
    summary = load_result(out, learner, Summary)
    return summary and with_decisions(out, summary)


def load_batch(out: Path) -> Batch:
    if not (out / "batch.json").is_file():
        raise UsageError(f"{out} holds no results. Give the --out folder of `rlgrade grade`.")
    return _load(out / "batch.json", Batch)


def _load(file: Path, kind: type[Stored]) -> Stored:
    try:
        return kind.model_validate_json(file.read_text("utf-8-sig", errors="replace"))
    except ValidationError as error:
        raise UsageError(f"{file} is damaged, or comes from a newer rlgrade: {explain(error)}") from None
