"""One call of bootstrap_interval, seen through a statistic that notes what it is given."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rlgrade.judge.failure import Failure, show

from .inputs import Run

DEFAULTS = {"resamples": 2000, "confidence": 0.95}
# A library may try the statistic on the scores themselves.
SPARE_CALLS = 3


@dataclass
class Resamples:
    """`draws` are each task's resampled scores, one resample after another, and `sizes` say where each ends."""

    call: str
    count: int
    confidence: float
    interval: np.ndarray
    values: np.ndarray
    sizes: dict[str, np.ndarray]
    draws: dict[str, np.ndarray]
    changed: bool

    def counts(self, task: str, runs: list[float]) -> np.ndarray:
        """How often each resample holds each run of a task."""
        holds = np.isclose(self.draws[task][:, None], runs, rtol=1e-6)
        return np.asarray(holds.reshape(-1, len(runs), len(runs)).sum(axis=1))

    def holds_percentiles(self, low: float, high: float) -> bool:
        """Within a few ranks, for the spare calls and for any way of interpolating."""
        ordered = np.sort(self.values)
        ranks = np.multiply([low, high], len(ordered) - 1).round().astype(int)
        below, above = (ordered[np.clip(ranks + n * (SPARE_CALLS + 1), 0, len(ordered) - 1)] for n in (-1, 1))
        return bool(((below - 1e-4 <= self.interval) & (self.interval <= above + 1e-4)).all())


def resamples(run: Run, seed: int, again: bool = False, **options: Any) -> Resamples:
    scores, settings = run.inputs.scores, DEFAULTS | options
    call = (
        f"bootstrap_interval({show({'scores': scores})}, the sum of the tasks' means, {show({'seed': seed} | options)})"
    )
    probe = run.probe_again if again else run.probe
    seen = probe("bootstrap", call, scores=scores, seed=seed, options=options, most=settings["resamples"])
    values = seen["values"].array("The statistic's values", None).ravel()
    sizes, draws = (
        {t: seen[f"{key} of {t}"].array("A resample", None).ravel() for t in scores} for key in ("sizes", "draws")
    )
    if any(sizes[task].sum() != len(draws[task]) or not min(len(values), 1) <= len(sizes[task]) for task in scores):
        raise Failure("Your code changed what the checker reports, so the result cannot be read.", input=call)
    count, interval = int(settings["resamples"]), seen["interval"].array("The interval", (2,))
    return Resamples(call, count, settings["confidence"], interval, values, sizes, draws, seen["changed"].flag())
