"""The conditions that a reviewer may change when running a task again."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Seed = Annotated[int, Field(ge=0, lt=2**30)]


class Changes(BaseModel):
    model_config = ConfigDict(strict=True)

    root: Seed | None = None
    seed: Seed | None = None
    episodes: Annotated[int, Field(ge=50, le=2000)] | None = None
    crash_after: Annotated[int, Field(ge=3, le=8)] | None = None
    streams: Annotated[int, Field(ge=5, le=200)] | None = None
    every: Annotated[int, Field(ge=5, le=100)] | None = None
    alpha: Annotated[float, Field(ge=0.001, le=0.5)] | None = None
    width: Annotated[float, Field(ge=0.01, le=0.9)] | None = None
