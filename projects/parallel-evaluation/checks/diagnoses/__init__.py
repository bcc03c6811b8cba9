"""From a failure to the misconception behind it, judged by behaviour alone. mistakes.toml has the words."""

from rlgrade.judge import cases
from rlgrade.judge.check import Check
from rlgrade.judge.failure import Failure

from ..inputs import Run
from ..subjects import KEY, SEED


def diagnose(run: Run, check: Check, failure: Failure) -> Failure | None:
    """The checks of seeds and keys name what they find."""
    return None if check.subject in (SEED, KEY) else cases.diagnose(run, check, failure)
