"""Types that the tasks' plans and evidence share."""

from typing import Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, FailFast, Field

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
    """For a value that the brief fixes, and that the protocol declares all the same."""

    def check(value: object) -> object:
        if value != fixed:
            raise ValueError(f"the brief fixes this at {fixed}")
        return value

    return AfterValidator(check)


Number = Annotated[float, Field(allow_inf_nan=False, ge=-1e6, le=1e6)]
Whole = Annotated[int, Field(ge=-(2**31), lt=2**31)]
Many = Annotated[list[T], FailFast()]
Grid = Many[Many[Number]]
# Only its live steps are judged, and its padding may hold anything.
Padded = Many[Many[float]]
Seed = Annotated[int, Field(ge=0, lt=2**31), AfterValidator(_fresh)]
Seeds = Annotated[list[Seed], AfterValidator(_distinct)]


class Records(BaseModel):
    observation: Grid
    action: Grid
    reward: Grid
    active: Grid
    terminated: Grid
    truncated: Grid
    old_logp: Padded
