"""The halves of the checks that run beside the learner's code, besides the engine's own. They judge nothing."""

import random
from importlib import metadata
from typing import Any

import numpy as np

from rlgrade.worker import tasks
from rlgrade.worker.learner import Learner, Malformed, brief


def seeds(learner: Learner, pairs: list[list[int]]) -> dict[str, Any]:
    random.seed(0)
    np.random.seed(0)
    before = repr((random.getstate(), np.random.get_state()))
    found = [learner.model.episode_seed(root, index) for root, index in pairs]
    if others := [seed for seed in found if isinstance(seed, bool) or not isinstance(seed, int | np.integer)]:
        raise Malformed(f"episode_seed should return an int, but returned {brief(others[0])}")
    moved = before != repr((random.getstate(), np.random.get_state()))
    return {"seeds": np.array([min(max(int(seed), -1e300), 1e300) for seed in found], float), "moved": moved}


def task(learner: Learner, name: str, conditions: dict[str, Any], fault: str | None) -> dict[str, Any]:
    """With a `fault`, the task gets a model that has it, and honest evidence shows it."""
    from . import lab

    def episodes_to_run(keys: list[str], cache: dict[str, Any]) -> Any:
        return learner.model.episodes_to_run(keys, {key: one for key, one in cache.items() if one["status"] == "ok"})

    return tasks.run_task(learner, name, conditions, lab, **{"episodes_to_run": episodes_to_run} if fault else {})


def environment(learner: Learner) -> dict[str, Any]:
    return tasks.environment(learner, scipy=metadata.version("scipy"))
