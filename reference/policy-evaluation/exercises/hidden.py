"""The inputs of a grading run: the public ones' kinds, with other values. Keys are fields of `checks.inputs.Inputs`."""

from typing import Any

import numpy as np

from .training import single_episode_runs

# Far more than float32 rounding moves a ratio in these short runs.
CLIPPING_MARGIN = 1e-4


def hidden_inputs(rng: np.random.Generator) -> dict[str, Any]:
    def whole(low: int, high: int) -> int:
        return int(rng.integers(low, high, endpoint=True))

    def real(low: float, high: float) -> float:
        return round(float(rng.uniform(low, high)), 2)

    def logits() -> list[float]:
        """Unlike in size and sign, so that using the wrong cell's shows, and one gives a chance below 0.27."""
        return [real(0.15, 0.45), real(0.7, 0.95), real(-1.5, -1.1)]

    def shuffled(values: list[float]) -> list[float]:
        return [float(value) for value in rng.permutation(values)]

    def single(updates: int, horizon: int, method: str, epochs: int, low: float, high: float) -> dict[str, Any]:
        while True:
            settings: dict[str, Any] = {"updates": updates, "horizon": horizon, "method": method, "epochs": epochs}
            settings["learning_rate"] = real(low, high)
            if single_episode_runs(**settings)["margin"] > CLIPPING_MARGIN:
                return settings

    # Seeds from 1000 up, spaced so that a neighbour is free too.
    seeds = [10 * int(seed) for seed in rng.choice(np.arange(100, 9999), 16, replace=False)]
    promising = [real(0.3, 0.7), real(0.8, 1.1), real(1.2, 1.6)]
    # One size for three tasks, since each new one costs a compilation. No task declares these horizons.
    changed = {"batch_size": whole(65, 90), "horizon": int(rng.choice([5, 7]))}
    return {
        "seeds": [seeds[0], seeds[0] + 1, 0, 1, *seeds[1:6]],
        "step_horizons": [*range(1, 11), whole(11, 24), whole(260, 400)],
        "logits": shuffled(logits()),
        "other_logits": shuffled([-value for value in logits()]),
        "long": {"batch_size": whole(5, 9), "horizon": whole(10, 13)},
        "very_long": {"batch_size": whole(1000, 1100), "horizon": whole(36, 44)},
        "large": {"batch_size": whole(31000, 32768), "horizon": whole(4, 6)},
        "single_episode_runs": [
            single(2, 3, "reinforce", 1, 0.7, 1.9),
            single(1, 1, "ppo", 1, 1.1, 1.9),
            single(1, 3, "ppo", whole(2, 5), 0.6, 0.9),
            single(2, 3, "ppo", whole(14, 18), 2.2, 2.9),
        ],
        "large_runs": [
            {"updates": 3, "method": "reinforce", "epochs": 1, "learning_rate": real(5, 7)},
            {"updates": 3, "method": "ppo", "epochs": 5, "learning_rate": real(1.1, 1.5)},
        ],
        "changed_conditions": {
            "boundary": {
                "horizon": (horizon := whole(3, 5)),
                "starts": [0, 1],
                "actions": [0] * (horizon - 2) + [1] * 5,
                "timeout": {"reward": real(-0.5, -0.1), "discount": real(0.5, 0.85), "next_value": real(2.5, 5)},
            },
            "collector": {**changed, "logits": promising, "seed": seeds[6]},
            "gradient": {
                "logits": shuffled(logits()),
                "horizon": changed["horizon"],
                "steps": [real(0.9, 1.2), real(0.5, 0.7)],
                "tolerances": [0.1, 0.05],
                "batch_sizes": [whole(3000, 6000)],
                "seeds": seeds[7:11],
            },
            "clipping": {
                "ratios": [real(0.2, 0.55), real(0.91, 0.99), real(1.01, 1.09), real(1.5, 2.5)],
                "clip": real(0.25, 0.4),
                "targets": [real(-3, -0.5), real(0.5, 1.9)],
                **changed,
                "logits": shuffled(logits()),
                "seed": seeds[11],
            },
            "evaluation": {
                "training_seeds": seeds[12:14],
                "evaluation_seeds": seeds[14:16],
                "updates": whole(2, 4),
                **changed,
                "learning_rate": real(0.6, 0.95),
            },
        },
    }
