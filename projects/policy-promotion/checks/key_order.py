"""Equal dicts whose keys come in another order. The oracle's cases cannot hold that, since their keys are sorted."""

from typing import Any

from rlgrade.judge.cases import cases_of, mismatch, observe
from rlgrade.judge.check import Subject
from rlgrade.judge.failure import Failure

from .inputs import Run


def require_with_keys_reversed(run: Run, subject: Subject, argument: str) -> None:
    """Cases that the function gets right stay right. The others are for their own checks to report."""
    for _, pairs, expected in cases_of(run, subject.function):
        given = dict(pairs)
        seen = observe(run, subject.function, given | {argument: _reversed_keys(given[argument])})
        found = mismatch(seen["result"].plain(), expected)
        if found and not mismatch(observe(run, subject.function, given)["result"].plain(), expected):
            summary = f"{subject.function} depends on the order of a dict's keys."
            raise Failure(summary, input=seen.call, got=found[1], expected=found[2]).named("order_taken_for_a_change")


def _reversed_keys(value: Any) -> Any:
    if isinstance(value, list):
        return [_reversed_keys(item) for item in value]
    return {key: _reversed_keys(value[key]) for key in reversed(value)} if isinstance(value, dict) else value
