"""Exact yields in the commons, by backward induction over the stock."""

import math
from itertools import product

import numpy as np

from rlkit.multiagent.config import CommonsSettings

MAX_RULES = 5000


def regrowth_table(commons: CommonsSettings) -> np.ndarray:
    """Return a table whose entry [i, j] is the chance that i remaining units grow back to j."""
    from scipy.stats import binom

    left = np.arange(commons.capacity + 1)[:, None]
    return np.asarray(binom.pmf(left.T - left, commons.capacity - left, commons.regrowth * left / commons.capacity))


def team_optima(commons: CommonsSettings, agents: int) -> dict[str, float]:
    """Return the most that a team can expect to harvest, as "optimum".

    "fixed rule" is the most under a rule that sees the stock alone. It is left out if there are too many such rules to
    try them all.
    """
    totals = {0}
    for _ in range(agents):
        totals = {min(total + demand, commons.capacity) for total in totals for demand in commons.actions}
    table = regrowth_table(commons)
    stocks = np.arange(commons.capacity + 1)
    taken = np.minimum(stocks, np.array(sorted(totals))[:, None])  # For each total demand and each stock.
    values = np.zeros(len(stocks))
    for _ in range(commons.horizon):
        values = (taken + (table @ values)[stocks - taken]).max(axis=0)
    optima = {"optimum": float(values[-1])}
    choices = [np.unique(column) for column in taken.T]  # For each stock, the harvests that a rule can pick from.
    if math.prod(map(len, choices)) <= MAX_RULES:
        rules = np.array(list(product(*choices)))
        worths: np.ndarray = np.zeros(rules.shape)
        for _ in range(commons.horizon):
            worths = rules + np.take_along_axis(worths @ table.T, stocks - rules, axis=1)
        optima["fixed rule"] = float(worths[:, -1].max())
    return optima


def yield_moments(commons: CommonsSettings, logits: np.ndarray) -> np.ndarray:
    """Return the means and the variances of the agents' yields in one episode, with the shape (2, agents).

    `logits` has the shape (agents, stocks, actions). Every joint action is listed, so this suits only a few agents.
    """
    chances = np.exp(logits - logits.max(axis=2, keepdims=True))
    chances /= chances.sum(axis=2, keepdims=True)
    table = regrowth_table(commons)
    stocks = np.arange(commons.capacity + 1)
    agents = np.arange(len(logits))
    joints = np.array(list(product(range(len(commons.actions)), repeat=len(agents))))
    # The axes are the joint action, the stock and the agent.
    weights = chances[agents, :, joints].prod(axis=1)[..., None]
    demands = np.array(commons.actions)[joints][:, None]
    taken = np.minimum(stocks[:, None], demands.sum(axis=2, keepdims=True))
    gains = taken * demands / demands.sum(axis=2, keepdims=True).clip(1)
    moves = table[stocks - taken[..., 0]]
    means, squares = np.zeros((2, len(stocks), len(agents)))
    for _ in range(commons.horizon):
        later = moves @ means
        squares = (weights * (gains**2 + 2 * gains * later + moves @ squares)).sum(axis=0)
        means = (weights * (gains + later)).sum(axis=0)
    return np.array([means[-1], squares[-1] - means[-1] ** 2])
