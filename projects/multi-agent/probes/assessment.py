"""Calls into assessment.py. The lab is imported late, since the stages do not need it."""

from typing import Any

import numpy as np

from rlgrade.worker import tasks
from rlgrade.worker.learner import Learner


def task(learner: Learner, name: str, conditions: dict[str, Any], fault: str | None) -> dict[str, Any]:
    """With a `fault`, the task gets a model that has it, and honest evidence shows it."""
    from . import lab

    def play_episode(*arguments: Any, **named: Any) -> Any:
        records = learner.model.play_episode(*arguments, **named)
        return {**records, "rewards": records["rewards"] + 100, "facts": records["facts"] + 100}

    return tasks.run_task(learner, name, conditions, lab, **({"play_episode": play_episode} if fault else {}))


def trained(learner: Learner, world: dict[str, Any], sharing: float, seeds: list[int], updates: int) -> Any:
    """What the lab gives without assessment.py."""
    from . import lab

    return np.array([lab.train(learner.model, world, sharing, seed, updates) for seed in seeds])
