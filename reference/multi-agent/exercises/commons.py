"""Exact yields of a few agents who wait or harvest, by following the whole distribution forwards in time."""

import math
from collections import defaultdict
from itertools import product
from typing import Any

from .shared import softmax
from .stage1_world import regrow, share_harvest


def yield_moments(logits: Any, capacity: int, regrowth: float, horizon: int) -> list[list[float]]:
    """Return each agent's mean yield, and then each one's variance."""
    agents = range(len(logits))
    grown = [regrow(None, left, capacity, regrowth).tolist() for left in range(capacity + 1)]
    # From each stock: the chance, the harvests and the next stock of everything that can happen.
    moves: dict[int, list[tuple[float, list[float], int]]] = defaultdict(list)
    for stock, demands in product(range(capacity + 1), product((0, 1), repeat=len(agents))):
        chance = math.prod(softmax(logits[agent][stock])[demands[agent]] for agent in agents)
        left, harvests = share_harvest(stock, list(demands))
        moves[stock] += [(chance * grows, harvests, after) for after, grows in enumerate(grown[left]) if grows]
    means, variances = [], []
    for agent in agents:
        # The chance of each stock and total yield so far.
        law = {(capacity, 0.0): 1.0}
        for _ in range(horizon):
            before, law = law, defaultdict(float)
            for (stock, total), weight in before.items():
                for chance, harvests, after in moves[stock]:
                    law[after, round(total + harvests[agent], 9)] += weight * chance
        means.append(sum(weight * total for (_, total), weight in law.items()))
        variances.append(sum(weight * (total - means[-1]) ** 2 for (_, total), weight in law.items()))
    return [means, variances]
