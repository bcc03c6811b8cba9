"""The conditions that a reviewer may change when running a task again. The oracle's work doubles with each step."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Seed = Annotated[int, Field(ge=0, lt=2**31)]
Seeds = Annotated[list[Seed], Field(min_length=2, max_length=16)]
Logit = Annotated[float, Field(ge=-20, le=20)]


class Changes(BaseModel):
    model_config = ConfigDict(strict=True)

    horizon: Annotated[int, Field(ge=1, le=10)] | None = None
    logits: Annotated[list[Logit], Field(min_length=3, max_length=3)] | None = None
    actions: Annotated[list[Annotated[int, Field(ge=0, le=1)]], Field(min_length=1, max_length=16)] | None = None
    clip: Annotated[float, Field(gt=0, lt=1)] | None = None
    seed: Seed | None = None
    seeds: Seeds | None = None
    training_seeds: Seeds | None = None
    evaluation_seeds: Seeds | None = None
    batch_size: Annotated[int, Field(ge=8, le=2048)] | None = None
