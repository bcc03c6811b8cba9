"""What a function of assessment.py gets as `lab`. It is in a sandbox already, so episodes run in its own process."""

import random
from functools import cache

from rlkit.evaluation.environments import Environment
from rlkit.evaluation.outcomes import InProcessRunner, Outcome, failed
from rlkit.policy.format import from_arrays


def play(logits: list[float], seed: int, crash_after: int) -> Outcome:
    """An episode of the corridor, in a simulator that crashes if it takes more than `crash_after` steps."""
    ((_, outcome),) = _runner(*logits).outcomes([(0, int(seed))])
    return failed("crash", "the simulator gave out") if outcome["length"] > crash_after else outcome


def stream(seed: int, chance: float, length: int) -> list[float]:
    """Scores of 1 with that chance, and otherwise 0."""
    draws = random.Random(int(seed))
    return [float(draws.random() < chance) for _ in range(length)]


@cache
def _runner(*logits: float) -> InProcessRunner:
    return InProcessRunner(from_arrays([([[0, 0, 0], logits], None)], rule="sampled"), Environment("corridor"))
