"""The public inputs. Grading runs the same checks on other values."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from rlgrade.judge import check


class Inputs(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    # The oracle makes each function's cases from this.
    cases: int = 0
    root: int = 2_000_000_007
    seed: int = 7
    # Not round counts, so that a rounded share shows here and not first in grading.
    changed_conditions: dict[str, dict[str, Any]] = {
        "failures": {"policies": [[0.25, 0.5, 1.0]], "root": 3, "episodes": 61, "crash_after": 5},
        "peeking": {"seed": 9, "streams": 7, "length": 90, "every": 6, "alpha": 0.4, "chances": [0.8], "width": 0.3},
    }


Run = check.Run[Inputs]
