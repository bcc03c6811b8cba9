"""Exact yields in the commons, by backward induction over the stock."""

import math
from itertools import product

import numpy as np

from rlkit.multiagent.config import CommonsSettings

MAX_RULES = 5000


def regrowth_table(commons: CommonsSettings) -> np.ndarray:
    """The chance of each stock, for each number of units that remained."""
    from scipy.stats import binom

    left = np.arange(commons.capacity + 1)[:, None]
    return np.asarray(binom.pmf(left.T - left, commons.capacity - left, commons.regrowth * left / commons.capacity))


def team_optima(commons: CommonsSettings, agents: int) -> dict[str, float]:
    """The most that any team can harvest and, where they can all be tried, the most under a fixed rule on the stock."""
    totals = {0}
    for _ in range(agents):
        totals = {min(total + demand, commons.capacity) for total in totals for demand in commons.actions}
    table, stocks = regrowth_table(commons), np.arange(commons.capacity + 1)
    taken, values = np.minimum(stocks, np.array(sorted(totals))[:, None]), np.zeros(len(stocks))
    for _ in range(commons.horizon):
        values = (taken + (table @ values)[stocks - taken]).max(axis=0)
    optima, choices = {"optimum": float(values[-1])}, [np.unique(column) for column in taken.T]
    if math.prod(map(len, choices)) <= MAX_RULES:
        rules = np.array(list(product(*choices)))
        worths: np.ndarray = np.zeros(rules.shape)
        for _ in range(commons.horizon):
            worths = rules + np.take_along_axis(worths @ table.T, stocks - rules, axis=1)
        optima["fixed rule"] = float(worths[:, -1].max())
    return optima


def yield_moments(commons: CommonsSettings, logits: np.ndarray) -> np.ndarray:
    """The mean yield of each of a few agents who observe the stock, and then each one's variance."""
    chances = np.exp(logits - logits.max(axis=2, keepdims=True))
    chances /= chances.sum(axis=2, keepdims=True)
    table, stocks, agents = regrowth_table(commons), np.arange(commons.capacity + 1), np.arange(len(logits))
    joints = np.array(list(product(range(len(commons.actions)), repeat=len(agents))))
    # The axes are the joint action, the stock and the agent.
    weights = chances[agents, :, joints].prod(axis=1)[..., None]
    demands = np.array(commons.actions)[joints][:, None]
    taken = np.minimum(stocks[:, None], demands.sum(axis=2, keepdims=True))
    gains, moves = taken * demands / demands.sum(axis=2, keepdims=True).clip(1), table[stocks - taken[..., 0]]
    means, squares = np.zeros((2, len(stocks), len(agents)))
    for _ in range(commons.horizon):
        later = moves @ means
        squares = (weights * (gains**2 + 2 * gains * later + moves @ squares)).sum(axis=0)
        means = (weights * (gains + later)).sum(axis=0)
    return np.array([means[-1], squares[-1] - means[-1] ** 2])
