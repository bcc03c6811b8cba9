"""The public inputs. Grading runs the same checks on other values."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from rlgrade.judge import check


class Inputs(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    # The oracle makes each function's cases from this.
    cases: int = 0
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


Run = check.Run[Inputs]
