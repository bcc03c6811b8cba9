"""Naming the mistakes that no list of results describes, by behaviour alone. mistakes.toml has their words.

A sign has to explain all that was seen of the part that failed, since a wrong name is worse than none.
"""

from rlgrade.author import Check, Failure, Raised, Unreadable, WrongShape, WrongType

from ..inputs import Run
from . import collector, errors, evaluation, expectation, losses, policy, step, training

BY_LABEL = {
    "step": step.diagnose,
    "log_probability": policy.diagnose_log_probability,
    "rollout": collector.diagnose_rollout,
    "returns_to_go": collector.diagnose_returns,
    "exact_return": expectation.diagnose,
    "policy_loss(method='reinforce')": losses.diagnose_reinforce,
    "policy_loss(method='ppo')": losses.diagnose_ppo,
    "train": training.diagnose,
    "evaluate": evaluation.diagnose,
}


def diagnose(run: Run, check: Check, failure: Failure) -> Failure | None:
    """Return the failure under the name of its mistake, or None."""
    label = check.subject.label
    if isinstance(failure, Raised):
        return errors.diagnose_exception(failure)
    if isinstance(failure, Unreadable):
        return errors.diagnose_unreadable(failure)
    if isinstance(failure, WrongShape | WrongType):
        return errors.diagnose_result(label, failure)
    return BY_LABEL[label](run, check.name, failure) if label in BY_LABEL else None
