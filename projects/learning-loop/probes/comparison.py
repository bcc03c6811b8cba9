"""The learner's stage 6, put together: from episodes to scores, and from scores to estimates with intervals."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rlgrade.worker.learner import Learner, entries, numbers, unpack

Scores = dict[str, list[float]]


def runs_of(
    learner: Learner, episodes: list[list[Any]], failure_scores: dict[str, float], ranges: dict[str, list[float]] | None
) -> dict[str, Any]:
    found = learner.model.collect_runs(list(map(tuple, episodes)), failure_scores)
    scores, failed = unpack(found, "collect_runs", "scores", "failed")
    scores = {task: runs.tolist() for task, runs in entries(scores, "scores", tuple(failure_scores)).items()}
    if ranges:
        scores = learner.model.normalise(scores, {task: tuple(ends) for task, ends in ranges.items()})
    return {"scores": entries(scores, "scores", tuple(failure_scores)), "failed": numbers(failed, "failed")}


def estimate(learner: Learner, scores: Scores, name: str, bootstrap: dict[str, Any] | None) -> np.ndarray:
    """Return (low, estimate, high) for the entry of `summarise` with this name."""
    return _with_interval(learner, scores, lambda runs: learner.model.summarise(runs)[name], bootstrap)


def improvement(learner: Learner, scores: Scores, others: Scores, bootstrap: dict[str, Any] | None) -> np.ndarray:
    """Return (low, estimate, high) for the probability of improvement. Each method's runs are resampled apart."""

    def chance(both: Scores) -> Any:
        sides = [{task: both[f"{side} {task}"] for task in scores} for side in ("first", "second")]
        return learner.model.probability_of_improvement(*sides)

    both = {f"first {task}": scores[task] for task in scores} | {f"second {task}": others[task] for task in scores}
    return _with_interval(learner, both, chance, bootstrap)


def _with_interval(
    learner: Learner, scores: Scores, statistic: Callable[[Scores], Any], bootstrap: dict[str, Any] | None
) -> np.ndarray:
    """Return (low, estimate, high). Without arguments for `bootstrap_interval`, all three are the estimate."""
    value = float(statistic(scores))
    if not bootstrap:
        return np.full(3, value)
    seed, options = bootstrap["seed"], {name: bootstrap[name] for name in ("resamples", "confidence")}
    ends = learner.model.bootstrap_interval(scores, lambda runs: float(statistic(runs)), seed, **options)
    return np.insert(numbers(ends, "The interval").astype(float), 1, value)
