"""Differentiating an oracle by central differences, so that it needs none of the learner's libraries."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

STEP = 1e-6
# Central differences are noise beyond this many decimals, and the noise would fill a recording.
DECIMALS = 8
# Below this size of result and gradient, the noise shrinks with them, and so does a scaled case's tolerance.
SMALL = 1e-3
_ON_STOP: ContextVar[Callable[[Any], Any]] = ContextVar("on_stop", default=lambda value: value)


def stop_gradient(value: Any) -> Any:
    """Return `value`, which the oracle's gradient then treats as a constant, as `detach` does in PyTorch."""
    return _ON_STOP.get()(value)


def gradient(function: Callable[[dict[str, Any]], Any], arguments: dict[str, Any], name: str) -> np.ndarray:
    """Return the gradient of the sum of a function's result into one of its arguments.

    The values that pass `stop_gradient` are noted in a first call, and every nudged call gets those again.
    """
    constants: list[Any] = []

    def note(value: Any) -> Any:
        constants.append(np.copy(value))
        return value

    def total_at(point: np.ndarray) -> float:
        noted = iter(constants)
        with _on_stop(lambda value: np.copy(next(noted))):
            return float(np.sum(function(arguments | {name: point})))

    with _on_stop(note):
        total = float(np.sum(function(arguments)))
    point = np.array(arguments[name], float)
    slopes = np.zeros_like(point)
    for index in np.ndindex(point.shape):
        nudge = np.zeros_like(point)
        nudge[index] = STEP * max(1.0, abs(float(point[index])))
        slopes[index] = (total_at(point + nudge) - total_at(point - nudge)) / (2 * nudge[index])
    size = max(abs(total), np.abs(slopes).max(initial=0))
    more_decimals = int(-np.log10(size)) if 0 < size < SMALL else 0
    return np.asarray(slopes.round(DECIMALS + more_decimals) + 0.0)  # Adding 0 turns -0.0 into 0.0.


@contextmanager
def _on_stop(handler: Callable[[Any], Any]) -> Iterator[None]:
    token = _ON_STOP.set(handler)
    try:
        yield
    finally:
        _ON_STOP.reset(token)
