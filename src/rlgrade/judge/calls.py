"""For hand-written checks: comparing two replies, and requiring that a call is refused."""

from typing import Any

from rlgrade.exercises.compare import Comparer
from rlgrade.judge.check import Run
from rlgrade.judge.failure import Failure, Raised
from rlgrade.worker.values import plain_result

UP_TO_ROUNDING = Comparer(absolute=1e-6, relative=0, allows_extra_keys=False)


def same(one: Any, other: Any) -> bool:
    """Return whether two replies hold the same numbers, up to rounding."""
    return UP_TO_ROUNDING.difference(plain_result(one), plain_result(other)) is None


def require_value_error(run: Run[Any], name: str, call: str, reason: str, mistake: str, **arguments: Any) -> None:
    """Raise a Failure unless the project's probe `rejects` sees a ValueError. It can name `refused_by_assert`."""
    try:
        refused = run.probe("rejects", call, name=name, **arguments)["raised"].flag()
    except Raised as other:
        other.details["expected"] = "ValueError"
        raise other.named("refused_by_assert" if other.kind == "AssertionError" else mistake) from None
    if not refused:
        raise Failure(f"{name} accepted {reason}.", input=call, got="a result", expected="ValueError").named(mistake)
