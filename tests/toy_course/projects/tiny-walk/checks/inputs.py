"""The public inputs of the hand-written checks. Grading runs the same checks on other values."""

from typing import Any

from rlgrade import author


class Inputs(author.Inputs):
    first_seed: int = 0
    changed_conditions: dict[str, dict[str, Any]] = {
        "endings": {"horizon": 3},
        "sampling": {"chances": [0.9, 0.6, 0.7], "horizon": 4, "seeds": [1, 2]},
    }


Run = author.Run[Inputs]
