"""One call of bootstrap_interval, seen through a statistic that notes what it is given."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rlgrade.author import Failure, show

from .inputs import Probe

DEFAULTS = {"resamples": 2000, "confidence": 0.95}
# A library may try the statistic on the scores themselves.
SPARE_CALLS = 3


@dataclass
class Resamples:
    """What one call gave and drew.

    `draws` are each task's resampled scores, one resample after another, and `sizes` say where each ends.
    """

    call: str
    count: int
    confidence: float
    interval: np.ndarray
    values: np.ndarray
    sizes: dict[str, np.ndarray]
    draws: dict[str, np.ndarray]
    changed: bool

    def counts(self, task: str, runs: list[float]) -> np.ndarray:
        """Return how often each resample holds each run of a task."""
        holds = np.isclose(self.draws[task][:, None], runs, rtol=1e-6)
        return np.asarray(holds.reshape(-1, len(runs), len(runs)).sum(axis=1))

    def has_percentiles(self, low: float, high: float) -> bool:
        """Return whether the ends are these quantiles, within a few ranks for the spare calls and for interpolation."""
        ordered = np.sort(self.values)
        ranks = np.multiply([low, high], len(ordered) - 1).round().astype(int)
        below, above = (ordered[np.clip(ranks + n * (SPARE_CALLS + 1), 0, len(ordered) - 1)] for n in (-1, 1))
        return bool(((below - 1e-4 <= self.interval) & (self.interval <= above + 1e-4)).all())


def resamples(probe: Probe, scores: dict[str, list[float]], seed: int, **options: Any) -> Resamples:
    """Call bootstrap_interval with the sum of the tasks' means as its statistic."""
    settings, keywords = DEFAULTS | options, show({"seed": seed} | options)
    call = f"bootstrap_interval({show({'scores': scores})}, the sum of the tasks' means, {keywords})"
    seen = probe("bootstrap", call, scores=scores, seed=seed, options=options, most=settings["resamples"])
    values = seen["values"].array("The statistic's values", None).ravel()
    sizes = {task: seen["sizes"][task].array("A resample", None).ravel() for task in scores}
    draws = {task: seen["draws"][task].array("A resample", None).ravel() for task in scores}
    if any(sizes[task].sum() != len(draws[task]) or not min(len(values), 1) <= len(sizes[task]) for task in scores):
        raise Failure("Your code changed what the checker reports, so the result cannot be read.", input=call)
    count, interval = int(settings["resamples"]), seen["interval"].array("The interval", (2,))
    return Resamples(seen.call, count, settings["confidence"], interval, values, sizes, draws, seen["changed"].flag())
