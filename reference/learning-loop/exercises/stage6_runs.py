"""Stage 6: from episodes to the scores of runs, and from those to one scale."""

from collections.abc import Callable
from itertools import groupby
from math import inf, nan
from typing import Any

import numpy as np
from numpy import ndarray as Array

from rlgrade.author import AnyOrder, Arguments, Cases, Rng, edges, exercise, uniform

from .shared import Forms, Scores, with_arrays

Ranges = dict[str, Any]
RETURNS = "episodes.*.2"


@exercise(stage=6, lesson="rl-08#Failed runs")
def collect_runs(episodes: list[Any], failure_scores: dict[str, float]) -> tuple[dict[str, AnyOrder], int]:
    returns, scores, failed = np.array([row[2] for row in episodes], float), {}, 0
    for task, floor in failure_scores.items():
        seeds = {row[1] for row in episodes if row[0] == task}
        means = np.array([returns[[row[0] == task and row[1] == seed for row in episodes]].mean() for seed in seeds])
        scores[task] = AnyOrder(sorted(np.where(np.isfinite(means), means, floor).tolist()))
        failed += int((~np.isfinite(means)).sum())
    return scores, failed


def log_of(rng: Rng, *runs: tuple[str, int, list[Any]]) -> Arguments:
    """Return a case from the task, the seed and the returns of each run."""
    episodes = [(task, seed, value) for task, seed, returns in runs for value in returns]
    return {"episodes": episodes, "failure_scores": {task: uniform(rng, -20, -10) for task, _, _ in runs}}


def some(rng: Rng, count: int) -> Any:
    return uniform(rng, 1, 9, count)


@collect_runs.cases
def a_run_is_a_task_and_a_seed(rng: Rng) -> Cases:
    """A run is a task and a seed, and scores the mean of its episodes' returns. Rows come in any order."""
    case = log_of(rng, ("a", 1, some(rng, 2)), ("a", 2, some(rng, 1)))
    yield case
    yield log_of(rng, ("a", 0, [1.0, 2.0, 9.0]), ("a", 2, [0.0]), ("b", 0, [0.0, -3.0]), ("b", 5, some(rng, 4)))
    mixed = log_of(rng, ("a", 1, some(rng, 3)), ("b", 1, some(rng, 2)), ("a", 2, some(rng, 2)))
    yield mixed | {"episodes": mixed["episodes"][::2] + mixed["episodes"][1::2]}
    yield from edges.single(case, "episodes")
    yield from edges.repeats(case, "episodes")
    for edge in (edges.zeros, edges.ties, edges.scaled):
        yield from edge(case, RETURNS)
    # Joined into one text, these two runs would have one name.
    yield edges.EdgeCase(log_of(rng, ("a", 11, some(rng, 1)), ("a1", 1, some(rng, 1))))


@collect_runs.cases
def failed_runs_are_kept_and_counted(rng: Rng) -> Cases:
    """A run with a return that is None, NaN or infinite gets its task's failure score, and counts as one failure."""
    for failure in (nan, None, inf, -inf):
        yield log_of(rng, ("a", 1, [*some(rng, 1), failure, *some(rng, 1)]), ("a", 2, some(rng, 1)))
    case = log_of(rng, ("a", 1, [None, nan]), ("a", 2, some(rng, 2)), ("b", 1, some(rng, 1)), ("b", 2, [nan]))
    yield case
    yield log_of(rng, ("a", 1, some(rng, 2)), ("b", 1, [nan]))
    yield from edges.zeros(case, "failure_scores")
    yield from edges.reordered(case, "failure_scores")
    yield from edges.first(log_of(rng, ("a", 1, [nan, *some(rng, 1)]), ("a", 2, [None]), ("b", 1, [nan])), "episodes")
    # A run may earn the failure score, or less, and not have failed.
    yield edges.EdgeCase(episodes=[("a", 1, -5.0), ("a", 2, -8.0), ("a", 3, None)], failure_scores={"a": -5.0})


