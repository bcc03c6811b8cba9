"""Stage 4: when to stop."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rlgrade.author import Arguments, Cases, Rng, edges, exercise, shuffled, uniform, whole

from .stage4_sequence import confidence_sequence

Rows = list[list[Any]]


def widths(finished: Rows, bounds: list[float], alpha: float) -> list[float]:
    """Return the interval's width after each episode, up to the first that has not finished."""
    # Once sorted, an episode is in its own place exactly if none before it is missing.
    unbroken = [score for place, (index, score) in enumerate(sorted(finished)) if place == index]
    lows, highs = confidence_sequence(unbroken, bounds, alpha)
    return list(np.subtract(highs, lows))


@exercise(stage=4, lesson="rl-10#When to stop", needs=["confidence_sequence"])
def stopping_point(finished: Rows, bounds: list[float], width: float, budget: int, alpha: float = 0.05) -> Any:
    for count, reached in enumerate(widths(finished, bounds, alpha), start=1):
        if reached <= width or count == budget:
            return [count, "width" if reached <= width else "budget"]
    return None


class Stream:
    """Episodes whose interval is first narrow enough after `stop` of them. The last three widen it again."""

    def __init__(self, rng: Rng) -> None:
        self.stop, self.bounds = whole(rng, 18, 23), [-2.0, uniform(rng, 8, 12)]
        scores = [round(self.bounds[1] - uniform(rng, 0, 1), 2) for _ in range(self.stop + 3)]
        self.rows = [[index, score] for index, score in enumerate([*scores, -2.0, -2.0, -2.0])]

    def case(self, finished: Rows, budget: int = 500, **alpha: float) -> Arguments:
        *earlier, at_stop = widths(self.rows[: self.stop], self.bounds, alpha.get("alpha", 0.05))
        # Halfway between two widths, so that no rounding can decide.
        width = round((min(earlier) + at_stop) / 2, 4)
        return {"finished": finished, "bounds": self.bounds, "width": width, "budget": budget, **alpha}


@stopping_point.cases
def it_stops_at_the_first_narrow_interval(rng: Rng) -> Cases:
    """At the first count whose high - low is at most the width, it returns (count, 'width'). Until then, None."""
    stream = Stream(rng)
    for count in (0, stream.stop - 1, stream.stop, stream.stop + 2, stream.stop + 6):
        yield stream.case(stream.rows[:count])
    yield stream.case(stream.rows, alpha=0.3)
    yield {"finished": [[0, 0.5], [1, 0.25]], "bounds": [0, 1], "width": 1.0, "budget": 500}
    yield from edges.zeros(stream.case(stream.rows), "finished.*.1")
    yield from edges.scaled(stream.case(stream.rows), "finished.*.1", "bounds", "width", scale_free=True)


@stopping_point.cases
def episodes_are_read_in_seed_order(rng: Rng) -> Cases:
    """Episodes are read by index, from 0, and only up to the first that has not finished."""
    stream = Stream(rng)
    yield stream.case(stream.rows[::-1])
    yield stream.case(shuffled(rng, stream.rows[: stream.stop]))
    for missing in (0, 5, stream.stop - 1, stream.stop):
        yield stream.case([row for row in stream.rows[:-3] if row[0] != missing])


@stopping_point.cases
def it_stops_when_the_budget_is_spent(rng: Rng) -> Cases:
    """No more than `budget` episodes are read. If none of them is narrow enough, it returns (budget, 'budget')."""
    stream = Stream(rng)
    rows = stream.rows
    yield stream.case(rows[:3], 3)
    yield stream.case(rows[:2], 3)
    yield stream.case([rows[0], rows[2], rows[3]], 3)
    yield stream.case(rows, stream.stop - 1)
    yield stream.case(rows[: stream.stop], stream.stop)
    yield from edges.zeros(stream.case(rows[:3], 3), "finished.*.1")


def renumbered(finished: Rows) -> Rows:
    return [[place, score] for place, (_, score) in enumerate(finished)]


@stopping_point.mistake(
    "Episodes are read in the order in which they finished, which favours the quick ones.",
    hint="How long an episode takes depends on how it goes. Which order was fixed before any of them ran?",
    lesson="rl-10#Seed order",
)
def read_as_they_finish(finished: Rows, **case: Any) -> Any:
    return stopping_point(renumbered(finished), **case)


@stopping_point.mistake(
    "Episodes count although an earlier one is still running.",
    hint="The slow one may be the bad one. How far may you read?",
    lesson="rl-10#Seed order",
)
def gap_skipped(finished: Rows, **case: Any) -> Iterator[Any]:
    yield stopping_point(renumbered(sorted(finished)), **case)
    spent = [case["budget"], "budget"] if len(finished) >= case["budget"] else None
    yield stopping_point(finished, **case) or spent


@stopping_point.mistake()
def zero_is_a_failure(finished: Rows, **case: Any) -> Any:
    return stopping_point([row for row in finished if row[1]], **case)


@stopping_point.mistake(
    "Only the latest interval is looked at, so the stop depends on when you were asked.",
    hint="Several episodes can arrive at once. Which count would a single worker have stopped at?",
)
def only_the_latest_interval(finished: Rows, bounds: list[float], width: float, budget: int, alpha: float) -> Any:
    read = widths(finished, bounds, alpha)[:budget]
    if read and read[-1] <= width:
        return [len(read), "width"]
    return [budget, "budget"] if len(read) == budget else None


@stopping_point.mistake(
    "The target is compared with something else than high − low, or a tie does not stop.",
    hint="The width is the whole interval's, in the scores' own units, and \"at most\" includes equality.",
)
def other_width(width: float, **case: Any) -> Iterator[Any]:
    for factor in (2, case["bounds"][1] - case["bounds"][0], 1 - 1e-9):
        yield stopping_point(width=factor * width, **case)


@stopping_point.mistake(
    "The stop is the last episode's index, one less than the number of episodes.",
    hint="How many episodes have been read, once index 0 is in?",
)
def index_for_count(**case: Any) -> Any:
    stop = stopping_point(**case)
    return [stop[0] - 1, "width"] if stop and stop[1] == "width" else stop


@stopping_point.mistake(
    "Episodes beyond the budget are read, or it never stops for the budget.",
    hint="Workers may have finished more than was asked for. Those are no part of the answer.",
)
def budget_not_kept(**case: Any) -> Iterator[Any]:
    beyond = stopping_point(**case | {"budget": 10**9})
    yield beyond
    yield beyond or stopping_point(**case)


@stopping_point.mistake(
    "An interval that becomes narrow enough at the very last episode is reported as out of budget.",
    hint="The reason tells the trainer whether it got the precision that it asked for.",
)
def budget_before_width(**case: Any) -> Any:
    stop = stopping_point(**case)
    return [stop[0], "budget"] if stop and stop[0] == case["budget"] else stop


@stopping_point.mistake()
def alpha_ignored(**case: Any) -> Any:
    return stopping_point(**case | {"alpha": 0.05})
