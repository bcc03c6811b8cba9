"""Treating each known mistake of an exercise as a wrong solution, to see that it fails and gets its own name."""

from dataclasses import dataclass

import numpy as np

from rlgrade.course import Project
from rlgrade.exercises.distributions import sample
from rlgrade.exercises.slips import SourceLocation
from rlgrade.exercises.tables import ExerciseSpec, MistakenForm, Outcome, Table, expected_result
from rlgrade.judge.exercises.calling import DRAWS, Observation
from rlgrade.judge.exercises.judging import failure_of
from rlgrade.judge.exercises.naming import mistake_behind


@dataclass(frozen=True)
class Replay:
    """What becomes of one form of a mistake: the first check that it fails, and the name that it is given."""

    mistake: str
    location: SourceLocation
    failed_check: str | None
    named: str | None

    @property
    def problem(self) -> str | None:
        """What the author has to mend, or None if the form is caught and named."""
        if not self.failed_check:
            advice = "Add a case that shows it, or remove it if it always equals the oracle."
            return f"{self.location}: {self.mistake} passes every case. {advice}"
        if self.named != self.mistake:
            instead = f"is named {self.named}" if self.named else "cannot be told from another mistake"
            return f"{self.location}: {self.mistake} {instead}. Add a case on which they differ."
        return None


def replays(project: Project, seed: int) -> list[Replay]:
    """Return the replay of every form of every mistake, on the cases of one seed."""
    catalogue, found = project.live_catalogue(), []
    for name, exercise in catalogue.exercises.items():
        spec, table, forms = exercise.spec, catalogue.table(name, seed), catalogue.mistaken_forms(name, seed)
        locations = {mistake.name: SourceLocation.of(mistake.function) for mistake in reversed(exercise.mistakes)}
        for form in forms:
            outcomes = _as_a_learners(spec, table, form)
            failed = _first_failed_check(spec, table, outcomes)
            named = mistake_behind(spec, failed, table, outcomes, forms) if failed else None
            found.append(Replay(form.mistake, locations[form.mistake], failed, named))
    return found


def _as_a_learners(spec: ExerciseSpec, table: Table, form: MistakenForm) -> list[Outcome]:
    """Return the outcomes that a worker would report for code with this mistake."""
    rng, outcomes = np.random.default_rng(0), []
    for index, case in enumerate(table.cases):
        outcome = form.outcomes.get(index, case.expected)
        if not outcome.raises:
            stored = outcome.result
            result = sample(stored, DRAWS, rng) if spec.draws else expected_result(stored, as_example=True)
            outcome = outcome.model_copy(update={"result": result})
        outcomes.append(outcome)
    return outcomes


def _first_failed_check(spec: ExerciseSpec, table: Table, outcomes: list[Outcome]) -> str | None:
    for check in spec.checks:
        for index in table.checks[check.name]:
            if failure_of(spec, check, table.cases[index], Observation("", outcomes[index])):
                return check.name
    return None
