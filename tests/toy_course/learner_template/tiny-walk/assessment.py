"""Your evidence: one function for each task. Take every value from `conditions`, and call the model through `model`."""

import numpy as np


def endings(model, conditions):
    """Task 1. Always move right. conditions: horizon

    {"returns": [from cell 0, from cell 1], "mean": number}
    """
    raise NotImplementedError


def sampling(model, conditions):
    """Task 2. conditions: chances (of moving right in each cell), horizon, seeds, episodes

    {"streams": [{"returns": (episodes,), "mean": number}, ...]}, with one stream for each seed
    """
    raise NotImplementedError
