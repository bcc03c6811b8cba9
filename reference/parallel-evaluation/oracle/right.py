"""The contract, an episode at a time."""

import math
import statistics
from collections.abc import Iterator
from typing import Any

from scipy.special import betaincinv

Outcome = dict[str, Any]


def has_completed(outcome: Outcome) -> bool:
    return bool(outcome["status"] == "ok" and -math.inf < outcome["reward"] < math.inf)


def count_failures(outcomes: list[Outcome]) -> dict[str, int]:
    tally = dict.fromkeys(("crash", "timeout", "limit", "malformed", "nan"), 0)
    for outcome in outcomes:
        if not has_completed(outcome):
            tally[outcome["status"].replace("ok", "nan")] += 1
    return tally


def score_episodes(outcomes: list[Outcome], bounds: list[float] | None = None) -> list[float]:
    kept = {place: float(one["reward"]) for place, one in enumerate(outcomes) if has_completed(one)}
    ranked = sorted([*kept.values(), *map(float, bounds or [])])
    if not ranked or (bounds and [ranked[0], ranked[-1]] != list(bounds)):
        raise ValueError
    return [kept.get(place, ranked[0]) for place in range(len(outcomes))]


def t_quantile(freedom: float, alpha: float) -> float:
    """The chance that |T| exceeds t is the incomplete beta function at freedom / (freedom + t²)."""
    return math.sqrt(freedom / betaincinv(freedom / 2, 0.5, alpha) - freedom)


def mean_interval(scores: list[float], alpha: float = 0.05) -> dict[str, float]:
    n, centre = len(scores), statistics.fmean(scores)
    if n == 1:
        raise ValueError
    spread = math.fsum((score - centre) ** 2 for score in scores) / (n - 1)
    reach = t_quantile(n - 1, alpha) * (spread / n) ** 0.5
    return {"mean": centre, "variance": spread, "low": centre - reach, "high": centre + reach}


def episodes_to_run(keys: list[str], cache: dict[str, Outcome]) -> list[int]:
    return sorted(keys.index(key) for key in set(keys) - set(cache))


def intervals(scores: list[float], bounds: list[float], alpha: float) -> Iterator[tuple[float, float]]:
    """By running updates, and in the scores' own units throughout."""
    floor, ceiling = map(float, bounds)
    span, level = ceiling - floor, -math.log(alpha / 2)
    guess, spread, staked, won, owed = (floor + ceiling) / 2, span**2 / 4, 0.0, 0.0, level * span
    for t, score in enumerate(scores, start=1):
        if not floor <= score <= ceiling:
            raise ValueError
        stake = min(0.5, span * (2 * level / (spread * t * math.log1p(t))) ** 0.5)
        staked, won = staked + stake, won + stake * score
        owed -= (score - guess) ** 2 / span * (math.log1p(-stake) + stake)
        guess += (score - guess) / (t + 1)
        spread += ((score - guess) ** 2 - spread) / (t + 1)
        yield max(floor, (won - owed) / staked), min(ceiling, (won + owed) / staked)


def confidence_sequence(scores: list[float], bounds: list[float], alpha: float = 0.05) -> list[list[float]]:
    return [list(ends) for ends in zip(*intervals(scores, bounds, alpha), strict=True)]


def stopping_point(
    finished: list[list[Any]], bounds: list[float], width: float, budget: int, alpha: float = 0.05
) -> list[Any] | None:
    # Once sorted, an episode is in its own place exactly if none before it is missing.
    unbroken = [score for place, (index, score) in enumerate(sorted(finished)) if place == index]
    for count, (low, high) in enumerate(intervals(unbroken, bounds, alpha), start=1):
        if high - low <= width or count == budget:
            return [count, "width" if high - low <= width else "budget"]
    return None
