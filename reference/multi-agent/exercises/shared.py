"""What the exercises of several stages use."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from rlgrade.author import Rng, uniform, whole

Array = np.ndarray
Learners = dict[str, Array]
Forms = Iterator[Any]
# The options of a function that is called under jit. Its probe refuses a result that is not made of arrays.
JIT: dict[str, Any] = {"library": "jax", "jit": True}


def softmax(logits: Any) -> list[float]:
    return [1 / sum(math.exp(other - own) for other in logits) for own in logits]


def floats(rng: Rng, low: float, high: float, *shape: int) -> Array:
    return np.array(uniform(rng, low, high, *shape))


def signed(rng: Rng, low: float, high: float, *shape: int) -> Array:
    """Return floats of either sign, whose sizes lie from `low` to `high`."""
    return np.asarray(rng.choice([-1, 1], shape) * floats(rng, low, high, *shape))


def some_learners(rng: Rng, agents: int, observations: int) -> Learners:
    """Return up to three learners with two actions, each after another number of steps."""
    shape = agents, observations, 2
    steps = [whole(rng, 1, 3), whole(rng, 6, 9), whole(rng, 30, 50)]
    return {
        "logits": signed(rng, 0, 1, *shape),
        "mean": signed(rng, 0.1, 0.4, *shape),
        "square": floats(rng, 0.01, 0.05, *shape),
        "steps": np.array(steps[:agents]),
    }
