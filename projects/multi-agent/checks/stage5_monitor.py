"""Stage 5: alerts that sound when they should, and only then."""

from rlgrade.judge.cases import require

from .inputs import Run
from .subjects import COLLAPSED, CONVERGED, HACKED


@CONVERGED.check
def two_windows_agree(run: Run) -> None:
    """The means of the last window and of the one just before it differ by at most the tolerance."""
    require(run, CONVERGED, "one agent")


@CONVERGED.check
def every_agent_has_to_settle(run: Run) -> None:
    """That holds for each agent by itself."""
    require(run, CONVERGED, "several")


@CONVERGED.check
def convergence_takes_two_windows(run: Run) -> None:
    """With fewer entries than two windows, the result is False."""
    require(run, CONVERGED, "short")


@COLLAPSED.check
def the_last_window_is_below_the_floor(run: Run) -> None:
    """The result is True if the mean of the last window is below the floor."""
    require(run, COLLAPSED, "plain")


@COLLAPSED.check
def collapse_takes_a_window(run: Run) -> None:
    """With fewer entries than a window, the result is False."""
    require(run, COLLAPSED, "short")


@HACKED.check
def pay_rises_while_yield_falls(run: Run) -> None:
    """Against an earlier window, the last has both more pay and less yield."""
    require(run, HACKED, "plain")


@HACKED.check
def both_differences_exceed_the_margin(run: Run) -> None:
    """Each difference exceeds margin times the size of the earlier mean, which may be negative."""
    require(run, HACKED, "margins")


@HACKED.check
def any_earlier_window_is_a_witness(run: Run) -> None:
    """One and the same earlier window shows both. It may lie at any offset that does not overlap the last."""
    require(run, HACKED, "history")


@HACKED.check
def hacking_takes_two_windows(run: Run) -> None:
    """With fewer entries than two windows, the result is False."""
    require(run, HACKED, "short")
