"""Types for a task's plan and evidence."""

from typing import Annotated, TypeVar

from pydantic import AfterValidator, FailFast, Field

# Lessons and public checks keep to these, so that a learner's own are fresh.
LESSON_SEEDS = frozenset([*range(10), 42])
T = TypeVar("T")


def _fresh(seed: int) -> int:
    if seed in LESSON_SEEDS:
        raise ValueError(f"{seed} is one of the course's own seeds (0 to 9 and 42); choose a fresh one")
    return seed


def _distinct(seeds: list[int]) -> list[int]:
    if len(set(seeds)) < len(seeds):
        raise ValueError("a seed is repeated")
    return seeds


def exactly(fixed: object) -> AfterValidator:
    """Return a validator that accepts only `fixed`, for a value that the brief sets and the protocol repeats."""

    def check(value: object) -> object:
        if value != fixed:
            raise ValueError(f"the brief fixes this at {fixed}")
        return value

    return AfterValidator(check)


Number = Annotated[float, Field(allow_inf_nan=False, ge=-1e6, le=1e6)]
Whole = Annotated[int, Field(ge=-(2**31), lt=2**31)]
Many = Annotated[list[T], FailFast()]
Grid = Many[Many[Number]]
Seed = Annotated[int, Field(ge=0, lt=2**31), AfterValidator(_fresh)]
Seeds = Annotated[list[Seed], AfterValidator(_distinct)]
