"""The public inputs of the hand-written checks. Grading runs the same checks on other values."""

from typing import Any

from rlgrade import author


class Inputs(author.Inputs):
    root: int = 2_000_000_007
    seed: int = 7
    # Not round counts, so that a rounded share shows here and not first in grading.
    changed_conditions: dict[str, dict[str, Any]] = {
        "failures": {"policies": [[0.25, 0.5, 1.0]], "root": 3, "episodes": 61, "crash_after": 5},
        "peeking": {"seed": 9, "streams": 7, "length": 90, "every": 6, "alpha": 0.4, "chances": [0.8], "width": 0.3},
    }


Run = author.Run[Inputs]
