"""An exercise's cases and calls, for a hand-written check that goes further with them."""

from collections.abc import Mapping
from typing import Any

from rlgrade.exercises.tables import expected_result
from rlgrade.judge.check import Run
from rlgrade.judge.exercises.calling import Observation, observe
from rlgrade.judge.exercises.naming import diagnose_exercise
from rlgrade.judge.failure import Failure
from rlgrade.worker.values import decode, encode


def cases_of(run: Run[Any], exercise: str, check: str | None = None) -> list[tuple[dict[str, Any], Any]]:
    """Return the arguments and the right result of each case of an exercise, or of one of its checks."""
    table = run.answers.catalogue.table(exercise, run.inputs.cases)
    cases = [table.cases[index] for index in table.checks[check]] if check else table.cases
    return [(decode(case.arguments), expected_result(case.expected.result)) for case in cases]


def call(run: Run[Any], exercise: str, arguments: Mapping[str, Any]) -> Observation:
    """Call the learner's function for an exercise on any arguments. An exception becomes a Failure."""
    observed = observe(run, run.answers.catalogue.specs[exercise], encode(arguments))
    if observed.error:
        raise observed.error
    return observed


def gradients_in(run: Run[Any], exercise: str, argument: str) -> list[tuple[dict[str, Any], Any, Any]]:
    """Return for each case of an exercise its arguments, the learner's gradient into one of them, and the right one."""
    spec, found = run.answers.catalogue.specs[exercise], []
    for case in run.answers.catalogue.table(exercise, run.inputs.cases).cases:
        observed = observe(run, spec, case.arguments, spec.gradients)
        if observed.error:
            raise observed.error
        found.append((decode(case.arguments), observed.outcome.gradients[argument], case.expected.gradients[argument]))
    return found


def known_mistake(run: Run[Any], exercise: str, failure: Failure) -> Failure | None:
    """Return the failure under the name of one of the exercise's mistakes, for a diagnosis that tries those first."""
    return diagnose_exercise(run, run.answers.catalogue.specs[exercise], "", failure)


def trusted(run: Run[Any], exercise: str, **arguments: Any) -> Any:
    """Return the right result of an exercise for a learner's own data, which has to be JSON.

    Grading asks the oracle. No recording can hold that, so the preview asks the learner's own, checked function.
    """
    return run.ask(exercise, **arguments) if run.answers.live else call(run, exercise, arguments).result
