"""Policy promotion's exercises, a module to each topic. Their oracles share no method with the solution."""

from typing import Any

import numpy as np

from rlgrade.author import Rng, uniform, whole


def hidden_inputs(rng: Rng) -> dict[str, Any]:
    """Draw what grading uses in place of the defaults in checks/inputs.py."""
    rng = np.random.default_rng(int(rng.integers(2**62)))
    errors = {
        "seed": whole(rng, 1000, 10**6),
        "trials": whole(rng, 20, 30),
        "runs": whole(rng, 3, 4),
        "episodes": 3,
        "gains": [uniform(rng, 0.5, 0.8)],
        "spread": uniform(rng, 0.5, 0.8),
        "alpha": uniform(rng, 0.25, 0.35),
        "margin": uniform(rng, 0.2, 0.3),
    }
    return {"changed_conditions": {"errors": errors}}
