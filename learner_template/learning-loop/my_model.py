"""Your learning loop. The contract is in projects/learning-loop/README.md.

Keep the names, the order of the arguments and the defaults. All else is yours, helper modules included.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

# Stage 1 runs without PyTorch. When you reach stage 2, add `import torch` here.
if TYPE_CHECKING:
    from torch import Tensor

Outcome = tuple[float, float, int, bool]  # probability, reward, next state, terminated
Scores = dict[str, list[float]]  # for each task, a score for each run

# Stage 1: arithmetic


def bellman_backup(
    table: list[list[list[Outcome]]], values: list[float], discount: float, policy: list[list[float]] | None = None
) -> list[float]:
    """A new value for each state, from the old ones: of its best action, or of the policy's."""
    raise NotImplementedError


def discounted_returns(rewards: list[float], discount: float) -> list[float]:
    """The return from each step on."""
    raise NotImplementedError


def effective_sample_size(weights: list[float]) -> float:
    """Raises ValueError if a weight is negative, or none is positive."""
    raise NotImplementedError


def loss_mask(roles: list[str]) -> list[bool]:
    """Which positions count. Raises ValueError for a role that is not 'prompt', 'action', 'tool' or 'padding'."""
    raise NotImplementedError


def masked_mean(values: list[float], mask: list[bool]) -> float:
    """The mean of the values that count, and 0 if none does. The others may be NaN."""
    raise NotImplementedError


# Stage 2: targets


def gae(
    rewards: Tensor,
    values: Tensor,
    next_values: Tensor,
    terminated: Tensor,
    truncated: Tensor,
    discount: float,
    lam: float,
) -> Tensor:
    """The advantages. Every tensor has the shape (T,) or (T, B)."""
    raise NotImplementedError


def double_dqn_targets(
    rewards: Tensor, terminated: Tensor, truncated: Tensor, online_next: Tensor, target_next: Tensor, discount: float
) -> Tensor:
    """A target for each transition. The two networks' values have the shape (B, actions), and the rest (B,)."""
    raise NotImplementedError


# Stage 3: gradients


def actor_loss(log_probs: Tensor, advantages: Tensor) -> Tensor:
    """A scalar to minimise. No gradient reaches the advantages."""
    raise NotImplementedError


def value_loss(values: Tensor, targets: Tensor) -> Tensor:
    """The mean squared difference. No gradient reaches the targets."""
    raise NotImplementedError


def pathwise_loss(mean: Tensor, log_std: Tensor, noise: Tensor, critic: Callable[[Tensor], Tensor]) -> Tensor:
    """Minus the critic's mean value of the squashed actions. The tensors have the shape (B, D)."""
    raise NotImplementedError


# Stage 4: bandit


def expected_reward(logits: list[float]) -> float:
    """Of the softmax policy, when the arms pay 1 and 3 on average."""
    raise NotImplementedError


def bandit_gradient(logits: list[float], arm: int, reward: float, baseline: float) -> list[float]:
    """One pull's estimate of the expected reward's gradient, by each logit."""
    raise NotImplementedError


def train_bandit(
    seed: int, steps: int, learning_rate: float, noise: float = 0.0, baseline: bool = True
) -> dict[str, Any]:
    """{"logits": (steps + 1, 2), "arms": (steps,), "rewards": (steps,)}"""
    raise NotImplementedError


# Stage 5: resume


def save_checkpoint(agent: Any, folder: Path) -> None:
    """Write all that the run depends on into the empty folder. probes/dqn.py has the agent."""
    raise NotImplementedError


def load_checkpoint(agent: Any, folder: Path) -> None:
    """Change a new agent, in a new process, so that it goes on exactly as the saved one would have."""
    raise NotImplementedError


def load_for_inference(network: Any, folder: Path) -> None:
    """Change a new QNetwork so that it acts as the saved online one, and learns nothing from being called."""
    raise NotImplementedError


# Stage 6: comparing runs


def collect_runs(episodes: list[tuple[str, Any, float | None]], failure_scores: dict[str, float]) -> tuple[Scores, int]:
    """(scores, number of failed runs), from rows of (task, seed, return)."""
    raise NotImplementedError


def normalise(scores: Scores, ranges: dict[str, tuple[float, float]]) -> Scores:
    """Each task's low becomes 0, and its high 1. Raises ValueError unless high is above low."""
    raise NotImplementedError


def summarise(scores: Scores) -> dict[str, float]:
    """{"mean": ..., "median": ..., "iqm": ...}, over all runs of all tasks together."""
    raise NotImplementedError


def probability_of_improvement(scores: Scores, others: Scores) -> float:
    """The chance that a run of the first beats a run of the second, on a task chosen at random."""
    raise NotImplementedError


def bootstrap_interval(
    scores: Scores, statistic: Callable[[Scores], float], seed: int, resamples: int = 2000, confidence: float = 0.95
) -> tuple[float, float]:
    """The percentile interval of the statistic, resampling runs within each task."""
    raise NotImplementedError
