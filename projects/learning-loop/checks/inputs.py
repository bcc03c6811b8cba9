"""The public inputs of the hand-written checks. Grading runs the same checks on other values."""

from collections.abc import Callable
from typing import Any

from rlgrade import author


class Inputs(author.Inputs):
    seed: int = 6
    learning_rate: float = 0.4
    noise: float = 3.0
    dqn_seed: int = 7
    cuts: list[int] = [5, 31, 62]
    # Skewed, and no two alike, so that a resampled score shows which run it is.
    scores: dict[str, list[float]] = {
        "a": [0.1, 2.3, 14.2],
        "b": [20.0, 21.1, 23.3, 26.2, 55.4],
        "c": [60.3, 61.7, 63.0, 67.1, 99.2],
    }
    changed_conditions: dict[str, dict[str, Any]] = {
        "variance": {
            "policies": [[0.5, -0.25]],
            "noise": 2.0,
            "seed": 3,
            "pulls": 250,
            "steps": 40,
            "learning_rate": 0.075,
        },
        "resume": {"seed": 3, "save_at": 22, "further": 12, "pieces": ["nothing", "replay"]},
        "ablation": {"lambdas": [0.25, 0.75], "seeds": [1, 2, 3], "updates": 8},
    }


Run = author.Run[Inputs]
# One of run.probe, run.probe_again and run.probe_elsewhere.
Probe = Callable[..., author.ProbeResult]
