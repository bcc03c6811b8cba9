"""The conditions that a reviewer may change when running a task again."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Seed = Annotated[int, Field(ge=0, lt=2**30)]


class Changes(BaseModel):
    model_config = ConfigDict(strict=True)

    seed: Seed | None = None
    seeds: Annotated[list[Seed], Field(min_length=2, max_length=8)] | None = None
    noise: Annotated[float, Field(ge=0.1, le=5)] | None = None
    pulls: Annotated[int, Field(ge=10, le=4000)] | None = None
    save_at: Annotated[int, Field(ge=1, le=200)] | None = None
    further: Annotated[int, Field(ge=1, le=200)] | None = None
    lambdas: Annotated[list[Annotated[float, Field(ge=0, le=1)]], Field(min_length=2, max_length=3)] | None = None
    updates: Annotated[int, Field(ge=1, le=80)] | None = None
