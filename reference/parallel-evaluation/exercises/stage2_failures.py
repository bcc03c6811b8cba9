"""Stage 2: counting and scoring outcomes, with no episode left out."""

import math
from collections.abc import Iterator
from math import inf, nan
from typing import Any

from rlgrade.author import Arguments, Cases, Rng, edges, exercise, shuffled, uniform

LESSON = "rl-09#Failures are results"
Outcome = dict[str, Any]
Bounds = list[float] | None


def ended(reward: float | None, status: str = "ok") -> Outcome:
    return {"status": status, "reward": reward}


def has_completed(outcome: Outcome) -> bool:
    return bool(outcome["status"] == "ok" and -inf < outcome["reward"] < inf)


def has_nan(outcome: Outcome) -> bool:
    return outcome["reward"] is not None and math.isnan(outcome["reward"])


@exercise(stage=2, lesson=LESSON)
def count_failures(outcomes: list[Outcome]) -> dict[str, int]:
    tally = dict.fromkeys(("crash", "timeout", "limit", "malformed", "nan"), 0)
    for outcome in outcomes:
        if not has_completed(outcome):
            tally[outcome["status"].replace("ok", "nan")] += 1
    return tally


@count_failures.cases
def failures_are_counted_by_cause(rng: Rng) -> Cases:
    """The result has all five causes. An outcome whose status is not 'ok' has that cause, whatever its reward."""
    case = {"outcomes": [ended(uniform(rng, 1, 5)), ended(None, "crash")]}
    yield case
    yield from edges.empty(case, "outcomes")
    yield {"outcomes": [ended(0.0), ended(-uniform(rng, 1, 5)), ended(3)]}
    counts = zip(("crash", "timeout", "limit", "malformed"), shuffled(rng, [1, 2, 3, 4]), strict=True)
    many = [ended(None, status) | {"length": None} for status, count in counts for _ in range(count)]
    yield {"outcomes": shuffled(rng, [*many, ended(1.5) | {"length": 4}])}
    yield {"outcomes": [ended(uniform(rng, 1, 5), "crash"), ended(0.0, "timeout")]}


@count_failures.cases
def a_reward_that_is_not_finite_is_a_failure(rng: Rng) -> Cases:
    """An 'ok' outcome whose reward is NaN or infinite has the cause 'nan'. Each outcome has one cause at most."""
    yield {"outcomes": [ended(nan), ended(uniform(rng, 1, 5))]}
    yield {"outcomes": [ended(inf), ended(-inf), ended(1e30)]}
    yield {"outcomes": [ended(nan, "crash"), ended(nan)]}


@count_failures.mistake(
    "An episode that ended normally with a reward of NaN is taken as completed.",
    hint="The status says how the process ended. What says whether its number can be used?",
)
def nan_passes(outcomes: list[Outcome]) -> Any:
    return count_failures(outcomes) | {"nan": 0}


@count_failures.mistake(
    "An infinite reward is taken as a result.",
    hint="One infinity ruins a mean as surely as one NaN. Which test rules out both?",
)
def infinity_passes(outcomes: list[Outcome]) -> Any:
    return count_failures([one for one in outcomes if one["status"] != "ok" or has_nan(one)])


@count_failures.mistake(
    "The reward decides the outcome even when the status says that the episode failed.",
    hint="A script can print a number and then crash. Which of the two do you look at first?",
)
def status_ignored(outcomes: list[Outcome]) -> Iterator[Any]:
    yield count_failures(believed(outcomes))
    yield count_failures([ended(nan) if has_nan(one) else one for one in outcomes])


@count_failures.mistake(
    "A reward of 0 is treated as a missing one.", hint="In Python, 0 is false too. Ask for exactly what you mean."
)
def zero_is_a_failure(outcomes: list[Outcome]) -> Any:
    return count_failures(without_zeros(outcomes))


@count_failures.mistake(
    "One episode is counted under two causes.",
    hint="The causes should add up to the number of failed episodes. Which one wins?",
)
def counted_twice(outcomes: list[Outcome]) -> Any:
    return count_failures(outcomes + [ended(nan) for one in outcomes if one["status"] != "ok" and has_nan(one)])


def believed(outcomes: list[Outcome]) -> list[Outcome]:
    return [one if one["reward"] is None else ended(one["reward"]) for one in outcomes]


def without_zeros(outcomes: list[Outcome]) -> list[Outcome]:
    return [one | {"reward": nan} if one["reward"] == 0 else one for one in outcomes]


@exercise(stage=2, lesson=LESSON, may_use=["count_failures"])
def score_episodes(outcomes: list[Outcome], bounds: Bounds = None) -> list[float]:
    kept = {place: float(one["reward"]) for place, one in enumerate(outcomes) if has_completed(one)}
    ranked = sorted([*kept.values(), *map(float, bounds or [])])
    if not ranked or (bounds and [ranked[0], ranked[-1]] != bounds):
        raise ValueError
    return [kept.get(place, ranked[0]) for place in range(len(outcomes))]


def scoring(*outcomes: Outcome | float, bounds: Bounds = None) -> Arguments:
    """Return a case in which a number stands for an episode that completed with that reward."""
    given = [one if isinstance(one, dict) else ended(one) for one in outcomes]
    return {"outcomes": given, "bounds": bounds} if bounds else {"outcomes": given}


def some_bounds(rng: Rng) -> list[float]:
    return [uniform(rng, -9, -2), uniform(rng, 7, 12)]


