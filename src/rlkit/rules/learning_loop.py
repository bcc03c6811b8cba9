"""The rules for comparing runs: a score for each run, the IQM, the probability of improvement and the bootstrap."""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

# For each task, the score of each run.
Scores = dict[str, list[float]]


def collect_runs(episodes: list[tuple[str, Any, float | None]], failure_scores: dict[str, float]) -> tuple[Scores, int]:
    """Return the score of each run and the number of failed runs, from rows of task, seed and return.

    A run scores the mean of its episodes. If any of them is None or not finite, it has failed, and gets its task's
    failure score.
    """
    returns_by_run = defaultdict(list)
    for task, seed, episode_return in episodes:
        returns_by_run[task, seed].append(episode_return)
    scores: Scores = {}
    failed = 0
    for (task, _), returns in returns_by_run.items():
        finite = [value for value in returns if value is not None and math.isfinite(value)]
        if len(finite) == len(returns):
            score = sum(finite) / len(finite)
        else:
            score = failure_scores[task]
            failed += 1
        scores.setdefault(task, []).append(score)
    return scores, failed


def normalise(scores: Scores, ranges: dict[str, tuple[float, float]]) -> Scores:
    """Return (score − low) / (high − low) for each run, unclipped. Raises ValueError unless high is above low."""
    normalised = {}
    for task, runs in scores.items():
        low, high = ranges[task]
        if not high > low:
            raise ValueError(f"the range of {task} is empty")
        normalised[task] = [(score - low) / (high - low) for score in runs]
    return normalised


def summarise(scores: Scores) -> dict[str, float]:
    """Return the `mean`, the `median` and the `iqm` of all runs of all tasks together.

    The interquartile mean leaves out the lowest and the highest quarter of the runs, each rounded down.
    """
    runs = np.sort(np.concatenate(list(scores.values())))
    quarter = len(runs) // 4
    middle = runs[quarter : len(runs) - quarter]
    return {"mean": float(runs.mean()), "median": float(np.median(runs)), "iqm": float(middle.mean())}


def probability_of_improvement(scores: Scores, others: Scores) -> float:
    """Return the chance that a run of `scores` beats one of `others`, on a task chosen at random. A tie counts half."""
    probabilities = []
    for task, runs in scores.items():
        rivals = np.sort(others[task])
        wins = np.searchsorted(rivals, runs, "left").sum()
        wins_and_ties = np.searchsorted(rivals, runs, "right").sum()
        probabilities.append((wins + wins_and_ties) / (2 * len(runs) * len(rivals)))
    return float(np.mean(probabilities))


def bootstrap_interval(
    scores: Scores, statistic: Callable[[Scores], float], seed: int, resamples: int = 2000, confidence: float = 0.95
) -> tuple[float, float]:
    """Return a percentile interval for `statistic`, from resampling the runs within each task with replacement."""
    generator = np.random.default_rng(seed)
    estimates = []
    for _ in range(resamples):
        resample = {task: generator.choice(runs, len(runs)).tolist() for task, runs in scores.items()}
        estimates.append(statistic(resample))
    tail = (1 - confidence) / 2
    low, high = np.quantile(estimates, [tail, 1 - tail])
    return float(low), float(high)
