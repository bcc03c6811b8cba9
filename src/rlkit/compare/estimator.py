"""Putting the rules for comparing runs together: from episodes to scores, and from scores to intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from pydantic import BaseModel

from rlkit.compare.scores import Ranges
from rlkit.implementation import Rules

# For each task, the score of each run.
Scores = dict[str, list[float]]
# An episode's task, the seed of its run, and its score, which is None for a failure.
Row = tuple[str, int, float | None]


class Bootstrap(BaseModel):
    """The options of a percentile bootstrap."""

    seed: int = 0
    resamples: int = 2000
    confidence: float = 0.95


class Estimate(BaseModel):
    """A statistic's value, between the ends of its interval. Without a bootstrap, all three are equal."""

    low: float
    value: float
    high: float


class Estimator(Protocol):
    """Computes one algorithm's statistics. Each method is given the algorithm's name, for its error messages."""

    @property
    def jobs(self) -> int:
        """How many threads may call it at once."""

    def collect(
        self, algorithm: str, rows: list[Row], failure_scores: dict[str, float], ranges: Ranges | None
    ) -> tuple[Scores, int]:
        """Return the score of each run, normalised if there are ranges, and the number of failed runs."""

    def aggregate(self, algorithm: str, scores: Scores, statistic: str, bootstrap: Bootstrap) -> Estimate:
        """Return the "iqm", the "mean" or the "median" of the scores."""

    def improvement(self, algorithm: str, scores: Scores, others: Scores, bootstrap: Bootstrap | None) -> Estimate:
        """Return the probability that a run of `scores` beats a run of `others`."""


@dataclass
class RulesEstimator:
    """An `Estimator` that calls the functions of `rlkit.rules.learning_loop`, or others like them, in this process."""

    rules: Rules
    jobs: int = 1

    def collect(
        self, algorithm: str, rows: list[Row], failure_scores: dict[str, float], ranges: Ranges | None
    ) -> tuple[Scores, int]:
        """Return the score of each run, normalised if there are ranges, and the number of failed runs."""
        scores, failed = self.rules.collect_runs(rows, failure_scores)
        scores = {task: [float(score) for score in scores[task]] for task in failure_scores}
        if ranges:
            normalised = self.rules.normalise(scores, ranges)
            scores = {task: [float(score) for score in normalised[task]] for task in scores}
        return scores, int(failed)

    def aggregate(self, algorithm: str, scores: Scores, statistic: str, bootstrap: Bootstrap) -> Estimate:
        """Return the "iqm", the "mean" or the "median" of the scores."""
        return self._estimate(scores, lambda runs: float(self.rules.summarise(runs)[statistic]), bootstrap)

    def improvement(self, algorithm: str, scores: Scores, others: Scores, bootstrap: Bootstrap | None) -> Estimate:
        """Return the probability that a run of `scores` beats a run of `others`."""
        # The bootstrap resamples within each key, and each algorithm's runs of a task have to be drawn apart.
        both = {f"first {task}": scores[task] for task in scores} | {f"second {task}": others[task] for task in scores}

        def probability(runs: Scores) -> float:
            first = {task: runs[f"first {task}"] for task in scores}
            second = {task: runs[f"second {task}"] for task in scores}
            return float(self.rules.probability_of_improvement(first, second))

        return self._estimate(both, probability, bootstrap)

    def _estimate(self, scores: Scores, statistic: Callable[[Scores], float], bootstrap: Bootstrap | None) -> Estimate:
        value = low = high = statistic(scores)
        if bootstrap:
            low, high = self.rules.bootstrap_interval(
                scores, statistic, bootstrap.seed, resamples=bootstrap.resamples, confidence=bootstrap.confidence
            )
        return Estimate(low=float(low), value=value, high=float(high))
