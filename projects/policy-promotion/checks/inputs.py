"""The public inputs. Grading runs the same checks on other values."""

from typing import Any

from rlgrade import author

# Not a round count of trials, so that a rounded share shows here and not first in grading.
ERRORS = {
    "seed": 3,
    "trials": 21,
    "runs": 4,
    "episodes": 3,
    "gains": [0.6],
    "spread": 0.7,
    "alpha": 0.3,
    "margin": 0.25,
}


class Inputs(author.Inputs):
    changed_conditions: dict[str, dict[str, Any]] = {"errors": ERRORS}


Run = author.Run[Inputs]
