"""The course's corridor, as a table. An observation is the cell, one-hot, and action 1 moves right."""

import random
from collections.abc import Callable
from typing import Any

CELLS, GOAL, HORIZON, STARTS = 3, 3, 8, (0, 1)
# For each cell and action, the next cell and the reward.
TABLE = (((0, -0.01), (1, -0.01)), ((0, -0.01), (2, -0.01)), ((1, -0.01), (GOAL, 1.0)))


def bounds(horizon: int | None = None) -> tuple[float, float]:
    return round(-0.01 * (horizon or HORIZON), 10), 0.99


def rewards(act: Callable[[Any], int], seed: int, horizon: int | None = None) -> list[float]:
    cell, paid = random.Random(seed).choice(STARTS), list[float]()
    while cell != GOAL and len(paid) < (horizon or HORIZON):
        cell, reward = TABLE[cell][act([cell == one for one in range(CELLS)])]
        paid.append(reward)
    return paid
