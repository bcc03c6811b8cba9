"""The options of `export` and `gradescope` that say what is worth how much."""

from pydantic import ValidationError

from rlbase.errors import UsageError
from rlbase.formats import explain
from rlgrade.course import Points, Project
from rlgrade.gradebook.points.rubric import parse_weights
from rlgrade.gradebook.points.score import number
from rlgrade.results import PointOptions

__all__ = ["number", "overridden", "point_options"]


def point_options(
    project: Project,
    points: str | None,
    weights: str | None,
    out_of: float | None,
    itemised: bool = False,
    before: PointOptions | None = None,
) -> PointOptions:
    """Return the options that these flags ask for. Raises UsageError if they conflict.

    The weights and the switch to itemised points are kept from `before`. --points and --out-of are not.
    """
    before = before or PointOptions()
    wants_items = itemised or weights is not None
    if points is not None and wants_items:
        raise UsageError("--points gives points by verdict, so it cannot go with --weights or --itemised.")
    return PointOptions(
        scheme="itemised" if wants_items else before.scheme,
        weights=before.weights if weights is None else parse_weights(weights),
        per_verdict=None if points is None else overridden(project.settings.points, points).model_dump(),
        out_of=out_of,
    )


def overridden(points: Points, text: str | None) -> Points:
    """Return `points` with the values in `text`, such as "accept=10,revise=4". Raises UsageError for bad ones."""
    pairs = [pair.partition("=") for pair in (text or "").split(",") if pair.strip()]
    try:
        points = Points.model_validate(points.model_dump() | {name.strip(): value for name, _, value in pairs})
    except ValidationError as error:
        raise UsageError(f"--points is as in accept=10,revise=4,not_demonstrated=0. {explain(error)}") from None
    if not points.accept >= points.revise >= points.not_demonstrated:
        raise UsageError(f"A better verdict cannot be worth fewer points than a worse one: {points}")
    return points
