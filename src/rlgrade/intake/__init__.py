"""From a download to submissions, within the stated limits. Nothing here changes its input."""

from rlgrade.intake.nodes import Refused
from rlgrade.intake.submission import Submission, own_submission, read_submission

__all__ = ["Refused", "Submission", "own_submission", "read_submission"]
