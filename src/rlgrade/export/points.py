"""From verdicts to points."""

from dataclasses import dataclass

from pydantic import ValidationError

from rlgrade.course import Points
from rlgrade.errors import UsageError
from rlgrade.results import Result, explain


def overridden(points: Points, text: str | None) -> Points:
    """`text` is as in "accept=10,revise=4"."""
    pairs = [pair.partition("=") for pair in (text or "").split(",") if pair.strip()]
    try:
        points = Points.model_validate(points.model_dump() | {name.strip(): value for name, _, value in pairs})
    except ValidationError as error:
        raise UsageError(f"--points is as in accept=10,revise=4,not_demonstrated=0. {explain(error)}") from None
    if not points.accept >= points.revise >= points.not_demonstrated:
        raise UsageError(f"A better verdict cannot be worth fewer points than a worse one: {points}")
    return points


@dataclass(frozen=True)
class Scale:
    """`out_of` is what accept on every criterion comes to."""

    points: Points
    criteria: int
    out_of: float

    def of(self, verdict: str) -> float:
        return float(getattr(self.points, verdict)) * self.out_of / (self.points.accept * self.criteria)

    def total(self, result: Result) -> float | None:
        """None for a failure of the grader, which is no zero."""
        return sum(self.of(criterion.verdict) for criterion in result.criteria.values()) if result.criteria else None


def number(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}".rstrip("0").removesuffix(".")
