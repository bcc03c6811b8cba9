"""Stage 2: from outcomes to a mean, with no episode left out."""

from rlgrade.judge.cases import require

from .inputs import Run
from .subjects import COUNT, INTERVAL, SCORE


@COUNT.check
def failures_are_counted_by_cause(run: Run) -> None:
    """The result has all five causes. An outcome whose status is not 'ok' has that cause, whatever its reward."""
    require(run, COUNT, "statuses")


@COUNT.check
def a_reward_that_is_not_finite_is_a_failure(run: Run) -> None:
    """An 'ok' outcome whose reward is NaN or infinite has the cause 'nan'. Each outcome has one cause at most."""
    require(run, COUNT, "not finite")


@SCORE.check
def a_completed_episode_scores_its_reward(run: Run) -> None:
    """Scores are in the outcomes' order. A reward of 0, or at either bound, is a reward like any other."""
    require(run, SCORE, "completed")


@SCORE.check
def a_failure_scores_the_lower_bound(run: Run) -> None:
    """Every failed episode is kept, and scores the lower bound, whatever its reward says."""
    require(run, SCORE, "failed")


@SCORE.check
def a_return_outside_the_bounds_is_an_error(run: Run) -> None:
    """A completed episode whose reward is below or above the bounds raises ValueError."""
    require(run, SCORE, "outside")


@SCORE.check
def without_bounds_a_failure_scores_the_lowest_reward(run: Run) -> None:
    """Without bounds, a failure scores the lowest completed reward. If there is none, ValueError is raised."""
    require(run, SCORE, "unbounded")


@INTERVAL.check
def the_variance_is_the_samples(run: Run) -> None:
    """The variance is the sum of squared distances from the mean, over n - 1."""
    require(run, INTERVAL, "default", "mean", "variance")


@INTERVAL.check
def the_interval_is_students(run: Run) -> None:
    """The interval is the mean, plus and minus the standard error times the t quantile that leaves alpha / 2 above it,
    with n - 1 degrees of freedom. alpha is 0.05 unless it is given."""
    require(run, INTERVAL, "default")
    require(run, INTERVAL, "levels")


@INTERVAL.check
def the_interval_holds_at_the_edges(run: Run) -> None:
    """Equal scores give an interval of no width, scores may be far from 0, and fewer than two raise ValueError."""
    require(run, INTERVAL, "edges")
