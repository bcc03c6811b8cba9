"""Requirements on a table's cases that its numbers do not show."""

from typing import Any

import numpy as np

from rlgrade.judge.cases import Arguments, cases_of, mismatch, observe
from rlgrade.judge.failure import Failure, WrongType
from rlgrade.judge.probe_result import ProbeResult

from .inputs import Run


def first_case(run: Run, function: str, kind: str) -> Arguments:
    return next(dict(given) for one, given, _ in cases_of(run, function) if one == kind)


def require_integers(run: Run, function: str, kind: str, part: str | int, what: str) -> None:
    seen = observe(run, function, first_case(run, function, kind))
    if "int" not in (name := seen["types"][part].text()):
        raise WrongType(f"{what} has the wrong type.", input=seen.call, got=name, expected="int")


def require_unmoved(run: Run, function: str, before: Arguments, after: Arguments, change: str) -> None:
    """Agent 0's part of the result is the same for both, which differ in what belongs to other agents."""
    calls = [observe(run, function, arguments) for arguments in (before, after)]
    was, now = map(_first_agents, calls)
    if found := mismatch(now, was):
        summary = f"Agent 0's result{found[0]} changed when {change} did."
        raise Failure(summary, input=calls[0].call, got=found[2], then=calls[1].call, now=found[1])


def _first_agents(seen: ProbeResult) -> Any:
    def first(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: first(item) for name, item in value.items()}
        return value[0] if isinstance(value, list) and value else value

    return first(seen["result"].plain())


def with_others(values: Any, axis: int, changed: Any) -> Any:
    """A copy in which `changed` has been applied to all agents but agent 0."""
    array = np.array(values)
    others = np.moveaxis(array, axis, 0)[1:]
    others[...] = np.round(changed(others), 4)
    return array.tolist()
