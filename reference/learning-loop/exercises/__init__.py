"""The learning loop's exercises. Their oracles are NumPy in float64, and share no code or method with the solution.

The functions that are named here answer the `run.ask` of hand-written checks.
"""

from typing import Any

from rlgrade.author import Rng, uniform, whole

from .stage4_bandit import bandit_paths, bandit_terms
from .stage6_runs import normalised_runs
from .stage6_statistics import bootstrap_interval

__all__ = ["bandit_paths", "bandit_terms", "bootstrap_interval", "hidden_inputs", "normalised_runs"]


def hidden_inputs(rng: Rng) -> dict[str, Any]:
    """Draw what grading uses in place of the defaults in checks/inputs.py."""

    def runs(*centres: float) -> list[float]:
        return [round(centre + uniform(rng, 0, 0.4), 2) for centre in centres]

    seeds = [whole(rng, 1000, 10**6) for _ in range(7)]
    return {
        "cases": int(rng.integers(2**62)),
        "seed": seeds[0],
        "learning_rate": uniform(rng, 0.3, 0.7),
        "noise": uniform(rng, 2.5, 3.5),
        "dqn_seed": seeds[1],
        # Before the first update, with the replay part full, and after it has wrapped. None falls on a target update.
        "cuts": [whole(rng, 3, 5), whole(rng, 29, 35), whole(rng, 60, 65)],
        "scores": {"a": runs(0, 2, 14), "b": runs(20, 21, 23, 26, 55), "c": runs(60, 61.5, 63, 67, 99)},
        "changed_conditions": {
            "variance": {
                "policies": [[uniform(rng, 0.2, 0.9), uniform(rng, -0.5, 0)]],
                "noise": uniform(rng, 1.5, 2.5),
                "seed": seeds[2],
                "pulls": whole(rng, 220, 280),
                "steps": whole(rng, 30, 50),
                "learning_rate": uniform(rng, 0.06, 0.09),
            },
            "resume": {
                "seed": seeds[3],
                "save_at": whole(rng, 20, 25),
                "further": whole(rng, 10, 14),
                "pieces": ["nothing", str(rng.choice(["optimiser", "replay", "random generators"]))],
            },
            "ablation": {
                "lambdas": [uniform(rng, 0.1, 0.4), uniform(rng, 0.6, 0.85)],
                "seeds": seeds[4:],
                "updates": whole(rng, 7, 10),
            },
        },
    }
