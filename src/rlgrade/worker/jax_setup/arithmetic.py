"""What evidence records of the JAX that made it."""

import hashlib
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from rlgrade.worker import tasks
from rlgrade.worker.learner import Learner


def environment(learner: Learner, **more: str) -> dict[str, Any]:
    """Return the versions and settings that evidence records, with JAX's among them.

    `arithmetic` is a digest of a sample computation. It differs between machines whose random streams or rounding do,
    whatever their versions say.
    """
    return tasks.environment(
        learner,
        jax=jax.__version__,
        backend=jax.default_backend(),
        dtype=jax.dtypes.canonicalize_dtype(float).name,
        arithmetic=hashlib.sha256(np.asarray(_sample_arithmetic()).tobytes()).hexdigest()[:8],
        **more,
    )


@jax.jit
def _sample_arithmetic() -> jax.Array:
    x = 8 * jax.random.uniform(jax.random.key(0), (64, 256)) - 4
    return jnp.concatenate([(jax.nn.log_sigmoid(x) * jnp.exp(x) + jax.nn.sigmoid(x)).sum(axis=1), (x @ x.T)[0]])
