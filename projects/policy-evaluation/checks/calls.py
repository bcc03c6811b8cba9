"""Clauses that every function has: its defaults, and the calls that it refuses."""

from typing import Any

import numpy as np

from rlgrade.judge.failure import Failure, Raised, differs, show

from .inputs import Run


def same(one: Any, other: Any) -> bool:
    """Whether two replies hold the same arrays, up to rounding."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    if isinstance(one, np.ndarray) and isinstance(other, np.ndarray):
        return one.shape == other.shape and not differs(one, other, 1e-6).any()
    return False


def require_defaults(run: Run, name: str, required: list[str], defaults: dict[str, Any], **arguments: Any) -> None:
    """A decorator can hide a signature, so one that reads otherwise is judged by what calls do."""
    if run.probe("declared", f"the signature of {name}", name=name, required=len(required), defaults=defaults).flag():
        return
    named = f"{name}({', '.join([*required, show(defaults)])})"
    expected = run.probe(name, named, options=defaults, **arguments)
    for fault, values in (("default", []), ("order", list(defaults.values()))):
        call = f"{name}({', '.join([*required, *map(show, values)])})"
        if not same(run.probe(name, call, options=values, **arguments).value, expected.value):
            summary = f"The {fault} of an optional argument of {name} is not the contract's."
            failure = Failure(summary, input=call, got="another result", expected=f"the result of {named}")
            raise failure.named("other_default" if fault == "default" else "other_argument_order")


def require_value_error(run: Run, name: str, call: str, reason: str, mistake: str, **arguments: Any) -> None:
    try:
        refused = run.probe("rejects", call, name=name, **arguments)["raised"].flag()
    except Raised as other:
        other.details["expected"] = "ValueError"
        raise other.named("refused_by_assert" if other.kind == "AssertionError" else mistake) from None
    if not refused:
        raise Failure(f"{name} accepted {reason}.", input=call, got="a result", expected="ValueError").named(mistake)