def collected(
    episodes: list[Any],
    failure_scores: dict[str, float],
    score: Callable[[Array], Any] = lambda returns: [returns.mean()],
    on_failure: Callable[[Array, float], Any] = lambda returns, floor: [floor],
    failures: Callable[[Array], Any] = lambda returns: not np.isfinite(returns).all(),
    sorts: bool = True,
) -> Any:
    """Return the runs as a loop over groups of rows finds them. Each option replaces one step of it."""
    scores, failed = {task: list[float]() for task in failure_scores}, 0
    ordered = sorted(episodes, key=lambda row: row[:2]) if sorts else episodes
    for (task, _), rows in groupby(ordered, lambda row: row[:2]):
        returns = np.array([row[2] for row in rows], float)
        scores[task] += on_failure(returns, failure_scores[task]) if failures(returns) else score(returns)
        failed += int(failures(returns))
    return {task: AnyOrder(np.sort(runs).tolist()) for task, runs in scores.items()}, failed


@collect_runs.mistake(
    "Each episode is counted as a run.",
    hint="Episodes of one agent share its luck in training. How many times did you train?",
    lesson="rl-08#Runs, not episodes",
)
def episodes_as_runs(episodes: list[Any], failure_scores: dict[str, float]) -> Forms:
    yield collect_runs([(task, place, value) for place, (task, _, value) in enumerate(episodes)], failure_scores)
    yield collected(episodes, failure_scores, score=list)


@collect_runs.mistake(
    "A run's score is not the mean of its returns.",
    hint="More episodes should make a score surer, not higher, and each counts the same.",
    lesson="rl-08#Runs, not episodes",
)
def run_not_averaged(**case: Any) -> Forms:
    yield collected(**case, score=lambda returns: [returns.sum()])
    yield collected(**case, score=lambda returns: [returns.max()])
    yield collected(**case, score=lambda returns: [returns[-1]])
    yield collected(**case, score=lambda returns: [np.median(returns)])


@collect_runs.mistake(
    "A run is split when its rows are not next to each other.",
    hint="Parallel workers report in any order.",
    lesson="rl-08#Runs, not episodes",
)
def rows_assumed_sorted(**case: Any) -> Any:
    return collected(**case, sorts=False)


@collect_runs.mistake(
    "Failed runs are left out of the scores.", hint="A method that crashes on hard seeds would then look better."
)
def failed_runs_dropped(**case: Any) -> Any:
    return collected(**case, on_failure=lambda returns, floor: [])


@collect_runs.mistake(
    "A run with a failed episode is scored on its other episodes.", hint="One such episode fails the whole run."
)
def failed_episodes_dropped(**case: Any) -> Forms:
    def mean_of_the_rest(returns: Array, floor: float = 0) -> list[float]:
        return [returns[np.isfinite(returns)].mean() if np.isfinite(returns).any() else floor]

    yield collected(**case, on_failure=mean_of_the_rest)
    yield collected(**case, score=mean_of_the_rest, failures=lambda returns: not np.isfinite(returns).any())


@collect_runs.mistake(
    "A failed run scores 0.",
    hint="Where returns are negative, that is a prize. Each task has its own score for a failure.",
)
def failure_scores_zero(**case: Any) -> Any:
    return collected(**case, on_failure=lambda returns, floor: [0.0])


@collect_runs.mistake(
    "Failed episodes are counted, not failed runs.", hint="A run fails once, however many of its episodes do."
)
def failed_episodes_counted(**case: Any) -> Any:
    return collected(**case, failures=lambda returns: (~np.isfinite(returns)).sum())


@collect_runs.mistake("An infinite return is taken for a score.", hint="A test for NaN does not catch it.")
def infinity_not_a_failure(**case: Any) -> Any:
    return collected(**case, failures=lambda returns: np.isnan(returns).any())


@collect_runs.mistake("A return of 0 is taken for a failure.", hint="Python counts both 0 and None as false.")
def zero_taken_for_failure(episodes: list[Any], failure_scores: dict[str, float]) -> Any:
    return collect_runs([(task, seed, value or None) for task, seed, value in episodes], failure_scores)


@exercise(stage=6, lesson="rl-08#One scale for all tasks")
def normalise(scores: Scores, ranges: Ranges) -> Scores:
    if any(low >= high for low, high in ranges.values()):
        raise ValueError
    return {task: np.polyval(np.polyfit(ranges[task], [0, 1], 1), runs) for task, runs in scores.items()}


