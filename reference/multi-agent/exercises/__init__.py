"""The multi-agent project's exercises. Their oracles share no code with the solution, and use no JAX.

Each new shape of an argument costs the learner's code a compilation, so cases share a few shapes.
"""

from typing import Any

import numpy as np

from rlgrade.author import Rng, uniform, whole

from .commons import yield_moments

__all__ = ["hidden_inputs", "yield_moments"]


def hidden_inputs(rng: Rng) -> dict[str, Any]:
    """Draw what grading uses in place of the defaults in checks/inputs.py."""
    rng = np.random.default_rng(rng.integers(2**62))
    first = whole(rng, 1000, 10**6)
    dilemma = {
        "seeds": [first, first + 7, first + 9],
        "sharings": [uniform(rng, 0.1, 0.3), uniform(rng, 0.6, 0.9)],
        "updates": whole(rng, 15, 25),
        "episodes": whole(rng, 2000, 3000),
        "alpha": uniform(rng, 0.15, 0.3),
        "world": {"agents": 3, "capacity": 5, "regrowth": uniform(rng, 0.5, 0.7), "horizon": whole(rng, 6, 9)},
    }
    return {
        "cases": whole(rng, 1, 2**62),
        "seed": whole(rng, 10, 2**30),
        "scale": uniform(rng, 1.6, 2.5),
        "table": [3, whole(rng, 4, 5), 2],
        "changed_conditions": {"dilemma": dilemma},
    }
