"""Where expected values come from: the live oracle for grading, or a recording of it for public checks."""

import json
from functools import lru_cache
from typing import Any, Protocol

import numpy as np

from rlbase.errors import GraderError, UsageError
from rlgrade.course import Project


class Answers(Protocol):
    live: bool

    def ask(self, question: str) -> Any: ...


def question(name: str, arguments: dict[str, Any]) -> str:
    return f"{name} {_json(arguments)}"


class Live:
    live = True

    def __init__(self, project: Project) -> None:
        self.project = project

    def ask(self, question: str) -> Any:
        return json.loads(_solve(self.project, question))


class Recorded:
    live = False

    def __init__(self, project: Project) -> None:
        if not project.recording.is_file():
            raise UsageError(f"{project.name} has no recorded answers. Run `rlgrade record {project.name}`.")
        self.answers = json.loads(project.recording.read_text("utf-8"))["answers"]

    def ask(self, question: str) -> Any:
        if question not in self.answers:
            raise GraderError(f"No answer is recorded for {question}. `rlgrade record` updates the recording.")
        return self.answers[question]


class Recorder:
    """Stands where `Recorded` would, and notes the oracle's answer to each question."""

    live = False

    def __init__(self, project: Project) -> None:
        self.project = project
        self.answers: dict[str, Any] = {}

    def ask(self, question: str) -> Any:
        # Ten digits are far inside every tolerance, and keep the file small.
        rounded = json.loads(_solve(self.project, question), parse_float=lambda text: float(f"{float(text):.10g}"))
        return self.answers.setdefault(question, rounded)

    def text(self) -> str:
        lines = [f"{json.dumps(question)}: {_json(answer)}" for question, answer in sorted(self.answers.items())]
        return '{"schema": 1, "answers": {\n' + ",\n".join(lines) + "\n}}\n"


@lru_cache(maxsize=512)
def _solve(project: Project, question: str) -> str:
    """Cached, because one run puts the same questions for every learner."""
    name, _, arguments = question.partition(" ")
    return _json(getattr(project.oracle(), name)(**json.loads(arguments)))


def _json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), default=lambda array: np.asarray(array).tolist())
