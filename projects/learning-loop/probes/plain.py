"""Probes that import no PyTorch of their own."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from rlgrade.worker.learner import Learner, Malformed, brief, entries, numbers

Seen = dict[str, Any]
EXTRA_CALLS_KEPT = 10


def pathwise_loss(learner: Learner, mean: Any, log_std: Any, noise: Any, aims: Any) -> Any:
    """Call pathwise_loss with a critic that gives minus the squared distance of each action from its aim."""
    return learner.model.pathwise_loss(mean, log_std, noise, lambda actions: -(actions - aims).square().sum(dim=-1))


def train_bandit(learner: Learner, seed: int, steps: int, learning_rate: float, **options: Any) -> Seen:
    result = learner.model.train_bandit(seed, steps, learning_rate, **options)
    return entries(_detached(result), "The result of train_bandit", ("logits", "arms", "rewards"))


def bandit_steps(learner: Learner, pulls: list[list[Any]], baseline: bool) -> np.ndarray:
    """Return the learner's own gradient for each (logits, arm, reward)."""
    model, gradients = learner.model, []
    for logits, arm, reward in pulls:
        level = float(model.expected_reward(list(logits))) if baseline else 0.0
        gradients.append(_detached(model.bandit_gradient(list(logits), arm, reward, level)))
    return numbers(gradients, "The result of bandit_gradient")


def bootstrap(learner: Learner, scores: Seen, seed: int, options: Seen, most: int) -> Seen:
    """Call bootstrap_interval with a statistic that notes what it is given, and returns the sum of the tasks' means."""
    given = copy.deepcopy(scores)
    resamples: list[Seen] = []
    values: list[float] = []

    def statistic(resample: Any) -> float:
        runs = entries(resample, "What statistic was given", tuple(scores))
        if any(array.ndim != 1 for array in runs.values()):
            raise Malformed(f"statistic takes one resample at a time, and was given {brief(resample)}")
        values.append(float(sum(array.mean() for array in runs.values())))
        if len(resamples) < most + EXTRA_CALLS_KEPT:
            resamples.append({task: array.tolist() for task, array in runs.items()})
        return values[-1]

    interval = numbers(learner.model.bootstrap_interval(given, statistic, seed, **options), "The interval")
    return {
        "interval": interval,
        "values": np.array(values),
        "changed": repr(given) != repr(scores),
        "sizes": {task: np.array([len(resample[task]) for resample in resamples]) for task in scores},
        "draws": {task: np.array([score for resample in resamples for score in resample[task]]) for task in scores},
    }


def _detached(value: Any) -> Any:
    """Return the value with its tensors detached, since NumPy refuses one that is still part of a graph."""
    if isinstance(value, Mapping):
        return {key: _detached(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_detached(item) for item in value]
    return value.detach() if hasattr(value, "detach") else value
