"""The values that a run of the checks is made with."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from rlgrade.exercises.catalogue import PUBLIC_SEED


class Inputs(BaseModel):
    """The defaults are the public inputs, and grading draws others. A project's checks/inputs.py may add fields."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    # The seed of every exercise's cases.
    cases: int = PUBLIC_SEED
    # For each task, the conditions under which it is run again to see that its evidence follows them.
    changed_conditions: dict[str, dict[str, Any]] = {}
