"""Right tabular trainers whose method and settings are drawn from `--design`, some of them badly tuned."""

import argparse
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np


@dataclass(frozen=True)
class Design:
    method: str
    gamma: float
    value_rate: float
    policy_rate: float
    epsilon: float
    initial_value: float

    @classmethod
    def drawn(cls, number: int) -> "Design":
        rng = np.random.default_rng(number)
        return cls(
            method=("q-learning", "sarsa", "boltzmann", "actor-critic")[number % 4],
            gamma=float(rng.choice([0.9, 0.95, 0.99, 0.999])),
            value_rate=float(rng.choice([0.003, 0.02, 0.1, 0.5])),
            policy_rate=float(rng.choice([0.01, 0.1, 1.0])),
            epsilon=float(rng.choice([0.02, 0.1, 0.5])),
            initial_value=float(rng.choice([0.0, 0.0, 2.0])),
        )


def train(env_id: str, steps: int, seed: int, design: Design) -> None:
    env, rng = gym.make(env_id), np.random.default_rng(seed)
    shape = gym.spaces.flatdim(env.observation_space), gym.spaces.flatdim(env.action_space)
    q, values, logits = np.full(shape, design.initial_value), np.full(shape[0], design.initial_value), np.zeros(shape)

    def policy(state: int) -> Any:
        if design.method in ("q-learning", "sarsa"):
            is_best = q[state] == q[state].max()
            return design.epsilon / shape[1] + (1 - design.epsilon) * is_best / is_best.sum()
        scores = logits[state] if design.method == "actor-critic" else q[state] / 0.3
        weights = np.exp(scores - scores.max())
        return weights / weights.sum()

    state = int(np.argmax(env.reset(seed=seed)[0]))
    for _ in range(steps):
        chances = policy(state)
        action = min(int(np.searchsorted(chances.cumsum(), rng.random())), shape[1] - 1)
        observation, reward, terminated, truncated, _info = env.step(action)
        reached, discount = int(np.argmax(observation)), 0.0 if terminated else design.gamma
        if design.method == "actor-critic":
            error = float(reward) + discount * values[reached] - values[state]
            values[state] += design.value_rate * error
            logits[state] += design.policy_rate * error * (np.eye(shape[1])[action] - chances)
        else:
            future = policy(reached) @ q[reached] if design.method == "sarsa" else q[reached].max()
            q[state, action] += design.value_rate * (float(reward) + discount * future - q[state, action])
        state = int(np.argmax(env.reset()[0])) if terminated or truncated else reached


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--design", type=int, required=True)
    parser.add_argument("--env-id", required=True)
    parser.add_argument("--total-timesteps", type=int, required=True)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    train(options.env_id, options.total_timesteps, options.seed, Design.drawn(options.design))
