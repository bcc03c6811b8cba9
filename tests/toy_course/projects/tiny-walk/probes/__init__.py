"""The half of the hand-written checks that runs beside the learner's code."""

from typing import Any

import numpy as np
from rlgrade.worker.learner import Learner


def starts(learner: Learner, first_seed: int, count: int) -> dict[str, Any]:
    """Return the start that the learner draws for each of `count` seeds."""
    return {"cells": np.array([learner.model.reset(first_seed + index) for index in range(count)])}