@score_episodes.cases
def a_completed_episode_scores_its_reward(rng: Rng) -> Cases:
    """Scores are in the outcomes' order. A reward of 0, or at either bound, is a reward like any other."""
    bounds = some_bounds(rng)
    case = scoring(uniform(rng, 3, 4), uniform(rng, 1, 2), uniform(rng, 5, 6), bounds=bounds)
    yield case
    yield scoring(0.0, -1, 0, bounds=bounds)
    yield scoring(*bounds[::-1], bounds=bounds)
    yield from edges.repeats(case, "outcomes")
    yield from edges.scaled(case, "outcomes", "bounds")


@score_episodes.cases
def a_failure_scores_the_lower_bound(rng: Rng) -> Cases:
    """Every failed episode is kept, and scores the lower bound, whatever its reward says."""
    bounds, (less, more) = some_bounds(rng), (uniform(rng, 1, 2), uniform(rng, 5, 6))
    yield scoring(more, ended(None, "crash"), less, bounds=bounds)
    yield scoring(*(ended(None, status) for status in ("timeout", "limit", "malformed")), bounds=bounds)
    yield scoring(nan, more, bounds=bounds)
    yield scoring(inf, less, -inf, bounds=bounds)
    yield scoring(ended(more, "timeout"), less, bounds=bounds)
    yield scoring(ended(bounds[1] + 5, "crash"), less, bounds=bounds)
    yield scoring(less, ended(None, "crash"), bounds=[0, bounds[1]])


@score_episodes.cases
def a_return_outside_the_bounds_is_an_error(rng: Rng) -> Cases:
    """A completed episode whose reward is below or above the bounds raises ValueError."""
    low, high = some_bounds(rng)
    yield scoring(3.5, round(high + 0.01, 2), bounds=[low, high])
    yield scoring(round(low - 0.01, 2), 3.5, bounds=[low, high])
    yield scoring(0.0, bounds=[1, high])
    yield scoring(-0.5, bounds=[0, high])
    yield scoring(0.5, bounds=[low, 0])


@score_episodes.cases
def without_bounds_a_failure_scores_the_lowest_reward(rng: Rng) -> Cases:
    """Without bounds, a failure scores the lowest completed reward. If there is none, ValueError is raised."""
    less, middle, most = uniform(rng, 1, 2), uniform(rng, 3, 4), uniform(rng, 5, 6)
    yield scoring(middle, less)
    case = scoring(middle, ended(None, "crash"), less, most)
    yield case
    yield scoring(nan, -less, ended(-9.5, "timeout"), -inf, 0.0)
    yield scoring(ended(None, "crash"), nan)
    yield from edges.zeros(case, "outcomes")
    yield from edges.first(case, "outcomes")


@score_episodes.mistake(name="status_ignored")
def scores_ignore_the_status(outcomes: list[Outcome], bounds: Bounds) -> Any:
    return score_episodes(believed(outcomes), bounds)


@score_episodes.mistake(name="zero_is_a_failure")
def zero_scores_as_a_failure(outcomes: list[Outcome], bounds: Bounds) -> Any:
    return score_episodes(without_zeros(outcomes), bounds)


@score_episodes.mistake(
    "Failed episodes are left out, so a policy gains by crashing when things go badly.",
    hint="Count your scores, and count the outcomes.",
)
def failures_dropped(outcomes: list[Outcome], bounds: Bounds) -> Any:
    return score_episodes(list(filter(has_completed, outcomes)), bounds)


@score_episodes.mistake(
    "A failed episode scores 0, which can be better than playing on.",
    hint="What is the worst that this episode could have paid?",
)
def failure_scores_zero(outcomes: list[Outcome], bounds: Bounds) -> Iterator[Any]:
    right = score_episodes(outcomes, bounds) if bounds else None
    yield with_failures_as(0.0, outcomes)
    yield right or with_failures_as(0.0, outcomes)


@score_episodes.mistake(
    "A failed episode scores the lowest reward seen, although bounds were declared.",
    hint="That makes one episode's score depend on the others. What was fixed beforehand?",
)
def failure_scores_lowest_seen(outcomes: list[Outcome], bounds: Bounds) -> Any:
    right = score_episodes(outcomes, bounds)
    return score_episodes(outcomes) if any(map(has_completed, outcomes)) else right


@score_episodes.mistake(
    "A return outside the bounds is silently moved to the nearest one.",
    hint="Such a return proves the declaration false, and the interval rests on it. Who needs to be told?",
)
def outside_clipped(outcomes: list[Outcome], bounds: Bounds) -> Any:
    if not bounds:
        return score_episodes(outcomes)
    return [min(max(score, bounds[0]), bounds[1]) for score in with_failures_as(bounds[0], outcomes)]


@score_episodes.mistake(
    "A return outside the bounds is let through.",
    hint="Try one just below the lower bound, and one just above the upper.",
)
def outside_accepted(outcomes: list[Outcome], bounds: Bounds) -> Any:
    return with_failures_as(bounds[0], outcomes) if bounds else score_episodes(outcomes)


@score_episodes.mistake(name="outside_accepted")
def upper_bound_unchecked(outcomes: list[Outcome], bounds: Bounds) -> Any:
    return score_episodes(outcomes, bounds and [bounds[0], inf])


@score_episodes.mistake(name="outside_accepted")
def lower_bound_unchecked(outcomes: list[Outcome], bounds: Bounds) -> Any:
    score_episodes(outcomes, bounds and [-inf, bounds[1]])
    return outside_accepted(outcomes, bounds)


@score_episodes.mistake(
    "A return that equals a bound is refused.", hint="A perfect episode earns exactly the upper bound."
)
def bounds_exclusive(outcomes: list[Outcome], bounds: Bounds) -> Any:
    if any(one["reward"] in (bounds or []) for one in filter(has_completed, outcomes)):
        raise ValueError
    return score_episodes(outcomes, bounds)


def with_failures_as(score: float, outcomes: list[Outcome]) -> list[float]:
    return [float(one["reward"] if has_completed(one) else score) for one in outcomes]
