"""Where expected values come from: the live oracle for grading, or a recording of it for public checks."""

import json
from functools import lru_cache
from typing import Any, Protocol

import numpy as np

from rlbase.errors import GraderError, UsageError
from rlgrade.course import Project
from rlgrade.exercises.catalogue import RECORDED_DIGITS, Catalogue, RecordedCatalogue
from rlgrade.exercises.tables import expected_result, stored_result


class Answers(Protocol):
    """A source of expected values. `live` says whether it can answer a question that was never recorded."""

    live: bool
    project: Project

    @property
    def catalogue(self) -> Catalogue:
        """The project's exercises."""

    def ask(self, question: str) -> Any:
        """Return the oracle's answer as JSON data."""


def question(name: str, arguments: dict[str, Any]) -> str:
    """Return the text that stands for a call of the oracle, and under which its answer is recorded."""
    return f"{name} {_json(arguments)}"


class Live:
    """Answers from the oracle itself."""

    live = True

    def __init__(self, project: Project) -> None:
        self.project, self.catalogue = project, project.live_catalogue()

    def ask(self, question: str) -> Any:
        """Return the oracle's answer as JSON data."""
        return json.loads(_solve(self.project, question))


class Recorded:
    """Answers from the files that `rlgrade record` wrote."""

    live = False

    def __init__(self, project: Project) -> None:
        if not project.recording.is_file():
            raise UsageError(f"{project.name} has no recorded answers. Run `rlgrade record {project.name}`.")
        self.project, self.catalogue = project, RecordedCatalogue(project.exercise_recording)
        self.answers = json.loads(project.recording.read_text("utf-8"))["answers"]

    def ask(self, question: str) -> Any:
        """Return the recorded answer."""
        if question not in self.answers:
            raise GraderError(f"No answer is recorded for {question}. `rlgrade record` updates the recording.")
        return self.answers[question]


class Recorder:
    """Stands where `Recorded` would, and notes the oracle's answer to each question."""

    live = False

    def __init__(self, project: Project) -> None:
        self.project, self.catalogue = project, project.live_catalogue()
        self.answers: dict[str, Any] = {}

    def ask(self, question: str) -> Any:
        """Return the oracle's answer, rounded as it will be recorded."""
        answer = _solve(self.project, question)
        rounded = json.loads(answer, parse_float=lambda text: float(f"{float(text):.{RECORDED_DIGITS}g}"))
        return self.answers.setdefault(question, rounded)

    def text(self) -> str:
        """Return the recording as JSON, with a line to each question."""
        lines = [f"{json.dumps(question)}: {_json(answer)}" for question, answer in sorted(self.answers.items())]
        return '{"schema": 1, "answers": {\n' + ",\n".join(lines) + "\n}}\n"


@lru_cache(maxsize=512)
def _solve(project: Project, question: str) -> str:
    """Call the oracle's function or exercise of that name. One run puts the same questions for every learner."""
    name, _, arguments = question.partition(" ")
    if exercise := project.live_catalogue().exercises.get(name):
        return _json(expected_result(stored_result(exercise(**json.loads(arguments))), as_example=True))
    return _json(getattr(project.oracle(), name)(**json.loads(arguments)))


def _json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), default=lambda array: np.asarray(array).tolist())
