"""Stages 2 and 3. GAE is a mixture of n-step returns here, and gradients are central differences."""

from collections.abc import Callable
from typing import Any

import numpy as np

STEP = 1e-6


def gae(
    rewards: Any, values: Any, next_values: Any, terminated: Any, truncated: Any, discount: float, lam: float
) -> np.ndarray:
    """The λ-return minus the value, where a step's value is that of the step before's next observation."""
    if np.ndim(rewards) == 2:
        columns = zip(*map(np.transpose, (rewards, values, next_values, terminated, truncated)), strict=True)
        return np.transpose([gae(r, v, n, ends, cuts, discount, lam) for r, v, n, ends, cuts in columns])
    advantages = []
    for start in range(len(rewards)):
        last = next(t for t in range(start, len(rewards)) if terminated[t] or truncated[t] or t == len(rewards) - 1)
        mixture = 0.0
        for n, stop in enumerate(range(start, last + 1), start=1):
            paid = sum(discount**k * rewards[start + k] for k in range(n))
            n_step = paid + (0 if terminated[stop] else discount**n * next_values[stop])
            mixture += lam ** (n - 1) * (1 if stop == last else 1 - lam) * n_step
        advantages.append(mixture - values[start])
    return np.array(advantages)


def double_dqn_targets(
    rewards: Any, terminated: Any, truncated: Any, online_next: Any, target_next: Any, discount: float
) -> np.ndarray:
    rows = zip(rewards, terminated, online_next, target_next, strict=True)
    return np.array([r if ends else r + discount * max(zip(a, b, strict=True))[1] for r, ends, a, b in rows])


def actor_loss(log_probs: Any, advantages: Any) -> float:
    return float(-np.vdot(log_probs, advantages) / np.size(log_probs))


def value_loss(values: Any, targets: Any) -> float:
    return float(np.linalg.norm(np.subtract(values, targets)) ** 2 / np.size(values))


def pathwise_loss(mean: Any, log_std: Any, noise: Any, aims: Any) -> float:
    """For the probe's critic: minus the squared distance of an action from its aim."""
    unsquashed = np.add(mean, np.exp(log_std) * noise)
    return float(np.linalg.norm(1 - 2 / (np.exp(2 * unsquashed) + 1) - aims) ** 2 / len(aims))


def gradient(function: Callable[..., float], arguments: dict[str, Any], name: str) -> np.ndarray:
    at = np.array(arguments[name], float)
    nudges = STEP * np.eye(at.size).reshape(at.size, *at.shape)
    rises = [function(**arguments | {name: at + one}) - function(**arguments | {name: at - one}) for one in nudges]
    return np.reshape(np.round(rises, 14) / (2 * STEP), at.shape)
