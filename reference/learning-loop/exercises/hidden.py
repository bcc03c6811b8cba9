"""The inputs of a grading run: the public ones' kinds, with other values. Keys are fields of `checks.inputs.Inputs`."""

from typing import Any

import numpy as np


def hidden_inputs(rng: np.random.Generator) -> dict[str, Any]:
    def whole(low: int, high: int) -> int:
        return int(rng.integers(low, high, endpoint=True))

    def real(low: float, high: float) -> float:
        return round(float(rng.uniform(low, high)), 2)

    def runs(*centres: float) -> list[float]:
        return [round(centre + real(0, 0.4), 2) for centre in centres]

    seeds = [whole(1000, 10**6) for _ in range(7)]
    return {
        "cases": int(rng.integers(2**62)),
        "seed": seeds[0],
        "learning_rate": real(0.3, 0.7),
        "noise": real(2.5, 3.5),
        "dqn_seed": seeds[1],
        # Before the first update, with the replay part full, and after it has wrapped. None falls on a target update.
        "cuts": [whole(3, 5), whole(29, 35), whole(60, 65)],
        "scores": {"a": runs(0, 2, 14), "b": runs(20, 21, 23, 26, 55), "c": runs(60, 61.5, 63, 67, 99)},
        "changed_conditions": {
            "variance": {
                "policies": [[real(0.2, 0.9), real(-0.5, 0)]],
                "noise": real(1.5, 2.5),
                "seed": seeds[2],
                "pulls": whole(220, 280),
                "steps": whole(30, 50),
                "learning_rate": real(0.06, 0.09),
            },
            "resume": {
                "seed": seeds[3],
                "save_at": whole(20, 25),
                "further": whole(10, 14),
                "pieces": ["nothing", str(rng.choice(["optimiser", "replay", "random generators"]))],
            },
            "ablation": {"lambdas": [real(0.1, 0.4), real(0.6, 0.85)], "seeds": seeds[4:], "updates": whole(7, 10)},
        },
    }
