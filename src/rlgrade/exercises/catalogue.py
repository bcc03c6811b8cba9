"""A project's exercises, either computed from the author's code or read from the recording that learners get."""

import importlib
import json
import pkgutil
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

from rlgrade.exercises.definition import Exercise
from rlgrade.exercises.slips import AuthorError, SourceLocation
from rlgrade.exercises.solving import solve, solve_mistakes
from rlgrade.exercises.tables import ExerciseSpec, Mistake, MistakenForm, Table

PUBLIC_SEED = 0
# Far inside every tolerance, and it keeps the recording small.
RECORDED_DIGITS = 10


class Catalogue(Protocol):
    """The exercises of one project by name, and the words of the mistakes that they define."""

    specs: dict[str, ExerciseSpec]
    mistakes: dict[str, Mistake]

    def table(self, name: str, seed: int) -> Table:
        """Return an exercise's cases and right outcomes."""

    def mistaken_forms(self, name: str, seed: int) -> list[MistakenForm]:
        """Return what an exercise's known mistakes give for those cases."""


class LiveCatalogue:
    """Runs the author's code. Tables are kept, because one run needs the same ones for every learner."""

    def __init__(self, exercises: Iterable[Exercise]) -> None:
        self.exercises: dict[str, Exercise] = {}
        self.mistakes: dict[str, Mistake] = {}
        for exercise in exercises:
            self._add(exercise)
        self.specs = {name: exercise.spec for name, exercise in self.exercises.items()}

    def table(self, name: str, seed: int) -> Table:
        """Return an exercise's cases and right outcomes."""
        return _table(self.exercises[name], seed)

    def mistaken_forms(self, name: str, seed: int) -> list[MistakenForm]:
        """Return what an exercise's known mistakes give for those cases."""
        return _mistaken_forms(self.exercises[name], seed)

    def recording(self) -> str:
        """Return the text of the learners' copy: JSON for the public seed, with a line to each case and mistake."""
        exercises = []
        for name, spec in self.specs.items():
            table = self.table(name, PUBLIC_SEED)
            cases = [_dump(case) | {"expected": _rounded(_dump(case.expected))} for case in table.cases]
            forms = [_rounded(_dump(form)) for form in self.mistaken_forms(name, PUBLIC_SEED)]
            head = f'{{"spec":{_json(_dump(spec))},\n"checks":{_json(table.checks)}'
            exercises.append(f'{head},\n"cases":{_lines(cases)},\n"mistaken":{_lines(forms)}}}')
        mistakes = ",\n".join(f"{_json(name)}:{_json(_dump(words))}" for name, words in self.mistakes.items())
        return '{"schema":1,"mistakes":{\n' + mistakes + '\n},"exercises":[\n' + ",\n".join(exercises) + "\n]}\n"

    def _add(self, exercise: Exercise) -> None:
        name = exercise.spec.name
        if name in self.exercises:
            raise AuthorError(exercise.location, f"{name} is an exercise at {self.exercises[name].location} too.")
        if not exercise.sources:
            raise AuthorError(exercise.location, f"{name} has no cases. Add a function under @{name}.cases.")
        self.exercises[name] = exercise
        for mistake in exercise.mistakes:
            if mistake.words and self.mistakes.setdefault(mistake.name, mistake.words) != mistake.words:
                problem = f"{mistake.name} has other words elsewhere. Give them once, and write .mistake() here."
                raise AuthorError(SourceLocation.of(mistake.function), problem)


class RecordedCatalogue:
    """Reads the recording, which holds the public seed alone. A project without that file has no exercises."""

    def __init__(self, file: Path) -> None:
        recorded = json.loads(file.read_text("utf-8")) if file.is_file() else {"mistakes": {}, "exercises": []}
        self._entries = {entry["spec"]["name"]: entry for entry in recorded["exercises"]}
        self.specs = {name: ExerciseSpec(**entry["spec"]) for name, entry in self._entries.items()}
        self.mistakes = {name: Mistake(**words) for name, words in recorded["mistakes"].items()}

    def table(self, name: str, seed: int) -> Table:
        """Return an exercise's cases and right outcomes."""
        return Table(cases=self._entries[name]["cases"], checks=self._entries[name]["checks"])

    def mistaken_forms(self, name: str, seed: int) -> list[MistakenForm]:
        """Return what an exercise's known mistakes give for those cases."""
        return [MistakenForm(**form) for form in self._entries[name]["mistaken"]]


def exercises_in(module: ModuleType) -> list[Exercise]:
    """Return the exercises of a module, or of every module in a package."""
    inner = pkgutil.iter_modules(getattr(module, "__path__", []), f"{module.__name__}.")
    modules = [module, *(importlib.import_module(found.name) for found in inner)]
    values = [value for one in modules for value in vars(one).values()]
    return list(dict.fromkeys(value for value in values if isinstance(value, Exercise)))


@lru_cache(maxsize=256)
def _table(exercise: Exercise, seed: int) -> Table:
    return solve(exercise, seed)


@lru_cache(maxsize=256)
def _mistaken_forms(exercise: Exercise, seed: int) -> list[MistakenForm]:
    return solve_mistakes(exercise, _table(exercise, seed))


def _dump(record: Any) -> dict[str, Any]:
    return dict(record.model_dump(exclude_defaults=True))


def _rounded(data: Any) -> Any:
    return json.loads(_json(data), parse_float=lambda text: float(f"{float(text):.{RECORDED_DIGITS}g}"))


def _json(data: Any) -> str:
    return json.dumps(data, separators=(",", ":"))


def _lines(items: list[Any]) -> str:
    return "[\n" + ",\n".join(map(_json, items)) + "\n]"
