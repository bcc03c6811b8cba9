"""Stage 1, by matrices and definitions."""

from typing import Any

import numpy as np


def action_values(table: Any, values: list[float], discount: float) -> list[np.ndarray]:
    """For each state, expected rewards + discount × (chances of going on to each state) @ values."""
    found = []
    for actions in table:
        rewards, chances = np.zeros(len(actions)), np.zeros((len(actions), len(values)))
        for action, outcomes in enumerate(actions):
            for chance, reward, after, terminated in outcomes:
                rewards[action] += chance * reward
                chances[action, after] += chance * (not terminated)
        found.append(rewards + discount * chances @ values)
    return found


def bellman_backup(table: Any, values: list[float], discount: float, policy: Any = None) -> np.ndarray:
    q = action_values(table, values, discount)
    weights = policy or [np.eye(len(row))[row.argmax()] for row in q]
    return np.array([row @ chances for row, chances in zip(q, weights, strict=True)])


def discounted_returns(rewards: list[float], discount: float) -> np.ndarray:
    return np.array([np.polynomial.polynomial.polyval(discount, rewards[t:]) for t in range(len(rewards))])


def effective_sample_size(weights: list[float]) -> float:
    """By the weights' coefficient of variation."""
    return float(len(weights) / (1 + np.var(weights) / np.mean(weights) ** 2))


def loss_mask(roles: list[str]) -> np.ndarray:
    return np.isin(roles, ["prompt", "tool", "padding"], invert=True).astype(float)


def masked_mean(values: list[float], mask: list[bool]) -> float:
    return float(np.mean(values, where=np.array(mask, bool))) if any(mask) else 0.0
