"""The conditions that a reviewer may change when running a task again."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field


class Changes(BaseModel):
    model_config = ConfigDict(strict=True)

    seed: Annotated[int, Field(ge=0, lt=2**30)] | None = None
    trials: Annotated[int, Field(ge=10, le=1000)] | None = None
    runs: Annotated[int, Field(ge=2, le=20)] | None = None
    episodes: Annotated[int, Field(ge=1, le=20)] | None = None
    spread: Annotated[float, Field(ge=0, le=5)] | None = None
    alpha: Annotated[float, Field(ge=0.001, le=0.5)] | None = None
