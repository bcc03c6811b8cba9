"""From a failure to the misconception behind it, judged by behaviour alone. mistakes.toml has the words.

A sign has to explain all that was seen of the part that failed, since a wrong name is worse than none.
"""

from rlgrade.judge.check import Check
from rlgrade.judge.failure import Failure, Raised, Unreadable, WrongShape, WrongType

from .. import subjects
from ..inputs import Run
from . import collector, errors, evaluation, expectation, losses, policy, step, training

BY_SUBJECT = {
    subjects.STEP: step.diagnose,
    subjects.LOG_PROBABILITY: policy.diagnose_log_probability,
    subjects.ROLLOUT: collector.diagnose_rollout,
    subjects.RETURNS_TO_GO: collector.diagnose_returns,
    subjects.EXACT_RETURN: expectation.diagnose,
    subjects.REINFORCE: losses.diagnose_reinforce,
    subjects.PPO: losses.diagnose_ppo,
    subjects.TRAIN: training.diagnose,
    subjects.EVALUATE: evaluation.diagnose,
}


def diagnose(run: Run, check: Check, failure: Failure) -> Failure | None:
    if isinstance(failure, Raised):
        return errors.diagnose_exception(failure)
    if isinstance(failure, Unreadable):
        return errors.diagnose_unreadable(failure)
    if isinstance(failure, WrongShape | WrongType):
        return errors.diagnose_result(check.subject, failure)
    return BY_SUBJECT[check.subject](run, check.name, failure) if check.subject in BY_SUBJECT else None
