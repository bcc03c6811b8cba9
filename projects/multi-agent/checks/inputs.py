"""The public inputs of the hand-written checks. Grading runs the same checks on other values."""

from typing import Any

from rlgrade import author


class Inputs(author.Inputs):
    seed: int = 0
    # For init_policies: the numbers of agents, observations and actions, and a scale.
    table: tuple[int, int, int] = (3, 4, 2)
    scale: float = 2.0
    changed_conditions: dict[str, dict[str, Any]] = {
        "dilemma": {"seeds": [1, 2, 3], "sharings": [0.25, 0.75], "updates": 20, "episodes": 2000, "alpha": 0.2}
        | {"world": {"agents": 3, "capacity": 5, "regrowth": 0.6, "horizon": 8}},
    }


Run = author.Run[Inputs]
