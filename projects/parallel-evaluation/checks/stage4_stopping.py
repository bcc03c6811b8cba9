"""Stage 4: an interval that may be watched, and when to stop."""

from rlgrade.judge.cases import require

from .inputs import Run
from .subjects import SEQUENCE, STOP


@SEQUENCE.check
def early_intervals_are_the_bounds(run: Run) -> None:
    """The result is (lows, highs), with an entry for each score, and each end is clipped to the bounds."""
    require(run, SEQUENCE, "short")


@SEQUENCE.check
def intervals_follow_the_formula(run: Run) -> None:
    """Each interval is centre - radius to centre + radius, as the README defines them. alpha is 0.05 unless given."""
    require(run, SEQUENCE, "unit")


@SEQUENCE.check
def intervals_are_in_the_scores_units(run: Run) -> None:
    """Scores are scaled so that the bounds become 0 and 1, and the intervals are scaled back."""
    require(run, SEQUENCE, "scaled")


@SEQUENCE.check
def a_score_outside_the_bounds_is_an_error(run: Run) -> None:
    """A score below or above the bounds raises ValueError."""
    require(run, SEQUENCE, "outside")


@STOP.check
def it_stops_at_the_first_narrow_interval(run: Run) -> None:
    """At the first count whose high - low is at most the width, it returns (count, 'width'). Until then, None."""
    require(run, STOP, "in order")


@STOP.check
def episodes_are_read_in_seed_order(run: Run) -> None:
    """Episodes are read by index, from 0, and only up to the first that has not finished."""
    require(run, STOP, "out of order")


@STOP.check
def it_stops_when_the_budget_is_spent(run: Run) -> None:
    """No more than `budget` episodes are read. If none of them is narrow enough, it returns (budget, 'budget')."""
    require(run, STOP, "budget")
