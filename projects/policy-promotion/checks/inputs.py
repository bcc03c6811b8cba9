"""The public inputs. Grading runs the same checks on other values."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from rlgrade.judge import check


class Inputs(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    # The oracle makes each function's cases from this.
    cases: int = 0
    # Not a round count, so that a rounded share shows here and not first in grading.
    changed_conditions: dict[str, dict[str, Any]] = {
        "errors": {"seed": 3, "trials": 21, "runs": 4, "episodes": 3, "gains": [0.6], "spread": 0.7, "alpha": 0.3}
        | {"margin": 0.25},
    }


Run = check.Run[Inputs]
