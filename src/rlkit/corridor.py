"""The corridor, a tiny built-in environment. An observation is the cell, one-hot, and action 1 moves right."""

import random
from collections.abc import Callable
from typing import Any

CELLS = 3
GOAL = 3
HORIZON = 8
STARTS = (0, 1)
# For each cell and action, the next cell and the reward.
TABLE = (((0, -0.01), (1, -0.01)), ((0, -0.01), (2, -0.01)), ((1, -0.01), (GOAL, 1.0)))


def bounds(horizon: int | None = None) -> tuple[float, float]:
    """Return the lowest and the highest return that an episode can have."""
    return round(-0.01 * (horizon or HORIZON), 10), 0.99


def rewards(act: Callable[[Any], int], seed: int, horizon: int | None = None) -> list[float]:
    """Play one episode with the policy `act`, and return the reward of each step. `seed` picks the first cell."""
    cell = random.Random(seed).choice(STARTS)
    received: list[float] = []
    while cell != GOAL and len(received) < (horizon or HORIZON):
        observation = [cell == other for other in range(CELLS)]
        cell, reward = TABLE[cell][act(observation)]
        received.append(reward)
    return received
