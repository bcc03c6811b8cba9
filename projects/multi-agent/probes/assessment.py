"""Calls into assessment.py. The lab is imported late, since the stages do not need it."""

import hashlib
from typing import Any

import jax
import numpy as np

from rlgrade.worker import jax_setup, tasks
from rlgrade.worker.learner import Learner

# The brief's world, so that the task's compiled programs serve here too.
WORLD = {"agents": 2, "capacity": 4, "regrowth": 0.8, "horizon": 12}


def environment(learner: Learner) -> dict[str, Any]:
    """Return what the evidence depends on, with a digest of a short run, since training magnifies any rounding."""
    from . import lab

    try:
        samples = lab.train(learner.model, WORLD, 0.5, 0, 20), jax.random.gumbel(jax.random.key(0), (4096,))
    except NotImplementedError:  # The set-up is verified with the template.
        return jax_setup.environment(learner)
    digest = hashlib.sha256(b"".join(np.asarray(sample).tobytes() for sample in samples))
    return jax_setup.environment(learner, training=digest.hexdigest()[:8])


def task(learner: Learner, name: str, conditions: dict[str, Any], fault: str | None) -> dict[str, Any]:
    """Run a task. With a `fault`, its play_episode adds 100 to each reward and fact, and honest evidence shows it."""
    from . import lab

    def play_episode(*arguments: Any, **named: Any) -> Any:
        records = learner.model.play_episode(*arguments, **named)
        return {**records, "rewards": records["rewards"] + 100, "facts": records["facts"] + 100}

    replaced = {"play_episode": play_episode} if fault else {}
    return tasks.run_task(learner, name, conditions, lab, **replaced)


def trained(learner: Learner, world: dict[str, Any], sharing: float, seeds: list[int], updates: int) -> Any:
    """Return the logits that the lab trains for each seed, without assessment.py."""
    from . import lab

    return np.array([lab.train(learner.model, world, sharing, seed, updates) for seed in seeds])
