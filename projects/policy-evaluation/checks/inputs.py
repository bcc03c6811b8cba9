"""The public inputs of the hand-written checks. Grading runs the same checks on other values."""

from typing import Any

from rlgrade import author


class Inputs(author.Inputs):
    # Two neighbours, then the values that code tends to treat specially.
    seeds: list[int] = [6, 7, 0, 1, 2, 3, 4, 5, 8]
    step_horizons: list[int] = [*range(1, 11), 17, 300]
    logits: list[float] = [0.8, -1.2, 0.3]
    other_logits: list[float] = [-0.4, 1.3, -0.9]
    long: dict[str, int] = {"batch_size": 7, "horizon": 11}
    very_long: dict[str, int] = {"batch_size": 1001, "horizon": 40}
    large: dict[str, int] = {"batch_size": 32768, "horizon": 5}
    single_episode_runs: list[dict[str, Any]] = [
        {"updates": 2, "horizon": 3, "method": "reinforce", "epochs": 1, "learning_rate": 1.5},
        {"updates": 1, "horizon": 1, "method": "ppo", "epochs": 1, "learning_rate": 1.5},
        {"updates": 1, "horizon": 3, "method": "ppo", "epochs": 4, "learning_rate": 0.7},
        {"updates": 2, "horizon": 3, "method": "ppo", "epochs": 16, "learning_rate": 2.7},
        # One success takes a logit past 6.
        {"updates": 2, "horizon": 3, "method": "reinforce", "epochs": 1, "learning_rate": 13.0},
    ]
    large_runs: list[dict[str, Any]] = [
        {"updates": 3, "method": "reinforce", "epochs": 1, "learning_rate": 6.0},
        {"updates": 3, "method": "ppo", "epochs": 5, "learning_rate": 1.3},
    ]
    changed_conditions: dict[str, dict[str, Any]] = {
        "boundary": {
            "horizon": 3,
            "starts": [0, 1],
            "actions": [0, 1, 1, 1, 1, 1],
            "timeout": {"reward": -0.25, "discount": 0.5, "next_value": 3.0},
        },
        "collector": {"batch_size": 48, "horizon": 5, "logits": [0.5, 1.0, 1.5], "seed": 3},
        "gradient": {
            "logits": [0.8, -1.2, 0.3],
            "horizon": 5,
            "steps": [1.0, 0.5],
            "tolerances": [0.1, 0.05],
            "batch_sizes": [4096],
            "seeds": [0, 2, 4, 6],
        },
        "clipping": {
            "ratios": [0.5, 0.95, 1.05, 2.0],
            "clip": 0.3,
            "targets": [-1.5, 0.5],
            "batch_size": 48,
            "horizon": 5,
            "logits": [0.8, -1.2, 0.3],
            "seed": 3,
        },
        "evaluation": {
            "training_seeds": [1, 2],
            "evaluation_seeds": [3, 4],
            "updates": 3,
            "horizon": 5,
            "batch_size": 48,
            "learning_rate": 0.75,
        },
    }


Run = author.Run[Inputs]
# The stages share a few sizes, because each new one costs the learner's code a compilation.
SINGLE = {"batch_size": 1, "horizon": 3}
SMALLEST = {"batch_size": 1, "horizon": 1}
USUAL = {"batch_size": 256, "horizon": 8}
ZERO = [0.0, 0.0, 0.0]
# Added to a seed, this gives another that differs in the high bits alone.
HIGH_BIT = 2**20
