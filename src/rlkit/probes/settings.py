"""The doctor's options, checked."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from rlkit.probes.faults import FAULTS
from rlkit.probes.task import Observations

DEFAULT_STEPS = 8000


class Settings(BaseModel):
    """How a trainer is examined. docs/doctor.md explains each option."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    steps: int = Field(default=DEFAULT_STEPS, ge=1, le=1_000_000)
    actions: Literal["discrete", "continuous", "both"] = "discrete"
    observations: Observations = "one-hot"
    gamma: float | None = Field(default=None, ge=0.9, le=1)
    allow: frozenset[str] = frozenset()
    seed: int = Field(default=0, ge=0)
    jobs: int | None = Field(default=None, ge=1, le=1024)
    patience: float = Field(default=60, gt=0, allow_inf_nan=False)

    @field_validator("allow")
    @classmethod
    def _known_faults(cls, allow: frozenset[str]) -> frozenset[str]:
        if unknown := sorted(allow - FAULTS.keys()):
            raise ValueError(f"{', '.join(unknown)} is not a fault's id. The ids are: {', '.join(FAULTS)}")
        return allow
