"""The --out folder. A reader sees a file whole or not at all."""

import io
import os
import time
import uuid
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from rlgrade.errors import UsageError
from rlgrade.results import Batch, Result, Versioned, explain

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
    finally:
        partial.unlink(missing_ok=True)


def write_zip(path: Path, files: dict[str, bytes]) -> None:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name, time.localtime()[:6])
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, files[name], zipfile.ZIP_DEFLATED)
    write_atomically(path, content.getvalue())


def save(path: Path, content: Versioned) -> None:
    write_atomically(path, content.model_dump_json(indent=1) + "\n")


def save_result(out: Path, result: Result) -> None:
    save(out / "results" / f"{result.learner}.json", result)


def save_batch(out: Path, batch: Batch) -> None:
    if (out / "batch.json").exists() and (other := load_batch(out).project) != batch.project:
        raise UsageError(f"{out} holds results of {other}. Choose another folder for {batch.project}.")
    try:
        save(out / "batch.json", batch)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise UsageError(f"Results cannot be written to {out}: {error.strerror}.") from None


def load_batch(out: Path) -> Batch:
    if not (out / "batch.json").is_file():
        raise UsageError(f"{out} holds no results. Give the --out folder of `rlgrade grade`.")
    return _load(out / "batch.json", Batch)


def load_results(out: Path) -> Iterator[Result]:
    for file in sorted((out / "results").glob("[!.]*.json")):
        result = _load(file, Result)
        if result.learner != file.stem:
            raise UsageError(f"{file} is the result of {result.learner!r}. Give it that name, or move it away.")
        yield result


def _load(file: Path, kind: type[Stored]) -> Stored:
    try:
        return kind.model_validate_json(file.read_text("utf-8-sig", errors="replace"))
    except ValidationError as error:
        raise UsageError(f"{file} is damaged, or comes from a newer rlgrade: {explain(error)}") from None
