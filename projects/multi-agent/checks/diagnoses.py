"""Naming the mistakes that no formula describes, since they show in the kind of failure."""

import math
from typing import Any

from rlgrade.author import Check, Comparer, Failure, Raised, WrongType, call, cases_of, named, tracing_signs

from .inputs import Run

# What it means if a function is right wherever its result is finite, and NaN or infinite elsewhere.
NOT_FINITE = {
    "share_harvest": "zero_divided_by_zero",
    "update_agents": "zero_divided_by_zero",
    "apply_update": "selected_by_multiplying",
}
# These have the ordinary cases, in which a NaN has another cause.
FIRST_CHECKS = ("covered_demands_are_met", "the_step_is_adams", "each_agent_is_accepted_or_held_back_whole")


def diagnose(run: Run, check: Check, failure: Failure) -> Failure | None:
    """Return the failure with a name, or None to leave it to the exercise's own mistakes."""
    function = check.subject.function
    if isinstance(failure, Raised):
        return named(failure, **tracing_signs(failure))
    if isinstance(failure, WrongType):
        return failure.named("integer_made_a_float")
    if function in NOT_FINITE and check.name not in FIRST_CHECKS and _is_wrong_only_where_not_finite(run, function):
        return failure.named(NOT_FINITE[function])
    return None


def _is_wrong_only_where_not_finite(run: Run, function: str) -> bool:
    differs = Comparer().difference
    results = [(call(run, function, arguments).result, right) for arguments, right in cases_of(run, function)]
    wrong = [(got, right) for got, right in results if differs(got, right)]
    return bool(wrong) and not any(differs(_mended(got, right), right) for got, right in wrong)


def _mended(got: Any, right: Any) -> Any:
    """Return the result with the right number in place of each that is not finite."""
    if isinstance(got, dict) and isinstance(right, dict):
        return {name: _mended(value, right.get(name)) for name, value in got.items()}
    if isinstance(got, list) and isinstance(right, list) and len(got) == len(right):
        return list(map(_mended, got, right))
    return right if isinstance(got, float) and not math.isfinite(got) else got
