"""Comparing two calls, and requiring that one is refused."""

from typing import Any

import numpy as np

from rlgrade.judge.check import Run
from rlgrade.judge.failure import Failure, Raised, differs


def same(one: Any, other: Any) -> bool:
    """Whether two replies hold the same arrays, up to rounding."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    if isinstance(one, np.ndarray) and isinstance(other, np.ndarray):
        return one.shape == other.shape and not differs(one, other, 1e-6).any()
    return False


def require_value_error(run: Run[Any], name: str, call: str, reason: str, mistake: str, **arguments: Any) -> None:
    """Through the project's probe `rejects`. It also needs the mistake `refused_by_assert`."""
    try:
        refused = run.probe("rejects", call, name=name, **arguments)["raised"].flag()
    except Raised as other:
        other.details["expected"] = "ValueError"
        raise other.named("refused_by_assert" if other.kind == "AssertionError" else mistake) from None
    if not refused:
        raise Failure(f"{name} accepted {reason}.", input=call, got="a result", expected="ValueError").named(mistake)
