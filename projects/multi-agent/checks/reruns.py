"""The conditions that a reviewer may change when running a task again."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from rlgrade.author import Seeds


class Changes(BaseModel):
    model_config = ConfigDict(strict=True)

    seeds: Annotated[Seeds, Field(min_length=2, max_length=10)] | None = None
    sharings: Annotated[list[Annotated[float, Field(ge=0, le=1)]], Field(min_length=2, max_length=2)] | None = None
    updates: Annotated[int, Field(ge=1, le=400)] | None = None
    episodes: Annotated[int, Field(ge=100, le=20_000)] | None = None
    alpha: Annotated[float, Field(ge=0.001, le=0.5)] | None = None
