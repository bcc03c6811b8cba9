"""Probes with which a hand-written check calls a function that takes and returns plain data."""

import ast
from collections.abc import Callable
from typing import Any

from rlgrade.worker.learner import Learner
from rlgrade.worker.tasks import plain

Arguments = dict[str, Any]


def call(
    learner: Learner, function: str, arguments: Arguments, typed: Callable[[Arguments], Arguments] | None = None
) -> dict[str, Any]:
    """Return the result, and the arguments that it changed. `typed` turns JSON into what the contract promises."""
    convert = typed or dict
    given, untouched = convert(fresh(arguments)), convert(fresh(arguments))
    result = getattr(learner.model, function)(*given.values())
    return {"result": plain(result), "changed": [name for name in given if repr(given[name]) != repr(untouched[name])]}


def call_each(learner: Learner, function: str, calls: list[Arguments]) -> list[Any]:
    """Return the function's result for each set of arguments."""
    return [plain(getattr(learner.model, function)(*fresh(arguments).values())) for arguments in calls]


def fresh(value: Any) -> Any:
    """Return a deep copy. JSON has no bytes, so they travel as their literal."""
    if isinstance(value, dict):
        return {key: fresh(item) for key, item in value.items()}
    if isinstance(value, list):
        return [fresh(item) for item in value]
    return ast.literal_eval(value) if isinstance(value, str) and value.startswith("b'") else value