@normalise.cases
def each_range_becomes_zero_to_one(rng: Rng) -> Cases:
    """A task's low becomes 0 and its high 1, at any scale from 1e-6 to 1e6, and nothing is clipped."""

    def span(low: float, high: float) -> tuple[float, float]:
        return uniform(rng, low, low + 0.5), uniform(rng, high, high + 0.5)

    case = {"scores": {"a": uniform(rng, 3, 8, 3)}, "ranges": {"a": span(2, 9)}}
    outside = {
        "a": [uniform(rng, -30, -20), *uniform(rng, -5, 5, 2)],
        "b": [uniform(rng, 150, 190), uniform(rng, 260, 300)],
    }
    cases: list[Arguments] = [
        case,
        {"scores": outside, "ranges": {"b": span(100, 200), "a": span(-10, 10)}},
        {"scores": {"a": [0.001, 0.004]}, "ranges": {"b": span(1, 2), "a": (0.0, 0.005)}},
    ]
    yield from cases
    yield from (with_arrays(one, "scores") for one in cases)
    for edge in (edges.zeros, edges.single, edges.repeats):
        yield from edge(case, "scores.a")
    yield from edges.scaled(case, "scores", "ranges", scale_free=True)
    yield edges.EdgeCase(scores={"a": [0.0, -8.0, -2.0]}, ranges={"a": (-8.0, 0.0)})


@normalise.cases(mistake="empty_range_accepted")
def normalise_refuses_an_empty_range(rng: Rng) -> Cases:
    """normalise raises ValueError unless high is above low."""
    for span in ((2.0, 2.0), (5.0, 1.0), (0.0, 0.0)):
        yield {"scores": {"a": [2.0, 3.0]}, "ranges": {"a": span}}
    case = {"scores": {"a": [2.0], "b": [3.0]}, "ranges": {"a": (0.0, 4.0), "b": (5.0, 1.0)}}
    yield case
    yield from edges.reordered(case, "scores", "ranges")


def rescaled(formula: Callable[[Array, float, float], Any], scores: Scores, ranges: Ranges) -> Scores:
    normalise(scores, ranges)  # It refuses an empty range.
    return {task: formula(np.array(runs), *ranges[task]) for task, runs in scores.items()}


@normalise.mistake(
    "Normalised scores are clipped to the range.",
    hint="The ends are references, not limits. A run can beat the high one.",
)
def scores_clipped(**case: Any) -> Any:
    return {task: np.clip(runs, 0, 1) for task, runs in normalise(**case).items()}


@normalise.mistake(
    "The range's low end is left out of the shift or of the scale.", hint="Put in the low and the high themselves."
)
def low_left_out(**case: Any) -> Forms:
    yield rescaled(lambda runs, low, high: runs / high, **case)
    yield rescaled(lambda runs, low, high: (runs - low) / high, **case)
    yield rescaled(lambda runs, low, high: runs / (high - low), **case)


@normalise.mistake(
    "Scores are scaled by their own lowest and highest.",
    hint="Every method's best run would score 1. The range is given, and the same for all.",
)
def range_from_the_scores(**case: Any) -> Any:
    return rescaled(lambda runs, low, high: (runs - runs.min()) / np.ptp(runs), **case)


@normalise.mistake(
    "A constant is added to the width of the range, and distorts a narrow one.",
    hint="Try scores and a range near 1e-6. The case that a guard is for raises an error here.",
)
def guard_swamps_small_ranges(scores: Scores, ranges: Ranges) -> Forms:
    normalise(scores, ranges)  # It refuses an empty range.
    for guard in (1e-6, 1e-7, 1e-8, 1e-9):
        yield normalise(scores, {task: (low, high + guard) for task, (low, high) in ranges.items()})


@normalise.mistake(
    "The tasks of two dicts are matched by position, not by name.",
    hint="Two dicts can list the same keys in different orders.",
)
def tasks_matched_by_position(scores: Scores, ranges: Ranges) -> Any:
    return normalise(scores, dict(zip(scores, ranges.values(), strict=False)))


def normalised_runs(episodes: list[Any], failure_scores: dict[str, float], ranges: Ranges) -> tuple[Scores, int]:
    """Return the normalised scores of the runs in a learner's evidence, and how many of them failed."""
    scores, failed = collect_runs(episodes, failure_scores)
    return normalise({task: runs.items for task, runs in scores.items()}, ranges), failed
