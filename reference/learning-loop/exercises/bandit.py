"""Stage 4. Gradients are complex-step derivatives of the definition."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

PAYS = np.array([1.0, 3.0])
# From the logits, the arm and the rewards before it, to what the logits gain at a learning rate of 1.
Rule = Callable[[np.ndarray, int, list[float]], np.ndarray]


def chances(logits: Any) -> np.ndarray:
    return np.asarray(np.exp(logits) / np.exp(logits).sum())


def expected_reward(logits: Any) -> float:
    return float(chances(logits) @ PAYS)


def bandit_gradient(logits: Any, arm: int, reward: float, baseline: float) -> np.ndarray:
    scores = [np.log(chances(logits + 1e-30j * one))[arm].imag * 1e30 for one in np.eye(2)]
    return np.array([(reward - baseline) * score for score in scores])


def bandit_terms(logits: list[float], noise: float) -> dict[str, Any]:
    """For the better arm's logit: each arm's score, and one pull's exact mean and variance."""
    p, level = chances(logits), expected_reward(logits)
    scores = np.array([bandit_gradient(logits, arm, 1, 0)[1] for arm in (0, 1)])
    mean = p @ (PAYS * scores)
    variances = {
        name: p @ (((PAYS - baseline) ** 2 + noise**2) * scores**2) - mean**2
        for name, baseline in (("with_baseline", level), ("without_baseline", 0))
    }
    return {"chance": p[1], "baseline": level, "scores": scores, "mean": mean, **variances}


def bandit_paths(steps: int, learning_rate: float, baseline: bool) -> dict[str, Any]:
    """Without noise, for each sequence of arms in binary order: the logits, and those of each mistaken rule."""

    def rule(level: Callable[[np.ndarray, list[float]], Any]) -> Rule:
        return lambda z, arm, past: bandit_gradient(z, arm, PAYS[arm], level(z, past) if baseline else 0)

    def paths(gain: Rule, rate: float = learning_rate, memory: float = 0) -> list[list[np.ndarray]]:
        found = []
        for arms in product((0, 1), repeat=steps):
            history, total = [np.zeros(2)], np.zeros(2)
            for step, arm in enumerate(arms):
                total = memory * total + gain(history[-1], arm, list(PAYS[list(arms[:step])]))
                history.append(history[-1] + rate * total)
            found.append(history)
        return found

    def always(used: bool) -> Rule:
        return lambda z, arm, past: bandit_gradient(z, arm, PAYS[arm], used * expected_reward(z))

    def through_baseline(z: np.ndarray, arm: int, past: list[float]) -> np.ndarray:
        slopes = chances(z) * (PAYS - expected_reward(z))
        return np.asarray(right(z, arm, past) - baseline * np.log(chances(z)[arm]) * slopes)

    right = rule(lambda z, past: expected_reward(z))
    mistaken = {
        "gradient_descended": [paths(right, -learning_rate)],
        "gradients_accumulate": [paths(right, memory=1)],
        "learning_rate_ignored": [paths(right, rate) for rate in (0.1, 1.0)],
        "baseline_flag_ignored": [paths(always(used)) for used in (True, False, not baseline)],
        "baseline_not_current": [
            paths(rule(lambda z, past: PAYS.mean())),
            paths(rule(lambda z, past: np.mean(past) if past else 0)),
        ],
        "gradient_through_baseline": [paths(through_baseline)],
        "one_logit_moves": [paths(lambda z, arm, past: right(z, arm, past) * np.eye(2)[arm])],
    }
    return {"right": paths(right), "mistaken": mistaken}
