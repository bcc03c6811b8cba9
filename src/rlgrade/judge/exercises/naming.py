"""Finding the known mistake that gives what a learner's function gives. A wrong name is worse than none."""

import math
from dataclasses import dataclass
from typing import Any

from rlgrade.exercises.tables import Case, CheckSpec, ExerciseSpec, MistakenForm, Outcome, Table
from rlgrade.judge.check import Run
from rlgrade.judge.exercises.calling import Observation, observe
from rlgrade.judge.exercises.judging import failure_of
from rlgrade.judge.failure import Failure, Raised
from rlgrade.judge.tracing import tracing_signs

VALUES = CheckSpec(name="values", clause="", gradients=())
VALUES_AND_GRADIENTS = CheckSpec(name="values and gradients", clause="")


def diagnose_exercise(run: Run[Any], spec: ExerciseSpec, check_name: str, failure: Failure) -> Failure | None:
    """Return the failure under the name of its mistake, or None if no single known mistake explains it."""
    if isinstance(failure, Raised) and spec.library == "jax":
        signs = [name for name, holds in tracing_signs(failure).items() if holds and name in run.mistakes]
        if signs:
            return failure.named(signs[0])
    catalogue, seed = run.answers.catalogue, run.inputs.cases
    table = catalogue.table(spec.name, seed)
    outcomes = [_observed_outcome(run, spec, case) for case in table.cases]
    returns_nothing = all(outcome.result is None and not outcome.raises for outcome in outcomes)
    if returns_nothing and "nothing_returned" in run.mistakes:
        return failure.named("nothing_returned")
    name = mistake_behind(spec, check_name, table, outcomes, catalogue.mistaken_forms(spec.name, seed))
    return failure.named(name) if name else None


def mistake_behind(
    spec: ExerciseSpec, check_name: str, table: Table, outcomes: list[Outcome], forms: list[MistakenForm]
) -> str | None:
    """Return the one mistake with a form that gives these outcomes, or else the name that the failed check offers."""
    evidence = _evidence(spec, table, outcomes)
    if not evidence.wrong:
        return None
    for fits in (evidence.fits_everywhere, evidence.fits_where_neither_breaks):
        names = {form.mistake for form in forms if fits(form)}
        if names:
            return names.pop() if len(names) == 1 else None
    check = next((check for check in spec.checks if check.name == check_name), None)
    return check.mistake if check and evidence.wrong.intersection(table.checks[check.name]) else None


@dataclass
class _Evidence:
    """The learner's outcomes by case, which of them are wrong, and which parts of an outcome are compared."""

    spec: ExerciseSpec
    table: Table
    outcomes: dict[int, Outcome]
    wrong: set[int]
    compared: CheckSpec

    def fits_everywhere(self, form: MistakenForm) -> bool:
        """Return whether the form agrees in every case. An exception in one style is NaN in another."""
        for index, got in self.outcomes.items():
            theirs = self._outcome(form, index)
            both_break = _is_broken(theirs) and (got.raises or _is_broken(got))
            if not both_break and not self._agrees(index, theirs):
                return False
        return True

    def fits_where_neither_breaks(self, form: MistakenForm) -> bool:
        """Return whether the form agrees wherever both give an answer, and that includes a wrong one."""
        compared = [
            index
            for index, got in self.outcomes.items()
            if not _is_broken(self._outcome(form, index)) and not (_is_broken(got) and index in self.wrong)
        ]
        explains_a_fault = bool(self.wrong.intersection(compared))
        return explains_a_fault and all(self._agrees(index, self._outcome(form, index)) for index in compared)

    def _outcome(self, form: MistakenForm, index: int) -> Outcome:
        return form.outcomes.get(index, self.table.cases[index].expected)

    def _agrees(self, index: int, theirs: Outcome) -> bool:
        case = self.table.cases[index].model_copy(update={"expected": theirs})
        return not _differs(self.spec, self.compared, case, self.outcomes[index])


def _evidence(spec: ExerciseSpec, table: Table, outcomes: list[Outcome]) -> _Evidence:
    """Return the plainest part of the table in which the function is wrong, so that a second fault hides no name.

    Ordinary cases come before edge cases, those before refusals, and values before gradients.
    """
    everything = range(len(outcomes))
    answered = [index for index in everything if not table.cases[index].expected.raises]
    ordinary = [index for index in answered if not table.cases[index].is_edge]
    for indices in (ordinary, answered, everything):
        for compared in (VALUES, VALUES_AND_GRADIENTS):
            wrong = {index for index in indices if _differs(spec, compared, table.cases[index], outcomes[index])}
            if wrong:
                return _Evidence(spec, table, {index: outcomes[index] for index in indices}, wrong, compared)
    return _Evidence(spec, table, {}, set(), VALUES)


def _observed_outcome(run: Run[Any], spec: ExerciseSpec, case: Case) -> Outcome:
    return observe(run, spec, case.arguments, spec.gradients, case.expected.raises).outcome


def _differs(spec: ExerciseSpec, compared: CheckSpec, case: Case, outcome: Outcome) -> bool:
    return failure_of(spec, compared, case, Observation("", outcome)) is not None


def _is_broken(outcome: Outcome) -> bool:
    return outcome.is_accident or not _is_finite(outcome.result)


def _is_finite(value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(map(_is_finite, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float) or math.isfinite(value)
