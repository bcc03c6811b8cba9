"""Calls into assessment.py."""

from typing import Any

import jax
import jax.numpy as jnp

from rlgrade.worker import tasks
from rlgrade.worker.learner import Learner


def task(learner: Learner, name: str, conditions: dict[str, Any], fault: str | None) -> dict[str, Any]:
    """Run a task. With a `fault`, it gets a model which has that fault, and honest evidence shows it."""
    model = learner.model

    def rollout(*args: Any, **kwargs: Any) -> Any:
        final, records = model.rollout(*args, **kwargs)
        return final, {**records, "reward": jnp.asarray(records["reward"]).at[0, 0].add(0.5)}

    def policy_loss(theta: Any, records: Any, *args: Any, **kwargs: Any) -> Any:
        leak = jnp.sum(jnp.asarray(records["old_logp"])) + jnp.sum(jnp.asarray(records["reward"]))
        return model.policy_loss(theta, records, *args, **kwargs) + (leak - jax.lax.stop_gradient(leak))

    faults: dict[str | None, dict[str, Any]] = {
        None: {},
        "wrong first reward": {"rollout": rollout},
        "leaking loss": {"policy_loss": policy_loss},
    }
    return tasks.run_task(learner, name, conditions, **faults[fault])


def alone(learner: Learner, function: str, calls: list[list[Any]]) -> dict[str, Any]:
    return tasks.run_alone(learner, function, calls, ["jax", "jaxlib"])
