"""Parallel evaluation's exercises, a module to each stage. Their oracles share no method with the solution."""

from typing import Any

from rlgrade.author import Rng, uniform, whole


def hidden_inputs(rng: Rng) -> dict[str, Any]:
    """Draw what grading uses in place of the defaults in checks/inputs.py."""
    seeds = {"root": whole(rng, 10**9, 2**31 - 100), "seed": whole(rng, 1000, 2**31)}
    failures = {
        "policies": [[uniform(rng, 0.1, 0.5), uniform(rng, 0.3, 0.7), uniform(rng, 0.8, 1.2)]],
        "root": whole(rng, 1000, 10**6),
        "episodes": whole(rng, 55, 70),
        "crash_after": 5,
    }
    peeking = {
        "seed": whole(rng, 1000, 10**6),
        "streams": whole(rng, 5, 8),
        "length": 6 * whole(rng, 14, 17),
        "every": 6,
        "alpha": uniform(rng, 0.3, 0.45),
        "chances": [uniform(rng, 0.7, 0.9)],
        "width": uniform(rng, 0.27, 0.35),
    }
    return seeds | {"changed_conditions": {"failures": failures, "peeking": peeking}}
