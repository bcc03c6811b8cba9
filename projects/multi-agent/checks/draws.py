"""Judging a function that takes a key, by what it gives for many keys."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from rlgrade.judge.cases import Arguments, cases_of, described
from rlgrade.judge.chance import implausible
from rlgrade.judge.failure import Failure, show
from rlgrade.judge.probe_result import ProbeResult

from .inputs import Run

KEYS = 8000


def call_of(function: str, arguments: Arguments) -> str:
    return described(function, arguments).replace("(", "(key, ", 1) + f" for {KEYS} keys"


def drawn(run: Run, function: str, arguments: Arguments, shape: tuple[int, ...], kind: str | None) -> np.ndarray:
    """A row for each key."""
    call = call_of(function, arguments)
    seen = run.probe("draws", call, function=function, arguments=arguments, seed=run.inputs.seed, count=KEYS)
    rows = seen.array("The results", None)
    if rows.shape[:1] == (KEYS,):
        ProbeResult(seen.value[0, ...], call).array(f"The result of {function}", shape, kind)
    return seen.array("The results", (KEYS, *shape))


def samples(run: Run, function: str, kind: str | None = None) -> Iterator[tuple[Arguments, np.ndarray, np.ndarray]]:
    """For each case: its arguments, the whole numbers that were drawn, and the chance of each number."""
    for one, given, law in cases_of(run, function):
        if kind in (None, one):
            yield dict(given), drawn(run, function, dict(given), np.shape(law)[:-1], "int"), np.array(law)


def stray(values: np.ndarray, law: np.ndarray) -> tuple[int, ...] | None:
    """The place in `law` of a number that was drawn too often or too seldom."""
    counts = (values[..., None] == np.arange(law.shape[-1])).sum(axis=0)
    return next((place for place in np.ndindex(law.shape) if implausible(counts[place], KEYS, float(law[place]))), None)


def require_law(run: Run, function: str, kind: str, what: Callable[[tuple[int, ...]], str]) -> None:
    for arguments, values, law in samples(run, function, kind):
        call, numbers = call_of(function, arguments), np.arange(law.shape[-1])
        if (outside := values[~np.isin(values, numbers)]).size:
            summary = f"{function} gave a number that is out of range."
            raise Failure(summary, input=call, got=show(outside[0]), expected=f"0 to {numbers[-1]}")
        if (place := stray(values, law)) is not None:
            shares = (values[..., None] == numbers).mean(axis=0)[place[:-1]]
            shown = {"got": show(shares.round(3)), "expected": f"about {show(law[place[:-1]].round(3))}"}
            raise Failure(f"{what(place[:-1])} are off, counting from 0.", input=call, **shown)


def dependence(events: np.ndarray, chances: Any, sources: Sequence[object]) -> tuple[int, int, dict[str, str]] | None:
    """The first two columns of yes and no, from different sources, that are true together too often or too seldom."""
    together = events.T.astype(float) @ events
    for one, other in combinations(range(len(together)), 2):
        chance = chances[one] * chances[other]
        if sources[one] != sources[other] and implausible(together[one, other], KEYS, chance):
            shown = {
                "got": f"both in {together[one, other] / KEYS:.1%} of the draws",
                "expected": f"about {chance:.1%}",
            }
            return one, other, shown
    return None
