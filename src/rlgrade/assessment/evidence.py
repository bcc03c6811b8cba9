"""evidence.json: each task's results, with what they were made from."""

import hashlib
import json
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from rlbase.files import Files
from rlbase.formats import Versioned, explain
from rlgrade.assessment.code_digest import code_digest
from rlgrade.course import ASSESSMENT, EVIDENCE, MODEL, PROTOCOL
from rlgrade.judge.failure import Failure, show
from rlgrade.notebooks.extraction import SEPARATOR
from rlgrade.worker.wire import parse_json

REPEAT_TOLERANCE = 1e-6


class Entry(BaseModel):
    made_at: str
    git_commit: str | None = None
    sources: dict[str, str]
    # The same files' digests without comments and layout. Evidence that lacks them is held to `sources`.
    code: dict[str, str | None] = {}
    protocol: str
    environment: dict[str, str]
    prediction: str
    conditions: dict[str, Any]
    evidence: Any
    # For `pack`, which runs nothing. Grading never reads it.
    inconsistent_in_preview: bool = False

    def changes(self, files: Files, protocol: str) -> list[str]:
        """The files that are no longer what this entry was made from."""
        return self.changed_code(files) + ([PROTOCOL] if protocol != self.protocol else [])

    def changed_code(self, files: Files) -> list[str]:
        names = dict.fromkeys([MODEL, ASSESSMENT, *self.sources])
        return [name for name in names if name not in files or not self.was_made_from(name, files[name])]

    def was_made_from(self, name: str, source: bytes) -> bool:
        if source_digest(source) == self.sources.get(name):
            return True
        return self.code.get(name) is not None and code_digest(source) == self.code[name]

    def provenance(self) -> dict[str, str]:
        digests = {f"digest of {name}": digest[:16] for name, digest in list(self.sources.items())[:20]}
        made = {"made at": self.made_at, "git commit": self.git_commit or "none"}
        environment = dict(list(self.environment.items())[:20])
        return made | environment | digests | {f"digest of its table in {PROTOCOL}": self.protocol[:16]}


class EvidenceFile(Versioned):
    """Entries stay raw until they are needed, so that damage to one costs only its own criterion."""

    project: str
    tasks: dict[str, Any] = Field(default_factory=dict)

    def entry(self, task: str) -> Entry | None:
        try:
            return Entry.model_validate(self.tasks[task]) if task in self.tasks else None
        except ValidationError as error:
            raise Failure(f"{EVIDENCE} is damaged: {explain(error, f'tasks.{task}')}.") from None

    def text(self) -> str:
        """A line to each part of each task: readable, and without a line for every number."""
        tasks = []
        for task, entry in self.tasks.items():
            parts = entry.items() if isinstance(entry, dict) else ()
            lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in parts)
            tasks.append(f" {json.dumps(task)}: {{\n{lines}\n }}")
        head = f'"schema": {self.version}, "project": {json.dumps(self.project)}'
        return "{" + head + ', "tasks": {\n' + ",\n".join(tasks) + "\n}}\n"


def read_evidence(files: Files, project: str) -> EvidenceFile:
    if EVIDENCE not in files:
        return EvidenceFile(project=project)
    try:
        evidence = EvidenceFile.model_validate(parse_json(files[EVIDENCE]))
    except ValueError as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise Failure(f"{EVIDENCE} cannot be read: {cause}.") from None
    if evidence.project != project:
        raise Failure(f"{EVIDENCE} was made for another project than {project}.")
    return evidence


def source_digest(source: bytes) -> str:
    """Blind to what editors and version control change unasked: a BOM, line endings, trailing blanks."""
    parts = set(source.removeprefix(b"\xef\xbb\xbf").split(SEPARATOR.encode()))
    texts = sorted(b"\n".join(line.rstrip() for line in part.strip().splitlines()) for part in parts)
    return hashlib.sha256(b"\n".join(texts)).hexdigest()


def difference(stored: Any, fresh: Any, place: str = "evidence") -> tuple[str, str, str] | None:
    """The first place at which two pieces of evidence disagree, and what each holds there."""
    if isinstance(stored, dict) and isinstance(fresh, dict) and stored.keys() == fresh.keys():
        return next(filter(None, (difference(stored[key], fresh[key], f"{place}.{key}") for key in stored)), None)
    if stored == fresh:
        return None
    if isinstance(stored, list) and isinstance(fresh, list) and len(stored) == len(fresh):
        pairs = enumerate(zip(stored, fresh, strict=True))
        return next(filter(None, (difference(a, b, f"{place}[{index}]") for index, (a, b) in pairs)), None)
    numbers = isinstance(stored, float) and isinstance(fresh, float)
    if numbers and np.isclose(stored, fresh, REPEAT_TOLERANCE, REPEAT_TOLERANCE, equal_nan=True):
        return None
    return place, show(stored)[:200], show(fresh)[:200]
