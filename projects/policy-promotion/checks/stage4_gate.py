"""Stage 4: accept, reject or inconclusive, with every reason."""

from rlgrade.judge.cases import require

from .inputs import Run
from .subjects import GATE, IMPROVEMENT


@IMPROVEMENT.check
def the_interval_has_to_clear_the_margin(run: Run) -> None:
    """By default, it passes if the interval's low end is above the margin, fails if its high end is below the margin,
    and is otherwise inconclusive."""
    require(run, IMPROVEMENT, "interval")


@IMPROVEMENT.check
def the_point_rule_looks_at_the_mean(run: Run) -> None:
    """Under 'point', it passes if the mean is at least the margin, or else fails. Another rule raises ValueError."""
    require(run, IMPROVEMENT, "point")


@GATE.check
def improvement_is_judged_by_the_protocol(run: Run) -> None:
    """'improvement' is judged with the protocol's margin, alpha and rule, and passes if there is no incumbent."""
    require(run, GATE, "improvement")


@GATE.check
def evidence_belongs_to_its_protocol(run: Run) -> None:
    """'protocol' fails if the evidence was made under another digest."""
    require(run, GATE, "identity")


@GATE.check
def each_task_has_its_floor(run: Run) -> None:
    """'floor NAME' passes if the mean of the candidate's scores in that task is at least its floor, or that is None."""
    require(run, GATE, "floors")


@GATE.check
def constraints_are_not_traded_for_reward(run: Run) -> None:
    """'violations', 'failures' and 'late' each pass if the candidate's total is at most the limit, or that is None."""
    require(run, GATE, "limits")


@GATE.check
def any_failure_rejects_and_all_are_named(run: Run) -> None:
    """A failed criterion rejects, even beside an inconclusive one. Every criterion and the mean are still reported."""
    require(run, GATE, "several")
