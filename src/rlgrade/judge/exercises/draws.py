"""Judging the draws of a random exercise by their distribution."""

from typing import Any

import numpy as np

from rlgrade.exercises.distributions import LEVELS
from rlgrade.judge.chance import implausible
from rlgrade.judge.failure import Failure, WrongShape, WrongType, show


def misfit(function: str, call: str, draws: np.ndarray, distribution: dict[str, Any]) -> Failure | None:
    """Return why the draws, a row for each, cannot come from the distribution, or None if they can."""
    table = np.array(distribution.get("chances", distribution.get("quantiles")))
    if draws.shape[1:] != table.shape[:-1]:
        return WrongShape(f"The result of {function}", call, draws.shape[1:], table.shape[:-1])
    if "chances" in distribution:
        return _misfit_of_integers(function, call, draws, table)
    below = (draws[..., None] < table).sum(axis=0)
    for index in np.ndindex(table.shape):
        if implausible(below[index], len(draws), float(LEVELS[index[-1]])):
            got = f"{below[index] / len(draws):.1%} of the draws below {table[index]:.4g}"
            summary = f"{_entry(function, index[:-1])} has another distribution."
            return Failure(summary, input=call, got=got, expected=f"about {LEVELS[index[-1]]:.1%}")
    return None


def _misfit_of_integers(function: str, call: str, draws: np.ndarray, chances: np.ndarray) -> Failure | None:
    if draws.dtype.kind not in "iu":
        got = f"{draws.dtype} {show(draws[0])}"
        return WrongType(f"The result of {function} has the wrong type.", input=call, got=got, expected="int")
    numbers = np.arange(chances.shape[-1])
    outside = draws[~np.isin(draws, numbers)]
    if outside.size:
        summary = f"{function} gave a number that is out of range."
        return Failure(summary, input=call, got=show(outside[0]), expected=f"0 to {numbers[-1]}")
    counts = (draws[..., None] == numbers).sum(axis=0)
    for index in np.ndindex(chances.shape):
        if implausible(counts[index], len(draws), float(chances[index])):
            entry = index[:-1]
            return Failure(
                f"{_entry(function, entry)} takes the values 0, 1, ... with the wrong chances.",
                input=call,
                got=show((counts[entry] / len(draws)).round(3)),
                expected=f"about {show(chances[entry].round(3))}",
            )
    return None


def _entry(function: str, index: tuple[int, ...]) -> str:
    return f"Entry {list(index)} of {function}'s result" if index else f"The result of {function}"
