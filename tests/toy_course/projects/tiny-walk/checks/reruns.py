"""The conditions that a reviewer may change when running a task again."""

from typing import Annotated

from pydantic import BaseModel, Field
from rlgrade.author import Seeds


class Changes(BaseModel):
    chances: Annotated[list[Annotated[float, Field(ge=0, le=1)]], Field(min_length=3, max_length=3)] | None = None
    horizon: Annotated[int, Field(ge=1, le=10)] | None = None
    seeds: Seeds | None = None
