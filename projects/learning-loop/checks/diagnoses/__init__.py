"""From a failure to the misconception behind it, judged by behaviour alone. mistakes.toml has the words.

A sign has to explain all that was seen of the part that failed, since a wrong name is worse than none.
"""

from rlgrade.judge.check import Check
from rlgrade.judge.failure import Failure, Raised, Unreadable

from ..inputs import Run
from ..subjects import BOOTSTRAP, INFERENCE, LOAD, SAVE, TRAIN_BANDIT
from . import errors, formulas, sampling


def diagnose(run: Run, check: Check, failure: Failure) -> Failure | None:
    if isinstance(failure, Raised | Unreadable):
        return errors.diagnose(check, failure)
    if check.subject in (SAVE, LOAD, INFERENCE):  # Their checks name what they find.
        return None
    if check.subject == TRAIN_BANDIT:
        return sampling.diagnose_bandit(run, check.name, failure)
    if check.subject == BOOTSTRAP:
        return sampling.diagnose_bootstrap(run, check.name, failure)
    return formulas.diagnose(run, check, failure)
