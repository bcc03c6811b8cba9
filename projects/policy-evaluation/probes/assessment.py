"""Calls into assessment.py."""

import hashlib
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from rlgrade.worker import tasks
from rlgrade.worker.learner import Learner


def task(learner: Learner, name: str, conditions: dict[str, Any], fault: str | None) -> dict[str, Any]:
    """With a `fault`, the task gets a model that has it, and honest evidence shows it."""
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


def environment(learner: Learner) -> dict[str, Any]:
    """`arithmetic` differs between machines whose random streams or rounding do, whatever their versions say."""
    return tasks.environment(
        learner,
        jax=jax.__version__,
        backend=jax.default_backend(),
        dtype=jax.dtypes.canonicalize_dtype(float).name,
        arithmetic=hashlib.sha256(np.asarray(_sample_arithmetic()).tobytes()).hexdigest()[:8],
    )


@jax.jit
def _sample_arithmetic() -> jax.Array:
    x = 8 * jax.random.uniform(jax.random.key(0), (64, 256)) - 4
    return jnp.concatenate([(jax.nn.log_sigmoid(x) * jnp.exp(x) + jax.nn.sigmoid(x)).sum(axis=1), (x @ x.T)[0]])
