"""Most mistakes here are known by the results that they give. mistakes.toml has the words."""

import math
from typing import Any

import numpy as np

from rlgrade.judge import cases
from rlgrade.judge.check import Check
from rlgrade.judge.diagnosis import named
from rlgrade.judge.failure import Failure, Raised, Unreadable, WrongShape, WrongType
from rlgrade.judge.signs import sole
from rlgrade.judge.tracing import tracing_signs

from ..draws import samples, stray
from ..inputs import Run
from ..subjects import APPLY, CHOOSE, HARVEST, INIT, REGROW, UPDATE

# What it means if a function is right wherever its result is finite, and NaN or infinite elsewhere.
NOT_FINITE = {HARVEST: "zero_divided_by_zero", UPDATE: "zero_divided_by_zero", APPLY: "selected_by_multiplying"}


def diagnose(run: Run, check: Check, failure: Failure) -> Failure | None:
    subject = check.subject
    if isinstance(failure, Raised):
        return named(failure, **tracing_signs(failure))
    if isinstance(failure, WrongType):
        return failure.named("integer_made_a_float")
    if isinstance(failure, Unreadable | WrongShape) or subject == INIT:
        return None
    if subject in (REGROW, CHOOSE):
        return _by_its_draws(run, subject.function, failure)
    wrong = _wrong_cases(run, subject.function)
    if {kind for kind, *_ in wrong} == {"extreme"}:
        return failure.named("logarithm_of_a_rounded_chance")
    if subject in NOT_FINITE and _only_where_not_finite(run, subject.function, wrong):
        return failure.named(NOT_FINITE[subject])
    return cases.diagnose(run, check, failure)


def _by_its_draws(run: Run, function: str, failure: Failure) -> Failure | None:
    drawn = [values for _, values, _ in samples(run, function)]

    def fits(laws: list[Any]) -> bool:
        return all(stray(values, np.array(law)) is None for values, law in zip(drawn, laws, strict=True))

    mistaken = run.ask("mistaken", function=function, seed=run.inputs.cases)
    return named(failure, **sole({name: any(map(fits, forms)) for name, forms in mistaken.items()}))


def _wrong_cases(run: Run, function: str) -> list[tuple[str, Any, Any]]:
    """The kind of each, what the function gave, and what it should have."""
    table = cases.cases_of(run, function)
    rows = [(kind, cases.result_of(run, function, dict(given)), expected) for kind, given, expected in table]
    return [row for row in rows if cases.mismatch(*row[1:])]


def _only_where_not_finite(run: Run, function: str, wrong: list[tuple[str, Any, Any]]) -> bool:
    """A fault in the first and most ordinary kind of case has another cause."""

    def mended(got: Any, expected: Any) -> Any:
        if isinstance(got, dict) and isinstance(expected, dict):
            return {name: mended(value, expected.get(name)) for name, value in got.items()}
        if isinstance(got, list) and isinstance(expected, list) and len(got) == len(expected):
            return list(map(mended, got, expected))
        return expected if isinstance(got, float) and not math.isfinite(got) else got

    ordinary = cases.cases_of(run, function)[0][0]
    signs = [kind != ordinary and not cases.mismatch(mended(got, expected), expected) for kind, got, expected in wrong]
    return bool(signs) and all(signs)
