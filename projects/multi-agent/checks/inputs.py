"""The public inputs. Grading runs the same checks on other values."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from rlgrade.judge import check


class Inputs(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    # The oracle makes each function's cases from this.
    cases: int = 0
    seed: int = 0
    table: tuple[int, int, int] = (3, 4, 2)
    scale: float = 2.0
    changed_conditions: dict[str, dict[str, Any]] = {
        "dilemma": {"seeds": [1, 2, 3], "sharings": [0.25, 0.75], "updates": 20, "episodes": 2000, "alpha": 0.2}
        | {"world": {"agents": 3, "capacity": 5, "regrowth": 0.6, "horizon": 8}},
    }


Run = check.Run[Inputs]
