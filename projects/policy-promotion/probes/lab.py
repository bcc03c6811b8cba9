"""What a function of assessment.py gets as `lab`: simulated evaluations whose truth is known."""

import random
from typing import Any

TASKS = {"main": {"failure_score": -100.0, "deadline": None}}
Episodes = list[dict[str, Any]]


def trial(seed: int, runs: int, episodes: int, gain: float, spread: float) -> tuple[Episodes, Episodes]:
    """Return the candidate's episodes and the incumbent's, run by run. The candidate is truly better by `gain`.

    A run's conditions suit both policies more or less, and each of them by a further draw with the standard deviation
    `spread`. Each episode adds noise with a standard deviation of 1.
    """
    normal = random.Random(int(seed)).normalvariate
    sides = Episodes(), Episodes()
    for run in range(runs):
        shared = normal(10, 3)
        for side, advantage in zip(sides, (gain, 0), strict=True):
            level = normal(shared + advantage, spread)
            rewards = [normal(level, 1) for _ in range(episodes)]
            side += [{"task": "main", "run": run, "reward": one, "length": 1, "violations": 0} for one in rewards]
    return sides
