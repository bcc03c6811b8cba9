"""The model solution. It is synthetic: no learner wrote it. Only its checkpoints import PyTorch."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from torch import Tensor

Outcome = tuple[float, float, int, bool]
Scores = dict[str, list[float]]
ROLES = ("prompt", "action", "tool", "padding")
PAYS = (1.0, 3.0)

# Stage 1: arithmetic


def bellman_backup(
    table: list[list[list[Outcome]]], values: list[float], discount: float, policy: list[list[float]] | None = None
) -> list[float]:
    def worth(outcomes: list[Outcome]) -> float:
        return sum(p * (reward + (0 if ended else discount * values[after])) for p, reward, after, ended in outcomes)

    backed_up = []
    for state, actions in enumerate(table):
        q = [worth(outcomes) for outcomes in actions]
        backed_up.append(max(q) if policy is None else sum(p * one for p, one in zip(policy[state], q, strict=True)))
    return backed_up


def discounted_returns(rewards: list[float], discount: float) -> list[float]:
    returns, later = [], 0.0
    for reward in reversed(rewards):
        later = reward + discount * later
        returns.append(later)
    return returns[::-1]


def effective_sample_size(weights: list[float]) -> float:
    if any(weight < 0 for weight in weights):
        raise ValueError("a weight is negative")
    if not any(weights):
        raise ValueError("no weight is positive")
    return sum(weights) ** 2 / sum(weight**2 for weight in weights)


def loss_mask(roles: list[str]) -> list[bool]:
    if unknown := set(roles) - set(ROLES):
        raise ValueError(f"unknown roles: {unknown}")
    return [role == "action" for role in roles]


def masked_mean(values: list[float], mask: list[bool]) -> float:
    kept = [value for value, counts in zip(values, mask, strict=True) if counts]
    return sum(kept) / len(kept) if kept else 0.0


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
    errors = rewards + discount * next_values * ~terminated - values
    carries = ~(terminated | truncated)
    advantages = errors.clone()
    for t in reversed(range(len(rewards) - 1)):
        advantages[t] += discount * lam * carries[t] * advantages[t + 1]
    return advantages


def double_dqn_targets(
    rewards: Tensor, terminated: Tensor, truncated: Tensor, online_next: Tensor, target_next: Tensor, discount: float
) -> Tensor:
    chosen = online_next.argmax(dim=1, keepdim=True)
    future = target_next.gather(1, chosen).squeeze(1)
    return rewards + discount * future * ~terminated


# Stage 3: gradients


def actor_loss(log_probs: Tensor, advantages: Tensor) -> Tensor:
    return -(log_probs * advantages.detach()).mean()


def value_loss(values: Tensor, targets: Tensor) -> Tensor:
    return (values - targets.detach()).square().mean()


def pathwise_loss(mean: Tensor, log_std: Tensor, noise: Tensor, critic: Callable[[Tensor], Tensor]) -> Tensor:
    actions = (mean + log_std.exp() * noise).tanh()
    return -critic(actions).mean()


# Stage 4: bandit


def chance_of_better(logits: list[float]) -> float:
    return 1 / (1 + math.exp(logits[0] - logits[1]))


def expected_reward(logits: list[float]) -> float:
    return PAYS[0] + (PAYS[1] - PAYS[0]) * chance_of_better(logits)


def bandit_gradient(logits: list[float], arm: int, reward: float, baseline: float) -> list[float]:
    slope = (reward - baseline) * (arm - chance_of_better(logits))
    return [-slope, slope]


def train_bandit(
    seed: int, steps: int, learning_rate: float, noise: float = 0.0, baseline: bool = True
) -> dict[str, Any]:
    draws = random.Random(seed)
    logits = [0.0, 0.0]
    history, arms, rewards = [logits], [], []
    for _ in range(steps):
        arm = int(draws.random() < chance_of_better(logits))
        reward = draws.gauss(PAYS[arm], noise)
        gradient = bandit_gradient(logits, arm, reward, expected_reward(logits) if baseline else 0.0)
        logits = [logit + learning_rate * slope for logit, slope in zip(logits, gradient, strict=True)]
        history.append(logits)
        arms.append(arm)
        rewards.append(reward)
    return {"logits": history, "arms": arms, "rewards": rewards}


# Stage 5: resume


def save_checkpoint(agent: Any, folder: Path) -> None:
    import torch

    state = {
        "online": agent.online.state_dict(),
        "target": agent.target.state_dict(),
        "optimizer": agent.optimizer.state_dict(),
        "replay": (agent.replay.rows, agent.replay.size, agent.replay.cursor),
        "python_random": agent.random.getstate(),
        "torch_random": torch.get_rng_state(),
        "counters": (agent.steps, agent.updates),
        "epsilon": agent.epsilon,
        "world": (agent.world.rung, agent.world.elapsed),
    }
    torch.save(state, folder / "agent.pt")


def load_checkpoint(agent: Any, folder: Path) -> None:
    import torch

    state = torch.load(folder / "agent.pt")
    agent.online.load_state_dict(state["online"])
    agent.target.load_state_dict(state["target"])
    agent.optimizer.load_state_dict(state["optimizer"])
    agent.replay.rows, agent.replay.size, agent.replay.cursor = state["replay"]
    agent.random.setstate(state["python_random"])
    torch.set_rng_state(state["torch_random"])
    agent.steps, agent.updates = state["counters"]
    agent.epsilon = state["epsilon"]
    agent.world.rung, agent.world.elapsed = state["world"]


def load_for_inference(network: Any, folder: Path) -> None:
    import torch

    network.load_state_dict(torch.load(folder / "agent.pt")["online"])
    network.eval()


# Stage 6: comparing runs


def collect_runs(episodes: list[tuple[str, Any, float | None]], failure_scores: dict[str, float]) -> tuple[Scores, int]:
    runs: dict[tuple[str, Any], list[Any]] = {}
    for task, seed, value in episodes:
        runs.setdefault((task, seed), []).append(value)
    scores: Scores = {}
    failed = 0
    for (task, _), returns in runs.items():
        broken = any(value is None or not math.isfinite(value) for value in returns)
        scores.setdefault(task, []).append(failure_scores[task] if broken else sum(returns) / len(returns))
        failed += broken
    return scores, failed


def normalise(scores: Scores, ranges: dict[str, tuple[float, float]]) -> Scores:
    scaled = {}
    for task, runs in scores.items():
        low, high = ranges[task]
        if not high > low:
            raise ValueError(f"the range of {task} is empty")
        scaled[task] = [(score - low) / (high - low) for score in runs]
    return scaled


def summarise(scores: Scores) -> dict[str, float]:
    pooled = np.sort(np.concatenate(list(scores.values())))
    cut = len(pooled) // 4
    return {"mean": pooled.mean(), "median": np.median(pooled), "iqm": pooled[cut : len(pooled) - cut].mean()}


def probability_of_improvement(scores: Scores, others: Scores) -> float:
    chances = []
    for task, runs in scores.items():
        rivals = np.sort(others[task])
        beaten, not_ahead = np.searchsorted(rivals, runs, "left"), np.searchsorted(rivals, runs, "right")
        chances.append((beaten + not_ahead).sum() / (2 * len(runs) * len(rivals)))
    return float(np.mean(chances))


def bootstrap_interval(
    scores: Scores, statistic: Callable[[Scores], float], seed: int, resamples: int = 2000, confidence: float = 0.95
) -> tuple[float, float]:
    rng = np.random.default_rng(seed)
    estimates = []
    for _ in range(resamples):
        resample = {task: rng.choice(runs, len(runs)).tolist() for task, runs in scores.items()}
        estimates.append(statistic(resample))
    tail = (1 - confidence) / 2
    low, high = np.quantile(estimates, [tail, 1 - tail])
    return low, high
