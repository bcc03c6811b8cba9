"""From the review form to a stored decision."""

from collections.abc import Mapping
from typing import Any, get_args

from rlbase.errors import UsageError
from rlbase.formats import TEXT_LIMIT
from rlgrade.gradebook.points.score import number
from rlgrade.grading.grader import now
from rlgrade.results import CriterionResult, Decision, Verdict


class OutOfDate(UsageError):
    """The page that the reviewer decided on no longer shows what is stored."""


class Regraded(OutOfDate):
    """The learner was graded again since the page was opened."""


def require_current(
    form: Mapping[str, str], machine: CriterionResult | None, earlier: list[Decision], reviewer: str
) -> None:
    """Raise OutOfDate if the learner was graded again, or anyone has decided, since the page was opened."""
    if machine is None or form.get("evidence") != machine.digest:
        raise Regraded("This learner was graded again since you opened the page. Look again, then decide.")
    if "decisions_seen" in form:
        is_current = form["decisions_seen"] == str(len(earlier))
    else:  # A program that posts the form need not count them, but cannot undo someone else's.
        is_current = not earlier or earlier[-1].reviewer == reviewer
    if earlier and not is_current:
        latest = earlier[-1]
        decided = f"{latest.reviewer} decided {latest.verdict.replace('_', ' ')} after you opened this page"
        raise OutOfDate(f"{decided}, so nothing was saved. Their decision is shown below. Decide again to replace it.")


def read_decision(
    form: Mapping[str, str], name: str, machine: CriterionResult, worth: float, reviewer: str
) -> Decision:
    """Return the decision in a posted form. Raises UsageError with what to correct.

    `worth` is the most points that this criterion can get.
    """
    verdict: Any = form.get("verdict")
    if verdict not in get_args(Verdict):
        raise UsageError("Choose a verdict.")
    share = _share(form.get("points", "").strip(), worth)
    comment = form.get("comment", "").strip().replace("\r\n", "\n")
    if (verdict != machine.verdict or share is not None) and not comment:
        raise UsageError("An override needs a comment. The learner will read it.")
    if len(comment) > TEXT_LIMIT:
        raise UsageError(f"The comment is longer than the limit of {TEXT_LIMIT} characters.")
    return Decision(
        criterion=name,
        verdict=verdict,
        machine_verdict=machine.verdict,
        comment=comment,
        reviewer=reviewer,
        decided_at=now(),
        evidence=machine.digest,
        share=share,
    )


def repeats(decision: Decision, earlier: list[Decision]) -> bool:
    """Return whether the latest decision already says the same."""
    substance = {"verdict", "comment", "evidence", "share"}
    return bool(earlier) and earlier[-1].model_dump(include=substance) == decision.model_dump(include=substance)


def _share(typed: str, worth: float) -> float | None:
    """Return typed points as a share of `worth`, or None for an empty field. Raises UsageError for bad ones."""
    if not typed:
        return None
    problem = UsageError(f"The points are a number from 0 to {number(worth)}, or empty to go by the verdict.")
    try:
        points = float(typed.replace(",", "."))
    except ValueError:
        raise problem from None
    # The page shows the maximum rounded, and typing that means all of it.
    if not 0 <= points <= max(worth, round(worth, 2)):
        raise problem
    return 1.0 if points >= min(worth, round(worth, 2)) else points / worth
